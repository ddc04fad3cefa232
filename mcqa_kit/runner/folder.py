"""Reads and writes a run's folder, and the one beside it that holds its checkpoints."""

import json
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError, UsageError
from ..files.atomic import new_file, writing
from ..files.hashing import digest
from ..files.paths import PathLike, as_path, relocated, runs_folder
from ..jobs import note_input
from ..tables.info import METADATA_KEY
from ..tables.schema import Row
from .migration import migrate_evaluation, migrate_run
from .record import (
    FORMAT,
    ChoiceRecord,
    EvaluationRecord,
    Run,
    Setup,
    SpanRecord,
    differences,
)

log = logging.getLogger(__name__)

_IDENTITY = "settings.json"
_LIBRARIES = ("torch", "transformers")


class RunIsBusy(UsageError):
    """Another process is training this run."""


def unfinished_folder(run: Path) -> Path:
    return run.with_name(f"{run.name}.unfinished")


def has_checkpoints(run: Path) -> bool:
    """Of the training, or of the predictions of a method that only predicts."""
    return any(any(unfinished_folder(run).glob(each)) for each in ("step-*.pt", "*.journal"))


def changed_settings(former: dict[str, Any], setup: Setup) -> dict[str, list[Any]]:
    """Without a library's patch release, which a long run must outlive."""
    found = differences(former, setup.identity)
    return {
        name: values
        for name, values in found.items()
        if name not in _LIBRARIES or len({tuple(str(v).split(".")[:2]) for v in values}) > 1
    }


def before_upgrade(run: Path, pattern: str, setup: Setup) -> Path | None:
    """A default folder is named for the libraries' versions too. This is the folder, among those
    beside `run` that match `pattern`, in which the same work was interrupted."""
    for identity in sorted(run.parent.glob(f"{pattern}.unfinished/{_IDENTITY}")):
        former = identity.parent.with_suffix("")
        if has_checkpoints(former) and not changed_settings(
            json.loads(identity.read_bytes()), setup
        ):
            return former
    return None


def resumed_from(run: Path, setup: Setup) -> dict[str, str]:
    """The versions that the unfinished run began with, of the libraries that have changed since."""
    former = json.loads((unfinished_folder(run) / _IDENTITY).read_bytes())
    return {name: then for name, (then, _) in differences(former, setup.identity).items()}


def check_same(folder: Path, former: dict[str, Any], setup: Setup) -> None:
    found = changed_settings(former, setup)
    changed = [f"{name} ({then}, now {now})" for name, (then, now) in sorted(found.items())]
    if changed:
        raise UsageError(
            f"{folder} was made with other settings: {'; '.join(changed)}. Give the same ones, or "
            "--overwrite to start again."
        )


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """The lock goes with the process, so a run that was killed is free again."""
    lock = filelock.FileLock(run.with_name(f".{run.name}.lock"), blocking=False)
    with writing(run):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise RunIsBusy(
                f"Another process is training {run}. Wait for it, or give --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def unfinished(run: Path, setup: Setup, *, resume: bool, overwrite: bool) -> Iterator[None]:
    """Prepare the folder. It is removed afterwards, unless a failure leaves checkpoints in it."""
    folder = unfinished_folder(run)
    identity = folder / _IDENTITY
    if any(folder.glob("[!.]*")) and not identity.is_file():
        raise UsageError(f"{folder} is needed for checkpoints, and holds something else. Move it.")
    if has_checkpoints(run) and resume:
        check_same(folder, json.loads(identity.read_bytes()), setup)
        for draft in folder.glob(".*.part"):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    elif has_checkpoints(run) and not overwrite:
        raise UsageError(
            f"{folder} holds an interrupted run. Give --resume to continue, or --overwrite to "
            "start again."
        )
    else:
        shutil.rmtree(folder, ignore_errors=True)
        with new_file(identity) as draft:
            draft.write_text(json.dumps(setup.identity, indent=2))
    try:
        yield
    except BaseException:
        if not has_checkpoints(run) and not any(folder.glob(".*.part/run.json")):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)


RECORD = "run.json"
MODEL = "model"
SCORES = "scores"
_SEEN = "trained_on.parquet"
_PARTS = (RECORD, MODEL, SCORES, _SEEN)

_DAMAGE = (OSError, KeyError, TypeError, AttributeError, pa.ArrowException, msgspec.DecodeError)
_RECORDS: dict[str, type[EvaluationRecord]] = {"choice": ChoiceRecord, "span": SpanRecord}
_encode = msgspec.json.Encoder(enc_hook=str).encode


def is_run(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def find_run(run: PathLike, workdir: PathLike | None) -> Path:
    """A path, or a name in the work folder's `runs`."""
    folder, named = as_path(run), runs_folder(workdir) / run
    return named if not folder.exists() and named.exists() else folder


def runs_under(root: Path) -> list[Path]:
    folders = sorted(path.parent for path in root.rglob(RECORD))
    return [f for f in folders if not any(part[0] == "." for part in f.relative_to(root).parts)]


def find_runs(run: PathLike, workdir: PathLike | None) -> list[Path]:
    """A run, or all those in a folder, such as folds or seeds."""
    folder = find_run(run, workdir)
    return [folder] if is_run(folder) else runs_under(folder) or [folder]


def check_free(folder: Path, overwrite: bool) -> None:
    """Replacing a run must destroy nothing else."""
    own = _PARTS if (folder / _SEEN).is_file() and is_run(folder) else ()
    others = sorted(path.name for path in folder.glob("*") if path.name not in own)
    if others or folder.is_file():
        raise UsageError(
            f"{folder} holds something that is not a run: {', '.join(others[:3]) or folder.name}. "
            "Move that, or give --out a new folder."
        )
    if own and not overwrite:
        raise UsageError(
            f"{folder} holds a finished run. Give --overwrite to replace it, or another folder "
            "with --out."
        )


def remove_run(folder: Path) -> None:
    """Its record goes first, so that no half of a run is ever read. Other files stay."""
    for path in (folder / part for part in _PARTS):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()


def write_run(folder: Path, run: Run, trained_on: dict[str, list[str]]) -> None:
    with (folder / _SEEN).open("wb") as file:
        pq.write_table(pa.table(trained_on), file)
    (folder / RECORD).write_bytes(msgspec.json.format(_encode(run)))


def read_run(folder: Path) -> Run:
    if not is_run(folder):
        if has_checkpoints(folder):
            raise UsageError(f"{folder} was interrupted. Run its command again with --resume.")
        raise UsageError(
            f"{folder} is not a run folder: it has no {RECORD}. Give the folder that `train` named."
        )
    try:
        stored = msgspec.json.decode((folder / RECORD).read_bytes())
        stored = migrate_run(stored) if _format(stored, folder) == 1 else stored
        run = msgspec.convert(stored, Run)
        validation = [_evaluation(each, folder, run.setup) for each in run.validation]
    except _DAMAGE as error:
        raise _damaged(folder / RECORD, error) from error
    for part in _PARTS:
        note_input(folder / part)
    datasets = [relocated(d, run.relative_datasets.get(d), folder) for d in run.setup.datasets]
    setup = msgspec.structs.replace(run.setup, datasets=datasets)
    return msgspec.structs.replace(run, setup=setup, validation=validation)


def readable_runs(workdir: PathLike | None) -> Iterator[tuple[Run, list[Any]]]:
    """The work folder's runs, each with all its evaluations."""
    for folder in runs_under(runs_folder(workdir)):
        try:
            run = read_run(folder)
            yield run, list(read_evaluations(folder, run.setup))
        except DataError as error:
            log.warning(f"A run is left out. {error}")


def text_hash(row: Row) -> str:
    return digest(row["context"], row["question"], sorted(set(row.get("choices", ()))))


def read_trained_on(folder: Path) -> dict[str, list[str]]:
    """The `id` of each row that the run was trained on, and its `text_hash` as `text`."""
    try:
        with pq.ParquetFile(folder / _SEEN) as file:
            return dict(file.read().to_pydict())
    except (OSError, pa.ArrowException) as error:
        raise _damaged(folder / _SEEN, error) from error


def _scores_path(folder: Path, evaluation: EvaluationRecord) -> Path:
    table = evaluation.data.table
    key = digest(evaluation.data.key, evaluation.computed_in, *evaluation.protocol.values())[:8]
    return folder / SCORES / f"{table.dataset}-{table.split}-{key}.parquet"


def read_scores(evaluation: EvaluationRecord) -> list[Row]:
    path = _scores_path(evaluation.run, evaluation)
    try:
        with pq.ParquetFile(path) as file:
            return list(file.read().to_pylist())
    except (OSError, pa.ArrowException) as error:
        raise _damaged(path, error) from error


def write_scores(folder: Path, evaluation: EvaluationRecord, rows: list[Row]) -> Path:
    path = _scores_path(folder, evaluation)
    scores = pa.Table.from_pylist(rows, metadata={METADATA_KEY: _encode(evaluation)})
    with new_file(path) as draft, draft.open("wb") as file:
        pq.write_table(scores, file)
    return path


def read_evaluations(folder: Path, setup: Setup) -> Iterator[EvaluationRecord]:
    for path in sorted((folder / SCORES).glob("*.parquet")):
        try:
            stated = (pq.read_metadata(path).metadata or {})[METADATA_KEY.encode()]
            evaluation = _evaluation(msgspec.json.decode(stated), folder, setup)
        except _DAMAGE as error:
            raise _damaged(path, error) from error
        yield evaluation


def _format(stored: dict[str, Any], folder: Path) -> int:
    if (version := int(stored.get("format", 1))) > FORMAT:
        raise DataError(
            f"{folder} has run format {version}, and this release reads up to {FORMAT}. "
            "Upgrade mcqa-kit."
        )
    return version


def _evaluation(stored: Any, folder: Path, setup: Setup) -> EvaluationRecord:
    """A later release may have added it to an older run, and the folder may have been moved."""
    stored = migrate_evaluation(stored, setup) if _format(stored, folder) == 1 else stored
    return msgspec.convert(stored, _RECORDS[setup.kind], dec_hook=lambda *_: folder)


def _damaged(path: Path, error: Exception) -> DataError:
    return DataError(f"{path} cannot be read ({error}). Restore it, or train the run again.")


FOLD = re.compile(r"fold-[1-9]\d*")
