"""Runs of earlier releases still open, and so do those to which later releases add."""

import json

import pytest
from harness import SONDE, TESTS, printed, report, run
from written_runs import chunk, record, write_stream


@pytest.mark.parametrize("folder", sorted((TESTS / "runs").glob("format-*/")), ids=lambda folder: folder.name)
def test_a_stored_run_reads_as_it_did(folder):
    result = report(of=folder)
    for table, expected in json.loads((folder / "expected.json").read_text()).items():
        assert [{key: row[key] for key in expected[0]} for row in result[table]] == expected
    assert result["run"]["complete"]
    lines = run(SONDE, "print", folder).stdout
    for row in result["calls"] + result["device"]:
        assert row["name"] in lines


def test_a_stored_runs_timeline_has_every_call():
    assert sum(int(call.fields.get("empty_polls", 1)) for call in printed(of=TESTS / "runs/format-1")) == 400_838


def test_unknown_chunks_records_and_fields_are_skipped():
    write_stream(5)
    expected = report(), printed()
    more_records = record(99, 0, "later", 1) + record(2, 0, "app", 0, 101, 1, "one more field")
    write_stream(5, more_records=more_records, more_chunks=chunk(99, b"later"))
    assert (report(), printed()) == expected


def test_a_stored_runs_stacks_keep_their_names_and_weights():
    folder = TESTS / "runs/format-1-stacks"
    result = report(of=folder)
    assert (result["functions"][0]["name"], result["functions"][0]["self_ns"]) == ("smooth", 248_743_687)
    assert (result["allocations"][0]["function"], result["allocations"][0]["peak_bytes"]) == ("fill", 64 << 20)
    system = run(SONDE, "export", folder, "-f", "folded", "--metric", "system", "-o", "-").stdout
    assert ";main;fill;[system] 77452645\n" in system
    assert sum(int(line.split()[-1]) for line in system.splitlines()) == 182_535_687
    assert run(SONDE, "print", folder, "--samples").stdout.count(" sample ") == result["sampling"]["samples"] == 76
