"""Reads and writes the files of a run folder."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..atomic import new_file
from ..draws import digest
from ..errors import DataError, UsageError
from ..jobs import note_input
from ..places import PathLike, as_path, relocated, runs_folder
from ..tables.info import METADATA_KEY
from ..tables.schema import Row
from .evaluations import EVALUATIONS, Evaluated
from .record import FORMAT, Run, Selection
from .unfinished import has_checkpoints

log = logging.getLogger(__name__)

RECORD = "run.json"
MODEL = "model"
_SCORES = "scores"
_SEEN = "trained_on.parquet"
_PARTS = (RECORD, MODEL, _SCORES, _SEEN)

_encode = msgspec.json.Encoder(enc_hook=str).encode


class _Version(msgspec.Struct):
    format: int


class _Scored(msgspec.Struct):
    data: Selection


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
            f"{folder} is no finished run: it has no {RECORD}. Give the folder that `train` named."
        )
    try:
        content = (folder / RECORD).read_bytes()
        if (version := msgspec.json.decode(content, type=_Version).format) > FORMAT:
            raise DataError(
                f"{folder} has run format {version}, and this release reads up to {FORMAT}. "
                "Upgrade mcqa-kit."
            )
        run = msgspec.json.decode(content, type=Run, dec_hook=_construct)
        validation = [_evaluation(each, folder) for each in run.validation]
    except (OSError, msgspec.DecodeError) as error:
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
            yield read_run(folder), list(read_evaluations(folder))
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


def _scores_path(folder: Path, evaluation: Evaluated) -> Path:
    table = evaluation.data.table
    key = digest(evaluation.data.key, evaluation.computed_in, *evaluation.protocol.values())[:8]
    return folder / _SCORES / f"{table.dataset}-{table.split}-{key}.parquet"


def read_scores(evaluation: Evaluated) -> list[Row]:
    path = _scores_path(evaluation.run, evaluation)
    try:
        with pq.ParquetFile(path) as file:
            return list(file.read().to_pylist())
    except (OSError, pa.ArrowException) as error:
        raise _damaged(path, error) from error


def write_scores(folder: Path, evaluation: Evaluated, rows: list[Row]) -> Path:
    path = _scores_path(folder, evaluation)
    scores = pa.Table.from_pylist(rows, metadata={METADATA_KEY: _encode(evaluation)})
    with new_file(path) as draft, draft.open("wb") as file:
        pq.write_table(scores, file)
    return path


def read_evaluations(folder: Path) -> Iterator[Evaluated]:
    for path in sorted((folder / _SCORES).glob("*.parquet")):
        try:
            stated = (pq.read_metadata(path).metadata or {})[METADATA_KEY.encode()]
            evaluation = _evaluation(msgspec.json.decode(stated), folder)
        except (OSError, KeyError, pa.ArrowException, msgspec.DecodeError) as error:
            raise _damaged(path, error) from error
        yield evaluation


def _construct(kind: type, value: Any) -> Any:
    return kind(value)


def _evaluation(stated: Any, folder: Path) -> Evaluated:
    """The folder may have been moved since."""
    kind = EVALUATIONS[msgspec.convert(stated, _Scored).data.table.kind]
    return msgspec.structs.replace(msgspec.convert(stated, kind, dec_hook=_construct), run=folder)


def _damaged(path: Path, error: Exception) -> DataError:
    return DataError(f"{path} cannot be read ({error}). Restore it, or train the run again.")
