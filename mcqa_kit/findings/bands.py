"""Both methods' accuracy inside one dataset, by band of each question's similarity."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..comparing.systems import System
from ..stats.intervals import difference

_BANDS, _FEWEST_ROWS = 4, 20


@dataclass(frozen=True)
class Band:
    #: The least and the greatest similarity in it.
    low: float
    high: float
    n: int
    score: float
    team: float
    delta: float
    ci_low: float | None
    ci_high: float | None


def bands(team: System, score: System, ids: Sequence[str], values: Sequence[float]) -> list[Band]:
    """Quarters, as far as equal values allow: those stay together, and no band is tiny."""
    kept = [number for number, key in enumerate(ids) if key in team.groups]
    keys, similar = np.array(ids)[kept], np.array(values)[kept]
    edges, start = [], 0
    ordered = np.sort(similar)
    for left in range(_BANDS, 1, -1):
        place = start + max((len(ordered) - start) // left, _FEWEST_ROWS) - 1
        if place >= len(ordered):
            break
        end = int(np.searchsorted(ordered, ordered[place], "right"))
        if len(ordered) - end >= _FEWEST_ROWS:
            edges.append(ordered[place])
            start = end
    found = []
    owners = np.searchsorted(edges, similar)
    for band in np.unique(owners):
        members, inside = keys[owners == band].tolist(), similar[owners == band]
        a, b = team.scores(members), score.scores(members)
        tested = difference(a, b, [team.groups[key] for key in members])
        extent = float(inside.min()), float(inside.max()), len(members)
        means = float(b.mean()), float(a.mean()), tested.delta
        found.append(Band(*extent, *means, tested.ci_low, tested.ci_high))
    return found
