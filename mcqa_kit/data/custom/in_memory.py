"""Writes a DataFrame, a `datasets.Dataset` or a list to files, so that one reader serves all."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ...errors import DataError, UsageError
from ...tables.splits import split_named

_BATCH = 4096


@contextmanager
def as_folder(data: Any, split: str | None) -> Iterator[Path]:
    """A folder with a JSON Lines file for each split, so that one reader serves all."""
    stated = str(getattr(data, "split", None) or "") if hasattr(data, "features") else ""
    parts = (
        data if isinstance(data, Mapping) else {split or stated.partition("[")[0] or "train": data}
    )
    encode = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode_lines
    with tempfile.TemporaryDirectory() as folder:
        for name, rows in parts.items():
            with Path(folder, f"{split_named(str(name))}.jsonl").open("wb") as file:
                try:
                    file.writelines(map(encode, _batches(rows)))
                except (TypeError, ValueError, RecursionError) as error:
                    raise DataError(
                        f"The data cannot be read ({error}). Give plain values."
                    ) from None
        yield Path(folder)


def _batches(rows: Any) -> Iterator[list[Any]]:
    if not (isinstance(rows, list | tuple) or hasattr(rows, "iloc") or hasattr(rows, "features")):
        raise UsageError("Give a path, a DataFrame, a datasets.Dataset or a list of dicts.")
    if hasattr(rows, "iloc") and not rows.columns.is_unique:
        raise DataError("The DataFrame has two columns of one name. Rename one.")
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
