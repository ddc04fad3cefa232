"""Writes predictions as the files that pipelines, leaderboards and competitions take."""

import io
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from ..data.custom.mapping import MOVED_UP
from ..errors import UsageError
from ..files.cells import csv_bytes, is_formula, letter
from ..plugins.registry import converters
from ..tables.info import METADATA_KEY, TableInfo
from ..tables.schema import Row


def parquet_bytes(rows: list[Row], table: TableInfo, signature: str) -> bytes:
    stated, content = msgspec.json.encode({"table": table, "signature": signature}), io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows, metadata={METADATA_KEY: stated}), content)
    return content.getvalue()


class Predicted(NamedTuple):
    table: TableInfo
    #: As `to_prediction` makes them, with each row's `answer`.
    rows: list[Row]
    top_k: int
    signature: str


def _parquet(predicted: Predicted) -> bytes:
    return parquet_bytes(predicted.rows, predicted.table, predicted.signature)


def _json_lines(predicted: Predicted) -> bytes:
    return msgspec.json.Encoder().encode_lines(predicted.rows)


def _competition(predicted: Predicted) -> bytes:
    lines = (
        [row["source_id"], " ".join(map(letter, row["ranking"][: predicted.top_k]))]
        for row in predicted.rows
    )
    return csv_bytes([["id", "prediction"], *lines], verbatim=True)


def _leaderboard(predicted: Predicted) -> bytes:
    converter = converters.by_name[predicted.table.dataset]
    if unparsed := sum(row["prediction"] is None for row in predicted.rows):
        raise UsageError(
            f"{unparsed:,} answers cannot be parsed, and a leaderboard needs a label for each row. "
            "Use --format jsonl, or --method letters."
        )
    labels = [converter.labels[row["prediction"]] for row in predicted.rows]
    if not converter.submits_ids:
        lines = [*filter(None, [converter.submission_header]), *labels]
        return csv_bytes([line] for line in lines)
    return csv_bytes(
        zip((row["source_id"] for row in predicted.rows), labels, strict=True), verbatim=True
    )


#: For each format, the ending of its files and its writer.
FORMATS: dict[str, tuple[str, Callable[[Predicted], bytes]]] = {
    "parquet": (".parquet", _parquet),
    "jsonl": (".jsonl", _json_lines),
    "csv": (".csv", _competition),
    "leaderboard": (".lst", _leaderboard),
}


def check_format(format: str, table: TableInfo, rows: Sequence[Row]) -> None:
    if format not in FORMATS:
        raise UsageError(f"There is no format {format!r}. Use --format {', '.join(FORMATS)}.")
    if format == "csv" and (moved := table.remarks.get(MOVED_UP)):
        raise UsageError(
            f"In {table.dataset}, {moved:,} {MOVED_UP}. Use --format jsonl, which has the answers' "
            "texts, or close those gaps."
        )
    # A submission's ids must not change, so they cannot get the apostrophe that other cells get.
    for key in (row["source_id"] for row in rows) if format in ("csv", "leaderboard") else ():
        if is_formula(key) and not re.fullmatch(r"[-+@][\w.-]*", key):
            raise UsageError(
                f"A spreadsheet would run the id {key[:60]!r} as a formula. Use --format jsonl."
            )
    if format != "leaderboard":
        return
    converter = converters.by_name.get(table.dataset)
    if converter is None or {len(row["choices"]) for row in rows} != {len(converter.labels)}:
        raise UsageError(
            f"{table.dataset} has no label convention of its own. Use --format csv or jsonl."
        )
