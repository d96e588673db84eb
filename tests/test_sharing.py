"""Reports and exports that a launcher starts on several ranks are those of one process."""

import filecmp
import random
from pathlib import Path

import pytest
from harness import MPICH4, MPICH5, OPENMPI4, OPENMPI5, SANITIZED, SONDE, each, report, run
from shared_runs import copy_run
from written_runs import MS, Span, collective, receive, send, write_rank
from written_steps import IN_TURN, SLOW_RECEIVER, SLOW_SENDER, write_steps

# MPI's own leaks are not ours.
CHECKED = "env", "ASAN_OPTIONS=detect_leaks=0", SANITIZED / "sonde"


def shared(*words, ranks=3, mpi=MPICH4, program=CHECKED, **options):
    """Checks the result against one process's, and returns what was said."""
    result = run(*mpi.run(ranks), *program, *words, **options)
    assert result.stdout == run(SONDE, *words).stdout
    return result.stderr


@each(OPENMPI4, MPICH4, OPENMPI5, MPICH5)
def test_one_binary_under_each_mpi(mpi):
    copy_run("mpi_solver.c", "200", "lost")
    assert "sonde" not in shared("report", "run", "--json", "--network", "5us,1GB/s", mpi=mpi, program=[SONDE])


@pytest.mark.parametrize("options", ["", "--by rank --json", "--ranks 1 --json", "--tree", "--summary"])
def test_options(options):
    copy_run("mpi_solver.c", "200", "lost")
    assert shared("report", "run", *options.split()) == ""


def test_a_run_that_cannot_be_split_says_so():
    copy_run("mpi_solver.c", "200", "early")
    assert "only 1 of the 3 ranks could share the work: a run is split only at" in shared("report", "run", "--json")
    assert "a part of a run's time is not split" in shared("report", "run", "--json", "--from", "1ms")


def write_random_job(seed, ranks=5, steps=40):
    """Times are coarse, so that many are equal. In some steps a receive is open across the collective. Odd seeds have
    hosts whose clocks are wrong."""
    choice = random.Random(seed)
    calls = [[Span("MPI_Init", 0, MS)] for _ in range(ranks)]
    for step in range(steps):
        now = MS + 100_000 * step
        is_open = choice.random() < 0.3
        for rank, own in enumerate(calls):
            begin = now + 10_000 * choice.randrange(4)
            own.append(send(begin, begin + 1000, (rank + 1) % ranks, choice.choice((8, 10**6))))
            entry = now + 50_000 + 10_000 * choice.randrange(3)
            meeting = collective(entry, now + 80_000, step + 1, "MPI_Allreduce", sent=8, received=8, site=step % 3)
            source = (rank - 1) % ranks
            if is_open:
                own += [meeting, receive(now + 80_000, now + 90_000, source)]
            else:
                own += [receive(begin + 1000, now + 40_000, source), meeting]
    end = MS + 100_000 * steps
    for rank, own in enumerate(calls):
        clock = {"host": f"n{rank}", "start": choice.randrange(MS)} if seed % 2 else {}
        write_rank(rank, [*own, Span("MPI_Finalize", end, end + MS)], size=ranks, per_block=7, **clock)


@pytest.mark.parametrize("seed", range(6))
def test_random_jobs_with_cuts_that_hold_and_cuts_that_do_not(seed):
    write_random_job(seed)
    assert "only 1 of" not in shared("report", "run", "--json", "--network", "2us,100GB/s", ranks=6)


def test_the_gains_of_findings_add_up_across_cuts():
    write_steps(*[SLOW_SENDER, SLOW_RECEIVER, IN_TURN] * 20)
    assert [finding["id"] for finding in report()["findings"]] == ["load_imbalance", "late_sender"]
    assert shared("report", "run", "--json", ranks=5) == ""


def same_trees(first, second):
    names = sorted(path.relative_to(first) for path in Path(first).rglob("*") if path.is_file())
    assert sorted(map(str, Path(second).rglob("*"))) == sorted(
        str(path).replace(first, second, 1) for path in Path(first).rglob("*")
    )
    # An OTF2 archive's first file has a random id.
    return all(filecmp.cmp(first / name, second / name, False) for name in names if name.name != "traces.otf2")


@pytest.mark.parametrize("name", ["otf2", "ctf", "chrome", "paraver"])
def test_exports(name):
    write_random_job(1, steps=200)
    said = {}
    for folder, launcher in ("alone", [SONDE]), ("crewed", [*MPICH4.run(3), *CHECKED]):
        Path(folder).mkdir()
        words = "export", "../run", "--format", name, "-o", "out.prv", "--ranks", "0-3"
        said[folder] = run(*launcher, *words, cwd=folder).stderr
    assert same_trees("alone", "crewed") and said["crewed"].startswith(said["alone"])
    assert ("written in parts" in said["crewed"]) == (name == "paraver")


def test_without_mpi_rank_0_works_alone():
    write_random_job(0)
    said = shared("report", "run", env={"SONDE_MPI_LIBRARY": "./none.so"})
    assert said.count("rank 0 works alone, since SONDE_MPI_LIBRARY cannot be loaded") == 1


def test_a_script_that_reports_on_one_rank_waits_for_no_other():
    write_random_job(0)
    script = '[ "$PMI_RANK" != 1 ] || "$0" report run; true'
    assert run(*MPICH4.run(2), "sh", "-c", script, SONDE).stdout == run(SONDE, "report", "run").stdout


@pytest.mark.parametrize(
    ("script", "reports"), [('[ "$PMI_RANK" != 0 ] || "$0" report run', 1), ('"$1" >/dev/null; "$0" report run', 2)]
)
def test_the_last_command_of_a_shell_is_in_a_script_too(script, reports):
    write_random_job(0)
    result = run(*MPICH4.run(2), "bash", "-c", script, SONDE, MPICH4.build("mpi_counts.c"), timeout=20)
    assert len(result.stdout) == reports * len(run(SONDE, "report", "run").stdout)


def test_a_rank_with_other_arguments_does_its_own_command():
    write_random_job(0)
    first, second = ([*CHECKED, "export", "run", "-f", "chrome", "--ranks", n, "-o", f"{n}.json"] for n in (0, 1))
    run(*MPICH4.run(2), *first, ":", "-n", 1, *second)
    for rank in 0, 1:
        run(SONDE, "export", "run", "-f", "chrome", "--ranks", rank, "-o", "alone.json")
        assert filecmp.cmp(f"{rank}.json", "alone.json", False)


def test_failures_are_told_once():
    result = run(*MPICH4.run(3), SONDE, "report", "nowhere", ok=False)
    assert result.returncode == 1 and result.stderr.count("cannot open the run") == 1
    write_random_job(0)
    result = run(*MPICH4.run(1), SONDE, "report", "run", ":", "-n", 1, SONDE, "report", "run", "--tree")
    assert "rank 1 has other arguments, or does not see the same run" in result.stderr and result.stdout
