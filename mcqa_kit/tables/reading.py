"""Opens a table. One that is not as this package wrote it is validated, and marked as own."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError, OnFault, RowError, UsageError, stop
from ..files.paths import relocated
from ..jobs import note_input
from .info import FORMAT, METADATA_KEY, TableInfo
from .schema import Row, RowChecker, arrow_schema, json_schemas
from .splits import split_mentioned
from .writing import BATCH_ROWS, SEAL_KEY, Fingerprint, as_parquet, batched, seal


class DamagedTable(DataError):
    """The file is not Parquet that can be read, so there is nothing in it to keep."""


class NewerTable(DataError):
    """A later release wrote it."""


class _OtherColumns(DataError):
    pass


class ArrowRows(Sequence[Row]):
    """Rows that become dicts a batch at a time, as they are read."""

    def __init__(self, columns: pa.Table) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return int(self.columns.num_rows)

    def __iter__(self) -> Iterator[Row]:
        return _as_dicts(self.columns.to_batches(BATCH_ROWS))

    def __getitem__(self, index: Any) -> Any:
        taken = range(len(self))[index]
        if isinstance(taken, int):
            return self[taken : taken + 1][0]
        if taken.step != 1:
            return [self[position] for position in taken]
        return list(ArrowRows(self.columns.slice(taken.start, len(taken))))


@dataclass(frozen=True)
class Table:
    path: Path
    info: TableInfo
    #: The Parquet file as it was when it was checked. Columns are decoded as they are needed.
    content: bytes = field(repr=False)

    def columns(self, *names: str) -> pa.Table:
        """By default, all."""
        wanted = list(names or arrow_schema(self.info.kind).names)
        with _opened(self.path, self.content) as (file, _, _):
            return file.read(wanted, use_threads=False)

    @cached_property
    def rows(self) -> list[Row]:
        with _opened(self.path, self.content) as (file, kind, _):
            return list(_rows(file, kind))

    @property
    def labelled(self) -> list[Row]:
        return [self.rows[position] for position in self.labelled_positions]

    @cached_property
    def labelled_positions(self) -> Sequence[int]:
        (labels,) = self.columns("label" if self.info.kind == "choice" else "answer_type").columns
        if not labels.null_count:
            return range(len(labels))
        return [number for number, label in enumerate(labels.to_pylist()) if label is not None]

    def take(self, positions: Sequence[int], *names: str) -> ArrowRows:
        """The rows at these positions, which ascend, with the named columns or all."""
        columns = self.columns(*names)
        if len(positions) == len(columns):
            return ArrowRows(columns)
        kept = bytearray(len(columns))
        for position in positions:
            kept[position] = 1
        # From a buffer, since Arrow imports pandas to convert a list.
        mask = pa.Array.from_buffers(pa.uint8(), len(kept), [None, pa.py_buffer(kept)])
        return ArrowRows(columns.filter(mask.cast(pa.bool_())))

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
    with _reading(path):
        content = path.read_bytes()
    with _opened(path, content) as (file, kind, info):
        if info and _is_sealed(file, kind, info, content):
            return Table(path, info, content)
        rows = list(_rows(file, kind))
        if not (info and _is_unchanged(file, kind, info, rows)):
            rows, info = _adopt(path, kind, rows, info, fault)
            content = as_parquet(rows, kind) if fault is stop else content
    table = Table(path, info, content)
    vars(table)["rows"] = rows
    return table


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
    """What a table says of itself, if its rows are as this package wrote them."""
    with _opened(path) as (file, kind, info):
        same = info and (
            _is_sealed(file, kind, info, path.read_bytes())
            or _is_unchanged(file, kind, info, _rows(file, kind))
        )
        return info if same else None


def _rows(file: pq.ParquetFile, kind: str) -> Iterator[Row]:
    names = arrow_schema(kind).names
    batches = file.iter_batches(BATCH_ROWS, columns=names, use_threads=False)
    return _as_dicts(batch.select(names) for batch in batches)


def _as_dicts(batches: Iterable[pa.RecordBatch]) -> Iterator[Row]:
    context = None
    for batch in batches:
        rows = batch.to_pylist()
        # The rows of one passage share one copy of it.
        for row in rows if "context" in batch.schema.names else ():
            context = row["context"] = context if row["context"] == context else row["context"]
        yield from rows


def _is_sealed(file: pq.ParquetFile, kind: str, info: TableInfo, content: bytes) -> bool:
    """A table of release 0.1.0 has no seal, and one that another program wrote again has broken
    it."""
    footer = file.metadata
    data = memoryview(content)[: -8 - footer.serialized_size]
    return (file.schema_arrow.names, footer.num_rows) == (
        arrow_schema(kind).names,
        info.rows,
    ) and footer.metadata.get(SEAL_KEY) == seal(hashlib.sha256(data), info.fingerprint)


def _is_unchanged(file: pq.ParquetFile, kind: str, info: TableInfo, rows: Iterable[Row]) -> bool:
    same_columns = file.schema_arrow.names == arrow_schema(kind).names
    return same_columns and info.fingerprint == _fingerprint(rows)


@contextmanager
def _opened(
    path: Path, content: bytes | None = None
) -> Iterator[tuple[pq.ParquetFile, str, TableInfo | None]]:
    source = path if content is None else pa.BufferReader(content)
    with _reading(path), pq.ParquetFile(source, pre_buffer=False) as file:
        stated = (file.metadata.metadata or {}).get(METADATA_KEY.encode())
        info = _decode(path, stated) if stated else None
        yield file, _kind_of(path, file.schema_arrow.names), info


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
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
