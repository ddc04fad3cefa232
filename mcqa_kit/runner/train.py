"""The `train` job, for one run or for each fold of a cross-validation."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal, Unpack, overload

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.resolve import Datasets, distinct_tables, on_disk
from ..engine.distributed import failing_together
from ..engine.hardware import is_main_process
from ..errors import UsageError
from ..evaluation.choices import ChoiceTraining
from ..evaluation.spans import SpanTraining
from ..files.atomic import new_file
from ..files.paths import as_path, runs_folder
from ..jobs import as_job
from ..plugins.method import ChoiceMethod, SpanMethod, TrainableMethod
from .execution import run_plan
from .folder import (
    FOLD,
    RunIsBusy,
    before_upgrade,
    changed_settings,
    check_free,
    is_run,
    locked,
    read_run,
    read_scores,
    remove_run,
    unfinished_folder,
)
from .members import OUT_OF_FOLD
from .options import MethodLike, TrainKeywords, configure, lists_keywords, with_file
from .plan import Plan, make_plan
from .record import Run, Setup
from .results import training_result
from .selection import only_dataset

log = logging.getLogger(__name__)


@overload
def train(
    method: Literal["score", "team"] | ChoiceMethod | type[ChoiceMethod],
    dataset: Datasets | None = None,
    **options: Unpack[TrainKeywords],
) -> ChoiceTraining: ...
@overload
def train(
    method: Literal["reader", "bidaf"] | SpanMethod | type[SpanMethod],
    dataset: Datasets | None = None,
    **options: Unpack[TrainKeywords],
) -> SpanTraining: ...
@overload
def train(
    method: str | None = None, dataset: Datasets | None = None, **options: Unpack[TrainKeywords]
) -> ChoiceTraining | SpanTraining: ...
@lists_keywords
@as_job()
@failing_together()
def train(
    method: MethodLike | None = None,
    dataset: Datasets | None = None,
    **options: Unpack[TrainKeywords],
) -> ChoiceTraining | SpanTraining:
    """Train a method on one dataset or a mix, evaluate it, and keep it as a run.

    `options` are those of `mcqa-kit train --help`. The file `config` may also name the method and
    the datasets.

    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> result = train("score", "sample", model=small, epochs=1, limit=16, eval_limit=10)
    >>> result.train_questions, result.n
    (16, 10)
    """
    out, workdir = options.pop("out", None), options.pop("workdir", None)
    resume, overwrite = options.pop("resume", False), options.pop("overwrite", False)
    given = with_file({**options, "method": method, "dataset": on_disk(dataset, workdir)})
    named, wanted = given.pop("dataset", None), given.pop("method", None)
    if "init" in given and "model" in given:
        raise UsageError("--init and --model both say what to start from. Give one.")
    if "lr_search" in given:
        raise UsageError("--lr-search is for `mcqa-kit study`. Give one rate with --lr.")
    ((method, checked),) = configure(given, [wanted])
    if not isinstance(method, TrainableMethod):
        raise UsageError(
            f"{method.name} needs no training. Run `mcqa-kit evaluate --method {method.name}`."
        )
    datasets = distinct_tables(named or only_dataset(workdir, method.kind), workdir)
    why = "the work folder's only dataset with a train table"
    if datasets[0].name in ("sample", "sample_dialogs"):
        why = "as the work folder has no other dataset with a train table"
    names = " and ".join(each.name for each in datasets)
    log.info(f"Training {method.title} on {names}{'' if named else f', {why}'}.")
    folder = as_path(out).resolve() if out else None
    if folder and not (resume or checked.folds):
        check_free(folder, overwrite)
    if checked.folds is None:
        plan = make_plan(method, datasets, checked, workdir)
        folder = folder or runs_folder(workdir) / plan.folder_name
        _check_not_its_start(plan, folder)
        return training_result(folder, [run_plan(plan, folder, overwrite, resume)], workdir)
    numbers = range(1, checked.folds + 1)
    plans = [make_plan(method, datasets, replace(checked, fold=n), workdir) for n in numbers]
    folder = folder or _folds_folder(runs_folder(workdir), plans, resume)
    _check_not_its_start(plans[0], folder)
    runs, setups = [], [plan.setup for plan in plans]
    if not overwrite:
        check_no_other_folds(folder, setups)
    for number in [checked.fold] if checked.fold else numbers:
        log.info(f"Fold {number} of {checked.folds}.")
        runs.append(run_plan(plans[number - 1], folder / f"fold-{number}", overwrite, resume))
        if overwrite and is_main_process():
            remove_other_folds(folder, setups)
    if checked.fold:
        return training_result(folder / f"fold-{checked.fold}", runs, workdir)
    return training_result(folder, runs, workdir, write_out_of_fold(folder, runs))


def _folds_folder(runs: Path, plans: list[Plan], resume: bool) -> Path:
    """The default one, or that in which a fold was interrupted before a library was patched."""
    folder, start = runs / f"{plans[0].folder_name}-folds", plans[0].folder_name.rpartition("-")[0]
    for number, plan in enumerate(plans, 1) if resume and not folder.exists() else ():
        if former := before_upgrade(folder, f"{start}-*-folds/fold-{number}", plan.setup):
            return former.parent
    return folder


def _check_not_its_start(plan: Plan, folder: Path) -> None:
    if Path(plan.model).exists() and Path(plan.model).resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            f"{folder} holds the model that this run starts from. Give --out another folder."
        )


def check_no_other_folds(folder: Path, setups: Sequence[Setup]) -> None:
    """`setups` has each fold's. `predict` would average whatever else the folder holds."""
    for run in (folder, *_fold_folders(folder)):
        if changed := _other_settings(run, folder, setups):
            raise UsageError(
                f"{run} was made with other settings: {', '.join(changed)}. Give --overwrite to "
                "replace all that the folder holds, or another folder with --out."
            )


def remove_other_folds(folder: Path, setups: Sequence[Setup]) -> None:
    """Once the first new fold is whole. One that another process is replacing is left to it."""
    (folder / OUT_OF_FOLD).unlink(missing_ok=True)
    for run in (folder, *_fold_folders(folder)):
        with suppress(RunIsBusy), locked(run):
            if _other_settings(run, folder, setups):
                remove_run(run)
            if run != folder and _number(run) > len(setups):
                shutil.rmtree(unfinished_folder(run), ignore_errors=True)


def _fold_folders(folder: Path) -> list[Path]:
    names = (path.name.removesuffix(".unfinished") for path in folder.glob("fold-*"))
    return sorted({folder / name for name in names if FOLD.fullmatch(name)})


def _number(fold: Path) -> int:
    return int(fold.name.removeprefix("fold-"))


def _other_settings(run: Path, folder: Path, setups: Sequence[Setup]) -> list[str]:
    if not is_run(run):
        return []
    stored = read_run(run).setup
    if run == folder or stored.options["folds"] != len(setups) or _number(run) > len(setups):
        return ["folds"]
    return list(changed_settings(stored.identity, setups[_number(run) - 1]))


def write_out_of_fold(folder: Path, runs: list[Run]) -> Path:
    rows = [
        {"dataset": evaluation.data.table.dataset, "fold": fold} | row
        for fold, run in enumerate(runs, 1)
        for evaluation in run.validation
        for row in read_scores(evaluation)
    ]
    if is_main_process():
        with new_file(folder / OUT_OF_FOLD) as draft, draft.open("wb") as file:
            pq.write_table(pa.Table.from_pylist(rows), file)
    return folder / OUT_OF_FOLD
