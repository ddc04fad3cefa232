"""Streams rows into a Parquet file."""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from ..files.paths import relative_to_folder
from .info import METADATA_KEY, TableInfo
from .schema import Row, arrow_schema

BATCH_ROWS = 2048
SEAL_KEY = b"mcqa_kit_seal"
_BATCH_CHARACTERS = 2**25


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Fewer rows make a batch where the passages are very long."""
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += len(str(row["context"]))
        if len(batch) == BATCH_ROWS or characters > _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


class Fingerprint:
    """A hash of rows as JSON Lines, with their columns in the schema's order."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._encode = msgspec.json.Encoder().encode_lines

    def add(self, rows: list[Row]) -> bytes:
        lines = self._encode(rows)
        self._hash.update(lines)
        return lines

    def __str__(self) -> str:
        return self._hash.hexdigest()


def seal(data: Any, fingerprint: str) -> bytes:
    """Ties a fingerprint to the hash of the bytes before a file's footer. While those are
    unchanged, the rows need not be hashed again."""
    data.update(fingerprint.encode())
    return str(data.hexdigest()).encode()


def as_parquet(rows: list[Row], kind: str) -> bytes:
    schema, content = arrow_schema(kind), io.BytesIO()
    with pq.ParquetWriter(content, schema) as writer:
        for batch in batched(rows):
            writer.write_table(_as_arrow(batch, Fingerprint().add(batch), schema))
    return content.getvalue()


def write_table(
    path: Path, kind: str, batches: Iterable[list[Row]], describe: Callable[[int], TableInfo]
) -> TableInfo:
    """Write rows that have been checked. `describe` is called with their count, at the end."""
    schema, fingerprint, count = arrow_schema(kind), Fingerprint(), 0
    # Only these columns repeat their values enough for a dictionary to pay.
    settings = {
        "compression": "zstd",
        "use_dictionary": ["context", "label"],
        "write_statistics": False,
    }
    with path.open("wb") as file, pq.ParquetWriter(file, schema, **settings) as writer:
        for batch in batches:
            writer.write_table(_as_arrow(batch, fingerprint.add(batch), schema))
            count += len(batch)
        info = describe(count)
        info = msgspec.structs.replace(
            info,
            rows=count,
            fingerprint=str(fingerprint),
            relative_origin=relative_to_folder(info.origin, path.parent),
        )
        file.flush()
        with path.open("rb") as written:
            data = hashlib.file_digest(written, "sha256")
        stated = {METADATA_KEY: msgspec.json.encode(info), SEAL_KEY: seal(data, info.fingerprint)}
        writer.add_key_value_metadata(stated)
    return info


def _as_arrow(rows: list[Row], lines: bytes, schema: pa.Schema) -> pa.Table:
    """The lines are needed for the fingerprint anyway, and Arrow reads them faster than it takes
    Python objects, for which it would also import pandas. But it refuses a line over 1 MiB."""
    try:
        whole = pyarrow.json.ReadOptions(block_size=len(lines), use_threads=False)
        parsing = pyarrow.json.ParseOptions(explicit_schema=schema)
        return pyarrow.json.read_json(pa.BufferReader(lines), whole, parsing)
    except (pa.ArrowInvalid, OverflowError):
        return pa.Table.from_pylist(rows, schema)
