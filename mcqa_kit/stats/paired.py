"""The difference between two systems on the same rows, allowing for groups and for seeds.

Two things would change in a repeat of the experiment: the sample of rows, and the seeds. The rows'
variance is the one that resampling whole groups gives, in closed form. The seeds' variance rests on
few values, which a bootstrap would trust too much, so Student's t takes Satterthwaite's degrees of
freedom.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

#: One row for each seed, one column for each question, from 0 to 100.
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Difference:
    delta: float
    #: None where the rows form a single group.
    ci_low: float | None
    ci_high: float | None
    p: float | None
    test: str


def numbered(groups: Sequence[Any]) -> NDArray[np.int64]:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(group, len(numbers)) for group in groups])


def difference(a: Scores, b: Scores, groups: Sequence[Any]) -> Difference:
    owners = numbered(groups)
    gaps = a.mean(0) - b.mean(0)
    delta, rows, count = float(gaps.mean()), len(gaps), int(owners.max()) + 1
    if count < 2:
        return Difference(delta, None, None, None, "none")

    def between_groups(deviations: NDArray[np.float64]) -> float:
        sums = np.bincount(owners, deviations)
        return float(sums @ sums) / rows**2 * count / (count - 1)

    variance = between_groups(gaps - delta)
    unsureness = variance**2 / (count - 1)
    for side in (each for each in (a, b) if len(each) > 1):
        seeds, means = len(side), side.mean(1)
        between_seeds = float(means.var(ddof=1)) / seeds
        # A seed's luck on single rows is in both variances, and must count once.
        luck = side - side.mean(0) - (means - means.mean())[:, None]
        shared = sum(map(between_groups, luck)) / (seeds * (seeds - 1))
        if between_seeds > shared:
            variance += between_seeds - shared
            unsureness += between_seeds**2 / (seeds - 1)
    freedom = max(variance**2 / unsureness, 1) if unsureness else count - 1
    # Scores move in steps of one row, which a continuous distribution must allow for.
    step, error = 100 / rows / max(len(a), len(b)), math.sqrt(variance)
    half = float(special.stdtrit(freedom, 0.975)) * error + step
    bounds = max(delta - half, -100), min(delta + half, 100)
    if len(a) == len(b) == 1 and count == rows and np.isin([a, b], (0, 100)).all():
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        tail = float(special.bdtr(min(wins, losses), wins + losses, 0.5))
        return Difference(delta, *bounds, min(2 * tail, 1), "exact McNemar")
    excess = max(abs(delta) - step, 0)
    # Where all groups agree exactly, their signs are all the evidence that there is.
    p = 2 * float(special.stdtr(freedom, -excess / error)) if error else 2.0 ** (1 - count)
    kinds = "groups and seeds" if max(len(a), len(b)) > 1 else "groups"
    return Difference(delta, *bounds, p if excess else 1.0, f"paired t over {kinds}")


def holm(values: Sequence[float | None]) -> list[float | None]:
    """p-values that hold for all the tests together."""
    ranked = sorted((p, number) for number, p in enumerate(values) if p is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (p, number) in enumerate(ranked):
        adjusted[number] = highest = min(max(highest, (len(ranked) - rank) * p), 1.0)
    return adjusted
