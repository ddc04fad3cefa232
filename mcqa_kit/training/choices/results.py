"""What `train` and `evaluate` return for Score and TEAM."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from ...runs.evaluations import Evaluation, joined_facts
from ...runs.record import Run, training_facts
from ...tables.info import distinct_names

_MEANS = ("accuracy", "map_at_3", "mrr", "calibration_error", "chance")


@dataclass(frozen=True)
class Accuracy:
    """With several datasets, each score is the mean of theirs, which are in `parts`."""

    run: Path
    method: str
    dataset: str
    split: str
    provenance: str
    n: int
    accuracy: float
    map_at_3: float
    mrr: float
    calibration_error: float
    chance: float
    collapsed: bool
    near_chance: bool
    #: The time that encoding and scoring the rows took.
    eval_seconds: float
    #: What a reader must know about this number, in sentences.
    warnings: list[str]
    signature: str
    parts: list["Accuracy"] = field(repr=False)


@dataclass(frozen=True)
class Training(Accuracy):
    #: The training questions, and the passes over them. For folds, these are one fold's on average.
    train_rows: int
    epochs: float
    #: The time and the questions of the optimizer's steps alone, over all epochs.
    train_seconds: float
    train_questions: int
    #: The epoch whose model was kept, or None for folds, which each have their own.
    kept_epoch: int | None
    out_of_fold: Path | None = None


def accuracy_of(
    run: Path, evaluations: Sequence[Evaluation], names: Sequence[str] = ()
) -> Accuracy:
    several = len(evaluations) > 1
    tables = [each.data.table for each in evaluations]
    labels = [f"{name}: " * several for name in names or distinct_names(tables)]
    facts: dict[str, Any] = {n: fmean(getattr(each, n) for each in evaluations) for n in _MEANS}
    facts |= joined_facts(evaluations)
    return Accuracy(
        run,
        evaluations[0].method,
        n=sum(each.n for each in evaluations),
        **facts,
        collapsed=any(each.collapsed for each in evaluations),
        near_chance=any(each.near_chance for each in evaluations),
        eval_seconds=sum(each.seconds for each in evaluations),
        warnings=[
            label + warning
            for label, each in zip(labels, evaluations, strict=True)
            for warning in each.warnings
        ],
        signature=" + ".join(each.signature for each in evaluations),
        parts=[accuracy_of(each.run, [each]) for each in evaluations] if several else [],
    )


def training_of(folder: Path, run: Run) -> Training:
    return Training(
        **vars(accuracy_of(folder, run.validation)),
        **training_facts([run]),
        kept_epoch=run.kept_epoch,
    )
