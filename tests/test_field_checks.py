"""The field trial's judgement of findings."""

import pytest

from field.trial import Diagnosis, check_finding


@pytest.mark.parametrize(
    ("found", "measured", "holds"),
    [
        ([], 0, True),
        (["thread_imbalance"], 0.9, True),
        (["thread_imbalance"], 0.2, False),
        (["serial_code"], 0.9, False),
        (["thread_imbalance", "serial_code"], 0.9, False),
    ],
)
def test_a_sound_program_has_only_findings_that_another_tool_confirms(found, measured, holds):
    report = {"findings": [{"id": name, "gain_ns": 10**9, "text": ""} for name in found]}
    assert check_finding(Diagnosis(None), {"thread_imbalance": measured}, report).holds == holds
