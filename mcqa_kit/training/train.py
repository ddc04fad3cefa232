"""The `train` job."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..conversion.resolve import distinct_tables
from ..errors import UsageError
from ..jobs import as_job
from ..models.hardware import is_leader
from ..places import PathLike, as_path, runs_folder
from ..runs.folder import check_free
from ..runs.record import Run
from ..train_options import METHOD_NAMES, kind_for
from .choices.results import Training, training_of
from .folds import check_no_other_folds, pooled, remove_other_folds
from .given_options import checked_options, with_file
from .plan import Plan, make_plan, method_named
from .readers.results import SpanTraining, span_training_of
from .selection import only_dataset

log = logging.getLogger(__name__)


@as_job()
def train(
    method: str | None = None,
    dataset: PathLike | Sequence[PathLike] | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    overwrite: bool = False,
    workdir: PathLike | None = None,
    **options: Any,
) -> Training | SpanTraining:
    """Train `score`, `team`, `reader` or `bidaf` on one dataset or a mix, and keep it as a run.

    `options` are the fields of `TrainOptions`. The file `config` may also name the method and
    the datasets.

    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> result = train("score", "sample", model=small, epochs=1, limit=16, eval_limit=10)
    >>> result.train_questions, result.n
    (16, 10)
    """
    given = with_file(options | {"method": method, "dataset": dataset or None})
    method, named = method_named(given.pop("method", None)), given.pop("dataset", None)
    if "init" in given and "model" in given:
        raise UsageError("--init and --model both say what to start from. Give one.")
    if "lr_search" in given:
        raise UsageError("--lr-search is for `mcqa-kit study`. Give one rate with --lr.")
    checked = checked_options(given, method)
    datasets = distinct_tables(named or only_dataset(workdir, kind_for(method)), workdir)
    why = "the work folder's only dataset with a train table"
    if datasets[0].name in ("sample", "sample_dialogs"):
        why = "as the work folder has no other dataset with a train table"
    names = " and ".join(each.name for each in datasets)
    log.info(f"Training {METHOD_NAMES[method]} on {names}{'' if named else f', {why}'}.")
    folder = as_path(out).resolve() if out else None
    if folder and not (resume or checked.folds):
        check_free(folder, overwrite)
    if checked.folds is None:
        plan = make_plan(method, datasets, checked, workdir)
        folder = folder or runs_folder(workdir) / plan.folder_name
        _check_not_its_start(plan, folder)
        return _result(folder, carry_out(plan, folder, overwrite, resume))
    numbers = range(1, checked.folds + 1)
    plans = [make_plan(method, datasets, replace(checked, fold=n), workdir) for n in numbers]
    folder = folder or runs_folder(workdir) / f"{plans[0].folder_name}-folds"
    _check_not_its_start(plans[0], folder)
    runs, setups = [], [plan.setup for plan in plans]
    if not overwrite:
        check_no_other_folds(folder, setups)
    for number in [checked.fold] if checked.fold else numbers:
        log.info(f"Fold {number} of {checked.folds}.")
        runs.append(carry_out(plans[number - 1], folder / f"fold-{number}", overwrite, resume))
        if overwrite and is_leader():
            remove_other_folds(folder, setups)
    return (
        _result(folder / f"fold-{checked.fold}", runs[0]) if checked.fold else pooled(folder, runs)
    )


def _check_not_its_start(plan: Plan, folder: Path) -> None:
    if Path(plan.model).exists() and Path(plan.model).resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            f"{folder} holds the model that this run starts from. Give --out another folder."
        )


def _result(folder: Path, run: Run) -> Training | SpanTraining:
    return (
        training_of(folder, run) if run.setup.kind == "choice" else span_training_of(folder, [run])
    )


def carry_out(
    plan: Plan,
    folder: Path,
    overwrite: bool,
    resume: bool,
    reached: Callable[[float], None] = lambda share: None,
) -> Run:
    """`reached` is told the share of the steps that is done."""
    from .execution import execute

    return execute(plan, folder, overwrite=overwrite, resume=resume, reached=reached)
