"""Reads a file of predictions as records, and tells which field of them is the prediction."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..errors import RecordError, UsageError, stop
from ..files import delimited
from ..files.columnar import read_columnar
from ..files.json_files import broken_json, json_bytes, read_json_lines
from ..files.names import folded, normalized
from ..files.source import COLUMNAR, SourceFile
from .schema import Row

IDS = ("id", "source_id", "qid", "question_id")
_ID_KEYS = set(map(folded, IDS))
_PREDICTED = re.compile(
    r"pred.*|.*predictions?|.*pred|output|response|generation|model(answer|output|choice|response)"
)
# Beside a prediction, these are the right answer.
_ANSWERS = ("answer", "choice", "label", "text", "answertext")


def read_json(path: Path) -> Any:
    """A JSON file's value, or the list of a JSON Lines file's objects."""
    file = _file(path)
    content = json_bytes(file)
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\S", content):
            return [fields for _, fields in read_json_lines(file)]
        raise broken_json(file, content, error) from None


def _file(path: Path) -> SourceFile:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    return SourceFile(path)


def read_rows(path: Path) -> list[dict[str, Any]] | None:
    """Those of a Parquet, Arrow or CSV file. None for a text that has no header."""
    file = _file(path)
    if file.place.suffix in COLUMNAR:
        return [fields for _, fields in read_columnar(file)]
    header = delimited.find_header(file, has_id) or delimited.find_header(file, _has_prediction)
    if header is None:
        first = [line[2] for line in delimited.first_lines(file, ",")][:1]
        if not (first and len(first[0]) == 1 and _PREDICTED.fullmatch(folded(first[0][0]))):
            return None
        header = delimited.header_of(1, ",", first[0])
    if not (header.names[0] or has_id(header.names) or "index" in header.names):
        # pandas writes its index without a name.
        header = header._replace(names=["index", *header.names[1:]])
    cells = delimited.cell_rows(file, header, stop)
    return [fields for _, fields in delimited.named_rows(file, header, cells, stop)]


def _has_prediction(names: list[str]) -> bool:
    return any(_PREDICTED.fullmatch(folded(name)) for name in names) and any(names[1:])


def has_id(names: Sequence[str]) -> bool:
    return not _ID_KEYS.isdisjoint(map(folded, names))


def prediction_column(names: Sequence[str]) -> str:
    found = [name for name in names if _PREDICTED.fullmatch(folded(name))]
    exact = [name for name in found if folded(name) == "prediction"]
    exact = exact or [name for name in found if "pred" in folded(name)]
    others = [name for name in names if folded(name) not in _ID_KEYS]
    # Among further columns, `label` or `answer` may well be the right answer.
    lone = [name for name in others if folded(name) in _ANSWERS] if len(others) == 1 else []
    if len(found := exact or found or lone) != 1:
        raise RecordError(
            f"it is unclear which of {', '.join(names)} is the prediction. Call it prediction"
        )
    return found[0]


def with_ids(content: list[Any], rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Records or bare answers that have no ids are in the order of the table's rows."""
    records = [each if isinstance(each, dict) else {"prediction": each} for each in content]
    if not records or has_id(list(records[0])):
        return records
    if len(records) != len(rows):
        raise RecordError(
            f"there are {len(records):,} predictions without ids for {len(rows):,} rows. Add a "
            "column id, or check --dataset and --split"
        )
    orders = [[str(row.get(key)) for row in rows] for key in ("id", "source_id")]
    orders += [[str(n) for n in range(first, first + len(rows))] for first in (0, 1)]
    for name in records[0]:
        if re.fullmatch(r"(?!pred).*(id|idx|index|indexlevel0|unnamed0)", folded(name)):
            keys = [str(record.get(name)) for record in records]
            if keys not in orders and sorted(keys) in map(sorted, orders):
                raise RecordError(
                    f"the column {name} names the table's rows in another order. Call it id, or "
                    "sort the predictions by it"
                )
    asked = next((name for name in records[0] if folded(name) == "question"), "")
    for number, (record, row) in enumerate(zip(records, rows, strict=True), 1):
        stated = record.get(asked)
        if isinstance(stated, str) and normalized(row["question"]) not in normalized(stated):
            raise RecordError(
                f"prediction {number:,} is for the question {stated[:60]!r}, but that row of the "
                f"table asks {row['question'][:60]!r}. Restore the order, or add a column id"
            )
    return [record | {"id": row["id"]} for record, row in zip(records, rows, strict=True)]
