"""Samples whose every figure is known, for written_runs.py: by docs/format.md, and with none of sonde's code."""

import collections
import itertools

from written_runs import MS, chunk, fields, record, signed

SAMPLES = 4
CPU, CALLS, SYSTEM = 0, 1, 6
NATIVE, SCRIPT, CALL, MARK = range(4)
FIRST_TICK = 10**12


class Stacks:
    """A stack is a text of FUNCTION:LINE in app.py, an address in /gone/app, a call's number, `cut` or `sonde`."""

    def __init__(self, *symbols):
        self.symbols = symbols  # Of (name, start, size).
        self.scripts = []
        self.nodes = [None]
        self.totals = collections.defaultdict(collections.Counter)
        self.timeline = []
        self.intervals = []

    def frame(self, word):
        if word == "cut":
            return MARK << 60
        if word == "sonde":
            return MARK << 60 | 1
        if word.startswith("0x"):
            return 1 << 40 | int(word, 16)
        if word.startswith("call"):
            return CALL << 60 | int(word[4:])
        if word not in self.scripts:
            self.scripts.append(word)
        return SCRIPT << 60 | self.scripts.index(word)

    def node(self, stack):
        node = 0
        for word in stack.split():
            key = node, self.frame(word)
            if key not in self.nodes:
                self.nodes.append(key)
            node = self.nodes.index(key)
        return node

    def sample(self, stack, count, track=0):
        """Each stands for a millisecond, and comes a millisecond after the one before."""
        self.totals[track, CPU][self.node(stack)] += count
        self.timeline += [(track, self.node(stack))] * count
        return self

    def calls(self, stack, count):
        """Stacks that were kept for calls at site 0."""
        self.totals[0, CALLS][self.node(stack)] += count
        return self

    def system(self, earlier, later, count, each, track=0):
        """Intervals with `each` milliseconds in the kernel, between samples whose stacks part at these."""
        self.intervals.append((track, self.node(earlier), self.node(later), count, each * MS))
        return self

    def table(self):
        parents, kinds, addresses, siblings = [], [], [], collections.Counter()
        for parent, frame in self.nodes[1:]:
            parents.append(parent + 1)
            kinds.append(frame >> 40)
            addresses.append(signed(frame % (1 << 40) - siblings[parent]))
            siblings[parent] = frame % (1 << 40)
        groups, nodes, counts = [], [], []
        for (track, metric), rows in self.totals.items():
            groups += [track, metric, 0, len(rows), MS]
            order = sorted(rows)
            nodes += [node - before for before, node in itertools.pairwise([0, *order])]
            counts += [rows[node] for node in order]
        for track, earlier, later, count, each in self.intervals:
            groups += [track, SYSTEM, earlier, 1, each]
            nodes.append(later)
            counts.append(count)
        columns = parents, kinds, addresses, groups, nodes, counts, [0] * len(counts)
        return fields(*(fields(*column) for column in columns))

    def options(self, usage=(0, 0, 0, 0, 0)):
        """For write_rank."""
        records = record(10, 0, "/gone/app", "abcd", "") + record(11, 0, *usage)
        records += b"".join(record(12, 0, name, 1, start, size) for name, start, size in self.symbols)
        for name, line in (script.split(":") for script in self.scripts):
            records += record(13, 0, name, "app.py", int(line), int(line) // 10 * 10)
        groups = fields(1, *(number for track, _ in self.timeline for number in (track, CPU, 1)))
        times = fields(*(signed(i * MS) for i in range(len(self.timeline))))
        nodes, weights = fields(*(node for _, node in self.timeline)), fields(signed(MS)) * len(self.timeline)
        ticks = FIRST_TICK, FIRST_TICK + len(self.timeline) * MS
        return {
            "period": MS,
            "more_totals": records + record(14, 0, self.table()),
            "more_chunks": chunk(SAMPLES, fields(groups, times, nodes, weights), 0, 0, *ticks),
        }
