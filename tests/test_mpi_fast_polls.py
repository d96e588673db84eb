"""Polls that come so fast that only some are timed."""

import pytest
from harness import OPENMPI4, SONDE, printed, report, run, sonde, statistical, total
from hazards import isolated

MS = 10**6


def poll(steps, *options, heavy=0, burst=0, inside=()):
    layer = OPENMPI4.build("mpi_fast_tests_layer.c", "-shared", "-fPIC", name="liblayer.so")
    program = OPENMPI4.build("mpi_fast_tests.c", "-O0", layer)
    said = run(*inside, *OPENMPI4.run(1), *sonde("-q", *options), program, steps, heavy, burst).stdout
    (row,) = [row for row in report()["calls"] if row["name"] == "MPI_Test"]
    return row, *map(int, said.split())


@pytest.mark.parametrize("options", [(), ("-F", 0)], ids=["sampled", "unsampled"])
def test_counts_are_exact_and_delays_keep_their_side(options):
    row, polls, wall, slow, between, last = poll(0, *options)
    assert row["count"] == polls
    assert max(slow, last) - MS < row["max_ns"]
    assert slow + last - MS < row["total_ns"] < wall - between + MS
    calls = [call.fields for call in printed() if call.name == "MPI_Test"]
    assert sum(int(fields.get("empty_polls", 1)) for fields in calls) == polls
    assert sum(int(fields["empty_polls"]) for fields in calls if "estimated" in fields) == row["estimated"]


@pytest.mark.alone
@statistical
def test_the_estimate_is_true_and_is_marked():
    row, polls, wall, slow, between, last = poll(30)
    assert row["estimated"] > polls / 10
    # Half of the work is in the tests. The probe adds to the whole.
    assert 0.22 < (row["total_ns"] - slow - last) / (wall - slow - between - last) < 0.65
    assert row["min_ns"] > 0
    assert "MPI_Test (time estimated)" in run(SONDE, "report", "run").stdout


@pytest.mark.alone
@pytest.mark.parametrize(("heavy", "burst"), [(10, 0), (100, 0), (100, 100), (1000, 0)])
@statistical
def test_a_few_slower_polls_keep_their_time(heavy, burst):
    row, _, wall, slow, between, last = poll(30, heavy=heavy, burst=burst)
    # Two thirds is, and half of that in the slower ones.
    assert 0.42 < (row["total_ns"] - slow - last) / (wall - slow - between - last) < 0.8


def test_polls_in_a_pause_stay_out_of_the_count():
    run(*OPENMPI4.run(1), *sonde("-q"), OPENMPI4.build("mpi_paused_polls.c"))
    assert total(report()["calls"], "count", name="MPI_Test") == 200 * 2000


def test_all_are_timed_where_the_tick_is_not_found():
    row, polls, wall, slow, between, last = poll(0, inside=isolated("--time", "--fork", "--monotonic=1000"))
    assert (row["count"], row["estimated"]) == (polls, 0)
    assert slow + last - MS < row["total_ns"] < wall - between + MS


@pytest.mark.parametrize(("steps", "burst"), [(2000, 0), (30, 50), (30, 64)])
def test_slow_polls_and_short_bursts_are_all_timed(steps, burst):
    row, polls, *_ = poll(steps, burst=burst)
    assert (row["count"], row["estimated"]) == (polls, 0)
    assert "estimated)" not in run(SONDE, "report", "run").stdout
