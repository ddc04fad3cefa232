"""Reads a filled-in sheet back, as each category's share with its interval."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import DataError, UsageError
from ..plugins.record import Record
from ..sources.delimited import read_csv
from ..sources.files import SourceFile
from ..sources.workbook import WORKBOOKS, read_workbook
from ..spans.dialogs import dialogs_of, layout_of
from ..tables.reading import Table
from .sheet import CATEGORIES, NONE, NOT_APPLICABLE, applies, item_of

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
        raise UsageError(f"{path} is no file. Check the path.")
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
        raise DataError(f"{place}: {cell!r} is no category of the column {column}. Use {offered}.")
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

    from ..stats.intervals import estimate

    hits = [hit for dialog in dialogs for hit in dialog]
    groups = [number for number, dialog in enumerate(dialogs) for _ in dialog]
    found = estimate(100 * np.array([hits], float), groups)
    return Share(found.mean, *found.bounds, sum(hits), len(hits), len(dialogs))
