"""Reads what range_log.c wrote. As a program, it prints the ranges as a tree."""

import signal
import sys
from collections import defaultdict
from pathlib import Path

from recorded import Range, nest


def read_events(path, kind):
    lines = Path(path).read_text().split("\n")[:-1] if Path(path).exists() else []
    events = (line.split("\t", 7) for line in lines)
    return [event for event in events if event[0] in kind]


def read_ranges(path):
    """Fails unless each range closes on its own thread, in its own domain and in order."""
    ranges, stacks = [], defaultdict(list)
    for time, event in enumerate(read_events(path, {"push", "pop"})):
        kind, _, thread, domain, category, payload, color, name = event
        if kind == "push":
            work = int(payload) if payload else None
            ranges.append(
                Range(int(thread), domain, name, int(category), work, int(color), time, 0)
            )
            stacks[thread].append(ranges[-1])
        else:
            closed = stacks[thread].pop()
            assert closed.domain == domain
            closed.end = time
    assert not any(stacks.values()), f"left open: {dict(stacks)}"
    return nest(ranges)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(f"{'domain':<10} {'FLOPs':>11}  range")
    for shown in read_ranges(sys.argv[1]):
        work = f"{shown.payload:,}" if shown.payload else ""
        domain = "" if shown.parent else shown.domain
        print(f"{domain:<10} {work:>11}  {'  ' * len(shown.ancestors)}{shown.name}")
