"""Cross-validation: a run for each fold, and every row's answer from the run that lacked it."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..atomic import new_file
from ..errors import UsageError
from ..models.hardware import is_leader
from ..runs.evaluations import folds_signature
from ..runs.folder import is_run, read_run, read_scores, remove_run
from ..runs.record import Run, Setup, differences, training_facts
from ..runs.unfinished import RunIsBusy, locked, unfinished_folder
from .choices.judging import measures
from .choices.results import Training, accuracy_of
from .readers.results import SpanTraining, span_training_of

OUT_OF_FOLD = "out_of_fold.parquet"
_FOLD = re.compile(r"fold-[1-9]\d*")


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


def check_same_folds(runs: Mapping[Path, Setup]) -> None:
    """Release 0.1.0 left old folds beside new ones."""
    first: dict[Path, tuple[Path, dict[str, Any]]] = {}
    for run, setup in runs.items():
        if setup.options["folds"] and _FOLD.fullmatch(run.name):
            own = setup.identity | {"folds": setup.options["folds"], "validation": None}
            own["train"] = [each.table.fingerprint for each in setup.train]
            other, theirs = first.setdefault(run.parent, (run, own))
            if changed := differences(theirs, own):
                raise UsageError(
                    f"{other} and {run} are folds of different runs: they differ in "
                    f"{', '.join(changed)}. Remove the older ones."
                )


def _fold_folders(folder: Path) -> list[Path]:
    names = (path.name.removesuffix(".unfinished") for path in folder.glob("fold-*"))
    return sorted({folder / name for name in names if _FOLD.fullmatch(name)})


def _number(fold: Path) -> int:
    return int(fold.name.removeprefix("fold-"))


def _other_settings(run: Path, folder: Path, setups: Sequence[Setup]) -> list[str]:
    if not is_run(run):
        return []
    stored = read_run(run).setup
    if run == folder or stored.options["folds"] != len(setups) or _number(run) > len(setups):
        return ["folds"]
    return list(differences(stored.identity, setups[_number(run) - 1].identity))


def pooled(folder: Path, runs: list[Run]) -> Training | SpanTraining:
    """The scores are over all rows together, and `parts` has each fold's."""
    held = [(fold, each) for fold, run in enumerate(runs, 1) for each in run.validation]
    rows = [
        {"dataset": evaluation.data.table.dataset, "fold": fold} | row
        for fold, evaluation in held
        for row in read_scores(evaluation)
    ]
    if is_leader():
        with new_file(folder / OUT_OF_FOLD) as draft, draft.open("wb") as file:
            pq.write_table(pa.Table.from_pylist(rows), file)
    if runs[0].setup.kind == "span":
        return span_training_of(folder, runs, folder / OUT_OF_FOLD)
    names = [f"{each.data.table.dataset}, fold {fold}" for fold, each in held]
    result = accuracy_of(folder, [each for _, each in held], names)
    chance = sum(each.chance * each.n for _, each in held) / result.n
    facts: dict[str, Any] = vars(result) | measures(rows) | {"chance": chance}
    facts["signature"] = folds_signature(runs[0].validation)
    return Training(
        **facts,
        **training_facts(runs),
        kept_epoch=None,
        out_of_fold=folder / OUT_OF_FOLD,
    )
