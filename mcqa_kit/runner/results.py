"""Makes what `train` and `evaluate` return from the records of a run, or of all its folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import msgspec

from ..data.resolve import tables_of
from ..errors import McqaError, UsageError
from ..evaluation.choices import ChoiceEvaluation, ChoiceTraining, compute_metrics
from ..evaluation.spans import SpanEvaluation, SpanTraining, dialog_values
from ..files.paths import PathLike, tables_folder, work_folder
from ..plugins.metric import mean_of
from ..results import Signature
from ..tables.info import TableInfo, distinct_names
from ..tables.reading import Table
from ..tables.schema import Row
from .folder import read_run, read_scores
from .record import EvaluationRecord, Run, Selection, SpanRecord

#: An evaluation, with its rows' scores.
Evaluated = tuple[Any, list[Row]]


@dataclass(frozen=True)
class RunTable:
    """Opens the table that a run was scored on, when its texts are needed."""

    run: Path
    info: TableInfo
    #: By default the run's own dataset, in the work folder that the run is in.
    dataset: PathLike | None = None
    workdir: PathLike | None = None
    #: The table itself, where the job has opened it.
    table: Table | None = None

    def __call__(self) -> Table:
        if self.table:
            return self.table
        homes = (p.parent for p in self.run.absolute().parents if p.name == "runs")
        home = next((each for each in homes if tables_folder(each).is_dir()), work_folder(None))
        cause = "It has changed since."
        for name in [self.dataset] if self.dataset else read_run(self.run).setup.datasets:
            try:
                table = tables_of(name, self.workdir or home).table(self.info.split)
            except McqaError as error:
                cause = str(error)
            else:
                if table.info.fingerprint == self.info.fingerprint:
                    return table
        raise UsageError(f"The table {self.info.signature} of {self.run} is needed. {cause}")


def result_of(run: Path, evaluated: Sequence[Evaluated]) -> ChoiceEvaluation | SpanEvaluation:
    """A dataset's folds are pooled, and datasets weigh alike."""
    records = [record for record, _ in evaluated]
    names = distinct_names([record.data.table for record in records])
    several = len(set(names)) > 1
    by_dataset: dict[str, list[Row]] = {}
    notices = []
    for name, (record, rows) in zip(names, evaluated, strict=True):
        by_dataset.setdefault(name, []).extend(rows)
        subject = ", ".join([*[name] * several, *[record.run.name] * (record.run != run)])
        notices += [each.about(subject) if subject else each for each in record.notices]
    facts: dict[str, Any] = {
        fact: "+".join(dict.fromkeys(getattr(record.data.table, fact) for record in records))
        for fact in ("dataset", "split", "provenance")
    }
    facts |= {
        "run": run,
        "method": records[0].method,
        "method_title": records[0].title,
        "held_out": records[0].data.is_held_out,
        "eval_seconds": sum(record.seconds for record in records),
        "notices": notices,
        "invalid": sum(record.invalid for record in records),
        "metrics": records[0].metrics if len(records) == 1 else {},
        "identity": Signature(parts=[record.identity for record in records]),
        "scored": [row for _, rows in evaluated for row in rows],
        "source": None if several else RunTable(records[0].run, records[0].data.table),
    }
    if isinstance(records[0], SpanRecord):
        return _span_result(records, by_dataset, facts)
    means: dict[str, Any] = {
        name: mean_of(getattr(record, name) for record in records)
        for name in ("accuracy", "map_at_3", "mrr", "calibration_error", "chance")
    }
    n = sum(record.n for record in records)
    if records[0].run != run:
        means = compute_metrics([row for rows in by_dataset.values() for row in rows])
        means["chance"] = sum(record.chance * record.n for record in records) / n
    parts = [result_of(each[0].run, [each]) for each in evaluated] if len(records) > 1 else []
    return ChoiceEvaluation(
        **facts | means,
        n=n,
        collapsed=any(record.collapsed for record in records),
        near_chance=any(record.near_chance for record in records),
        parts=cast(list[ChoiceEvaluation], parts),
    )


def training_result(
    folder: Path, runs: Sequence[Run], workdir: PathLike | None, out_of_fold: Path | None = None
) -> ChoiceTraining | SpanTraining:
    result = result_of(
        folder, [(each, read_scores(each)) for run in runs for each in run.validation]
    )
    rows, questions = sum(r.train_rows for r in runs), sum(r.train_questions for r in runs)
    facts: dict[str, Any] = vars(result) | {
        "train_rows": round(rows / len(runs)),
        "epochs": questions / rows,
        "train_seconds": sum(run.train_seconds for run in runs),
        "train_questions": questions,
        "kept_epoch": None if out_of_fold else runs[0].kept_epoch,
        "out_of_fold": out_of_fold,
    }
    if isinstance(result.source, RunTable):
        facts["source"] = replace(result.source, workdir=workdir)
    if out_of_fold:
        facts["identity"] = Signature(parts=[over_folds(runs[0], e) for e in runs[0].validation])
    return (ChoiceTraining if isinstance(result, ChoiceEvaluation) else SpanTraining)(**facts)


def over_folds(first: Run, record: EvaluationRecord) -> Signature:
    """The first fold's signature, with the number of folds instead of its own."""

    def pooled(selection: Selection) -> Selection:
        steps = tuple(
            (f"{name}s", first.setup.options["folds"])
            if name in ("fold", "not-fold")
            else (name, value)
            for name, value in selection.sampling
        )
        return msgspec.structs.replace(selection, sampling=steps)

    train = "+".join(pooled(each).signature for each in record.train)
    return msgspec.structs.replace(record, data=pooled(record.data)).identity | {"train": train}


def _span_result(
    records: list[SpanRecord], by_dataset: dict[str, list[Row]], facts: dict[str, Any]
) -> SpanEvaluation:
    rows = [row for own in by_dataset.values() for row in own]
    names = dict.fromkeys(name for own in by_dataset.values() for name in own[0]["scores"])
    return SpanEvaluation(
        "+".join(dict.fromkeys(record.rules for record in records)),
        records[0].totals if len(records) == 1 else _span_totals(by_dataset),
        {name: [row["scores"].get(name) for row in rows] for name in names},
        ids=[row["id"] for row in rows],
        **facts,
    )


def _span_totals(by_dataset: dict[str, list[Row]]) -> dict[str, Any]:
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
