"""The leave-one-group-out jackknife of a mean or a slope, with Bell and McCaffrey's correction."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: One row for each seed, one column for each question, from 0 to 100.
SeedScores = NDArray[np.float64]
Vector = NDArray[np.float64]
#: For each row, its group.
Groups = Sequence[Any] | NDArray[Any]
#: Scores that differ by less than this differ only by rounding.
ROUNDING = 1e-9


class Clusters:
    """The groups that rows come in, with the leave-one-group-out jackknife over them.

    It estimates the rows' mean or, with a `covariate`, their least-squares slope on that.
    The covariate must vary.
    """

    def __init__(
        self, groups: Groups, covariate: Vector | None = None, weights: Vector | None = None
    ) -> None:
        numbers: dict[Any, int] = {}
        self._owners = np.array([numbers.setdefault(group, len(numbers)) for group in groups])
        self.count, self.rows = len(numbers), len(groups)
        self.sizes = np.bincount(self._owners).astype(float)
        centred = [] if covariate is None else [covariate - covariate.mean()]
        self._design = np.array([np.ones(self.rows), *centred])
        self._weighted = self._design if weights is None else self._design * weights
        self._moments = self._sums(self._weighted[:, None] * self._design)
        whole = self._moments.sum(0)
        self._inverse, others = np.linalg.inv(whole), whole - self._moments
        #: The estimate is the sum of the rows' values times these.
        self.weights: Vector = self._inverse[-1] @ self._weighted
        #: Whether there is an estimate without any one group.
        self.is_testable = bool((np.linalg.det(others) > ROUNDING * np.linalg.det(whole)).all())
        self._without = np.linalg.inv(others)[:, -1] if self.is_testable else others[:, -1]

    def _sums(self, terms: NDArray[Any]) -> Vector:
        """From [..., rows] to [groups, ...]."""
        sums = [np.bincount(self._owners, each) for each in terms.reshape(-1, self.rows)]
        return np.array(sums, float).T.reshape(self.count, *terms.shape[:-1])

    def means(self, values: NDArray[Any]) -> Vector:
        return np.asarray(self._sums(values) / self.sizes)

    def _residuals(self, values: Vector) -> Vector:
        return np.asarray(values - self._inverse @ (self._weighted @ values) @ self._design)

    def influence(self, values: Vector) -> Vector:
        """How far the estimate moves without each group. The squares add up to its variance."""
        sums = self._sums(self._weighted * self._residuals(values))
        return np.asarray((self._without * sums).sum(1))

    def calibration(self, values: Vector) -> tuple[float, float]:
        """The factor that makes the jackknife's variance unbiased, and its degrees of freedom.

        Both are Bell and McCaffrey's, for rows that correlate within groups as these do. With even
        groups they give the usual cluster-robust variance, and one less than the groups.
        """
        rho, sums = self._intraclass_correlation(values), self._sums(self._weighted)
        apart = self._sums(self._weighted[:, None] * self._weighted)
        spreads = (1 - rho) * apart + rho * sums[:, None] * sums[..., None]
        total, spread = spreads.sum(0), np.einsum("gij,gj->gi", spreads, self._without)
        # The influences have the covariance diag(own) + u @ v.T + v @ u.T.
        own = (spread * self._without).sum(1)
        u = np.einsum("gij,gj->gi", self._moments, self._without) @ self._inverse
        v = u @ total / 2 - spread
        both, mixed = (u * v).sum(1), u.T @ v
        trace = own.sum() + 2 * both.sum()
        squares = own @ (own + 4 * both) + 2 * ((u.T @ u) * (v.T @ v) + mixed * mixed.T).sum()
        variance = self._inverse[-1] @ total @ self._inverse[-1]
        return float(variance / trace), float(trace**2 / squares)

    def _intraclass_correlation(self, values: Vector) -> float:
        centred, pairs = self._residuals(values), self.sizes * (self.sizes - 1)
        if not pairs.any() or centred.var() < ROUNDING**2:
            return 0.0
        products = self._sums(centred) ** 2 - self._sums(centred**2)
        return float(np.clip((products[pairs > 0] / pairs[pairs > 0]).mean() / centred.var(), 0, 1))

    def all_or_nothing(self, scores: SeedScores) -> NDArray[np.bool_]:
        """The groups that every seed answers right as a whole, or wrong as a whole."""
        return abs(self.means(scores.mean(0)) - 50) > 50 - ROUNDING
