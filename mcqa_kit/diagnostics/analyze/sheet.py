"""The sheet in which a person labels a sample of dialogs, and the shares that it gives."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ...errors import DataError, UsageError
from ...files.atomic import write_output
from ...files.cells import csv_bytes
from ...files.delimited import read_csv
from ...files.source import SourceFile
from ...files.workbook import WORKBOOKS, read_workbook
from ...plugins.converter import Record
from ...spans.dialogs import dialogs_of, layout_of, sample_dialogs
from ...spans.references import main_reference
from ...tables.reading import Table
from ...tables.schema import Row

NONE, NOT_APPLICABLE = "none", "n/a"
#: For each column to fill in, its categories and what they mean.
CATEGORIES = {
    "unanswerable": {
        "entity salad": "a senseless mix of entities",
        "false premise": "contradicts the context",
        "topic error": "about something that the context only mentions",
        "missing information": "could be in the context, but is not",
        "content negation": "asks for the opposite of what the context says",
        "wrongly marked": "the context does answer it",
    },
    "dialog": {
        "topic shift": "turns to something that has not been discussed",
        "drill down": "asks for more about the last topic",
        "topic return": "comes back to an earlier topic",
        "clarification": "asks what an earlier answer or question meant",
        "definition": "asks what a term means",
    },
    "abstractive": {
        "yes/no": "the answer is yes or no",
        "coreference": "adds a pronoun",
        "counting": "counts things in the context",
        "picking": "takes an option that the question names",
        "fluency": "adds a preposition, changes a word's form, or joins two spans",
    },
}
_WIDTHS = {"item": 12, "context": 80, "question": 36, "answer": 28, "rationale": 40}
_WIDTHS |= dict.fromkeys(CATEGORIES, 18)


def item_of(table: Table, row: Row) -> str:
    """With the dataset's name in front, no spreadsheet takes an id for a number or a date."""
    return f"{table.info.dataset}:{row['id']}"


def applies(column: str, row: Row, layout: str | None) -> bool:
    if column == "unanswerable":
        return bool(row["answer_type"] == "unanswerable")
    return column != "dialog" or layout != "squad2"


def write_sheet(tables: Sequence[Table], size: int, seed: int, path: Path, overwrite: bool) -> None:
    writers = {".xlsx": _xlsx, ".csv": _csv}
    if path.suffix.lower() not in writers:
        raise UsageError(f"A sheet is written as .xlsx or .csv. Let {path} end in one of those.")
    lines = [line for table in tables for line in _lines(table, size, seed)]
    write_output(path, writers[path.suffix.lower()](lines), overwrite=overwrite)


def _lines(table: Table, size: int, seed: int) -> Iterator[list[str]]:
    layout = layout_of(table.rows)
    for dialog in sample_dialogs(dialogs_of(table.labelled), size, seed):
        for row in dialog:
            flag = (
                f"{row['answer_type']}: "
                if layout != "coqa" and row["answer_type"] != "span"
                else ""
            )
            yield [
                item_of(table, row),
                row["context"] if row is dialog[0] else "",
                row["question"],
                (flag + row["answer"]).removesuffix(": "),
                main_reference(row)["rationale"] or "",
                *("" if applies(column, row, layout) else NOT_APPLICABLE for column in CATEGORIES),
            ]


def _csv(lines: list[list[str]]) -> bytes:
    return csv_bytes([list(_WIDTHS), *lines], "utf-8-sig")


def _xlsx(lines: list[list[str]]) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # With a fixed date, the same sample gives the same file.
        book.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
        bold, wrapped = (
            book.add_format({"bold": True}),
            book.add_format({"text_wrap": True, "valign": "top"}),
        )
        sheet = book.add_worksheet("labels")
        sheet.freeze_panes(1, 0)
        for column, (name, width) in enumerate(_WIDTHS.items()):
            sheet.set_column(column, column, width, wrapped)
            sheet.write_string(0, column, name, bold)
            for number, line in enumerate(lines, 1):
                if line[column]:
                    sheet.write_string(number, column, line[column])
            if name in CATEGORIES:
                offered = [*CATEGORIES[name], NONE]
                rule = {"validate": "list", "source": offered, "show_error": False}
                sheet.data_validation(1, column, len(lines), column, rule)
        guide = book.add_worksheet("categories")
        guide.set_column(0, 1, 22)
        guide.write_string(0, 0, f"Type {NONE} where no category applies, and + between two.", bold)
        meanings = [(c, *each) for c, kinds in CATEGORIES.items() for each in kinds.items()]
        for number, meaning in enumerate(meanings, 2):
            guide.write_row(number, 0, meaning)
    return content.getvalue()


_OTHER_NAMES = {"returntoatopic": "topicreturn", "returntotopic": "topicreturn", "other": NONE}

#: For each item: its line, and for each column the categories, or None where it is blank.
Sheet = dict[str, tuple[int, dict[str, set[str] | None]]]


@dataclass(frozen=True)
class Share:
    share: float
    ci_low: float
    ci_high: float
    count: int
    #: The labelled questions that the share is of, and the contexts that they come from.
    of: int
    contexts: int


def read_sheet(path: Path, tables: Sequence[Table]) -> Sheet:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    known = {item_of(table, row) for table in tables for row in table.rows}
    reader = read_workbook if path.suffix.lower() in WORKBOOKS else read_csv
    sheet: Sheet = {}
    for line, fields in reader(SourceFile(path), ("item", *CATEGORIES)):
        record, place = Record(fields), f"{path}, line {line:,}"
        item = record.take("item").strip()
        if item not in known:
            raise DataError(
                f"{place}: the item {item!r} is in none of these tables. Give the --dataset and "
                "--split that the sheet was made with, and leave its first column as it was."
            )
        if item in sheet:
            raise DataError(f"{place}: {item} is also on line {sheet[item][0]:,}. Keep one.")
        sheet[item] = line, {c: _categories(record.take(c), c, place) for c in CATEGORIES}
    if not any(cell is not None for _, cells in sheet.values() for cell in cells.values()):
        raise DataError(f"{path} has no labels. Fill in its columns {', '.join(CATEGORIES)}.")
    return sheet


def shares(path: Path, sheet: Sheet, table: Table) -> dict[str, dict[str, Share]]:
    found = {}
    for column, categories in CATEGORIES.items():
        if dialogs := list(_labelled_dialogs(path, sheet, table, column)):
            found[column] = {
                name: _share([[name in cell for cell in cells] for cells in dialogs])
                for name in categories
            }
    return found


def _categories(cell: str, column: str, place: str) -> set[str] | None:
    def key(text: str) -> str:
        letters = re.sub(r"[\W_]+", "", text.casefold())
        return _OTHER_NAMES.get(letters, letters)

    if not cell.strip() or key(cell) == key(NOT_APPLICABLE):
        return None
    names = {key(name): name for name in (*CATEGORIES[column], NONE)}
    given = [part for part in re.split(r"[+,;&\n]", cell) if part.strip()]
    if not given or any(key(part) not in names for part in given):
        offered = ", ".join(names.values())
        raise DataError(
            f"{place}: {cell!r} is not a category of the column {column}. Use {offered}."
        )
    return {names[key(part)] for part in given}


def _labelled_dialogs(
    path: Path, sheet: Sheet, table: Table, column: str
) -> Iterator[list[set[str]]]:
    """A dialog counts if all its turns have this column filled, as a part would be biased."""
    layout = layout_of(table.rows)
    for dialog in dialogs_of(table.labelled):
        items = [item_of(table, row) for row in dialog if applies(column, row, layout)]
        cells = [sheet[item][1][column] if item in sheet else None for item in items]
        filled = [cell for cell in cells if cell is not None]
        if filled and None in cells:
            item = items[cells.index(None)]
            place = f", line {sheet[item][0]:,}: it" if item in sheet else f": the line of {item}"
            raise DataError(
                f"{path}{place} lacks the label for {column} that other turns of its dialog have. "
                f"Type {NONE} where no category applies."
            )
        if filled:
            yield filled


def _share(dialogs: list[list[bool]]) -> Share:
    # SciPy takes longer to import than an analysis without labels takes in all.
    import numpy as np

    from ...evaluation.intervals import estimate

    hits = [hit for dialog in dialogs for hit in dialog]
    groups = [number for number, dialog in enumerate(dialogs) for _ in dialog]
    found = estimate(100 * np.array([hits], float), groups)
    return Share(found.mean, *found.bounds, sum(hits), len(hits), len(dialogs))
