"""Tests whether answer similarity explains two systems' difference, and their wrong answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from .answers import NONE, Answers, Positions, positions
from .intervals import Effect, Regression, holm, ratio, slope
from .jackknife import SeedScores
from .similarity import AnswerPairs, PairScores

#: A slope is in points of the delta for this many points of similarity.
SLOPE_UNIT = 10
#: Similarities that differ by less than this are tied.
_TIE = 1e-6


@dataclass(frozen=True, kw_only=True)
class SimilarityTest:
    metric: str
    #: The questions that it rests on.
    n: int
    #: In points, with its 95% interval.
    estimate: float
    ci_low: float
    ci_high: float
    p: float
    #: After Holm's correction over all the tests of its kind in the result.
    p_holm: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Slope(SimilarityTest):
    """How much A - B grows with SLOPE_UNIT points of a question's similarity."""

    datasets: int = 1


@dataclass(frozen=True, kw_only=True)
class DistractorTest(SimilarityTest):
    """How much more often a wrong answer is the distractor that is most like the correct one."""

    system: str
    #: "chance", or the other system, on the questions that both get wrong.
    against: str
    #: Of the system's wrong answers, from 0 to 100. `expected` is that of `against`.
    share: float
    expected: float


Test = TypeVar("Test", bound=SimilarityTest)


def corrected(tests: Sequence[Test]) -> list[Test]:
    adjusted = holm([each.p for each in tests])
    return [replace(each, p_holm=p or 0.0) for each, p in zip(tests, adjusted, strict=True)]


def regression(a: Answers, b: Answers, similarity: PairScores) -> Regression:
    """A and B are on the same rows."""
    places = positions(a.ids, similarity.pairs.ids)
    kept = places != NONE
    covariate = np.array(similarity.by_row)[places[kept]] / SLOPE_UNIT
    return Regression([a.scores[:, kept], b.scores[:, kept]], a.groups[kept], covariate)


def slope_test(metric: str, datasets: Sequence[Regression]) -> list[Slope]:
    """Empty if the similarity does not vary."""
    varying = [each for each in datasets if each.is_testable]
    if not varying:
        return []
    n = sum(len(each.covariate) for each in varying)
    return [Slope(metric=metric, n=n, datasets=len(varying), **slope(varying)._asdict())]


def distractor_tests(
    systems: Mapping[str, Answers], similarities: Mapping[str, PairScores]
) -> list[DistractorTest]:
    """Two systems on the same rows: each against chance, and the first against the second.

    Only a question whose distractors differ in similarity can tell anything.
    """
    if not similarities:
        return []
    pairs, (first, second) = next(iter(similarities.values())).pairs, systems
    places = positions(systems[first].ids, pairs.ids)
    rows, groups = places[places != NONE], systems[first].groups[places != NONE]
    picked = {
        name: _picked_pairs(pairs, rows, each.predictions[:, places != NONE])
        for name, each in systems.items()
    }
    widths, tests = np.diff([0, *pairs.ends]), []
    starts = pairs.ends - widths
    for metric, similarity in similarities.items():
        values = np.array(similarity.values)
        nearest = values > np.maximum.reduceat(values, starts).repeat(widths) - _TIE
        chance = (np.add.reduceat(nearest, starts, dtype=int) / widths)[rows]
        wrong = {name: 1.0 * ((own != NONE) & (chance < 1)) for name, own in picked.items()}
        hits = {name: wrong[name] * nearest[own] for name, own in picked.items()}
        for name in systems:
            found = ratio([(hits[name] - wrong[name] * chance, wrong[name])], groups)
            tests += _test(found, metric, name, "chance", hits[name], wrong[name])
        # A better system is wrong on other questions, so only shared errors compare like with like.
        (hits_a, hits_b), (wrong_a, wrong_b) = hits.values(), wrong.values()
        both, own = wrong_a * wrong_b.mean(0), hits_a * wrong_b.mean(0)
        by_a = own - wrong_a * hits_b.mean(0), both
        by_b = hits_a.mean(0) * wrong_b - wrong_a.mean(0) * hits_b, wrong_a.mean(0) * wrong_b
        tests += _test(ratio([by_a, by_b], groups), metric, first, second, own, both)
    return tests


def _picked_pairs(pairs: AnswerPairs, rows: Positions, predictions: Positions) -> Positions:
    """The number of the pair whose wrong text was predicted, or NONE."""
    numbers: list[int] = []
    starts = []
    for row, first in zip(pairs.rows, [0, *pairs.ends], strict=False):
        right, wrong = row["choices"][row["label"]], dict[str, int]()
        starts.append(len(numbers))
        numbers += [
            NONE if text == right else wrong.setdefault(text, first + len(wrong))
            for text in row["choices"]
        ]
    found = np.array(numbers)[np.array(starts)[rows] + predictions]
    return np.where(predictions == NONE, NONE, found)


def _test(
    found: Effect | None,
    metric: str,
    system: str,
    against: str,
    hits: SeedScores,
    wrong: SeedScores,
) -> list[DistractorTest]:
    if found is None:
        return []
    share = float(100 * hits.sum() / wrong.sum())
    test = DistractorTest(
        metric=metric,
        system=system,
        against=against,
        n=int(wrong.any(0).sum()),
        share=share,
        expected=share - found.estimate,
        **found._asdict() | {"ci_low": max(found.ci_low, -100), "ci_high": min(found.ci_high, 100)},
    )
    return [test]
