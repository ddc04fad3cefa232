"""The parts that every command's text is made of."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

FOR_REAL_DATA = "For a real dataset, run: mcqa-kit study commonsense_qa"
_PROVENANCE = {
    "unofficial": "is not made from the official files",
    "unverified": "has the official number of rows, but its files have no hash on record",
    "derived": "is made from a span dataset, and is no published benchmark",
    "own": "is your own data, and no published benchmark",
}


def provenance(dataset: str, split: str, mark: str) -> list[str]:
    return [f"{dataset} {split} {_PROVENANCE[mark]}."] if mark in _PROVENANCE else []


def scored_on(result: Any) -> str:
    """A score on a part of train must not read as one on the rows that were learnt."""
    held = re.search(r"\[(held-out|folds?)=", result.signature.partition("|")[0])
    return f"{result.dataset} {result.split}{' (held out)' if held else ''}"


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
