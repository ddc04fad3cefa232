"""Learning curves: each system's score against the number of training questions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..evaluation.intervals import estimate
from ..files.hashing import digest
from .comparison import distinct_labels

if TYPE_CHECKING:
    from .findings import StudyResult


@dataclass(frozen=True)
class CurvePoint:
    system: str
    train_rows: int
    #: The mean over seeds, with its 95% interval.
    score: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class Curve:
    """Of runs that differ only in their method and in --limit, whose samples are nested."""

    dataset: str
    model: str
    metric: str
    chance: float | None
    points: list[CurvePoint]


def learning_curves(results: Sequence[StudyResult]) -> list[Curve]:
    alike: dict[str, list[StudyResult]] = defaultdict(list)
    for each in (each for each in results if each.pair.main.setup.train):
        # The baseline's settings, or with one that only predicts the method's.
        setup = each.pair.main.setup
        pool = [(own.table.fingerprint, setup.options["holdout"]) for own in setup.train]
        alike[digest(each.evaluated.key, pool, setup.shared_settings)].append(each)
    return [_curve(own) for own in alike.values() if len({e.pair.main.train_rows for e in own}) > 1]


def _curve(results: list[StudyResult]) -> Curve:
    """A system that only predicts has the same score at every size. A collapsed run has none."""
    systems: dict[str, tuple[str, dict[str, Any], dict[int, Any]]] = {}
    for result in results:
        sides = [*result.comparison.answered.systems.values()][::-1]
        for arm, answers in zip(result.arms, sides, strict=True):
            setup = arm.runs[0][0].setup
            facts = setup.shared_settings | setup.method_settings | {"model": setup.model_name}
            *_, points = systems.setdefault(digest(arm.name, facts), (arm.title, facts, {}))
            if not any(record.collapsed for _, record in arm.runs):
                points[result.pair.main.train_rows] = estimate(answers.scores, answers.groups)
    titles, told, scores = zip(*systems.values(), strict=True)
    named, first = zip(distinct_labels(titles, told), scores, strict=True), results[0]
    found = [CurvePoint(name, size, *own[size]) for name, own in named for size in sorted(own)]
    return Curve(first.dataset, first.model, first.metric, first.chance, found)
