"""What `train` and `evaluate` return for a reader."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ...plugins import mean_of
from ...runs.evaluations import Reading, folds_signature, joined_facts
from ...runs.folder import read_scores
from ...runs.record import Run, training_facts
from ...scoring.spans import SpanEvaluation
from ...tables.info import distinct_names
from ...tables.schema import Row


@dataclass(frozen=True)
class ReaderScores(SpanEvaluation):
    """With several datasets, F1 is the mean of theirs, which are in `parts`."""

    run: Path
    method: str
    #: The time that encoding, answering and scoring took.
    eval_seconds: float


@dataclass(frozen=True)
class SpanTraining(ReaderScores):
    #: The training questions, and the passes over them. For folds, these are one fold's on average.
    train_rows: int
    epochs: float
    #: The time and the questions of the optimizer's steps alone, over all epochs.
    train_seconds: float
    train_questions: int
    #: The epoch whose model was kept, or None for folds, which each have their own.
    kept_epoch: int | None
    out_of_fold: Path | None


def reader_scores_of(run: Path, results: Sequence[tuple[Reading, list[Row]]]) -> ReaderScores:
    readings = [reading for reading, _ in results]
    rows = [row for _, scored in results for row in scored]
    facts = joined_facts(readings)
    mixed = "+" in facts["dataset"]
    names = dict.fromkeys(name for _, scored in results for name in scored[0]["scores"])
    return ReaderScores(
        "+".join(dict.fromkeys(each.rules for each in readings)),
        readings[0].totals if len(readings) == 1 else _joined(results),
        {name: [row["scores"].get(name) for row in rows] for name in names},
        **facts,
        ids=[row["id"] for row in rows],
        missing=0,
        unknown=0,
        warnings=list(
            dict.fromkeys(
                f"{each.data.table.dataset}: " * mixed + line
                for each in readings
                for line in each.warnings
            )
        ),
        signature=" + ".join(each.signature for each in readings),
        run=run,
        method=readings[0].method,
        eval_seconds=sum(each.seconds for each in readings),
    )


def span_training_of(
    folder: Path, runs: Sequence[Run], out_of_fold: Path | None = None
) -> SpanTraining:
    """Of one run, or of all the folds."""
    results = [(each, read_scores(each)) for run in runs for each in run.validation]
    signature = folds_signature(runs[0].validation) if out_of_fold else None
    scores = reader_scores_of(folder, results)
    return SpanTraining(
        **vars(replace(scores, signature=signature or scores.signature)),
        **training_facts(runs),
        kept_epoch=None if out_of_fold else runs[0].kept_epoch,
        out_of_fold=out_of_fold,
    )


def dialog_values(rows: Sequence[Row]) -> dict[str, float]:
    """QuAC's HEQ-D for each dialog: whether it reaches human F1 on every question that counts."""
    failed = {row["group_id"] for row in rows if row["scores"]["heq_q"] == 0}
    return {row["group_id"]: 100.0 * (row["group_id"] not in failed) for row in rows}


def _joined(results: Sequence[tuple[Reading, list[Row]]]) -> dict[str, Any]:
    """A dataset's folds are pooled, and datasets weigh alike."""
    by_dataset: dict[str, list[Row]] = {}
    labels = distinct_names([reading.data.table for reading, _ in results])
    for label, (_, rows) in zip(labels, results, strict=True):
        by_dataset.setdefault(label, []).extend(rows)
    parts: dict[str, dict[str, Any]] = {}
    for dataset, rows in by_dataset.items():
        means = {name: mean_of(row["scores"][name] for row in rows) for name in rows[0]["scores"]}
        means |= {"heq_d": mean_of(dialog_values(rows).values())} if "heq_q" in means else {}
        counted = sum(row["scores"]["f1"] is not None for row in rows)
        parts[dataset] = {"n": counted, "em": None} | means
    if len(parts) == 1:
        return parts.popitem()[1]
    f1 = fmean(part["f1"] for part in parts.values())
    return {"n": sum(part["n"] for part in parts.values()), "f1": f1, "parts": parts}
