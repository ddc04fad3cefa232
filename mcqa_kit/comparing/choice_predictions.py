"""Scores a file of answers to a choice table."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ..errors import UsageError
from ..scoring.predictions import match_notes
from ..tables.reading import Table
from ..training.choices.judging import chance
from ..version import __version__
from .choice_files import read_choices


@dataclass(frozen=True)
class ChoiceEvaluation:
    dataset: str
    split: str
    provenance: str
    n: int
    accuracy: float
    chance: float
    #: The questions without a prediction, and the predictions without a question.
    missing: int
    unknown: int
    warnings: list[str]
    signature: str


def evaluate_choices(
    table: Table, path: Path, labels: str | None
) -> tuple[ChoiceEvaluation, dict[str, float | None]]:
    """Also gives each row's score, by its id."""
    info, rows = table.info, table.labelled
    if not rows:
        raise UsageError(
            f"{info.dataset} {info.split} has no labels, so there is nothing to score."
        )
    given, unknown, read_as = read_choices(path, table, labels)
    missing = sum(row["id"] not in given for row in rows)
    right = {row["id"]: 100.0 * (given.get(row["id"]) == row["label"]) for row in rows}
    return ChoiceEvaluation(
        info.dataset,
        info.split,
        info.provenance,
        len(rows),
        fmean(right.values()),
        chance(rows),
        missing,
        unknown,
        match_notes(missing, unknown),
        f"data:{info.signature}|{read_as}|mcqa-kit:{__version__}",
    ), dict(right)
