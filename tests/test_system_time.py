"""Whose the time in the kernel is that lies between samples in two calls."""

import pytest
from harness import SONDE, run
from written_runs import MS, Span, write_rank
from written_stacks import Stacks


def system_time_of(stacks, threads=1):
    """In milliseconds, by the function that it is laid to."""
    write_rank(0, *[[Span("MPI_Wait", 400 * MS, 401 * MS)]] * threads, size=1, **stacks.options())
    folded = run(SONDE, "export", "run", "--format", "folded", "--metric", "system", "-o", "-").stdout
    rows = (line.rsplit(" ", 1) for line in folded.splitlines())
    return {stack.split(";")[-2].split()[0]: int(time) / MS for stack, time in rows}


def in_turn(edge):
    """Ten calls each of two functions, with four samples a call. Only `fill` has time inside: 2 ms an interval."""
    stacks = Stacks().sample("main:10 fill:21", 40).sample("main:11 solve:31", 40)
    stacks.system("main:10 fill:21", "main:10 fill:21", 30, 2)
    return stacks.system("main:10", "main:11", 10, edge).system("main:11", "main:10", 10, edge)


@pytest.mark.parametrize(("edge", "expected"), [(1, {"fill": 80}), (2, {"fill": 100}), (5, {"fill": 100, "main": 60})])
def test_a_call_gets_from_its_edges_at_most_what_its_intervals_hold(edge, expected):
    assert system_time_of(in_turn(edge)) == pytest.approx(expected)


def test_two_calls_share_an_edge_by_their_own_rates():
    stacks = in_turn(4).system("main:11 solve:31", "main:11 solve:31", 30, 6)
    assert system_time_of(stacks) == pytest.approx({"fill": 60 + 20, "solve": 180 + 60})


def test_a_call_passes_its_gain_to_those_inside_it():
    stacks = Stacks().sample("main:10 step:20 fill:41", 20).sample("main:10 step:21 pack:51", 20)
    stacks.sample("main:11 solve:31", 40).system("main:10", "main:11", 10, 9).system("main:11", "main:10", 10, 9)
    stacks.system("main:10 step:20 fill:41", "main:10 step:20 fill:41", 10, 2)
    stacks.system("main:10 step:21 pack:51", "main:10 step:21 pack:51", 10, 4)
    assert system_time_of(stacks) == pytest.approx({"fill": 100 / 3, "pack": 200 / 3, "main": 140})


def test_a_call_with_one_sample_gets_nothing():
    stacks = Stacks().sample("main:10 fill:21", 10).sample("main:11 solve:31", 10)
    assert system_time_of(stacks.system("main:10", "main:11", 10, 3)) == {"main": 30}


def test_each_of_many_threads_has_its_own_rate():
    stacks = Stacks()
    for track in range(128):
        stacks.sample("main:10 fill:21", 40, track).sample("main:11 solve:31", 400, track)
        stacks.system("main:10", "main:11", 10, 2, track).system("main:11", "main:10", 10, 2, track)
        if track % 2:
            stacks.system("main:10 fill:21", "main:10 fill:21", 30, 2, track)
    assert system_time_of(stacks, 128) == pytest.approx({"fill": 64 * 100, "main": 64 * 40})
