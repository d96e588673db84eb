"""Runs a program alone and under sonde, and checks what sonde says of it."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from commands import Failure, Setting, Words, run

from field.account import Account, Report
from field.verdict import Verdict

LEAST_WHOLE_STACKS = 0.995
MOST_POINTS_APART = 3
LEAST_CONFIRMED = 0.5  # Of the gain of a finding that is laid to the host.

# By phase: its share by the program's own timers, and by sonde.
Shares = dict[str, tuple[float, float]]


@dataclasses.dataclass(frozen=True)
class Outcome:
    folder: Path
    output: str

    def read(self, name: str) -> str:
        return (self.folder / name).read_text()


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """What is known to be wrong with a workload. Without an id, nothing is."""

    id: str | None
    function: str | None = None
    ranks: list[int] | None = None
    rivals: tuple[str, ...] = ()  # Faults that it also has, of about the same size, so that any may come first.


@dataclasses.dataclass(frozen=True)
class Trial:
    launcher: Words
    command: Words
    results: Callable[[Outcome], list[str]]
    shares: Callable[[Outcome, Report], Shares] | None
    diagnosis: Diagnosis
    inputs: Sequence[Path] = ()
    preparations: Sequence[Words] = ()
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)
    timed_ranks: str | None = None  # Those that the program's timers cover, if not all.
    # The seconds that the host made this very run lose, measured without sonde, by the finding that would name them.
    host_losses: Callable[[Outcome], Mapping[str, float]] = lambda _: {}

    def perform(self, setting: Setting, profiler: Words) -> Outcome:
        assert setting.folder
        for command in self.preparations:
            run(command, setting)
        result = run([*self.launcher, *profiler, *self.command], setting)
        (setting.folder / "output.txt").write_text(result.output)
        return Outcome(setting.folder, result.output)

    def verdicts(self, account: Account, name: str) -> Iterator[Verdict]:
        alone = self.perform(account.new_setting(f"{name}-alone", self.environment, *self.inputs), [])
        setting = account.new_setting(name, self.environment, *self.inputs)
        profiled = self.perform(setting, account.profiler)
        report = account.report(setting)
        yield check_results(self.results(alone), self.results(profiled))
        yield check_events(report)
        yield check_stacks(report)
        if self.shares:
            ranks = ("--ranks", self.timed_ranks) if self.timed_ranks else ()
            tree = account.report(setting, "--tree", *ranks)
            yield check_shares(self.shares(profiled, tree), tree)
        yield check_finding(self.diagnosis, self.host_losses(profiled), report)


def matches(pattern: str, text: str) -> list[str]:
    """Of the whole pattern, or of its one group. There must be some."""
    found = re.findall(pattern, text, re.MULTILINE)
    if not found:
        raise Failure(f"the program printed nothing like {pattern}")
    return found


def number(pattern: str, text: str) -> float:
    return float(matches(pattern, text)[0])


def check_results(alone: list[str], profiled: list[str]) -> Verdict:
    differences = [f"{one} | {other}" for one, other in itertools.zip_longest(alone, profiled) if one != other]
    figure = f"{len(alone) - len(differences)} of {len(alone)} identical"
    return Verdict("results", not differences, figure, tuple(differences[:5]))


def check_events(report: Report) -> Verdict:
    whole = report["run"]
    lost = whole["lost_events"] + report["sampling"]["lost"]
    calls = sum(row["count"] for row in report["calls"])
    figure = f"{lost} lost; {calls:,} calls in {whole['wall_ns'] / 1e9:.1f} s"
    return Verdict("events", not lost and whole["complete"], figure, tuple(whole["warnings"]))


def check_stacks(report: Report) -> Verdict:
    sampling = report["sampling"]
    whole = 1 - sampling["incomplete"] / sampling["samples"] if sampling["samples"] else 0
    return Verdict("stacks", whole >= LEAST_WHOLE_STACKS, f"{whole:.2%} of {sampling['samples']:,} complete")


def check_shares(shares: Shares, report: Report) -> Verdict:
    apart = 100 * max(abs(own - sonde) for own, sonde in shares.values())
    details = [f"{name}: {own:.1%} by its timers, {sonde:.1%} by sonde" for name, (own, sonde) in shares.items()]
    if apart > MOST_POINTS_APART:
        queued = max((row["queued_ns"] for row in report["placement"]), default=0)
        details.append(f"a rank waited up to {queued / 1e9:.2f} s for a core, which counts only in its calls")
    return Verdict("shares", apart <= MOST_POINTS_APART, f"at most {apart:.1f} points apart", tuple(details))


def check_finding(diagnosis: Diagnosis, host_losses: Mapping[str, float], report: Report) -> Verdict:
    details = [f"{name}, measured by another tool: {lost:.2f} s" for name, lost in host_losses.items()]
    findings = []
    for row in report["findings"]:
        gain = (row["gain_ns"] or 0) / 1e9
        is_confirmed = 0 < LEAST_CONFIRMED * gain <= host_losses.get(row["id"], 0)
        details.append(f"{row['id']} [{gain:.1f} s{', confirmed' * is_confirmed}]: {row['text']}")
        if not is_confirmed:
            findings.append(row)
    if not findings:
        figure = "none but the host's" if report["findings"] else "none"
        return Verdict("first finding", not diagnosis.id, figure, tuple(details))
    first = findings[0]
    holds = (
        first["id"] in (diagnosis.id, *diagnosis.rivals)
        and diagnosis.function in (None, first["function"])
        and diagnosis.ranks in (None, first["ranks"])
    )
    remark = "" if holds else f", and not {diagnosis.id or 'none'}"
    return Verdict("first finding", holds, first["id"] + remark, tuple(details))
