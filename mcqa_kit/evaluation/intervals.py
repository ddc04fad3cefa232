"""Confidence intervals and p-values for a mean score, or for the difference between two systems.

A repeat of the experiment would draw other groups of rows and other seeds, and every interval
allows for both. docs/statistics.md explains each term.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

#: One row for each seed, one column for each question, from 0 to 100.
SeedScores = NDArray[np.float64]
Vector = NDArray[np.float64]

#: The significance level.
ALPHA = 0.05
#: SeedScores that differ by less than this differ only by rounding.
_ROUNDING = 1e-9
#: The floor for rare events comes in between scores of 80 and 95, and likewise of 20 and 5.
_NEAR_THE_ENDS = (30, 45)


@dataclass(frozen=True)
class Difference:
    delta: float
    #: None where the rows form a single group.
    ci_low: float | None
    ci_high: float | None
    p: float | None
    test: str


class Estimate(NamedTuple):
    mean: float
    #: None where the rows form a single group.
    ci_low: float | None
    ci_high: float | None

    @property
    def bounds(self) -> tuple[float, float]:
        """A single group rules nothing out."""
        return (
            (0, 100) if self.ci_low is None or self.ci_high is None else (self.ci_low, self.ci_high)
        )


class Clusters:
    """The groups that rows come in, with the leave-one-group-out jackknife over them."""

    def __init__(self, groups: Sequence[Any]) -> None:
        numbers: dict[Any, int] = {}
        self._owners = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
        self.count, self.rows = len(numbers), len(groups)
        self.sizes = np.bincount(self._owners).astype(float)

    def means(self, values: NDArray[Any]) -> Vector:
        return np.asarray(np.bincount(self._owners, values) / self.sizes)

    def influence(self, values: Vector) -> Vector:
        """How far the mean moves without each group. The squares add up to its variance."""
        sums = np.bincount(self._owners, values - values.mean())
        return np.asarray(sums / (self.rows - self.sizes))

    def calibration(self, values: Vector) -> tuple[float, float]:
        """The factor that makes the jackknife's variance unbiased, and its degrees of freedom.

        Both are Bell and McCaffrey's, for rows that correlate within groups as these do. With even
        groups they give the usual cluster-robust variance, and one less than the groups.
        """
        sizes, shares = self.sizes, self.sizes / self.rows
        spreads = sizes + self._intraclass_correlation(values) * sizes * (sizes - 1)
        # The influences have the covariance diag(own) + outer(u, v) + outer(v, u).
        others = self.rows - sizes
        own, u = spreads / others**2, shares / others
        v = (spreads.sum() * shares / 2 - spreads) / others
        trace = own.sum() + 2 * u @ v
        squares = own @ own + 4 * own @ (u * v) + 2 * (u @ u) * (v @ v) + 2 * (u @ v) ** 2
        return float(spreads.sum() / self.rows**2 / trace), float(trace**2 / squares)

    def _intraclass_correlation(self, values: Vector) -> float:
        centred, pairs = values - values.mean(), self.sizes * (self.sizes - 1)
        if not pairs.any() or centred.var() < _ROUNDING**2:
            return 0.0
        products = np.bincount(self._owners, centred) ** 2 - np.bincount(self._owners, centred**2)
        return float(np.clip((products[pairs > 0] / pairs[pairs > 0]).mean() / centred.var(), 0, 1))

    def all_or_nothing(self, scores: SeedScores) -> NDArray[np.bool_]:
        """The groups that every seed answers right as a whole, or wrong as a whole."""
        return abs(self.means(scores.mean(0)) - 50) > 50 - _ROUNDING


@dataclass(frozen=True)
class _Uncertainty:
    """How far a mean could be from its true value."""

    standard_error: float
    degrees_of_freedom: float
    #: The third moment of the groups' influences over their second, in points.
    skew: float
    #: One row's worth of the mean. SeedScores move in such steps, and Student's t does not.
    step: float
    #: How far a kind of group that the sample has missed could lie from those seen, in points.
    unseen: float
    groups: int

    def margin(self, direction: int, alpha: float = ALPHA) -> float:
        """The distance to the upper bound, or with a `direction` of -1 to the lower one."""
        t = float(special.stdtrit(self.degrees_of_freedom, 1 - alpha / 2))
        usual = t * self.standard_error
        # As in Wilson's interval, the variance grows towards the side of the rare values.
        tilt = max(direction * self.skew, 0) * float(special.ndtri(alpha / 2)) ** 2 / 2
        # Clopper and Pearson's bound for an event that none of the groups shows.
        floor = self.unseen * (1 - (alpha / 2) ** (1 / self.groups))
        return max(math.hypot(usual, tilt) + max(tilt, self.step), floor)

    def p_value(self, mean: float) -> float:
        """The level at which the interval just reaches zero."""
        direction = -1 if mean > 0 else 1
        return _least(lambda alpha: self.margin(direction, alpha) < abs(mean) - _ROUNDING)


def _least(holds: Callable[[float], bool]) -> float:
    """The least probability for which this holds, or 1, by bisection on a logarithmic scale."""
    low, high = math.log(1e-100), 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(math.exp(middle)) else (middle, high)
    return math.exp(high)


def _uncertainty(
    values: Vector, systems: Sequence[SeedScores], clusters: Clusters, uniform: NDArray[np.bool_]
) -> _Uncertainty:
    """`values` are the rows' means over seeds. `uniform` marks the groups whose rows act as one."""
    correction, freedom = clusters.calibration(values)
    influence = clusters.influence(values) * math.sqrt(correction)
    variance = float(influence @ influence)
    constant = variance < _ROUNDING**2
    skew = 0.0 if constant else float((influence**3).sum()) / variance
    satterthwaite = variance**2 / freedom
    for scores in (each for each in systems if len(each) > 1):
        seeds, means = len(scores), scores.mean(1)
        between_seeds = float(means.var(ddof=1)) / seeds
        # The seed-by-item residual is in both variances, and must count once.
        residuals = np.array([clusters.influence(each) for each in scores - scores.mean(0)])
        shared = correction * float((residuals**2).sum()) / (seeds * (seeds - 1))
        if between_seeds > shared:
            variance += between_seeds - shared
            satterthwaite += between_seeds**2 / (seeds - 1)
    # Where groups act as one, or errors are rare, a group that was not drawn may differ as a whole.
    from_middle = np.mean([abs(scores.mean() - 50) for scores in systems])
    rarity = max(uniform.mean(), np.interp(from_middle, _NEAR_THE_ENDS, (0, 1)), constant)
    return _Uncertainty(
        math.sqrt(variance),
        max(variance**2 / satterthwaite, 1) if satterthwaite else freedom,
        skew,
        step=100 / clusters.rows / max(map(len, systems)),
        unseen=100 * float(rarity),
        groups=clusters.count,
    )


def estimate(scores: SeedScores, groups: Sequence[Any] | Clusters, level: float = 0.95) -> Estimate:
    """One system's mean score, with its interval."""
    clusters = groups if isinstance(groups, Clusters) else Clusters(groups)
    mean = float(scores.mean())
    if clusters.count < 2:
        return Estimate(mean, None, None)
    found = _uncertainty(scores.mean(0), [scores], clusters, clusters.all_or_nothing(scores))
    low, high = (mean + side * found.margin(side, 1 - level) for side in (-1, 1))
    return Estimate(mean, max(low, 0), min(high, 100))


def difference(a: SeedScores, b: SeedScores, groups: Sequence[Any]) -> Difference:
    """The mean of A - B on the same rows, with its 95% interval and two-sided p-value."""
    clusters, gaps = Clusters(groups), a.mean(0) - b.mean(0)
    delta = float(gaps.mean())
    if clusters.count < 2:
        return Difference(delta, None, None, None, "none")
    uniform = clusters.all_or_nothing(a) & clusters.all_or_nothing(b)
    found = _uncertainty(gaps, [a, b], clusters, uniform | (clusters.means(abs(gaps)) < _ROUNDING))
    low, high = max(delta - found.margin(-1), -100), min(delta + found.margin(1), 100)
    if len(a) == len(b) == 1 and clusters.count == len(gaps) and np.isin([a, b], (0, 100)).all():
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        p = min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1)
        test = "exact McNemar"
    else:
        # No test can be surer than one of signs in which every group that differs agrees.
        differing = int((abs(clusters.means(gaps)) > _ROUNDING).sum())
        p = min(max(found.p_value(delta), 2.0 ** (1 - differing)), 1)
        test = "paired t over " + ("groups and seeds" if max(len(a), len(b)) > 1 else "groups")
    if p >= ALPHA:
        low, high = min(low, 0), max(high, 0)
    return Difference(delta, low, high, p, test)


def holm(values: Sequence[float | None]) -> list[float | None]:
    """p-values that hold for all the tests together."""
    ranked = sorted((p, number) for number, p in enumerate(values) if p is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (p, number) in enumerate(ranked):
        adjusted[number] = highest = min(max(highest, (len(ranked) - rank) * p), 1.0)
    return adjusted
