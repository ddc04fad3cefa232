"""Scores predictions on a choice table: accuracy, MAP@3, MRR and calibration."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from ..notices import count_notice
from ..spans.predictions import match_notices
from ..tables.reading import Table
from ..tables.schema import Row
from ..version import __version__
from .choice_files import read_choices
from .results import Evaluation, Training

if TYPE_CHECKING:
    import pandas as pd

#: The bins of confidence for the expected calibration error.
_BINS = 10


def compute_metrics(rows: Sequence[Row]) -> dict[str, Any]:
    """Of labelled rows as `to_prediction` makes them. A metric that they cannot give is None.

    A file may rank only its best choices, and lack probabilities. A missing row ranks none.
    """
    ranks = [
        row["ranking"].index(row["label"]) + 1 if row["label"] in row["ranking"] else math.inf
        for row in rows
    ]
    answered = [(row, rank) for row, rank in zip(rows, ranks, strict=True) if row["ranking"]]
    scored = answered and all(row["probabilities"] for row, _ in answered)
    ranked = any(len(row["ranking"]) > 1 for row in rows)
    gaps: dict[int, float] = defaultdict(float)
    for row, rank in answered if scored else ():
        confidence = row["probabilities"][row["prediction"]]
        gaps[min(int(confidence * _BINS), _BINS - 1)] += confidence - (rank == 1)
    return {
        "accuracy": 100 * fmean(rank == 1 for rank in ranks),
        "map_at_3": 100 * fmean((rank <= 3) / rank for rank in ranks) if ranked else None,
        "mrr": 100 * fmean(1 / rank for rank in ranks) if scored else None,
        "calibration_error": 100 * sum(map(abs, gaps.values())) / len(answered) if scored else None,
    }


def accuracy_of(row: Row) -> float | None:
    return None if row["label"] is None else 100.0 * bool(row["prediction"] == row["label"])


def chance(rows: Sequence[Row]) -> float:
    return fmean(100 / len(set(row["choices"])) for row in rows)


def is_near_chance(accuracy: float, chance: float, n: int) -> bool:
    """Not above chance at the 5% level, by the normal approximation."""
    return accuracy <= chance + 1.645 * math.sqrt(chance * (100 - chance) / n)


@dataclass(frozen=True, kw_only=True)
class ChoiceEvaluation(Evaluation):
    """Of a run or a file. With several datasets, each score is the mean of those in `parts`."""

    n: int
    accuracy: float
    #: These are None for a file that lacks the rankings or the scores that they need.
    map_at_3: float | None
    mrr: float | None
    calibration_error: float | None
    #: The accuracy of guessing among each row's different texts.
    chance: float
    near_chance: bool
    collapsed: bool = False
    parts: list["ChoiceEvaluation"] = field(default_factory=list, repr=False)

    score_of = staticmethod(accuracy_of)

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """Each question with its texts, `meta`, similarities, prediction and confidence.

        The similarities are BLEU and ROUGE-L, unless `metrics` names others.
        """
        import pandas as pd

        if self.source is not None:
            return self.answered.frame(metrics)
        frames = (part.by_row(metrics).assign(dataset=part.dataset) for part in self.parts)
        return pd.concat(frames, ignore_index=True)


@dataclass(frozen=True, kw_only=True)
class ChoiceTraining(Training, ChoiceEvaluation):
    pass


#: The same type, by the name of its main score.
Accuracy = ChoiceEvaluation


def evaluate_choices(table: Table, path: Path, labels: str | None) -> ChoiceEvaluation:
    """Scores a file of predictions."""
    info, rows = table.info, table.labelled
    if not rows:
        raise UsageError(
            f"{info.dataset} {info.split} has no labels, so there is nothing to score."
        )
    given, unknown, unreadable, read_as = read_choices(path, table, labels)
    invalid = sum(row["id"] in unreadable for row in rows)
    missing = sum(row["id"] not in given for row in rows) - invalid
    none: Row = {"prediction": None, "ranking": []}
    # In place, since a file may have a million.
    predicted = [given.get(row["id"]) or dict(none) for row in rows]
    for own, row in zip(predicted, rows, strict=True):
        own["id"], own["group_id"], own["label"] = row["id"], row["group_id"], row["label"]
    metrics, even = compute_metrics(predicted), chance(rows)
    return ChoiceEvaluation(
        dataset=info.dataset,
        split=info.split,
        provenance=info.provenance,
        n=len(rows),
        **metrics,
        chance=even,
        near_chance=is_near_chance(metrics["accuracy"], even, len(rows)),
        missing=missing,
        unknown=unknown,
        invalid=invalid,
        notices=match_notices(missing, unknown) + count_notice("invalid_predictions", invalid),
        identity=read_as | {"mcqa-kit": __version__},
        scored=predicted,
        source=table,
    )
