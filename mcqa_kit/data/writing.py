"""Converts a dataset's splits into table files, and describes what was written."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, cast

from ..errors import DataError, RowError, UsageError
from ..files.atomic import new_file
from ..files.cells import letter
from ..files.delimited import QUOTES
from ..progress import tracking
from ..tables.info import Counts, TableInfo
from ..tables.schema import Row
from ..tables.writing import batched, write_table
from .choice_rows import choice_rows
from .custom import exported
from .custom.layouts import Reshaping
from .custom.mapping import ColumnMapping
from .custom.records import entries
from .custom.span_records import is_flat_span, is_span
from .locate import SplitSource
from .options import ConvertOptions
from .origin import Origin
from .provenance import code_hash, judge, source_hashes
from .records import Entry, read_entries

log = logging.getLogger(__name__)

_BAD_ROW = "a fault"
_BAD_ROWS_NAMED = 5


class RowSource:
    def __init__(self, origin: Origin, options: ConvertOptions, split: str) -> None:
        """For a user's files, this settles how they are read. `split` is any that they have."""
        self.converter, self._options = origin.converter, options
        #: For each role, the columns that were taken for it.
        self.reading: dict[str, str] = {}
        self._own: ColumnMapping | None = None
        self._reshape, self._flat_spans = Reshaping([], options), False
        draws = self.converter.several_answers == "expand"
        if self.converter.own:
            found = (
                origin.find(each) for each in (origin.splits() if origin.is_folder else [split])
            )
            sources = [source for source in found if source]

            def all_entries() -> Iterator[Entry]:
                quiet = Counts(fault=lambda error: None)
                return itertools.chain.from_iterable(self._entries(each, quiet) for each in sources)

            sample = [each.record.fields for each in itertools.islice(all_entries(), 100)]
            self._reshape = Reshaping(sample, options)
            first = self._reshape.first
            self._flat_spans = is_flat_span(first)
            if exported.is_exported(first, all_entries(), options):
                self.converter = replace(self.converter, read=exported.read_exported)
                self.reading = exported.DESCRIBED
            elif not (self._flat_spans or is_span(first)):
                reading = self._own = ColumnMapping(all_entries, options)
                several = cast(Literal["filter", "expand"] | None, options.several)
                self.converter = replace(self.converter, read=reading.read, several_answers=several)
                self.reading = self._reshape.described | reading.described
                draws = several == "expand" or "distractors" in self.reading
        #: The options that shape the rows, which the table keeps.
        self.options: dict[str, Any] = options.for_custom_files
        self.options |= {"seed": options.seed} if draws else {}
        if self.converter.several_answers == "expand":
            self.options["repeats"] = options.repeats

    def rows(self, split: str, source: SplitSource, counts: Counts) -> Iterator[Row]:
        if self.converter.kind == "choice":
            made = self._entries(source, counts)
            yield from choice_rows(self.converter, split, made, self._options, counts)
            if self._own:
                counts.remarks.update(self._own.remarks)
                self._own.remarks.clear()
            return
        from .span_rows import span_rows

        files = tuple(replace(file, encoding=self._options.encoding) for file in source.data)
        flat = partial(self._entries, source) if self._flat_spans else None
        yield from span_rows(self.converter, replace(source, data=files), counts, flat)

    def counts(self) -> Counts:
        """For one split. Its handler stops at a faulty row, or drops it if the user said so."""
        counts = Counts()

        def on_fault(error: RowError) -> None:
            # A quote may have swallowed any number of rows, which could not be counted.
            if not self.converter.own or error.code == QUOTES:
                raise error from None
            if not self._options.skip_bad_rows:
                text = f"{error.text} To drop and count such rows, give --skip-bad-rows."
                raise RowError(error.place, text, error.code) from None
            counts.dropped[_BAD_ROW] += 1
            if counts.dropped[_BAD_ROW] <= _BAD_ROWS_NAMED:
                log.warning(f"Skipping {error}")

        counts.fault = on_fault
        return counts

    def _entries(self, source: SplitSource, counts: Counts) -> Iterator[Entry]:
        if not self.converter.own:
            return read_entries(self.converter, source, counts.fault)
        read = (entries(file, self._options, counts) for file in source.data)
        return self._reshape(itertools.chain.from_iterable(read))


@dataclass(frozen=True)
class ConvertedTable:
    split: str
    path: Path
    rows: int
    #: The number of source questions that gave no row, and the same by reason.
    dropped: int
    dropped_because: dict[str, int]
    provenance: str
    signature: str
    #: Repairs and oddities, and for an export what its format cannot hold, with their numbers.
    remarks: dict[str, int]
    #: For a user's file: which columns were taken for what, and the first row.
    reading: dict[str, str]

    @property
    def how_read(self) -> str:
        return "\n".join(f"  {role}: {columns}" for role, columns in self.reading.items())

    @classmethod
    def of(cls, path: Path, info: TableInfo) -> Self:
        dropped = sum(info.dropped.values()), info.dropped
        return cls(
            info.split,
            path,
            info.rows,
            *dropped,
            info.provenance,
            info.signature,
            info.remarks,
            info.reading,
        )


@dataclass(frozen=True)
class Conversion:
    dataset: str
    tables: list[ConvertedTable] = field(default_factory=list)
    #: The one file that was written, where there is just one.
    path: Path | None = None
    #: What a reader must know about the result, in sentences.
    notes: list[str] = field(default_factory=list)


def write_split(
    path: Path, origin: Origin, feed: RowSource, split: str, source: SplitSource
) -> TableInfo:
    converter, hashes, counts = feed.converter, source_hashes(source), feed.counts()
    reading = dict(feed.reading)

    def batches() -> Iterator[list[Row]]:
        with tracking(f"Converting {converter.name} {split}", None, "rows") as advance:
            for batch in batched(feed.rows(split, source, counts)):
                if reading:
                    reading.setdefault("first row", _example(batch[0]))
                yield batch
                advance(len(batch))

    def describe(count: int) -> TableInfo:
        if not count:
            raise DataError(
                f"{source.data[0]} gives no rows ({counts.dropped.total()} questions dropped). "
                "Check that it is the whole file."
            )
        provenance, difference = judge(converter, split, source, count)
        if difference:
            log.warning(f"{converter.name} {split} {difference}. It is marked as unofficial.")
        counts.tell(f"{converter.name} {split}")
        return TableInfo(
            kind=converter.kind,
            dataset=converter.name,
            split=split,
            provenance=provenance,
            converter=converter.name,
            code=code_hash(converter),
            options=feed.options,
            sources=hashes,
            origin=origin.location,
            reading=reading,
            chosen=origin.chosen,
            dropped=dict(counts.dropped),
            remarks=dict(counts.remarks),
        )

    return write_table(path, converter.kind, batches(), describe)


def _example(row: Row) -> str:
    def short(text: str, width: int) -> str:
        line = " ".join(text[: 2 * width].split())
        return line if len(line) <= width else f"{line[: width - 1]}…"

    choices = [
        f"({letter(n)}) {short(text, 40)}{' [correct]' * (n == row['label'])}"
        for n, text in enumerate(row["choices"][:10])
    ]
    return " ".join(
        filter(None, [short(row["context"], 60), short(row["question"], 100), *choices])
    )


def convert_splits(
    origin: Origin, targets: dict[str, Path], options: ConvertOptions
) -> list[ConvertedTable]:
    """Write all the tables, or none if a source is faulty. One that is not found stops no other."""
    sources = {split: origin.find(split) for split in targets}
    found = [split for split, source in sources.items() if source]
    if not found:
        raise origin.failure(list(targets))
    tables, feed = [], RowSource(origin, options, found[0])
    inputs = [path for source in sources.values() if source for path in source.paths]
    with ExitStack() as drafts:
        for split, source in sources.items():
            if source is None:
                continue
            path = targets[split]
            if path.exists() and any(path.samefile(file) for file in inputs):
                raise UsageError(f"{path} is the source itself. Choose another place with --out.")
            info = write_split(drafts.enter_context(new_file(path)), origin, feed, split, source)
            tables.append(ConvertedTable.of(path, info))
    if missing := [split for split, source in sources.items() if source is None]:
        for table in tables:
            log.info(f"Wrote {table.path} ({table.rows:,} rows).")
        raise origin.failure(missing)
    return tables
