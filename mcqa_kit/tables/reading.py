"""Opens a table. One that is not as this package wrote it is validated, and marked as own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError, OnFault, RowError, UsageError, stop
from ..files.paths import relocated
from ..jobs import note_input
from .info import FORMAT, METADATA_KEY, TableInfo
from .schema import Row, RowChecker, arrow_schema, json_schemas
from .splits import split_mentioned
from .writing import BATCH_ROWS, Fingerprint, batched


class DamagedTable(DataError):
    """The file is not Parquet that can be read, so there is nothing in it to keep."""


class NewerTable(DataError):
    """A later release wrote it."""


class _OtherColumns(DataError):
    pass


@dataclass(frozen=True)
class Table:
    path: Path
    info: TableInfo
    rows: list[Row] = field(repr=False)

    @property
    def labelled(self) -> list[Row]:
        column = "label" if self.info.kind == "choice" else "answer_type"
        return [row for row in self.rows if row[column] is not None]

    def of_kind(self, kind: str) -> Self:
        name = self.info.dataset
        if self.info.kind == kind:
            return self
        if kind == "span":
            raise UsageError(f"{name} is multiple choice, and this needs a span dataset.")
        raise UsageError(
            f"{name} is a span dataset, and this needs multiple choice. Use {name}_choice, which "
            "is made from it."
        )


class _Version(msgspec.Struct):
    #: Predictions and scores have metadata under the same key, but no table format.
    format: int | None = None


def open_table(path: Path, fault: OnFault = stop) -> Table:
    note_input(path)
    with _opened(path) as (file, kind, info):
        rows = list(_rows(file, kind))
        if not _is_unchanged(file, kind, info, rows):
            rows, info = _adopt(path, kind, rows, info, fault)
    return Table(path, cast(TableInfo, info), rows)


def stated_info(path: Path) -> TableInfo | None:
    """What a table says of itself, unchecked."""
    with _opened(path) as (_, _, info):
        return info


def is_table(path: Path) -> bool:
    """Whether it is Parquet with a table's columns. A damaged file counts, and is reported so."""
    if path.suffix.lower() != ".parquet" or not path.is_file():
        return False
    try:
        kind_of(path)
    except DataError as error:
        return not isinstance(error, _OtherColumns)
    return True


def kind_of(path: Path) -> str:
    with _opened(path) as (_, kind, _):
        return kind


def info_if_unchanged(path: Path) -> TableInfo | None:
    """What a table says of itself, if its rows are as this package wrote them. This streams."""
    with _opened(path) as (file, kind, info):
        return info if _is_unchanged(file, kind, info, _rows(file, kind)) else None


def _rows(file: pq.ParquetFile, kind: str) -> Iterator[Row]:
    names, context = arrow_schema(kind).names, None
    for batch in file.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
        for row in batch.select(names).to_pylist():
            # The rows of one passage share one copy of it.
            context = row["context"] = context if row["context"] == context else row["context"]
            yield row


def _is_unchanged(
    file: pq.ParquetFile, kind: str, info: TableInfo | None, rows: Iterable[Row]
) -> bool:
    same_columns = file.schema_arrow.names == arrow_schema(kind).names
    return info is not None and same_columns and info.fingerprint == _fingerprint(rows)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, str, TableInfo | None]]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            stated = (file.metadata.metadata or {}).get(METADATA_KEY.encode())
            info = _decode(path, stated) if stated else None
            yield file, _kind_of(path, file.schema_arrow.names), info
    except PermissionError as error:
        raise DataError(f"{path} cannot be read: permission denied. Allow reading it.") from error
    except (OSError, pa.ArrowException, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise DamagedTable(
            f"{path} is not a whole Parquet table ({error}). Convert the dataset again."
        ) from error


def _decode(path: Path, stated: bytes) -> TableInfo | None:
    if (version := msgspec.json.decode(stated, type=_Version).format) is None:
        return None
    if version > FORMAT:
        raise NewerTable(
            f"{path} has table format {version}, and this release reads up to {FORMAT}. "
            "Upgrade mcqa-kit."
        )
    info = msgspec.json.decode(stated, type=TableInfo)
    origin = info.origin and relocated(info.origin, info.relative_origin, path.resolve().parent)
    return msgspec.structs.replace(info, origin=origin)


def _kind_of(path: Path, columns: list[str]) -> str:
    missing = {
        kind: [name for name in schema["properties"] if name not in columns]
        for kind, schema in json_schemas().items()
    }
    kind = min(missing, key=lambda name: len(missing[name]))
    if missing[kind]:
        raise _OtherColumns(
            f"{path} is not a table: it lacks the columns {', '.join(missing[kind])}. If it is a "
            "dataset's source file, run `mcqa-kit convert NAME --from FILE`."
        )
    return kind


def _fingerprint(rows: Iterable[Row]) -> str:
    fingerprint = Fingerprint()
    for batch in batched(rows):
        fingerprint.add(batch)
    return str(fingerprint)


def with_integers(value: Any) -> Any:
    """pandas stores integers with gaps as floats."""
    if isinstance(value, dict):
        return {key: with_integers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [with_integers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _adopt(
    path: Path, kind: str, rows: list[Row], former: TableInfo | None, fault: OnFault
) -> tuple[list[Row], TableInfo]:
    rows = with_integers(msgspec.to_builtins(rows))
    checker = RowChecker(kind)
    for number, row in enumerate(rows, 1):
        if cause := checker.fault(row):
            fault(
                RowError(
                    f"{path}, row {number:,}", f"{cause}. Correct or remove the row.", cause.code
                )
            )
    if not rows:
        raise DataError(f"{path} has no rows. Convert the dataset again.")
    split = split_mentioned(path.stem)
    return rows, TableInfo(
        kind=kind,
        dataset=former.dataset if former else path.resolve().parent.name if split else path.stem,
        split=split or (former.split if former else "train"),
        provenance="own",
        rows=len(rows),
        fingerprint=_fingerprint(rows),
    )
