"""The performance page's tables, for the benchmarks that run without the package's libraries."""

import re
from collections.abc import Sequence
from pathlib import Path

from .racing import Line

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def markdown(rows: Sequence[Line]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def renew(name: str, table: str) -> None:
    """Instead of the first table under the benchmark's heading."""
    before, heading, after = PAGE.read_text("utf-8").partition(f"## `{name}`\n")
    renewed = re.sub(r"(?m)(^\|.*\n)+", lambda _: f"{table}\n", after, count=1)
    PAGE.write_text(before + heading + renewed, "utf-8")
