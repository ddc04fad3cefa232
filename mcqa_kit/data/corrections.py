"""The sheet in which a person reviews suspect keys, and the corrected tables that it gives."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import DataError, UsageError
from ..files.atomic import new_file, write_output
from ..files.cells import as_typed, csv_bytes, letter
from ..files.delimited import read_csv
from ..files.hashing import sha256
from ..files.names import normalized
from ..files.source import SourceFile
from ..files.workbook import WORKBOOKS, read_workbook
from ..plugins import Record
from ..tables.info import Source, TableInfo
from ..tables.reading import Table
from ..tables.schema import Row
from ..tables.writing import batched, write_table

CORRECTIONS = "corrections"
_KEEP, _DROP = "keep", "drop"
_REASON = "a verdict of drop in the review"
_COLUMNS = ("item", "context", "question", "choices", "key", "suggested", "suspicion", "votes")


class Suspect(NamedTuple):
    row: Row
    suggested: int
    suspicion: float
    #: For each choice, the systems that pick it.
    votes: list[int]


def _item(table: Table, key: str) -> str:
    """With the table in front, no spreadsheet takes an id for a number, and no sheet is applied to
    rows that have changed."""
    return f"{table.info.split}@{table.info.fingerprint[:8]}:{key}"


def write_sheet(table: Table, suspects: Sequence[Suspect], path: Path, overwrite: bool) -> None:
    lines = [
        [
            _item(table, row["id"]),
            row["context"],
            row["question"],
            "\n".join(f"{letter(n)}. {text}" for n, text in enumerate(row["choices"])),
            letter(row["label"]),
            letter(suggested),
            f"{suspicion:.3f}",
            ", ".join(f"{count} for {letter(n)}" for n, count in enumerate(votes) if count),
            "",
        ]
        for row, suggested, suspicion, votes in suspects
    ]
    content = csv_bytes([[*_COLUMNS, "correction"], *lines], "utf-8-sig")
    write_output(path, content, overwrite=overwrite)


def read_sheet(path: Path, tables: Sequence[Table]) -> dict[str, int | None]:
    """For each item that has a verdict, its label, or None to drop it."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    known = {_item(table, row["id"]): row for table in tables for row in table.rows}
    reader = read_workbook if path.suffix.lower() in WORKBOOKS else read_csv
    verdicts: dict[str, int | None] = {}
    for line, fields in reader(SourceFile(path), ("item", "correction")):
        record, place = Record(fields), f"{path}, line {line:,}"
        item, cell = record.take("item"), as_typed(record.take("correction")).strip()
        item = item if item in known else item.strip()
        if item not in known and (item or cell):
            raise DataError(
                f"{place}: the item {item!r} is not in {tables[0].info.dataset} as it is now. Name "
                "the dataset that was audited, and leave the column item as it was."
            )
        row, key = known.get(item), str(record.take("key", default="")).strip().upper()
        if row and key and row["label"] is not None and key != letter(row["label"]):
            raise DataError(
                f"{place}: the key is {letter(row['label'])}, and not {key}. Leave that column as "
                "it was, and type the right letter under correction."
            )
        if row and cell:
            verdict = _verdict(cell, row, place)
            if verdicts.setdefault(item, verdict) != verdict:
                raise DataError(f"{place}: {item} has another correction above. Keep one.")
    if not verdicts:
        raise DataError(
            f"{path} has no corrections. In its column correction, type the right letter, {_KEEP} "
            f"or {_DROP}."
        )
    return verdicts


def _verdict(cell: str, row: Row, place: str) -> int | None:
    """A choice's text is not taken, since it could be a letter too."""
    letters = {letter(n): n for n in range(len(row["choices"]))}
    meanings = letters | {_KEEP.upper(): row["label"], _DROP.upper(): None}
    if (word := re.sub(r"^\(|[.)]$", "", normalized(cell)).upper()) not in meanings:
        raise DataError(
            f"{place}: {cell!r} is not a correction. Type a letter from A to {[*letters][-1]}, "
            f"{_KEEP} or {_DROP}, or leave it empty."
        )
    found: int | None = meanings[word]
    return found


def write_corrected(
    table: Table, verdicts: dict[str, int | None], sheet: Path, name: str, path: Path
) -> TableInfo:
    """A changed row keeps its former label in `meta`. The table names its source and the sheet."""
    rows = list(_corrected(table, verdicts))
    if not rows:
        raise DataError(f"{sheet} drops every row of {table.info.split}. Keep some.")
    dropped = len(table.rows) - len(rows)
    labels = {row["id"]: row["label"] for row in table.rows}
    changed = sum(row["label"] != labels[row["id"]] for row in rows)
    reviewed = sha256(sheet)
    info = TableInfo(
        kind="choice",
        dataset=name,
        split=table.info.split,
        provenance="sample" if table.info.provenance == "sample" else "own",
        converter=CORRECTIONS,
        options={"corrects": original_dataset(table.info), "sheet": reviewed[:8]},
        sources=[
            Source(table.info.signature, table.info.fingerprint),
            Source(sheet.name, reviewed),
        ],
        dropped={_REASON: dropped} if dropped else {},
        remarks={"labels were corrected": changed} if changed else {},
    )
    with new_file(path) as draft:
        return write_table(draft, "choice", batched(rows), lambda _: info)


def original_dataset(info: TableInfo) -> str:
    """The one before all corrections, whose prompt and citation still hold."""
    return str(info.options.get("corrects", info.dataset))


def is_corrected_from(table: Table, sheet: Path, info: TableInfo) -> bool:
    """A sheet may be applied again when more of it is filled in. Another would undo its work."""
    told = [each.name for each in info.sources]
    return info.converter == CORRECTIONS and told == [table.info.signature, sheet.name]


def _corrected(table: Table, verdicts: dict[str, int | None]) -> Iterator[Row]:
    for row in table.rows:
        label = verdicts.get(_item(table, row["id"]), row["label"])
        if label == row["label"]:
            yield row
        elif label is not None:
            meta = {"original_label": row["label"]} | msgspec.json.decode(row["meta"])
            yield row | {"label": label, "meta": msgspec.json.encode(meta).decode()}
