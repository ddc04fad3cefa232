"""From the scores of choices to answers, probabilities, and the measures of both."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from ...draws import digest
from ...tables.schema import Row

# In logits. Where choices are near copies, as in piqa, a working model may part them by less.
_COLLAPSED_SPREAD = 1e-3
_CALIBRATION_BANDS = 10


def ranking(row: Row, scores: Sequence[float], seed: int) -> list[int]:
    """The positions, best first. A tie is drawn among texts, and ignores position."""
    if len(set(scores)) == len(scores):
        return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
    key, choices = (seed, row["id"]), row["choices"]
    return sorted(
        range(len(scores)), key=lambda n: (-scores[n], digest(*key, choices[n]), digest(*key, n))
    )


def probabilities(scores: Sequence[float]) -> list[float]:
    """The softmax. For TEAM's log-odds, it is each choice's chance given that just one is true."""
    best = max(scores)
    weights = [math.exp(score - best) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def judged(row: Row, scores: Sequence[float], seed: int) -> Row:
    ranked = ranking(row, scores, seed)
    return {column: row[column] for column in ("id", "source_id", "group_id", "label")} | {
        "prediction": ranked[0],
        "ranking": ranked,
        "scores": list(scores),
        "probabilities": probabilities(scores),
    }


def measures(rows: Sequence[Row]) -> dict[str, float]:
    """Of labelled rows that have been `judged`."""
    ranks = [row["ranking"].index(row["label"]) + 1 for row in rows]
    gaps: dict[int, float] = defaultdict(float)
    for row, rank in zip(rows, ranks, strict=True):
        confidence = row["probabilities"][row["prediction"]]
        band = min(int(confidence * _CALIBRATION_BANDS), _CALIBRATION_BANDS - 1)
        gaps[band] += confidence - (rank == 1)
    return {
        "accuracy": 100 * fmean(rank == 1 for rank in ranks),
        "map_at_3": 100 * fmean((rank <= 3) / rank for rank in ranks),
        "mrr": 100 * fmean(1 / rank for rank in ranks),
        "calibration_error": 100 * sum(map(abs, gaps.values())) / len(rows),
    }


def chance(rows: Sequence[Row]) -> float:
    return fmean(100 / len(set(row["choices"])) for row in rows)


def median_spread(scores: Sequence[Sequence[float]]) -> float:
    return median(max(row) - min(row) for row in scores)


def scores_alike(scores: Sequence[Sequence[float]]) -> bool:
    return median_spread(scores) < _COLLAPSED_SPREAD
