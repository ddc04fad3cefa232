"""Reads a spreadsheet's cells as text."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO

from ..errors import DataError, stop
from . import limits
from .delimited import LINES_ABOVE_HEADER, Header, NamedRows, has_columns, named_rows
from .source import SourceFile

WORKBOOKS = (".xlsx", ".xlsm")
_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?r=["\']([A-Z]+)(\d+)[^>]*[^/]>')

Cells = list[list[object]]


def worksheets(file: SourceFile) -> Iterator[tuple[str, Cells]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open() as stream:
            _check_size(file, stream)
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            yield name, [list(row) for row in sheet.to_python(skip_empty_area=False)]
    except CalamineError as error:
        raise DataError(f"{file} is not a whole spreadsheet ({error}). Save it again.") from None


def text_rows(cells: Cells, skipped: int, types: Counter[type]) -> Iterator[tuple[int, list[str]]]:
    """`types` counts the cells whose text may differ from what the spreadsheet shows."""

    def text(cell: object) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, bool):
            return str(cell).upper()
        if isinstance(cell, int | float) and float(cell).is_integer():
            return str(int(cell))
        types[type(cell)] += 1
        return str(cell)

    for number, row in enumerate(cells[skipped:], skipped + 1):
        yield number, [text(cell) for cell in row]


def first_rows(cells: Cells) -> Iterator[tuple[int, list[str]]]:
    for number, row in text_rows(cells[:LINES_ABOVE_HEADER], 0, Counter()):
        yield number, [cell.strip() for cell in row]


def read_workbook(file: SourceFile, wanted: Sequence[str]) -> NamedRows:
    """Each row with its number, from the first worksheet that has the columns `wanted`."""
    for _, cells in worksheets(file):
        for number, names in first_rows(cells):
            if has_columns(wanted, names):
                rows = text_rows(cells, number, Counter())
                return named_rows(file, Header(number, "", names), rows, stop)
    raise DataError(f"{file} has no header with the columns {', '.join(wanted)}. Restore it.")


def _check_size(file: SourceFile, stream: IO[bytes]) -> None:
    """The reader holds a worksheet as a full rectangle, which one stray cell can make vast."""
    with zipfile.ZipFile(stream) as book:
        if sum(part.file_size for part in book.infolist()) > limits.DOCUMENT:
            raise DataError(
                f"{file} unpacks to over {limits.DOCUMENT // limits.MIB} MiB. Save it as CSV."
            )
        for part in book.infolist():
            limits.check_unpacked(file, part.file_size, part.compress_size)
            if "worksheets/" not in part.filename:
                continue
            columns, last = {b"A"}, 0
            for cell in _CELL.finditer(book.read(part)):
                columns.add(cell[1])
                last = max(last, int(cell[2][:9]))
            widest = max(columns, key=lambda name: (len(name), name))[:9]
            if last * sum((c - 64) * 26**n for n, c in enumerate(widest[::-1])) > limits.CELLS:
                raise DataError(
                    f"{file} has cells as far as column {widest.decode()} and row {last:,}, over "
                    f"{limits.CELLS:,} in all. Delete the stray ones, or save it as CSV."
                )
