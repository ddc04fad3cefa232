"""Writes a DataFrame, a `datasets.Dataset` or a list to files, so that one reader serves all."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeGuard

import msgspec

from ...errors import DataError, UsageError
from ...files.atomic import write_output
from ...files.hashing import digest
from ...files.names import folded
from ...files.paths import PathLike, as_path, work_folder
from ...tables.predictions import has_id
from ...tables.splits import split_named

_BATCH = 4096


class Frame(Protocol):
    """A DataFrame, a `datasets.Dataset` or an array, none of whose libraries is imported here."""

    @property
    def shape(self) -> Any: ...


Records = Frame | Sequence[Mapping[str, Any]]
#: A name, a path, records in memory, or such records by split.
Dataset = PathLike | Records | Mapping[str, Records]
#: A path, records, answers in the table's order, or answers by id.
Predicted = PathLike | Frame | Sequence[Any] | Mapping[Any, Any]


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def is_in_memory(value: object) -> bool:
    """Whether this is the data of one dataset or system, and not a name or a list of several."""
    if isinstance(value, list | tuple) and value:
        first = value[0]
        if isinstance(first, Mapping):
            by_split = first and all(hasattr(e, "shape") or _is_records(e) for e in first.values())
            return not by_split
        return isinstance(first, int) or first is None
    return isinstance(value, Mapping) or hasattr(value, "shape")


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)


def stored_dataset(data: Any, workdir: PathLike | None) -> Path:
    """A copy in the work folder that is named for its content, where a run can find it again."""
    with as_folder(data, None) as folder:
        contents = {file.stem: file.read_bytes() for file in sorted(folder.iterdir())}
    place = work_folder(workdir) / "data" / f"data-{digest(contents)[:12]}"
    for split, content in contents.items():
        single = place.with_name(f"{place.name}-{split}.jsonl")
        path = place / f"{split}.jsonl" if isinstance(data, Mapping) else single
        _keep(path, content)
    return place if isinstance(data, Mapping) else path


def as_dataset_path(dataset: Dataset | None, workdir: PathLike | None) -> PathLike | None:
    """Unlike a DataFrame, a name or a path can be tested for truth."""
    if dataset is None:
        return None
    return dataset if is_path(dataset) else stored_dataset(dataset, workdir)


def predictions_file(given: Predicted, workdir: PathLike | None) -> Path:
    """The file itself, or a copy of predictions in memory that is named for its content."""
    if is_path(given):
        return as_path(given)
    data: Any = given
    if hasattr(data, "iloc") and not data.index.name:
        data = _with_index_as_id(data)
    with _as_plain_values():
        if hasattr(data, "columns") or hasattr(data, "features"):
            data = [record for batch in _batches(data) for record in batch]
        elif hasattr(data, "iloc") and data.index.name:
            data = data.to_dict()
        content = _ENCODER.encode(data)
    path = work_folder(workdir) / "data" / f"predictions-{digest(content)[:12]}.json"
    _keep(path, content)
    return path


def _with_index_as_id(data: Any) -> Any:
    """A pandas index without a name holds ids if it is of texts, and otherwise row numbers."""
    names = [folded(str(name)) for name in getattr(data, "columns", ())]
    # The order of rows that have their questions is checked by those.
    if has_id(names) or "question" in names:
        return data
    if data.index.dtype.kind not in "iu":
        return data.rename_axis("id")
    if not data.index.is_monotonic_increasing and sorted(data.index) == list(range(len(data))):
        raise DataError(
            "The predictions have no ids, and their index is shuffled. If it numbers the table's "
            "rows, call sort_index(); if they are in the table's order, reset_index(drop=True)."
        )
    return data


def _keep(path: Path, content: bytes) -> None:
    # One job may be given the same data twice, and must not write over what it has read.
    if not (path.is_file() and path.read_bytes() == content):
        write_output(path, content, overwrite=True)


@contextmanager
def _as_plain_values() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, RecursionError) as error:
        raise DataError(f"The data cannot be read ({error}). Give plain values.") from None


@contextmanager
def as_folder(data: Any, split: str | None) -> Iterator[Path]:
    """A folder with a JSON Lines file for each split, so that one reader serves all."""
    stated = str(getattr(data, "split", None) or "") if hasattr(data, "features") else ""
    parts = (
        data if isinstance(data, Mapping) else {split or stated.partition("[")[0] or "train": data}
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in parts.items():
            path = Path(folder, f"{split_named(str(name))}.jsonl")
            with path.open("wb") as file, _as_plain_values():
                file.writelines(map(_ENCODER.encode_lines, _batches(rows)))
        yield Path(folder)


def _batches(rows: Any) -> Iterator[list[Any]]:
    if not (
        isinstance(rows, list | tuple) or hasattr(rows, "columns") or hasattr(rows, "features")
    ):
        raise UsageError("Give a path, a DataFrame, a datasets.Dataset or a list of dicts.")
    if hasattr(rows, "iloc") and not rows.columns.is_unique:
        raise DataError("The DataFrame has two columns of one name. Rename one.")
    if hasattr(rows, "iloc") and rows.index.name and rows.index.name not in rows.columns:
        rows = rows.reset_index()
    if hasattr(rows, "iloc"):
        # One empty cell makes pandas hold a column's 5 as 5.0.
        gapped = (name for name in rows if rows[name].dtype.kind == "f" and rows[name].hasnans)
        whole = (name for name in gapped if (rows[name].dropna() % 1 == 0).all())
        rows = rows.astype({name: "Int64" for name in whole if rows[name].abs().max() < 2**53})
    for start in range(0, len(rows), _BATCH):
        if hasattr(rows, "iloc"):
            part = rows.iloc[start : start + _BATCH].rename(columns=str).astype(object)
            yield part.where(part.notna(), None).to_dict("records")
        elif hasattr(rows, "features"):
            yield rows.with_format("arrow")[start : start + _BATCH].to_pylist()
        else:
            yield list(rows[start : start + _BATCH])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number")
