"""Each planted fault comes first, and its twin has none. What this machine cannot show is on written runs."""

import functools
from pathlib import Path

import pytest
from harness import MPICH4, OPENMPI4, PROGRAMS, SONDE, build, line_of, report, run, sonde, statistical, total
from opencl import POCL
from written_devices import TO_DEVICE, Device, Launch, Operation, copy, write_device_rank
from written_runs import MS, POST, RECEIVE, Span, collective, record, send, signed, write_rank
from written_stacks import Stacks
from written_steps import IN_TURN, SLOW_RECEIVER, SLOW_SENDER, write_steps

PLANTED = "uneven moving late_sender late_receiver small_messages small_collectives large_messages one_core one_writer"
PLANTED += (
    " serial uneven_threads critical short_regions small_writes many_opens scalar cl:idle cl:short_kernels cl:copies"
)
SECOND = 1000 * MS


@functools.cache
def cases(is_cl):
    program = build("planted_cl.c", "-lOpenCL") if is_cl else OPENMPI4.build("planted.c", "-fopenmp", "-D_GNU_SOURCE")
    return program, {name: rest for name, *rest in map(str.split, run(program).stdout.splitlines())}


def plant(case, *more, options=()):
    program, known = cases(case.startswith("cl:"))
    name = case.removeprefix("cl:")
    finding, function, ranks, _ = known[name]
    launcher = [*OPENMPI4.run(2), "--bind-to", "core"] if ranks == "2" else []
    env = {**POCL, "POCL_MAX_PTHREAD_COUNT": "1", "OMP_PROC_BIND": "true"}
    said = run(*launcher, *sonde(*options), program, name, *more, env=env).stderr
    return (finding, None if function == "-" else function), said


def findings():
    """Without the one that tells of this machine's other users."""
    return [finding for finding in report()["findings"] if finding["id"] != "busy_host"]


def ids():
    return [finding["id"] for finding in findings()]


def test_every_case_is_listed():
    assert PLANTED.split() == [*cases(False)[1], *(f"cl:{name}" for name in cases(True)[1])]


@pytest.mark.alone
@pytest.mark.parametrize("case", PLANTED.split())
@statistical
def test_planted(case):
    expected, said = plant(case)
    assert ids()
    first = findings()[0]
    assert (first["id"], first["function"]) == expected
    assert first["ranks"] and first["gain_ns"] and " ".join(first["advice"].split()[:4]) in said
    plant(case, "fixed")
    assert expected[0] not in ids()


@pytest.mark.alone
@statistical
def test_imbalance_is_found_from_totals_alone():
    _, said = plant("uneven", options=("--mode", "summary"))
    first = findings()[0]
    assert (first["id"], first["ranks"], first["function"]) == ("load_imbalance", [1], "prepare")
    assert first["line"] == line_of("planted.c", "void prepare") + 2
    assert first["gain_ns"] == pytest.approx(300 * MS, rel=0.2)
    assert "Not analysed: which ranks make the others wait" in said
    assert report("--by", "rank")["findings"] == report()["findings"]


@pytest.mark.alone
@statistical
def test_openmp_waits_and_efficiency():
    """One thread waits for 600 ms of a second, on a machine that takes nothing from either."""
    waited = float(plant("uneven_threads")[1].split("waited: ")[1].split()[0]) * SECOND
    result = report()
    found = total(result["waits"], "total_ns", kind="wait_at_omp_barrier", function="smooth")
    assert found == pytest.approx(waited, rel=0.1)
    busy = 1 - waited / 2 / result["run"]["wall_ns"]
    assert result["efficiency"]["hybrid"] == result["efficiency"]["openmp"] == pytest.approx(busy, abs=0.04)


@pytest.mark.alone
@statistical
def test_lammps_with_all_atoms_in_one_half():
    command = [*OPENMPI4.run(2), "--bind-to", "core", *sonde(), "lmp", "-log", "none", "-in", PROGRAMS / "in.half"]
    run(*command)
    first = findings()[0]
    assert (first["id"], first["ranks"], first["function"]) == ("load_imbalance", [0], "LAMMPS_NS::PairLJCut::compute")
    run(*command, "-var", "balance", "yes")
    assert all(finding["gain_ns"] < first["gain_ns"] / 3 for finding in findings())


@statistical
def test_the_reference_blas_is_to_be_replaced():
    library = next(Path("/usr/lib").glob("*/blas/libblas.so.3"), None) or pytest.skip("needs Debian's libblas3")
    run(*sonde(), build("blas_product.c", library, f"-Wl,-rpath,{library.parent}"))
    (finding,) = (finding for finding in findings() if finding["id"] == "unvectorised_loop")
    assert finding["function"] == "dgemm_" and "Link a tuned one" in finding["advice"]


@statistical
def test_components_are_found_from_communicators():
    program = MPICH4.build("mpi_troubles.c")
    run(*MPICH4.run(2), *sonde(), program, "coupled")
    found = [(row["name"], row["ranks"], row["source"]) for row in report()["components"]]
    assert found == [("mostly atmosphere", [0], "communicator"), ("mostly ocean", [1], "communicator")]
    run(*MPICH4.run(2), *sonde(), program, "rows")
    assert report()["components"] == []


def write_workers(*workers, threads=None):
    """Each is a host, and the milliseconds in each of two functions. All then meet."""
    end = (1 + max(first + second for _, first, second in workers)) * MS
    for rank, (host, first, second) in enumerate(workers):
        options = Stacks().sample("main:10 flux:21", first).sample("main:11 solve:31", second).options()
        options["more_totals"] += (threads or {}).get(rank, b"")
        spans = [
            Span("MPI_Init", 0, MS),
            collective((1 + first + second) * MS, end, 1),
            Span("MPI_Finalize", end, end + MS),
        ]
        write_rank(rank, spans, size=len(workers), host=host, **options)


def test_a_slow_host_is_told_from_more_work():
    write_workers(("a", 400, 600), ("a", 400, 600), ("b", 600, 900), ("b", 600, 900))
    (finding,) = report()["findings"]
    assert (finding["id"], finding["ranks"], finding["gain_ns"]) == ("slow_host", [2, 3], 500 * MS)
    write_workers(("a", 400, 600), ("a", 400, 600), ("b", 400, 1100), ("b", 400, 1100))
    (finding,) = report()["findings"]
    assert (finding["id"], finding["ranks"], finding["gain_ns"]) == ("load_imbalance", [2, 3], 250 * MS)
    assert (finding["function"], finding["file"], finding["line"]) == ("solve", "app.py", 31)
    write_workers(*[("a", 400, 600)] * 2, *[("b", 400, 620)] * 2)
    assert ids() == [] and "Nothing to fix was found." in run(SONDE, "report", "run").stdout


@pytest.mark.parametrize(
    ("allowed", "needlessly", "packages", "expected"),
    [
        ("33", 0, 1, "shared_core"),
        (["0-7"] * 2, 400, 1, "unpinned"),
        ("01", 0, 1, "busy_host"),
        (["0-7"] * 2, None, 2, "unpinned"),
    ],
)
def test_placement(allowed, needlessly, packages, expected):
    queued = 0 if needlessly is None else 400 * MS
    times = 1002 * MS, 1002 * MS - queued, queued, (needlessly or 0) * MS
    threads = {
        rank: record(31, 0, allowed[rank], allowed[rank], 0, 100 + rank, 8, packages, 0, *times) for rank in range(2)
    }
    write_workers(("a", 400, 600), ("a", 400, 600), threads=threads)
    (finding,) = report()["findings"]
    assert (finding["id"], finding["ranks"], finding["gain_ns"]) == (expected, [0, 1], pytest.approx(queued, rel=0.01))
    assert [one["id"] for one in report("--ranks", "0")["findings"]] == [expected] or not queued
    assert ("For 40% of the time a thread waited" in run(SONDE, "report", "run", "--tree").stdout) == bool(queued)
    assert [row["pinned"] for row in report()["placement"]] == [expected != "unpinned"] * 2


@pytest.mark.parametrize(("queued", "warned"), [(60 * MS, False), (140 * MS, True)])
def test_the_tree_warns_of_one_rank_that_waits_for_its_cpu(queued, warned):
    threads = {
        rank: record(31, 0, str(rank), str(rank), 0, 100 + rank, 8, 1, 0, 1002 * MS, 1002 * MS - waited, waited, 0)
        for rank, waited in enumerate([queued, 0])
    }
    write_workers(("a", 400, 600), ("a", 400, 600), threads=threads)
    assert ("of the time a thread waited" in run(SONDE, "report", "run", "--tree").stdout) == warned


@pytest.mark.parametrize(("queued", "expected"), [(0, ["load_imbalance"]), (700 * MS, ["busy_host"])])
def test_steps_that_a_lack_of_cpus_makes_uneven_are_not_blamed(queued, expected):
    for rank in range(2):
        first, second = (101, 1001) if rank else (501, 601)
        meetings = collective(first * MS, 501 * MS, 1), collective(second * MS, 1001 * MS, 2)
        spans = [Span("MPI_Init", 0, MS), *meetings, Span("MPI_Finalize", 1001 * MS, 1002 * MS)]
        thread = record(31, 0, str(rank), str(rank), 0, 100 + rank, 8, 1, 0, 1002 * MS, 1002 * MS - queued, queued, 0)
        write_rank(rank, spans, more_totals=thread)
    assert [finding["id"] for finding in report()["findings"]] == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([IN_TURN], {"late_sender": 199}),
        ([SLOW_SENDER, SLOW_RECEIVER], {"load_imbalance": 300}),
        ([SLOW_SENDER, SLOW_RECEIVER, IN_TURN], {"load_imbalance": 300, "late_sender": 199}),
    ],
)
def test_earlier_sends_gain_only_what_the_next_collective_would_not_take(steps, expected):
    write_steps(*steps)
    assert {finding["id"]: finding["gain_ns"] / MS for finding in report()["findings"]} == expected


def test_two_causes_of_serialisation_are_not_told_apart_by_place():
    caveat = "may belong to the other"
    write_steps(SLOW_SENDER, SLOW_RECEIVER, IN_TURN)
    assert " ".join(run(SONDE, "report", "run").stdout.split()).count(caveat) == 2
    write_steps(IN_TURN)
    assert caveat not in " ".join(run(SONDE, "report", "run").stdout.split())


def test_a_late_send_comes_after_the_work_of_the_sender():
    receiver = Stacks().sample("main:11 call0", 200).sample("main:12 consume:31", 300)
    stacks = Stacks().sample("main:10 produce:21", 200), receiver
    write_steps((200, 1, 1, 300), options=[own.options() for own in stacks])
    (finding,) = (finding for finding in findings() if finding["id"] == "late_sender")
    assert (finding["ranks"], finding["function"]) == ([0], "produce")


@pytest.mark.parametrize(("works", "gains"), [((920, 920), []), ((1000, 840), [80]), ((800, 800), [200])])
def test_threads_that_end_a_little_apart_are_not_uneven(works, gains):
    team, member = 1, 2
    regions = record(26, 0, "omp_parallel", "step", "", 0, 0, 0, team, 0)
    regions += record(26, 1, "omp_thread", "step", "", 0, 0, 0, member, 1)
    times = record(27, 0, 0, 0, signed(-1), 0, 100, 0, SECOND)
    times += b"".join(record(27, 0, track, 1, signed(-1), 0, 100, 0, work * MS) for track, work in enumerate(works))
    write_rank(0, [], [], size=1, end=SECOND, more_records=regions, more_totals=times)
    assert [(row["id"], row["gain_ns"]) for row in findings()] == [("thread_imbalance", gain * MS) for gain in gains]


@pytest.mark.parametrize(("sent_at", "expected"), [(1, "frequent_polls"), (1000, "load_imbalance")])
def test_polls_are_blamed_unless_they_wait_for_a_late_rank(sent_at, expected):
    init, end = Span("MPI_Init", 0, MS), Span("MPI_Finalize", 1002 * MS, 1003 * MS)
    polls = Span("MPI_Test", 2 * MS, 1000 * MS, polls=(10**7, 900 * MS))
    arrival = Span("MPI_Test", 1000 * MS, 1001 * MS, parts=(Span("MPI_Test", 0, 0, RECEIVE, 0, received=8, serial=1),))
    post = Span("MPI_Irecv", MS, MS + 1000, POST, 0, serial=1)
    finish = end if sent_at > 1 else Span("MPI_Finalize", 100 * MS, 1003 * MS)
    write_rank(0, [init, send(sent_at * MS, sent_at * MS + 1000, 1), finish])
    write_rank(1, [init, post, polls, arrival, end])
    assert [finding["id"] for finding in report()["findings"]] == [expected]


def test_the_worked_example_for_devices():
    for rank, (kernels, copies) in enumerate([(4, 1), (2, 4)]):
        work = [Operation(0, kernels * SECOND), copy(kernels * SECOND, (kernels + copies) * SECOND, TO_DEVICE, 8)]
        device = Device(bus=f"0000:0{rank}:00.0", busy=(kernels + copies) * SECOND, computing=kernels * SECOND)
        write_device_rank(rank, [[Launch(0, 1, 1)]], {(0, 1, 0): work}, [device], end=10 * SECOND)
    expected = {"device": 0.3, "device_balance": 0.75, "device_communication": 4 / 6, "device_orchestration": 0.6}
    assert {key: report()["efficiency"][key] for key in expected} == pytest.approx(expected)


def test_a_shared_device_beside_an_unused_one():
    for rank in range(2):
        devices = [Device(busy=5 * SECOND, computing=5 * SECOND), Device(bus="0000:02:00.0")]
        write_device_rank(rank, [[Launch(0, 1, 1)]], {(0, 1, 0): [Operation(0, 5 * SECOND)]}, devices, end=10 * SECOND)
    (finding,) = report()["findings"]
    assert (finding["id"], finding["ranks"], finding["gain_ns"]) == ("unused_gpu", [0, 1], 5 * SECOND)
    assert "Device efficiency at most 1.00" in run(SONDE, "report", "run").stdout


def test_waiting_for_a_cpu_while_waiting_for_a_rank_costs_nothing():
    threads = {0: record(31, 0, "0", "0", 0, 100, 8, 1, 0, 1002 * MS, 502 * MS, 500 * MS)}
    write_workers(("a", 5, 5), ("a", 400, 600), threads=threads)
    (finding,) = report()["findings"]
    assert (finding["id"], finding["gain_ns"]) == ("load_imbalance", 495 * MS)


def test_the_summary_leaves_a_long_replay_to_the_report():
    program = MPICH4.build("mpi_troubles.c")
    said = run(*MPICH4.run(2), *sonde(), program, "storm").stderr
    assert "Not analysed: which ranks make the others wait; that takes longer, so it is left to sonde report" in said
    assert "Nothing to fix was found." not in said and report()["replay"]["whole"]


def test_pauses_are_left_out_of_the_waits():
    run(*MPICH4.run(2), *sonde(), MPICH4.build("mpi_troubles.c"), "pauses")
    result = report()
    assert result["replay"]["messages"] == 3 and any("paused" in text for text in result["not_analysed"])
    assert total(result["waits"], "count", kind="late_sender") == 2
    assert result["critical_path"]["length_ns"] < result["rank_times"][0]["paused_ns"]
