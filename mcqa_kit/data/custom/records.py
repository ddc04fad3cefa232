"""Streams the records of a user's file, whatever its format."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from ...errors import DataError, RecordError, UsageError
from ...files import delimited
from ...files.columnar import read_columnar
from ...files.delimited import Header
from ...files.json_files import broken_json, decode_record, json_bytes, read_json_lines
from ...files.names import folded
from ...files.source import COLUMNAR, Numbered, SourceFile
from ...files.workbook import WORKBOOKS, first_rows, text_rows, worksheets
from ...plugins.converter import Record
from ...tables.info import Counts
from ..options import ConvertOptions
from ..records import Entry
from .aiken import is_aiken, read_aiken
from .columns import Unclear, choiceless_columns, find_columns, names_a_passage, names_a_prompt
from .exported import without_apostrophes

_DELIMITED = (".csv", ".tsv", ".txt")
ENDINGS = (*_DELIMITED, ".json", ".jsonl", ".ndjson", *COLUMNAR, *WORKBOOKS)
_MMLU = ["question", "A", "B", "C", "D", "answer"]
UNKNOWN_LAYOUT = """For another layout, make the records in Python:
    import mcqa_kit
    rows = [{"context": "", "question": "Which?", "choices": ["lead", "cork"], "answer": "B"}]
    mcqa_kit.convert(rows, name="mine")"""

Lines = Iterable[tuple[int, str, list[str]]]


def entries(file: SourceFile, options: ConvertOptions, counts: Counts) -> Iterator[Entry]:
    file, ending = replace(file, encoding=options.encoding), file.place.suffix
    records: Numbered
    start = file.start().lstrip() if ending == ".txt" else ""
    if re.match(r'\{\s*"|\[\s*[{[]', start):
        file, records = _json(file, counts)
    elif is_aiken(start):
        records = read_aiken(file, counts)
    elif ending in _DELIMITED:
        header = _csv_header(file, options)
        header = header._replace(quoted=_is_quoted(file, header, options))
        cells = delimited.cell_rows(file, header, counts.fault)
        records = without_apostrophes(delimited.named_rows(file, header, cells, counts.fault))
    elif ending in WORKBOOKS:
        file = replace(file, unit="row")
        records = without_apostrophes(_worksheet(file, options, counts))
    elif ending in COLUMNAR:
        records = read_columnar(file)
    elif ending in (".json", ".jsonl", ".ndjson"):
        file, records = _json(file, counts)
    else:
        raise UsageError(f"{file} has no known format. Its name must end in {', '.join(ENDINGS)}.")
    for number, fields in records:
        yield Entry(Record(fields), file, number, file, number)


def _fits(names: list[str], options: ConvertOptions) -> bool:
    try:
        find_columns(names, options)
    except Unclear:
        # A row whose choices are 1, 2, 4 and 8 is no header with a column missing.
        return names_a_prompt(names, options)
    except RecordError:
        return False
    return True


def _fits_without_choices(names: list[str], options: ConvertOptions) -> bool:
    """The header of yes/no questions, of questions that hold their choices, or of spans."""
    columns = choiceless_columns(names, options)
    return bool(columns and (columns.answers or "answerstart" in map(folded, names)))


def _header_among(lines: Lines, rows: Lines, options: ConvertOptions) -> Header | None:
    """`lines` and `rows` differ where a cell spans lines."""

    def first(fits: Callable[[list[str], ConvertOptions], bool]) -> Header | None:
        headers = (delimited.header_of(*line) for line in ([] if options.header else lines))
        return next((h for h in headers if len(h.names) > 1 and fits(h.names, options)), None)

    return first(_fits) or _without_header(rows, options) or first(_fits_without_choices)


def _csv_header(file: SourceFile, options: ConvertOptions) -> Header:
    allowed = options.separator_character or delimited.SEPARATORS
    lines = list(delimited.first_lines(file, allowed))
    rows = list(_first_records(file, allowed, options.quoting != "none"))
    return _header_among(lines, rows, options) or _refuse(file, lines, options)


def _is_quoted(file: SourceFile, header: Header, options: ConvertOptions) -> bool | None:
    """Many programs write tabs without quoting. One that quotes its first line does quote."""
    if options.quoting:
        return options.quoting == "csv"
    if header.separator != "\t":
        return None
    (line,) = itertools.islice(file.lines(), max(header.lines - 1, 0), max(header.lines, 1))
    return line.count('"\t"') > 1 or None


def _first_records(file: SourceFile, separators: str, quoted: bool) -> Lines:
    """Unlike a header, a question may span lines. Each record has its first line's number."""
    start = list(itertools.islice(file.lines(), 10 * delimited.LINES_ABOVE_HEADER))
    for separator in separators:
        rows, number = (
            csv.reader(
                start, delimiter=separator, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
            ),
            1,
        )
        with suppress(csv.Error):
            for cells in itertools.islice(rows, delimited.LINES_ABOVE_HEADER):
                yield number, separator, cells
                number = rows.line_num + 1


def _without_header(lines: Lines, options: ConvertOptions) -> Header | None:
    """Rows under the names that the user gave, or in MMLU's layout."""
    names = [name.strip() for name in options.header.split(",")] if options.header else _MMLU
    for separator in dict.fromkeys(separator for _, separator, _ in lines):
        rows = [
            (n, cells if any(cells[len(names) :]) else cells[: len(names)])
            for n, each, cells in lines
            if each == separator
        ]
        # A title has too few cells for a question and two choices.
        rows = list(
            itertools.dropwhile(lambda row: sum(map(bool, row[1])) < min(3, len(names)), rows)
        )
        whole = [cells for _, cells in rows if len(cells) == len(names) and any(cells)]
        if not whole or (len(rows[0][1]) != len(names) and options.header is None):
            continue
        lettered = all(re.fullmatch(r"\s*[A-Da-d]\s*", cells[-1]) for cells in whole)
        # Without spaces, the first cells are ids rather than questions, unless the script has none.
        worded = any(" " in cells[0].strip() or not cells[0].isascii() for cells in whole)
        if options.header or (lettered and worded):
            spaced = all(cell.startswith(" ") for cells in whole for cell in cells[1:])
            return Header(rows[0][0] - 1, separator, names, spaced)
    return None


def _refuse(file: SourceFile, lines: Lines, options: ConvertOptions) -> Header:
    # pandas writes no name above its index.
    widest = max(lines, key=lambda line: sum(map(bool, line[2][1:])) + any(line[2]), default=None)
    if widest is None:
        raise DataError(f"{file} is empty. Check that it is the whole file.")
    number, _, names = widest
    cause = f"the row has {len(names)} cells, and --header has another number of names"
    try:
        if options.header is None:
            find_columns([name.strip() for name in names], options)
    except RecordError as error:
        cause = f"{error}; or, if the file has no header, give its columns' names with --header"
    found = " / ".join({n: (s or " ").join(cells) for n, s, cells in lines if any(cells)}.values())
    raise DataError(f"{file.at(number)}: {cause}. It starts {found[:200]!r}. {UNKNOWN_LAYOUT}")


def _worksheet(file: SourceFile, options: ConvertOptions, counts: Counts) -> Numbered:
    found, names, lines = {}, [], []
    for name, cells in worksheets(file):
        names.append(name)
        if options.sheet is None or folded(name) == folded(options.sheet):
            own = [(number, "", row) for number, row in first_rows(cells)]
            if header := _header_among(own, own, options):
                found[name] = header, cells
            lines += own
    # A worksheet of answers alone is no rival to one that has choices.
    found = {name: each for name, each in found.items() if _fits(each[0].names, options)} or found
    if len(found) > 1 or (options.sheet and not lines):
        raise DataError(
            f"{file} has the worksheets {', '.join(found or names)}. Name one with --sheet."
        )
    header, cells = found.popitem()[1] if found else (_refuse(file, lines, options), [])
    return delimited.named_rows(file, header, text_rows(cells, header.lines), counts.fault)


def _json(file: SourceFile, counts: Counts) -> tuple[SourceFile, Numbered]:
    start = file.start().lstrip()
    # People name either format with either ending.
    lines = (
        re.match(r"\{.*\}[ \t]*\n\s*\{", start)
        if file.place.suffix in (".json", ".txt")
        else start[:1] != "["
    )
    if lines:
        return file, read_json_lines(file, counts.fault, exact_numbers=True)
    content, file = json_bytes(file), replace(file, unit="record")
    try:
        top = msgspec.json.decode(content, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        keyed = _records_in(file, content, top)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise broken_json(file, content, error) from None
    decoded = (
        (number, key, decode_record(bytes(raw), file, number, counts.fault, exact_numbers=True))
        for number, (key, raw) in enumerate(keyed, 1)
    )
    return file, ((n, ({"id": key} if key else {}) | f) for n, key, f in decoded if f is not None)


def _as_object(raw: msgspec.Raw) -> Any:
    """DREAM and C3 write a record as a list of the passage's lines, its questions and its id."""
    if bytes(memoryview(raw)[:1]) == b"[":
        match msgspec.json.decode(raw, type=list[msgspec.Raw]):
            case [lines, questions, key] if re.match(rb"\[\s*[{\]]", bytes(questions)):
                return msgspec.json.encode({"context": lines, "questions": questions, "id": key})
    return raw


def _records_in(file: SourceFile, content: bytes, top: Any) -> list[tuple[str | None, Any]]:
    """A list of records, an object with one such list, records by their ids, or one record."""
    if isinstance(top, list):
        return [(None, _as_object(raw)) for raw in top]
    starts = {key: b"".join(bytes(memoryview(raw)[:400]).split())[:2] for key, raw in top.items()}
    if top and all(start.startswith(b"{") for start in starts.values()) and "question" not in top:
        return list(top.items())
    lists = [
        key for key, start in starts.items() if start == b"[{" or (key, start) == ("data", b"[]")
    ]
    if not lists or "question" in top or names_a_passage(top):
        return [(None, content)]
    named = [key for key in lists if folded(key) == "questions"]
    if len(lists := named or lists) > 1:
        raise DataError(f"{file} has several lists: {', '.join(lists)}. Save each as its own file.")
    return [(None, raw) for raw in msgspec.json.decode(top[lists[0]], type=list[msgspec.Raw])]
