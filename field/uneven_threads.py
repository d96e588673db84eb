"""How unevenly a program's threads work, by perf. Cores of different speeds do that to even work."""

import collections
from pathlib import Path

from commands import Failure, Words, run

HERTZ = 251
WINDOW_SECONDS = 0.5  # A host's slow core can change, and shorter windows would show the samples' own noise.
FILE = "perf.data"
# The words that go in front of the launcher.
WATCHER: Words = ["perf", "record", "--quiet", "--no-buildid", "-e", "cpu-clock:u", "-F", HERTZ, "-o", FILE]


def seconds_lost(folder: Path, library: str, threads: int) -> float:
    """By how much a process's busiest thread worked longer in that library than the mean, summed over windows."""
    listing = run(["perf", "script", "--force", "-i", folder / FILE, "-F", "pid,tid,time,ip,dso"]).output
    windows: dict[tuple[str, int], collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for line in listing.splitlines():
        if library in line:
            task, time = line.split()[:2]
            process, thread = task.split("/")
            windows[process, int(float(time.rstrip(":")) / WINDOW_SECONDS)][thread] += 1
    if not windows:
        raise Failure(f"perf took no samples in {library}")
    excess = sum(max(counts.values()) - counts.total() / threads for counts in windows.values())
    return excess / HERTZ / len({process for process, _ in windows})
