"""Scores a run on a labelled split, and adds the rows' scores to its folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..conversion.resolve import tables_of
from ..errors import DataError, UsageError
from ..places import PathLike
from ..runs.evaluations import Evaluated
from ..runs.folder import find_run, read_evaluations, read_run, read_trained_on, write_scores
from ..runs.record import Run
from .choices.results import Accuracy, accuracy_of
from .given_options import checked_options
from .loading import load_run
from .readers.histories import Protocol
from .readers.published import is_published
from .readers.results import ReaderScores, reader_scores_of
from .selection import Rows, draw


def evaluate_run(
    run: PathLike,
    dataset: PathLike | None,
    split: str | None,
    eval_limit: int | None,
    workdir: PathLike | None,
    protocol: Protocol,
    **loading: Any,
) -> Accuracy | ReaderScores:
    folder = find_run(run, workdir)
    if is_published(folder):
        return _of_published(folder, dataset, split, eval_limit, workdir, protocol, loading)
    record = read_run(folder)
    protocol.check(record.setup)
    named = [dataset] if dataset else record.setup.datasets
    parts = [_rows(record, each, split, eval_limit, workdir) for each in named]
    results = _assess(folder, parts, protocol, **loading)
    if record.setup.kind == "span":
        return reader_scores_of(folder, results)
    return accuracy_of(folder, [evaluation for evaluation, _ in results])


def evaluation_on(folder: Path, data: Rows, **loading: Any) -> Evaluated:
    """The run's usual evaluation on these rows, which is made only if its folder has none."""
    setup, precision = read_run(folder).setup, loading.get("precision", "auto")
    stored = [
        each
        for each in read_evaluations(folder)
        if (each.data.key, each.engine) == (data.selection.key, loading.get("engine", "auto"))
        and each.is_usual
        and precision in ("auto", each.precision)
    ]
    if stored:
        return max(stored, key=lambda each: each.precision == setup.settings["precision"])
    data.table.of_kind(setup.kind)
    made: Evaluated = _assess(folder, [data], Protocol(), **loading)[0][0]
    return made


def _assess(folder: Path, parts: list[Rows], protocol: Protocol, **loading: Any) -> list[Any]:
    """For each part, its evaluation and its rows' scores."""
    trained_on, model = set(read_trained_on(folder)["text"]), load_run(folder, **loading)
    how = {"protocol": protocol} if model.setup.kind == "span" else {}
    results = [model.assess(data, trained_on, folder, **how) for data in parts]
    if read_run(folder).setup != model.setup:
        raise DataError(f"{folder} was replaced while it was scored. Run the command again.")
    if model.processes.leads:
        for evaluation, scored in results:
            write_scores(folder, evaluation, scored)
    return results


def _of_published(
    name: Path,
    dataset: PathLike | None,
    split: str | None,
    limit: int | None,
    workdir: PathLike | None,
    protocol: Protocol,
    loading: dict[str, Any],
) -> ReaderScores:
    table = tables_of(dataset, workdir).table_to_score(split) if dataset else None
    if table is None or table.info.kind != "span":
        raise no_run(name)
    data = draw(table, checked_options({"eval_limit": limit}), held=True)
    return reader_scores_of(name, [load_run(name, **loading).assess(data, set(), name, protocol)])


def no_run(name: Path) -> UsageError:
    return UsageError(
        f"{name} is no finished run. Give the folder that `train` named or, if this is a "
        "published question-answering model, a span dataset with --dataset."
    )


def _rows(
    run: Run, dataset: PathLike, split: str | None, limit: int | None, workdir: PathLike | None
) -> Rows:
    options = checked_options(run.setup.options | {"eval_limit": limit})
    tables = tables_of(dataset, workdir)
    validated = dict(zip(run.setup.datasets, run.validation, strict=True))
    if split is None and tables.spec in validated:
        split = validated[tables.spec].data.table.split
    else:
        options = replace(options, holdout=None, folds=None, fold=None)
    return draw(tables.table_to_score(split).of_kind(run.setup.kind), options, held=True)
