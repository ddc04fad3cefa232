"""One system's mean score with its interval, allowing for groups and for seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .paired import Scores, difference, numbered
from .shares import wilson


class Estimate(NamedTuple):
    mean: float
    #: None where the rows form a single group.
    ci_low: float | None
    ci_high: float | None


def estimate(scores: Scores, groups: Sequence[str], share: bool) -> Estimate:
    """A `share` near 0 or 100 shows too little variance, so its interval also holds Wilson's."""
    found = difference(scores, np.zeros_like(scores[:1]), groups)
    if found.ci_low is None or found.ci_high is None:
        return Estimate(found.delta, None, None)
    low, high = max(found.ci_low, 0), found.ci_high
    if share:
        owners = numbered(groups)
        hits, sizes = np.bincount(owners, scores.mean(0) / 100), np.bincount(owners)
        _, least, most = wilson(list(zip(hits.tolist(), sizes.tolist(), strict=True)))
        low, high = min(low, least), max(high, most)
    return Estimate(found.delta, low, high)
