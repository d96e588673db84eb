"""Each timeline export, read back with its format's own reader; Paraver's by the rules of its parser."""

import collections
import os
import re
import sqlite3
from pathlib import Path

import pytest
from harness import OPENMPI4, ROOT, SONDE, build, perfetto, report, run, sonde, total
from written_devices import Launch, Operation, write_device_rank
from written_runs import MS, PROBE, RECEIVE, SEND, Span, receive, send, write_pop_example, write_rank, write_stream

NAME = 'a "b"\n\\;\udcff'


def export(format, *options, of="run"):
    run(SONDE, "export", of, "--format", format, "-o", "out.prv" if format == "paraver" else "out", *options)


def read_otf2():
    """Each reader gives the number of spans by name, and of messages."""
    result = run("otf2-print", "out/traces.otf2")
    assert not result.stderr
    names = re.findall(r'^ENTER .*?Region: "(.*?)" <', result.stdout, re.M | re.S)
    assert len(re.findall(r"^LEAVE ", result.stdout, re.M)) == len(names)
    return collections.Counter(names), len(re.findall(r"^MPI_I?RECV ", result.stdout, re.M))


def read_ctf():
    listing = run("babeltrace2", "out").stdout
    assert listing.count("_entry: ") == listing.count("_exit: ")
    events = re.findall(r'(\w+)_entry: \{.*?\}, \{(?: kind = "\w+", name = "(.*)" \})?', listing)
    return collections.Counter(name or call for call, name in events), None


def read_sqlite():
    database = sqlite3.connect("out")
    names = dict(database.execute("select name, count(*) from named_spans group by name"))
    return collections.Counter(names), database.execute("select count(*) from messages").fetchone()[0]


def read_chrome():
    names = re.findall(r'"ph":"X","cat":"\w+","name":"(.*?)","pid"', Path("out").read_text())
    slices, flows = perfetto("select count(*) from slice union all select count(*) from flow", "out")
    assert slices == len(names)
    return collections.Counter(names), flows


def paraver_records():
    head, *lines = Path("out.prv").read_text().splitlines()
    end, tasks, threads = re.fullmatch(r"#Paraver \([^)]*\):(\d+)_ns:0:1:(\d+)\(([\d:,]+)\)", head).groups()
    threads = [int(pair.split(":")[0]) for pair in threads.split(",")]
    records = [list(map(int, line.split(":"))) for line in lines if line[0] != "#"]
    assert len(threads) == int(tasks) and f"LEVEL THREAD SIZE {sum(threads)}\n" in Path("out.row").read_text()
    assert [record[5] for record in records] == sorted(record[5] for record in records)
    reached = {}
    for kind, cpu, application, task, thread, time, *rest in records:
        assert (cpu, application, len(rest)) == (0, 1, [2, 2, 9][kind - 1]) and 1 <= thread <= threads[task - 1]
        if kind == 1:
            assert reached.get((task, thread), time) == time <= rest[0] <= int(end)
            reached[task, thread] = rest[0]
        if kind == 3:
            assert 1 <= rest[4] <= threads[rest[3] - 1] and time <= rest[6] and rest[5] <= rest[6]
    return records


def read_paraver():
    labels = {}
    for kind, values in re.findall(r"EVENT_TYPE\n9 (\d+) .*\nVALUES\n((?:.+\n)+)", Path("out.pcf").read_text()):
        labels |= {(int(kind), int(value)): name for value, name in re.findall(r"(\d+) (.*)", values)}
    records = paraver_records()
    names = collections.Counter(labels[record[6], record[7]] for record in records if record[0] == 2 and record[7])
    return names, sum(record[0] == 3 for record in records)


READERS = {"otf2": read_otf2, "ctf": read_ctf, "sqlite": read_sqlite, "chrome": read_chrome, "paraver": read_paraver}
each_format = pytest.mark.parametrize("format", READERS)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job") / "run"
    run(*OPENMPI4.run(2), *sonde("-q", into=folder), OPENMPI4.build("mpi_counts.c"))
    return folder


@each_format
def test_a_real_job(format, job):
    export(format, of=job)
    names, messages = READERS[format]()
    expected = {
        row["name"]: row["count"] for row in report(of=job)["calls"] if not re.search("Test|probe", row["name"])
    }
    assert {name: names[name] for name in expected} == expected
    assert messages in (None, 320)


@each_format
def test_a_part(format):
    write_stream(10)
    export(format, "--from", "2.7ms", "--to", "6.7ms")
    names, messages = READERS[format]()
    assert names == {"MPI_Send": 4, "MPI_Recv": 4} and messages in (None, 4)
    export(format, "--ranks", "1")
    assert READERS[format]()[0] == {"MPI_Recv": 10}


@each_format
def test_regions(format):
    run(*sonde("-q"), build("regions.c", "-I", ROOT / "include", "-pthread"), "nested")
    export(format)
    names, _ = READERS[format]()
    assert (names["step"], names["solve"]) == (5, 5)


@each_format
def test_kernels_with_any_name(format):
    kernels = [Operation(MS, 2 * MS, 1, name=NAME), Operation(3 * MS, 4 * MS, 2, name="axpy")]
    write_device_rank(0, [[Launch(0, 1, 1), Launch(2, 3, 2)]], {(0, 1, 0): kernels}, size=1, host=NAME)
    export(format)
    names, _ = READERS[format]()
    assert (names["axpy"], names["launchKernel"], names.total()) == (1, 2, 5)


def test_otf2_queues_are_streams_of_their_device():
    kernels = {(0, queue, 0): [Operation(MS, 2 * MS, queue, name="axpy")] for queue in (1, 2)}
    write_device_rank(0, [[Launch(0, 1, 1), Launch(2, 3, 2)]], kernels, size=1)
    export("otf2")
    types = re.findall(r"^(LOCATION\w*) .*Type: (\w+)", run("otf2-print", "-G", "out/traces.otf2").stdout, re.M)
    assert collections.Counter(types) == {
        ("LOCATION_GROUP", "PROCESS"): 1,
        ("LOCATION_GROUP", "ACCELERATOR"): 1,
        ("LOCATION", "CPU_THREAD"): 2,
        ("LOCATION", "ACCELERATOR_STREAM"): 2,
    }


def test_otf2_of_one_rank_of_a_large_job_has_few_files():
    write_rank(0, [send(MS, 2 * MS, 99_999), receive(3 * MS, 4 * MS, 50_000)], size=100_000)
    export("otf2")
    assert read_otf2() == ({"MPI_Send": 1, "MPI_Recv": 1}, 1)
    listing = run("otf2-print", "out/traces.otf2").stdout
    assert 'Receiver: 99999 ("rank 99999 (not exported)"' in listing
    assert 'Sender: 50000 ("rank 50000 (not exported)"' in listing
    assert len(os.listdir("out/traces")) == 2 * (3 + 256)


def test_otf2_collectives():
    write_pop_example()
    export("otf2")
    listing = run("otf2-print", "out/traces.otf2").stdout
    assert (
        len(
            re.findall(
                r'^MPI_COLLECTIVE_END +\d+ +5000000 +Operation: BARRIER, Communicator: "MPI_COMM_WORLD"', listing, re.M
            )
        )
        == 2
    )


def test_paraver_has_extraes_numbers():
    write_stream(1)
    export("paraver")
    records = paraver_records()
    assert [1, 0, 1, 1, 1, 0, 1000, 4] in records and [2, 0, 1, 2, 1, 2000, 50000001, 2] in records
    assert [3, 0, 1, 1, 1, 0, 0, 0, 1, 2, 1, 2000, MS // 2, 8, 0] in records


def test_paraver_fills_in_what_has_left_memory():
    write_stream(30000)
    export("paraver")
    assert Path("out.prv").stat().st_size > 5 << 20 and read_paraver()[1] == 30000


def test_paraver_shows_pauses():
    run(*sonde("-q"), build("regions.c", "-I", ROOT / "include", "-pthread"), "pauses")
    export("paraver")
    paused = sum(
        record[6] - record[5] for record in paraver_records() if record[:5] == [1, 0, 1, 1, 1] and record[7] == 14
    )
    assert paused == pytest.approx(total(report()["rank_times"], "paused_ns"), rel=0.001)


def paraver_states(task, thread=1):
    """The time in each."""
    times = collections.Counter()
    for record in paraver_records():
        if record[:5] == [1, 0, 1, task, thread]:
            times[record[7]] += record[6] - record[5]
    return +times


def test_paraver_has_a_process_run_only_while_it_is_recorded():
    write_rank(0, [send(MS, 2 * MS, 1)], end=10 * MS, cut=6 * MS)
    write_rank(1, [receive(0, MS, 0)], start=2 * MS, end=5 * MS)
    export("paraver")
    first, second = ({state: round(ns / MS) for state, ns in paraver_states(task).items() if ns > 1} for task in (1, 2))
    assert (first, second) == ({1: 5, 4: 1, 14: 4}, {2: 2, 3: 1, 1: 4, 0: 3})
    export("paraver", "--from", "6.5ms", "--to", "8.5ms")
    assert (paraver_states(1), paraver_states(2)) == ({14: 2 * MS}, {1: MS // 2, 0: 3 * MS // 2})


def test_openmp_s_regions_are_told_apart_and_its_waiting_is_no_work():
    """Five times, the first thread sleeps for 20 ms and the second for 60."""
    run(*sonde("-q"), build("omp_constructs.c", "-fopenmp"), "uneven")
    for format in "otf2", "chrome", "paraver":
        run("rm", "-rf", "out")
        export(format)
        names, _ = READERS[format]()
        assert (names["omp_parallel in uneven"], names["omp_work in uneven"]) == (5, 10)
    export("sqlite")
    lengths = "select sum(duration_ns) from regions where category = ? and (tid = pid) = ?"
    database = sqlite3.connect("out")
    whole, first, second = (
        database.execute(lengths, key).fetchone()[0] for key in (("omp_parallel", 1), ("omp_work", 1), ("omp_work", 0))
    )
    assert (paraver_states(1)[7], paraver_states(1, 2)[1]) == (whole - first, second)


def test_bytes_are_those_of_all_a_call_s_requests_and_count_once():
    starts = [Span("MPI_Startall", 0, 0, SEND, 0, sent=size, serial=size) for size in (20, 24)]
    ends = [Span("MPI_Irecv", 0, 0, RECEIVE, 0, received=size, serial=size + 1) for size in (20, 24)]
    probe = Span("MPI_Probe", 2 * MS, 3 * MS, PROBE, 0, received=20)
    write_rank(0, [Span("MPI_Startall", 0, MS, parts=starts), probe, Span("MPI_Waitall", 4 * MS, 5 * MS, parts=ends)])
    export("chrome")
    assert len(re.findall(r'"MPI_(?:Start|Wait)all".*"bytes":44', Path("out").read_text())) == 2
    Path("out").unlink()
    export("ctf")
    moved = re.findall(r"(\w+): .* (?:sent|received) = ([1-9]\d*)", run("babeltrace2", "out").stdout)
    assert moved == [("MPI_Startall_entry", "44"), ("MPI_Waitall_exit", "44")]


def test_the_documented_queries(job):
    export("sqlite", of=job)
    database = sqlite3.connect("out")
    queries = re.findall(r"^    (select .*?;)", (ROOT / "docs/timelines.md").read_text(), re.M | re.S)
    assert len(queries) == 3 and all(database.execute(query).fetchall() for query in queries)
    assert database.execute("select sum(bytes) from messages").fetchone() == (
        total(report(of=job)["messages"], "bytes"),
    )


@each_format
def test_a_place_that_cannot_be_written(format):
    write_stream(1)
    result = run(SONDE, "export", "run", "--format", format, "-o", "no/out", ok=False)
    assert result.returncode == 1 and "cannot write 'no/out'" in result.stderr


def test_paraver_names_the_file_beside_it_that_cannot_be_written():
    write_stream(1)
    Path("out.row").mkdir()
    result = run(SONDE, "export", "run", "--format", "paraver", "-o", "out.prv", ok=False)
    assert result.returncode == 1 and "cannot write 'out.row'" in result.stderr


def test_a_metric_is_said_to_have_no_effect():
    write_stream(1)
    assert "--metric has no effect" in run(SONDE, "export", "run", "-f", "chrome", "--metric", "calls").stderr
    assert "no effect" not in run(SONDE, "export", "run", "-f", "perfetto", "--metric", "calls").stderr


@pytest.mark.parametrize("format", ["perfetto", "sqlite"])
def test_a_private_file_stays_private(format):
    write_stream(1)
    Path("out").touch(0o600)
    export(format)
    assert Path("out").stat().st_size and Path("out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("format", ["perfetto", "sqlite"])
def test_a_protected_file_is_not_replaced(format):
    write_stream(1)
    Path("out").touch(0o444)
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = run(*bound, SONDE, "export", "run", "-f", format, "-o", "out", ok=False)
    assert result.returncode == 1 and "cannot write 'out': Permission denied" in result.stderr
    assert [path.stat().st_size for path in Path().glob("out*")] == [0]


@pytest.mark.parametrize("format", ["perfetto", "sqlite", "paraver"])
def test_a_link_stays_and_its_target_is_written(format):
    write_stream(1)
    Path("target").write_text("earlier")
    Path("out").symlink_to("target")
    run(SONDE, "export", "run", "-f", format, "-o", "out")
    assert Path("out").is_symlink() and not Path("target").read_bytes().startswith(b"earlier")
    assert Path("target").stat().st_size


@pytest.mark.parametrize("format", ["perfetto", "sqlite"])
def test_the_longest_name_is_written(format):
    write_stream(1)
    run(SONDE, "export", "run", "-f", format, "-o", "n" * 255)
    assert Path("n" * 255).stat().st_size
