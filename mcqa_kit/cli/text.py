"""The parts that every command's text is made of."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..evaluation.results import Sliced
    from ..results import Result

FOR_REAL_DATA = "For a real dataset, run: mcqa-kit study commonsense_qa"
DEMONSTRATION = (
    "This is a demonstration on a model-written sample, and says nothing about real data.\n"
    + FOR_REAL_DATA
)
_PROVENANCE = {
    "unofficial": "is not made from the official files",
    "unverified": "is made from files that have no hash on record",
    "derived": "is made from a span dataset, and is not a published benchmark",
    "own": "is your own data, and not a published benchmark",
}


def provenance(dataset: str, split: str, mark: str) -> list[str]:
    return [f"{dataset} {split} {_PROVENANCE[mark]}."] if mark in _PROVENANCE else []


def signatures(*results: "Result") -> list[str]:
    """In short. `--json` has them whole."""
    return [f"Signature: {each.identity.short}" for each in results]


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def paragraphs(*groups: Iterable[str]) -> str:
    return "\n\n".join(filter(None, map("\n".join, groups)))


def table(headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[str]) -> str:
    from tabulate import tabulate

    alignment = ["right" if heading in numeric else "left" for heading in headings]
    return str(
        tabulate(
            rows, headings, colalign=alignment, disable_numparse=True, preserve_whitespace=True
        )
    )


def cells(lines: Sequence[Sequence[str]]) -> str:
    """A table whose first line has its headings, and whose first column has names."""
    return table(lines[0], lines[1:], lines[0][1:])


def slices(result: "Sliced", score: str) -> list[list[str]]:
    """The paragraphs that --by and --exclude add."""
    if not (result.slices or result.exclusion):
        return []
    from ..reporting.tables import slice_cells

    found = [[cells(slice_cells("", score, result.exclusion))]] if result.exclusion else []
    if result.macro_average:
        rows = slice_cells(result.by or "", score, [*result.slices, result.macro_average])
        alone = "Each p-value tests a slice against all other rows. " * (score in rows[0])
        found += [[cells(rows), f"{alone}The intervals and the macro average are not corrected."]]
    return found
