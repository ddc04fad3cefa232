"""Spearman's rank correlation, with its interval."""

import math
from collections.abc import Sequence

#: With fewer, even a perfect order is too likely by chance.
MIN_DATASETS = 5


def spearman(x: Sequence[float], y: Sequence[float]) -> tuple[float, float, float] | None:
    """The correlation and its 95% bounds, by Fisher's z with Bonett and Wright's variance."""
    from scipy.stats import spearmanr

    count = len(x)
    if count < MIN_DATASETS or len(set(x)) == 1 or len(set(y)) == 1:
        return None
    rho = float(spearmanr(x, y).statistic)
    # A perfect order has an infinite z. It gets the bounds of an order with one swap.
    nearest = 1 - 12 / (count * (count**2 - 1))
    centre = math.atanh(max(min(rho, nearest), -nearest))
    half = 1.959964 * math.sqrt((1 + rho**2 / 2) / (count - 3))
    return rho, min(math.tanh(centre - half), rho), max(math.tanh(centre + half), rho)
