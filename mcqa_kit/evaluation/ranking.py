"""From the scores of a row's choices to its prediction."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from ..files.hashing import digest
from ..tables.schema import Row

# In logits. Where choices are near copies, as in piqa, a working model may part them by less.
_COLLAPSED_SPREAD = 1e-3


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


def to_prediction(row: Row, scores: Sequence[float], seed: int) -> Row:
    ranked = ranking(row, scores, seed)
    return {column: row[column] for column in ("id", "source_id", "group_id", "label")} | {
        "prediction": ranked[0],
        "ranking": ranked,
        "scores": list(scores),
        "probabilities": probabilities(scores),
    }


def median_spread(scores: Sequence[Sequence[float]]) -> float:
    return median(max(row) - min(row) for row in scores)


def scores_alike(scores: Sequence[Sequence[float]]) -> bool:
    return median_spread(scores) < _COLLAPSED_SPREAD


def averaged(scores: Sequence[Sequence[float]]) -> Sequence[float]:
    """The logarithms of several runs' mean probabilities."""
    by_choice = zip(*map(probabilities, scores), strict=True)
    return [math.log(max(fmean(each), math.ulp(0))) for each in by_choice]
