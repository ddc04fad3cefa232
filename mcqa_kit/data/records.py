"""Streams a split's records, whatever the format of its files."""

import itertools
from collections.abc import Iterator

import msgspec

from ..errors import DataError, OnFault, RowError, stop
from ..files.columnar import read_columnar
from ..files.delimited import read_bare_tsv, read_csv
from ..files.json_files import read_json_lines
from ..files.source import COLUMNAR, Numbered, SourceFile
from ..plugins import Converter, Record
from .locate import SplitSource


class Entry(msgspec.Struct, frozen=True, gc=False):
    """A record, and where it and its label stand."""

    record: Record
    file: SourceFile
    number: int
    label_file: SourceFile
    label_number: int


def read_entries(
    converter: Converter, source: SplitSource, fault: OnFault = stop
) -> Iterator[Entry]:
    if source.labels:
        yield from _with_labels(converter, source.data[0], source.labels, fault)
        return
    for file in source.data:
        for number, fields in _read(converter, file, fault):
            yield Entry(Record(fields), file, number, file, number)


def _with_labels(
    converter: Converter, file: SourceFile, labels: SourceFile, fault: OnFault
) -> Iterator[Entry]:
    lines = ((n, line.strip()) for n, line in enumerate(labels.lines(), 1) if line.strip())

    def skip(error: RowError) -> None:
        """A faulty record has its label too."""
        fault(error)
        next(lines, None)

    pairs = itertools.zip_longest(_read(converter, file, skip), lines)
    for done, (row, line) in enumerate(pairs):
        if row is None or line is None:
            total = done + 1 + sum(1 for _ in pairs)
            rows, count = (total, done) if row else (done, total)
            first = file.at(row[0]) if row else labels.at(line[0])
            raise DataError(
                f"{labels} has {count:,} lines but {file} has {rows:,} rows; one of them is cut "
                f"short, and {first} is the first without a partner. Download them again."
            )
        record = Record(row[1])
        own = record.take("label", default=None)
        if own not in (None, "", -1) and str(own) != line[1]:
            raise DataError(
                f"{labels.at(line[0])}: the label is {line[1]}, but {file.at(row[0])}"
                f" has {own}. These files do not belong together: download them again."
            )
        record.fields["label"] = line[1]
        yield Entry(record, file, row[0], labels, line[0])


def _read(converter: Converter, file: SourceFile, fault: OnFault) -> Numbered:
    suffix = file.place.suffix
    if suffix in COLUMNAR:
        return read_columnar(file)
    if converter.bare_columns:
        return read_bare_tsv(file, converter.bare_columns, fault)
    if suffix in (".csv", ".tsv"):
        return read_csv(file, converter.header, fault)
    return read_json_lines(file, fault)
