"""Sampling from outside: sonde attach, and the processes of a run that have no probe."""

import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import PROBE, SONDE, build, recorded_files, report, run, sonde, started, total, wait_until
from hazards import recorder_of, state_of

PIPES = dict(stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True)
EVENTS = "perf_event_open,"
TRACING = "ptrace,process_vm_readv,"  # What Yama refuses at scope 1.
each_way = pytest.mark.parametrize("refused", ["nothing", EVENTS], ids=["perf", "ptrace"])
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
ORDINARY = NOBODY if os.geteuid() == 0 else []


def target(*flags, name=None):
    return build("attach_target.c", "-pthread", "-fno-ipa-icf", "-fno-ipa-cp", *flags, name=name)


def refusing(what):
    return [build("sampling_refuse.c"), what]


def container(program, *options):
    """The program's path exists only inside, and sonde's socket cannot be reached."""
    closed = ["--unshare-all", "--tmpfs", "/tmp", "--ro-bind", program, "/tmp/inside"]
    return ["bwrap", "--dev-bind", "/", "/", *closed, *options, "/tmp/inside"]


@contextlib.contextmanager
def waiting(*command):
    with started(*command, **PIPES) as process:
        assert process.stdout.readline() == "waiting\n"
        yield process


@contextlib.contextmanager
def attached(process, *front, program=SONDE, into="run"):
    with started(*front, program, "attach", process.pid, "-o", into, **PIPES) as observer:
        wait_until(lambda: recorded_files(into) or observer.poll() is not None)
        yield observer


def observe(command, *front, status=0, into="run", program=SONDE):
    """Attaches while the command waits, and then lets it run to its end."""
    with waiting(*command) as process, attached(process, *front, program=program, into=into) as observer:
        process.communicate("\n", 60)
        log = observer.communicate(timeout=60)[1]
    assert (process.returncode, observer.returncode) == (status, 0), log
    return report(of=into)


def seconds(data, name, key="total_ns"):
    return total(data["functions"], key, name=name) / 1e9


def about(expected):
    """What a thread computes before it is found has no samples."""
    return pytest.approx(expected - 0.04, abs=0.1)


def notes(data):
    return "\n".join(data["run"]["warnings"])


def await_samples(into="run", least=1):
    def stored():
        result = run(SONDE, "report", into, "--json", ok=False)
        return result.returncode == 0 and json.loads(result.stdout)["sampling"]["samples"] >= least

    wait_until(stored)


@pytest.fixture
def public(monkeypatch):
    """A folder that an ordinary user can use, with sonde and the target in it."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        for program in SONDE, target(), build("sampling_refuse.c"):
            shutil.copy(program, folder)
        yield


@each_way
def test_large_and_deep_stacks_are_whole(refused):
    data = observe([target(), "wait", "plain=0.4", "big=0.4", "deep=0.3", "exit=7"], *refusing(refused), status=7)
    assert [seconds(data, name) for name in ("plain", "big_frame", "descend")] == [about(0.4), about(0.4), about(0.3)]
    assert data["sampling"]["incomplete"] <= data["sampling"]["samples"] / 20
    assert seconds(data, "main") == pytest.approx(1.05, abs=0.12)
    assert data["sampling"]["user_ns"] / 1e9 == pytest.approx(1.05, abs=0.12)
    assert data["run"]["complete"]
    assert "attaching sees only samples" in notes(data)
    assert ("through ptrace" in notes(data)) == (refused == EVENTS)


@pytest.mark.parametrize("flags", ["", "-DIN_A_LIBRARY", "-DIN_A_LIBRARY -fno-plt"])
def test_a_stack_that_has_moved_on_gets_no_wrong_caller(flags):
    observe([target(*flags.split()), "wait", f"alternate={0.2 if flags else 1}"])
    path, callers = [], []
    for row in report("--tree")["top_down"]:
        path[row["depth"] :] = [row["name"]]
        callers += path[-2:-1] * (row["name"] == "brief_big_frame")
    assert callers
    assert set(callers) <= {"true_caller", "[incomplete]"}


@each_way
def test_later_threads_children_and_programs(refused):
    steps = "wait", "thread=0.3", "child=0.3", "exec", target("-static", name="next"), "plain=0.3"
    data = observe([target(), *steps], *refusing(refused))
    assert [seconds(data, name) for name in ("in_thread", "in_child", "plain")] == [about(0.3)] * 3
    assert {Path(row["module"]).name for row in data["functions"] if row["name"] == "plain"} == {"next"}
    assert data["sampling"]["incomplete"] <= 2


@each_way
def test_hazard_loading_a_library_in_the_place_of_another(refused):
    plugins = [f"plugin={target('-shared', '-fPIC', f'-DPLUGIN={name}', name=name)}" for name in ("first", "other")]
    data = observe([target(), "wait", *plugins], *refusing(refused))
    assert [seconds(data, "first"), seconds(data, "other")] == [about(0.3)] * 2


PYTHON = """
import threading, time
def compute(end):
    while time.thread_time() < end:
        sum(range(20000))
def in_thread():
    compute(0.4)
print("waiting", flush=True)
input()
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
"""


@each_way
def test_python_frames_in_a_container(refused):
    data = observe(["bwrap", "--dev-bind", "/", "/", "--unshare-pid", sys.executable, "-c", PYTHON], *refusing(refused))
    assert total(data["functions"], "total_ns", name="in_thread", language="python") / 1e9 == about(0.4)


def test_hazard_restricted_to_perf_events_alone():
    data = observe([target(), "wait", "plain=0.3", "big=0.3"], *refusing(TRACING))
    assert [seconds(data, name) for name in ("main", "big_frame", "[incomplete]")] == [about(0.3)] * 3
    assert "copies only 64 kB" in notes(data)
    data = observe([sys.executable, "-c", PYTHON], *refusing(TRACING), into="python")
    assert seconds(data, "_PyEval_EvalFrameDefault") == about(0.4)
    assert "Python frames are not shown" in notes(data)


@each_way
def test_an_ordinary_user_attaches_to_a_container(public, refused):
    command = [*ORDINARY, *container(Path("attach_target").resolve()), "wait", "plain=0.4"]
    data = observe(command, *ORDINARY, "./sampling_refuse", refused, program="./sonde")
    assert [seconds(data, "main"), seconds(data, "plain")] == [about(0.4)] * 2


def test_hazard_threads_with_little_locked_memory(public):
    command = [*ORDINARY, "./attach_target", "wait", "crowd=0.1"]
    data = observe(command, "prlimit", "--memlock=65536", *ORDINARY, program="./sonde")
    assert data["run"]["threads"] >= 24
    assert seconds(data, "in_thread") + data["sampling"]["lost"] / 199 > 1.6


def test_duration_and_export():
    with waiting(target(), "wait", "plain=60") as process:
        print(file=process.stdin, flush=True)
        options = "--duration", "500ms", "-F", "1000", "-q", "--export", "perfetto=out.pftrace"
        assert run(SONDE, "attach", "-o", "run", process.pid, *options).stderr == ""
        assert process.poll() is None
    data = report()
    assert (data["sampling"]["period_ns"], data["functions"][0]["name"]) == (1_000_000, "plain")
    assert data["run"]["wall_ns"] >= 500_000_000
    assert Path("out.pftrace").stat().st_size


@each_way
def test_hazard_signals_and_waits_are_untouched(refused):
    with waiting(target(), "wait", "fragile") as process:
        print(file=process.stdin, flush=True)
        for i, end in enumerate(("ctrl-c", "sonde", "recorder")):
            with attached(process, *refusing(refused), into=end) as observer:
                await_samples(end, least=50 if end == "ctrl-c" else 1)
                if end == "ctrl-c":
                    os.killpg(observer.pid, signal.SIGINT)
                else:
                    os.kill(observer.pid if end == "sonde" else recorder_of(observer.pid), signal.SIGKILL)
                log = observer.communicate(timeout=60)[1]
            assert (observer.returncode, "Hot functions" in log) == ([0, -9, 1][i], end == "ctrl-c")
            if end == "sonde":
                wait_until(lambda: report(of="sonde")["run"]["complete"])
        assert (process.communicate("", 60)[0], process.returncode) == ("0 0\n", 0)


@each_way
def test_hazard_signals_stop_and_kill_as_ever(refused):
    with waiting(target(), "wait", "plain=60") as process:
        print(file=process.stdin, flush=True)
        with attached(process, *refusing(refused)) as observer:
            await_samples()
            for _ in range(20):
                process.send_signal(signal.SIGSTOP)
                assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
                process.send_signal(signal.SIGCONT)
                assert os.WIFCONTINUED(os.waitpid(process.pid, os.WCONTINUED)[1])
            process.send_signal(signal.SIGSTOP)
            observer.terminate()
            assert observer.wait(60) == 0
        wait_until(lambda: state_of(process.pid) == "T")
        assert "TracerPid:\t0\n" in Path(f"/proc/{process.pid}/status").read_text()
        with attached(process, *refusing(refused), into="again") as observer:
            process.send_signal(signal.SIGCONT)
            await_samples("again")
            process.send_signal(signal.SIGUSR1)
            assert (observer.wait(60), process.wait(60)) == (0, -signal.SIGUSR1)


def test_hazard_signals_a_writer_is_not_stopped():
    with waiting(target(), "wait", "write=20") as process:
        print(file=process.stdin, flush=True)
        with attached(process, *refusing(EVENTS)) as observer:
            wait_until(lambda: "long writes" in run(SONDE, "report", "run", ok=False).stdout)
            assert process.communicate(timeout=60)[0] == "0\n"
            assert observer.wait(60) == 0


def refusal(pid, *front, program=SONDE):
    result = run(*front, program, "attach", pid, "-o", "run", ok=False)
    assert (result.returncode, Path("run").exists()) == (1, False)
    return result.stderr


def test_refusals_name_their_cause(public):
    with waiting(*ORDINARY, "./attach_target", "hide", "wait") as process:
        assert "it is not dumpable" in refusal(process.pid, *ORDINARY, program="./sonde")
    assert "no such process" in refusal(process.pid)
    with waiting(target(), "wait") as process:
        said = refusal(process.pid, *refusing(EVENTS + TRACING))
    assert "perf_event_open failed" in said
    assert "seccomp" in said or "ptrace_scope" in said


@as_root
def test_another_users_process_is_refused(public):
    with waiting(target(), "wait") as process:
        assert "belongs to another user (uid 0)" in refusal(process.pid, *NOBODY, program="./sonde")


def test_refusals_and_info_name_the_settings(public):
    """The settings are files of our own in a container, and a filter refuses as they would."""
    Path("kernel/yama").mkdir(parents=True)
    Path("kernel/yama/ptrace_scope").write_text("1\n")
    Path("kernel/perf_event_paranoid").write_text("4\n")
    front = *ORDINARY, "bwrap", "--dev-bind", "/", "/", "--bind", "kernel", "/proc/sys/kernel", "./sampling_refuse"
    refused = run(*front, EVENTS + TRACING, "sh", "-c", "./sonde attach $$; true").stderr
    assert "kernel.perf_event_paranoid is 4" in refused
    assert "kernel.yama.ptrace_scope is 1" in refused
    assert (
        "without Python frames or stack past 64 kB, since kernel.yama" in run(*front, TRACING, "./sonde", "info").stdout
    )


@pytest.mark.parametrize("words", [[], ["solver"], ["0"], ["{}", "{}"], ["{}", "-F", "0"], ["{}", "--duration", "0s"]])
def test_mistakes_are_usage_errors(words):
    result = run(SONDE, "attach", *(word.format(os.getpid()) for word in words), ok=False)
    assert (result.returncode, "sonde attach --help" in result.stderr) == (2, True)


def test_hazard_restricted_static_program_is_not_stopped_unasked():
    summary = run(*refusing(EVENTS), *sonde(), target("-static"), "plain=0.3").stderr
    assert "sonde attach can use ptrace" in summary
    assert report()["functions"] == []


def test_hazard_restricted_static_program_is_sampled():
    result = run(*sonde(), target("-static"), "plain=0.4", "thread=0.3", "exit=3", ok=False)
    data = report()
    assert result.returncode == 3
    assert [seconds(data, name) for name in ("main", "in_thread")] == [about(0.4), about(0.3)]
    assert notes(data).count("were not seen") == 1
    assert "statically linked" in notes(data)


def test_a_closed_container_is_sampled():
    run(*sonde(), *container(target(), "--clearenv"), "plain=0.5")
    data = report()
    assert seconds(data, "plain") == about(0.48)
    assert "the calls of inside were not seen" in notes(data)


def test_an_open_container_has_the_probe():
    run(*sonde(), *container(target(), "--ro-bind", PROBE, PROBE, "--share-net"), "plain=0.4")
    data = report()
    assert seconds(data, "plain") == pytest.approx(0.4, abs=0.05)
    assert "not seen" not in notes(data)


def test_each_process_is_sampled_once():
    static = target("-static", name="static")
    script = f"{target()} plain=0.4; env -i {target(name='bare')} child=0.8; {static} big=0.8 exec {target()} deep=0.4"
    run(*sonde(), "sh", "-c", script)
    data = report()
    assert [seconds(data, "plain"), seconds(data, "descend")] == [pytest.approx(0.4, abs=0.05)] * 2
    assert [seconds(data, "in_child"), seconds(data, "big_frame")] == [pytest.approx(0.63, abs=0.2)] * 2
    assert [note.split()[3] for note in data["run"]["warnings"] if "not seen" in note] == ["bare", "static"]


def test_no_sampling_means_none_from_outside():
    run(*sonde("-F", "0"), target("-static"), "plain=0.2")
    assert report()["functions"] == []
