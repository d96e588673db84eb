"""Hangs are named while they last and after the kill, crashes by their rank, and what was left open at the end."""

import contextlib
import subprocess

import pytest
from harness import MPICH4, OPENMPI4, SONDE, each, line_of, recorded_files, report, run, sonde, started, wait_until
from written_runs import MS, UNFINISHED, Span, collective, receive, send, write_rank

SOURCE = "mpi_troubles.c"
SECOND = 1000 * MS


@contextlib.contextmanager
def running(case, ranks=2, mpi=OPENMPI4):
    command = [*mpi.run(ranks), *sonde(), mpi.build(SOURCE), case]
    with started(*command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL):
        wait_until(lambda: len(recorded_files()) == ranks)
        yield


def faults():
    return [finding for finding in report()["findings"] if finding["kind"] == "fault"]


def places():
    return {
        (row["state"], *(frame["function"] for frame in row["stack"])): row["ranks"] for row in report()["last_seen"]
    }


def test_a_cycle_is_named_while_it_lasts_and_after_the_kill():
    with running("ring", 4):
        (finding,) = wait_until(lambda: [one for one in faults() if len(one["evidence"]) == 4])
        expected = {
            ("waiting", "MPI_Barrier", "ring", "main"): [3],
            ("waiting", "MPI_Recv", "take", "ring", "main"): [0, 1, 2],
        }
        # A rank's callers are known from its first sample in the call, which may come later.
        wait_until(lambda: places() == expected)
    assert (finding["id"], finding["ranks"], finding["line"]) == ("deadlock", [0, 1, 2], line_of(SOURCE, "MPI_Recv"))
    assert "rank 0 waits for rank 1, which waits for rank 2, which waits for rank 0." in finding["text"]
    assert finding["evidence"][2].startswith("Rank 2 is in MPI_Recv from rank 0 with tag 7, called by take")
    assert [(one["id"], one["ranks"]) for one in report()["findings"]] == [("deadlock", [0, 1, 2])]


@pytest.mark.parametrize(
    ("case", "mpi", "expected", "words"),
    [
        ("sends", MPICH4, ("deadlock", [0, 1], "sends"), "A large send waits for its receive"),
        (
            "tags",
            OPENMPI4,
            ("deadlock", [0, 1], "tags"),
            "2 open requests, and the cycle follows MPI_Irecv from rank 1",
        ),
        ("left", OPENMPI4, ("deadlock", [0, 1], "take"), "Rank 1 has called MPI_Finalize"),
        ("mismatch", OPENMPI4, ("collective_mismatch", [0, 1], "mismatch"), "rank 1 made MPI_Bcast with root 0"),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_hangs(case, mpi, expected, words):
    with running(case, mpi=mpi):
        (finding,) = wait_until(faults)
        assert (finding["id"], finding["ranks"], finding["function"]) == expected
        assert words in " ".join(run(SONDE, "report", "run").stdout.split())


def test_waiting_for_a_slow_rank_is_no_deadlock():
    with running("slow"):
        wait_until(lambda: any(place[0] == "asleep" and "nap" in place for place in places()))
        wait_until(lambda: min(row["length_ns"] for row in report()["last_seen"]) > 2.2 * SECOND)
        assert faults() == [] and [ranks for place, ranks in places().items() if "MPI_Barrier" in place] == [[1]]


def write_stuck(*calls, size=None, length=3 * SECOND):
    for rank, call in enumerate(calls):
        call.begin, call.end, call.flags = MS, MS + length, UNFINISHED
        write_rank(rank, [Span("MPI_Init", 0, MS), call], size=size or len(calls), finished=False)


@pytest.mark.parametrize(
    ("calls", "options", "expected"),
    [
        ([receive(0, 0, 1), receive(0, 0, 0)], {}, ["deadlock"]),
        ([receive(0, 0, 1), receive(0, 0, 0)], {"length": SECOND}, []),
        ([receive(0, 0, 1), send(0, 0, 0)], {}, []),
        ([receive(0, 0, 1), send(0, 0, 0, tag=1)], {}, ["deadlock"]),
        ([receive(0, 0, -2), receive(0, 0, 0)], {}, ["deadlock"]),
        ([receive(0, 0, -2), receive(0, 0, 0)], {"size": 3}, []),
        ([collective(0, 0, 1), collective(0, 0, 1)], {}, []),
        ([collective(0, 0, 1), receive(0, 0, 0)], {}, ["deadlock"]),
        ([collective(0, 0, 1, "MPI_Bcast", root) for root in (1, 0)], {}, ["collective_mismatch"]),
    ],
    ids=["cycle", "brief", "long message", "tags", "any", "any, unrecorded", "long collective", "absent", "roots"],
)
def test_what_counts_as_a_deadlock(calls, options, expected):
    write_stuck(*calls, **options)
    assert [finding["id"] for finding in faults()] == expected


@each(OPENMPI4, MPICH4)
def test_a_crash_names_the_rank_the_signal_and_the_last_calls(mpi):
    run(*mpi.run(2), *sonde(), mpi.build(SOURCE), "crash", ok=False)
    (finding,) = wait_until(faults)
    assert (finding["id"], finding["ranks"]) == ("crash", [1])
    assert "was killed by signal 11 (Segmentation fault)" in finding["text"] and finding["function"] == "stray"
    assert finding["evidence"][0].startswith("Its last call: MPI_Bcast with root 0, called by ")
    assert finding["evidence"][1].startswith("Before that: MPI_Barrier")


def test_a_crash_is_not_laid_to_the_handler_that_caught_it():
    run(*OPENMPI4.run(2), *sonde(), OPENMPI4.build(SOURCE), "caught", ok=False)
    (finding,) = wait_until(faults)
    assert (finding["function"], finding["line"]) == ("caught", line_of(SOURCE, "*forbidden = 1"))
    assert "Its last sample was in the handler of a signal that came in caught" in finding["text"]


@pytest.mark.parametrize(
    ("case", "words"),
    [("aborts", "aborted the job"), ("quits", "exited with status 3"), ("forgets", "status 0 before")],
)
def test_a_rank_that_gives_up(case, words):
    run(*OPENMPI4.run(2), *sonde(), OPENMPI4.build(SOURCE), case, ok=False)
    (finding,) = wait_until(faults)
    assert finding["ranks"] == [1] and words in finding["text"]


def test_requests_and_messages_that_are_left():
    run(*OPENMPI4.run(2), *sonde(), OPENMPI4.build(SOURCE), "leaks")
    requests, messages = (finding for finding in report()["findings"] if finding["kind"] == "misuse")
    assert requests["text"].startswith("2 requests were never completed, from MPI_Irecv in leaks")
    assert (requests["ranks"], requests["line"]) == ([0], line_of(SOURCE, "MPI_Irecv(data + i"))
    assert (messages["text"], messages["line"]) == (
        "1 message from rank 0 was never received.",
        line_of(SOURCE, "data + 8"),
    )
    assert "to rank 1 with tag 9" in messages["evidence"][0]
