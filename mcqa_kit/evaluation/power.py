"""How many seeds and questions it would take to detect a difference."""

import bisect
from collections.abc import Callable
from dataclasses import dataclass

from .intervals import uncertainty
from .jackknife import Clusters, Groups, SeedScores

_MOST_SEEDS, _MOST_QUESTIONS = 1000, 10**9
_USUAL_SEEDS = (5, 10, 20, 50, 100, 200, 500, _MOST_SEEDS)
_DESIGNS_SHOWN = 3


@dataclass(frozen=True)
class Design:
    seeds: int
    questions: int


@dataclass(frozen=True)
class SampleSize:
    """What gives a power of 80% for a true difference of `points`."""

    points: float
    #: The seeds that suffice on the same questions. None if more seeds cannot help, or if no side
    #: has several, so that their variance is unknown.
    seeds: int | None
    #: The questions that suffice with the same seeds. None if more questions cannot help.
    questions: int | None
    #: Other sizes that suffice, with more seeds.
    designs: list[Design]


def sample_size(a: SeedScores, b: SeedScores, groups: Groups, points: float) -> SampleSize | None:
    """New questions are taken to come in groups like these. None for a single group."""
    if not (clusters := Clusters(groups)).is_testable:
        return None
    found = uncertainty([a, b], clusters)

    def suffices(questions: int, seeds: int | None) -> bool:
        return found.resized(questions / clusters.rows, seeds).detectable <= points

    def questions_for(seeds: int | None) -> int | None:
        return _fewest(range(1, _MOST_QUESTIONS), lambda count: suffices(count, seeds))

    if not found.seeds:
        return SampleSize(points, None, questions_for(None), [])
    more = [count for count in _USUAL_SEEDS if count > max(len(a), len(b))]
    return SampleSize(
        points,
        _fewest(range(2, _MOST_SEEDS + 1), lambda count: suffices(clusters.rows, count)),
        questions_for(None),
        [Design(count, n) for count in more if (n := questions_for(count))][:_DESIGNS_SHOWN],
    )


def _fewest(counts: range, suffices: Callable[[int], bool]) -> int | None:
    place = bisect.bisect_left(counts, True, key=suffices)
    return counts[place] if place < len(counts) else None
