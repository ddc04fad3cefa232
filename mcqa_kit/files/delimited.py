"""Reads CSV and TSV files as people save them. Every cell stays text."""

import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import DataError, OnFault, RowError, stop
from . import limits
from .names import folded
from .source import SourceFile

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50

#: The code of a fault after which it is unknown where the rows are.
QUOTES = "quotes"
_WHICH_QUOTING = (
    "If quotes are a part of the text, give --quoting none; if they enclose cells, --quoting csv."
)

NamedRows = Iterator[tuple[int, dict[str, str]]]


class Header(NamedTuple):
    #: The number of lines before the first row.
    lines: int
    separator: str
    names: list[str]
    #: Whether a space follows each separator, which is then no part of any cell.
    spaced: bool = False
    #: Whether quotes enclose cells, as in CSV. None for a user's file, where nobody has said.
    quoted: bool | None = True


def first_lines(file: SourceFile, separators: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines with its number, as each separator would part it."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD))
    for number, line in enumerate(itertools.islice(file.lines(), LINES_ABOVE_HEADER), 1):
        for separator in separators:
            yield number, separator, next(csv.reader([line], delimiter=separator), [])


def find_header(
    file: SourceFile, fits: Callable[[list[str]], bool], separators: str = SEPARATORS
) -> Header | None:
    for number, separator, cells in first_lines(file, separators):
        header = header_of(number, separator, cells)
        if len(cells) > 1 and fits(header.names):
            return header
    return None


def header_of(number: int, separator: str, cells: list[str]) -> Header:
    spaced = all(name.startswith(" ") for name in cells[1:] if name)
    return Header(number, separator, [name.strip() for name in cells], spaced)


def has_columns(wanted: Sequence[str], names: Sequence[str]) -> bool:
    return set(map(folded, wanted)) <= set(map(folded, names))


def read_csv(file: SourceFile, wanted: Sequence[str], fault: OnFault = stop) -> NamedRows:
    """Each row with its first line's number. The header is the first line that has `wanted`."""
    header = find_header(file, lambda names: has_columns(wanted, names))
    if header is None:
        raise DataError(
            f"{file}, line 1: no header with the columns {', '.join(wanted)} is here or in the "
            f"next {LINES_ABOVE_HEADER - 1} lines. Check that this is the right file, and not an "
            "error page."
        )
    return named_rows(file, header, cell_rows(file, header, fault), fault)


def cell_rows(file: SourceFile, header: Header, fault: OnFault) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = itertools.islice(file.lines(newline=""), header.lines, None)
    raw: list[str] = []
    rows = csv.reader(
        lines if header.quoted is not None else _recorded(lines, raw),
        delimiter=header.separator,
        skipinitialspace=header.spaced,
        strict=True,
        quoting=csv.QUOTE_NONE if header.quoted is False else csv.QUOTE_MINIMAL,
    )
    number = header.lines + 1
    while True:
        try:
            for cells in rows:
                has_quotes = raw and '"' in raw[0]
                if has_quotes and header.separator == "\t" and _is_doubtful(raw, cells, header):
                    cause = "it is unclear what this row's quotes mean."
                    fault(RowError(file.at(number), f"{cause} {_WHICH_QUOTING}", QUOTES))
                elif has_quotes and f'{header.separator} "' in raw[0]:
                    yield number, [_unquoted(cell, header.separator, raw[0]) for cell in cells]
                else:
                    yield number, cells
                raw.clear()
                number = header.lines + rows.line_num + 1
            return
        except csv.Error as error:
            cure = (
                "Close its quotes, or get the file again if it is truncated. If quotes are a part "
                "of the text, convert your own file with --quoting none."
            )
            fault(RowError(file.at(number), f"the row is not valid CSV ({error}). {cure}", QUOTES))
            raw.clear()
            number = header.lines + rows.line_num + 1


def _recorded(lines: Iterator[str], raw: list[str]) -> Iterator[str]:
    for line in lines:
        raw.append(line)
        yield line


def _unquoted(cell: str, separator: str, line: str) -> str:
    """CSV takes quotes as text if a space precedes them, which whoever typed it did not mean."""
    enclosed = cell.startswith(' "') and cell[2:].endswith('"') and separator + cell in line
    return cell[2:-1] if enclosed and '"' not in cell[2:-1] else cell


def _is_doubtful(raw: list[str], cells: list[str], header: Header) -> bool:
    """Whether quotes swallow separators of a whole row, or enclose a cell that needs none."""
    unquoted = raw[0].rstrip("\r\n").split(header.separator)
    if any(header.separator in cell for cell in cells):
        return len(unquoted) == len(header.names) and (len(raw) > 1 or unquoted != cells)
    return any(cell and '"' not in cell and f'"{cell}"' in unquoted for cell in cells)


def named_rows(
    file: SourceFile, header: Header, rows: Iterable[tuple[int, list[str]]], fault: OnFault
) -> NamedRows:
    """Without the empty rows, and the columns that have no name."""
    names = header.names
    if repeated := [name for name, n in Counter(map(folded, names)).items() if name and n > 1]:
        raise DataError(
            f"{file.at(header.lines)}: the header has the column {repeated[0]!r} twice. Remove one."
        )
    width = max(position for position, name in enumerate(names, 1) if name)
    # A template may number its empty rows in a column without a name.
    first = next(position for position, name in enumerate(names) if name)
    for number, cells in rows:
        if not any(map(str.strip, cells[first:] if first else cells)):
            continue
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            cause = f"the row has {len(cells)} cells but the header has {width}."
            cure = "Complete the row or the header, or quote the cells that hold the separator."
            fault(RowError(file.at(number), f"{cause} {cure}", "cell_count"))
            continue
        fields = dict(zip(names, cells, strict=False))
        fields.pop("", None)
        yield number, fields


def read_bare_tsv(file: SourceFile, columns: Sequence[str], fault: OnFault) -> NamedRows:
    """The rows of a tab-separated file that has no header and no quoting."""
    rows = ((n, line.rstrip("\n").split("\t")) for n, line in enumerate(file.lines(), 1))
    return named_rows(file, Header(0, "\t", list(columns)), rows, fault)
