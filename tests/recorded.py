"""Ranges as a tool saw them, read by docs/range-format.md."""

from dataclasses import dataclass, field

LEVELS = ["process", "run", "epoch", "step", "block", "layer", "call", "kernel"]
PASSES = ["unknown", "forward", "gradient", "optimizer"]


@dataclass(eq=False)
class Range:
    thread: int
    domain: str
    name: str
    category: int
    payload: "int | None"
    color: int
    start: int
    end: int
    parent: "Range | None" = field(default=None, repr=False)

    @staticmethod
    def is_ours(category):
        return category is not None and category // 100 == 769001

    @property
    def level(self):
        return LEVELS[self.category // 10 % 10]

    @property
    def pass_(self):
        return PASSES[self.category % 10]

    @property
    def op(self):
        return self.name.split()[0] if self.level == "call" else None

    @property
    def fields(self):
        pairs = (word.split("=") for word in self.name.split() if "=" in word)
        return {key: int(value) if value.isdigit() else value for key, value in pairs}

    @property
    def ancestors(self):
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def path(self):
        return " > ".join(r.name for r in [*self.ancestors, self])

    @property
    def is_outermost(self):
        return not any(r.level == "call" for r in self.ancestors)


def nest(ranges):
    """Sorts the ranges by their start, and gives each the one around it on its thread."""
    ranges = sorted(ranges, key=lambda r: (r.start, -r.end))
    stacks = {}
    for current in ranges:
        stack = stacks.setdefault(current.thread, [])
        while stack and stack[-1].end <= current.start:
            stack.pop()
        current.parent = stack[-1] if stack else None
        assert not stack or current.end <= stack[-1].end, f"{current} outlasts {stack[-1]}"
        stack.append(current)
    return ranges
