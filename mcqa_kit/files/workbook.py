"""Reads a spreadsheet's cells as text."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO
from xml.etree.ElementTree import ParseError

from ..errors import DataError, stop
from . import limits
from .cells import letter
from .delimited import LINES_ABOVE_HEADER, Header, NamedRows, has_columns, named_rows
from .number_formats import Unshown, cell_formats, shown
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
                cells: Cells = [list(row) for row in sheet.to_python(skip_empty_area=False)]
                _apply_formats(cells, cell_formats(zipfile.ZipFile(stream), name))
                yield name, cells
    except (CalamineError, ParseError, LookupError, ValueError) as error:
        raise DataError(f"{file} is not a whole spreadsheet ({error}). Save it again.") from None


def _apply_formats(cells: Cells, formats: Iterator[tuple[str, int, str]]) -> None:
    for letters, number, code in formats:
        row, column = cells[number - 1] if number <= len(cells) else [], _count(letters) - 1
        if column < len(row) and not isinstance(value := row[column], str | bool):
            row[column] = shown(value, code) or _unshown(value, column, number)


def _unshown(value: object, column: int, row: int) -> Unshown:
    text = Unshown(_text(value) or value)
    text.cell = f"{letter(column)}{row}"
    return text


def _count(letters: str) -> int:
    return sum((ord(each) - 64) * 26**n for n, each in enumerate(reversed(letters)))


def _text(cell: object) -> str | None:
    """None for a date or a time."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, int | float):
        return None
    # A spreadsheet shows at most 15 digits of a fraction, so 0.1 + 0.2 is 0.3 there.
    return str(int(cell)) if float(cell).is_integer() else str(float(f"{cell:.15g}"))


def text_rows(cells: Cells, skipped: int) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(cells[skipped:], skipped + 1):
        yield (
            number,
            [_unshown(c, n, number) if (t := _text(c)) is None else t for n, c in enumerate(row)],
        )


def first_rows(cells: Cells) -> Iterator[tuple[int, list[str]]]:
    for number, row in text_rows(cells[:LINES_ABOVE_HEADER], 0):
        yield number, [cell.strip() for cell in row]


def read_workbook(file: SourceFile, wanted: Sequence[str]) -> NamedRows:
    """Each row with its number, from the first worksheet that has the columns `wanted`."""
    for _, cells in worksheets(file):
        for number, names in first_rows(cells):
            if has_columns(wanted, names):
                rows = text_rows(cells, number)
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
            if last * _count(widest.decode()) > limits.CELLS:
                raise DataError(
                    f"{file} has cells as far as column {widest.decode()} and row {last:,}, over "
                    f"{limits.CELLS:,} in all. Delete the stray ones, or save it as CSV."
                )
