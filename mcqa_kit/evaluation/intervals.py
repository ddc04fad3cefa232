"""Confidence intervals, p-values and power: for a score, a difference, a slope and a ratio.

A repeat of the experiment would draw other groups of rows and other seeds, and every interval
allows for both. docs/statistics.md explains each term.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from .jackknife import ROUNDING, Clusters, Groups, SeedScores, Vector

#: The significance level, and the probability with which a detectable difference is found.
ALPHA, POWER = 0.05, 0.8
MCNEMAR = "exact McNemar"
#: The steps in which a detectable difference settles.
_ROUNDS = 16
#: The fewest groups whose signs can be significant.
_FEWEST_GROUPS = math.ceil(1 - math.log2(ALPHA))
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
    #: The smallest true difference that the test finds with the probability POWER.
    detectable: float | None = None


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


class Effect(NamedTuple):
    """A slope or a ratio, with its 95% interval and the p-value of its being zero."""

    estimate: float
    ci_low: float
    ci_high: float
    p: float


class _SeedVariance(NamedTuple):
    """Of one system's mean over its seeds."""

    seeds: int
    between: float
    #: The seed-by-item residual's part, which the variance over groups holds too.
    shared: float

    @property
    def own(self) -> float:
        return max(self.between - self.shared, 0)


@dataclass(frozen=True)
class Uncertainty:
    """How far an estimate could be from its true value."""

    #: The variance over groups, and its degrees of freedom.
    sampling: float
    freedom: float
    #: For each system that has several seeds.
    seeds: list[_SeedVariance]
    #: The third moment of the groups' influences over their second, in points.
    skew: float
    #: One row's worth of the estimate. Scores move in such steps, and Student's t does not.
    step: float
    #: How far a kind of group that the sample has missed could lie from those seen, in points.
    unseen: float
    groups: float
    #: The part of `sampling` that more seeds would average away.
    noise: float = 0

    @cached_property
    def _student(self) -> tuple[float, float]:
        """The standard error, and Satterthwaite's degrees of freedom."""
        variance = self.sampling + sum(each.own for each in self.seeds)
        parts = self.sampling**2 / self.freedom
        parts += sum(each.between**2 / (each.seeds - 1) for each in self.seeds if each.own)
        return math.sqrt(variance), max(variance**2 / parts, 1) if parts else self.freedom

    def margin(self, direction: int, alpha: float = ALPHA) -> float:
        """The distance to the upper bound, or with a `direction` of -1 to the lower one."""
        standard_error, freedom = self._student
        usual = standard_error * float(special.stdtrit(freedom, 1 - alpha / 2))
        # As in Wilson's interval, the variance grows towards the side of the rare values.
        tilt = max(direction * self.skew, 0) * float(special.ndtri(alpha / 2)) ** 2 / 2
        # Clopper and Pearson's bound for an event that none of the groups shows.
        floor = self.unseen * (1 - (alpha / 2) ** (1 / self.groups))
        return float(max(math.hypot(usual, tilt) + max(tilt, self.step), floor))

    def tested(self, value: float, differing: float) -> Effect:
        """The p-value is the level at which the interval just reaches zero. But no test can be
        surer than one of signs in which all the groups that are `differing` agree."""
        direction = -1 if value > 0 else 1
        p = _least(lambda alpha: self.margin(direction, alpha) < abs(value) - ROUNDING)
        return self.effect(value, max(p, 2.0 ** (1 - differing)))

    def effect(self, value: float, p: float) -> Effect:
        low, high = value - self.margin(-1), value + self.margin(1)
        if p >= ALPHA:
            low, high = min(low, 0), max(high, 0)
        return Effect(value, low, high, min(p, 1))

    @property
    def detectable(self) -> float:
        """The smallest true difference that is significant with the probability POWER."""
        if self.groups < _FEWEST_GROUPS:
            return math.inf
        standard_error, freedom = self._student
        critical = float(special.stdtrit(freedom, 1 - ALPHA / 2))
        noncentrality = float(special.nctdtrinc(freedom, 1 - POWER, critical))
        # With few degrees of freedom, most estimates of a standard error are too small.
        true_error = standard_error * math.sqrt(freedom / special.chdtri(freedom, 0.5))
        unfloored, points = replace(self, unseen=0), 100.0
        widening = (unfloored.margin(1) + unfloored.margin(-1)) / 2 - critical * standard_error
        for _ in range(_ROUNDS):
            # Systems that now agree would disagree more if they differed by this much. That part
            # of the variance stands in for the floor, and needs no widening.
            variance = math.hypot(true_error**2, points * self.unseen / self.groups)
            points = noncentrality * math.sqrt(variance) + widening * true_error**2 / variance
        return points

    def resized(self, rows: float, seeds: int | None = None) -> Self:
        """With `rows` times as many groups, and this many seeds of each system that has several."""
        resized = []
        for each in self.seeds:
            count = seeds or each.seeds
            shared = each.shared * each.seeds / count / rows
            resized.append(_SeedVariance(count, each.own * each.seeds / count + shared, shared))
        fewer = max(each.seeds for each in self.seeds) / seeds if seeds else 1
        return replace(
            self,
            sampling=(max(self.sampling - self.noise, 0) + self.noise * fewer) / rows,
            freedom=max(self.freedom * rows, 1),
            seeds=resized,
            skew=self.skew / rows,
            step=self.step * fewer / rows,
            groups=self.groups * rows,
        )


def _least(holds: Callable[[float], bool]) -> float:
    """The least probability for which this holds, or 1, by bisection on a logarithmic scale."""
    low, high = math.log(1e-100), 0.0
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (low, middle) if holds(math.exp(middle)) else (middle, high)
    return math.exp(high)


def _uncertainty(
    values: Vector, systems: Sequence[SeedScores], clusters: Clusters, rarity: float
) -> Uncertainty:
    """`values` are the rows' means over seeds. `rarity`, up to 1, scales the floor."""
    correction, freedom = clusters.calibration(values)
    influence = clusters.influence(values) * math.sqrt(correction)
    variance, weights = float(influence @ influence), clusters.weights
    constant = variance < ROUNDING**2

    def of_mean(residuals: Vector) -> float:
        return correction * float((residuals**2).sum()) / (len(residuals) * (len(residuals) - 1))

    seeded = [each for each in systems if len(each) > 1]
    residuals = [np.array([clusters.influence(s) for s in each - each.mean(0)]) for each in seeded]
    seeds = [
        _SeedVariance(len(own), float((scores @ weights).var(ddof=1)) / len(own), of_mean(own))
        for scores, own in zip(seeded, residuals, strict=True)
    ]
    # Two systems with the same seeds may share their luck, which then cancels.
    paired = len(seeded) == 2 and len(seeded[0]) == len(seeded[1])
    noise = of_mean(residuals[0] - residuals[1]) if paired else sum(s.shared for s in seeds)
    # For a plain mean these are 1, and one over the number of rows.
    reach = float(abs(weights).sum())
    typical = float(weights @ weights) / reach
    return Uncertainty(
        variance,
        freedom,
        seeds,
        skew=0.0 if constant else float((influence**3).sum()) / variance,
        step=100 * typical / max(map(len, systems)),
        unseen=100 * reach * max(rarity, constant),
        groups=round(clusters.count * reach / typical / clusters.rows, 6),
        noise=noise,
    )


def _rarity(systems: Sequence[SeedScores], clusters: Clusters) -> float:
    """Where groups act as one, or errors are rare, a group not drawn may differ as a whole."""
    uniform = np.all([clusters.all_or_nothing(each) for each in systems], 0)
    if len(systems) > 1:
        uniform |= clusters.means(abs(_gaps(systems))) < ROUNDING
    from_middle = np.mean([abs(scores.mean() - 50) for scores in systems])
    return float(max(uniform.mean(), np.interp(from_middle, _NEAR_THE_ENDS, (0, 1))))


def _gaps(systems: Sequence[SeedScores]) -> Vector:
    """One system's mean on each row, less that of the second if there is one."""
    return np.asarray(systems[0].mean(0) - sum(each.mean(0) for each in systems[1:]))


def _differing(values: Vector, clusters: Clusters) -> int:
    return int((abs(clusters.means(values)) > ROUNDING).sum())


def uncertainty(systems: Sequence[SeedScores], clusters: Clusters) -> Uncertainty:
    """That of one system's scores, or of the first's less the second's."""
    return _uncertainty(_gaps(systems), systems, clusters, _rarity(systems, clusters))


def estimate(scores: SeedScores, groups: Groups | Clusters, level: float = 0.95) -> Estimate:
    """One system's mean score, with its interval."""
    clusters = groups if isinstance(groups, Clusters) else Clusters(groups)
    mean = _mean(scores.mean(0), clusters)
    if not clusters.is_testable:
        return Estimate(mean, None, None)
    found = uncertainty([scores], clusters)
    low, high = (mean + side * found.margin(side, 1 - level) for side in (-1, 1))
    return Estimate(mean, max(low, 0), min(high, 100))


def _mean(values: Vector, clusters: Clusters) -> float:
    """Equal weights are left out, since they would only add their rounding."""
    weights = clusters.weights
    return float(np.average(values, weights=weights if np.ptp(weights) else None))


def difference(a: SeedScores, b: SeedScores, groups: Groups | Clusters) -> Difference:
    """The mean of A - B on the same rows, with its 95% interval and two-sided p-value."""
    clusters, gaps = groups if isinstance(groups, Clusters) else Clusters(groups), _gaps([a, b])
    delta = _mean(gaps, clusters)
    if not clusters.is_testable:
        return Difference(delta, None, None, None, "none")
    found = uncertainty([a, b], clusters)
    independent = clusters.count == len(gaps) and not np.ptp(clusters.weights)
    if len(a) == len(b) == 1 and independent and np.isin([a, b], (0, 100)).all():
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        exact = 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5))
        (_, low, high, p), test = found.effect(delta, exact), MCNEMAR
    else:
        _, low, high, p = found.tested(delta, _differing(gaps, clusters))
        test = "paired t over " + ("groups and seeds" if max(len(a), len(b)) > 1 else "groups")
    detectable = found.detectable if found.detectable <= 100 else None
    return Difference(delta, max(low, -100), min(high, 100), p, test, detectable)


@dataclass(frozen=True)
class Regression:
    """One dataset's rows: one system's scores, or two whose difference counts, and a covariate."""

    systems: Sequence[SeedScores]
    groups: Groups
    covariate: Vector

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters(self.groups, self.covariate)

    @property
    def is_testable(self) -> bool:
        """Whether the covariate varies, even without any one group."""
        varies = len(self.covariate) > 0 and np.ptp(self.covariate) > ROUNDING
        return bool(varies and self.clusters.is_testable)


def slope(datasets: Sequence[Regression]) -> Effect:
    """The least-squares slope on the covariate, where each dataset has its own intercept."""
    fits = []
    for each in datasets:
        clusters, gaps = each.clusters, _gaps(each.systems)
        differing = _differing(gaps, clusters) if len(each.systems) > 1 else clusters.count
        found = uncertainty(each.systems, clusters)
        fits.append((each.covariate.var() * len(gaps), gaps @ clusters.weights, differing, found))
    spreads, slopes, counts, parts = zip(*fits, strict=True)
    shares = np.array(spreads) / sum(spreads)
    return _pooled(parts, shares).tested(float(shares @ slopes), sum(counts))


def _pooled(parts: Sequence[Uncertainty], shares: Vector) -> Uncertainty:
    """That of a weighted mean of independent estimates."""
    sampling, freedom, skew, step, unseen, groups = (
        np.array([getattr(each, name) for each in parts])
        for name in ("sampling", "freedom", "skew", "step", "unseen", "groups")
    )
    variances = shares**2 * sampling
    mix = variances / variances.sum() if variances.any() else shares
    return Uncertainty(
        float(variances.sum()),
        float(1 / (mix**2 / freedom).sum()),
        [
            _SeedVariance(each.seeds, share**2 * each.between, share**2 * each.shared)
            for share, part in zip(shares.tolist(), parts, strict=True)
            for each in part.seeds
        ],
        skew=float(mix @ (shares * skew)),
        step=float(mix @ (shares * step)),
        unseen=float(shares @ unseen),
        groups=float(1 / (shares**2 / groups).sum()),
    )


def ratio(systems: Sequence[tuple[SeedScores, SeedScores]], groups: Groups) -> Effect | None:
    """100 times the sum of a numerator over that of a denominator, by the delta method.

    Each system gives both for each of its seeds, with the other system held at its mean. None if
    fewer than two groups have a denominator.
    """
    numerator, denominator = (each.mean(0) for each in systems[0])
    kept = denominator > 0
    if len(set(own := np.asarray(groups)[kept])) < 2:
        return None
    value, scale = numerator.sum() / denominator.sum(), 100 / denominator[kept].mean()
    linear = [scale * (above - value * below)[:, kept] for above, below in systems]
    found = _uncertainty(linear[0].mean(0), linear, clusters := Clusters(own), rarity=1)
    return found.tested(100 * float(value), _differing(numerator[kept], clusters))


def holm(values: Sequence[float | None]) -> list[float | None]:
    """p-values that hold for all the tests together."""
    ranked = sorted((p, number) for number, p in enumerate(values) if p is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (p, number) in enumerate(ranked):
        adjusted[number] = highest = min(max(highest, (len(ranked) - rank) * p), 1.0)
    return adjusted
