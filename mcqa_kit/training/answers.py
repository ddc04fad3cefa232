"""What `predict` gets from a model of either kind."""

import io
from dataclasses import dataclass

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..tables.info import METADATA_KEY, TableInfo
from ..tables.schema import Row


@dataclass(frozen=True)
class Answers:
    """A file of predictions that is ready to be written."""

    content: bytes
    ending: str
    scores: dict[str, float]
    warnings: list[str]
    signature: str


def parquet_bytes(rows: list[Row], table: TableInfo, signature: str) -> bytes:
    stated, content = msgspec.json.encode({"table": table, "signature": signature}), io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, metadata={METADATA_KEY: stated}), content)
    return content.getvalue()
