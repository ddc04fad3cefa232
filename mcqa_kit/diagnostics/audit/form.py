"""Finds marks of form that give the correct choice away, such as a space or a full stop."""

import math
from collections.abc import Callable, Iterator

from ...tables.schema import Row
from .findings import Finding, found

_MARKS: dict[str, Callable[[str], bool]] = {
    "a leading space": lambda text: text[:1].isspace(),
    "a trailing space": lambda text: text[-1:].isspace(),
    "a double space": lambda text: "  " in text.strip(),
    "a capital first letter": lambda text: text.lstrip()[:1].isupper(),
    "a final full stop": lambda text: text.rstrip().endswith((".", "\u3002")),
}
# Over the rows whose choices differ in a mark: 99.9% confidence, and ten points from chance.
_ERRORS, _POINTS, _LEAST_ROWS = 3.3, 10, 4


def form_marks(split: str, rows: list[Row]) -> Iterator[Finding]:
    """A mark tells as much if it is on the wrong choices as if it is on the correct one."""
    for name, has in _MARKS.items():
        ids: dict[bool, list[str]] = {True: [], False: []}
        due = variance = 0.0
        for row in rows:
            marks = list(map(has, row["choices"]))
            if 0 < (share := sum(marks) / len(marks)) < 1:
                ids[marks[row["label"]]].append(row["id"])
                due, variance = due + share, variance + share * (1 - share)
        total, excess = len(ids[True]) + len(ids[False]), len(ids[True]) - due
        if total >= _LEAST_ROWS and abs(excess) >= max(
            _ERRORS * math.sqrt(variance), _POINTS / 100 * total
        ):
            verb, due = ("has", due) if excess > 0 else ("lacks", total - due)
            yield from found(
                "form_marks",
                split,
                ids[excess > 0],
                f"the correct choice {verb} {name}, unlike a wrong one (expected: {due:,.0f})",
                "Write all choices in the same form.",
            )
