"""Converts a dataset's splits into table files, and describes what was written."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self, cast

from ..errors import DataError, UsageError
from ..files.atomic import new_file
from ..files.cells import letter
from ..progress import tracking
from ..tables.info import Counts, TableInfo
from ..tables.schema import Row
from ..tables.writing import batched, write_table
from .choice_rows import choice_rows
from .custom import exported
from .custom.mapping import MOVED_UP, ColumnMapping
from .custom.records import entries
from .locate import SplitSource
from .options import ConvertOptions
from .origin import Origin
from .provenance import code_hash, judge, source_hashes
from .records import Entry, read_entries

log = logging.getLogger(__name__)


class RowSource:
    def __init__(self, origin: Origin, options: ConvertOptions, split: str) -> None:
        """For a user's files, this settles how they are read. `split` is any that they have."""
        self.converter, self._options = origin.converter, options
        #: For each role, the columns that were taken for it.
        self.reading: dict[str, str] = {}
        self._own: ColumnMapping | None = None
        draws = self.converter.several_answers == "expand"
        if self.converter.own:
            found = (
                origin.find(each) for each in (origin.splits() if origin.is_folder else [split])
            )
            sources = [source for source in found if source]

            def all_entries() -> Iterator[Entry]:
                quiet = Counts(fault=lambda error: None)
                return itertools.chain.from_iterable(self._entries(each, quiet) for each in sources)

            first = next(all_entries(), None)
            if first and exported.is_exported(first.record.fields, all_entries(), options):
                self.converter = replace(self.converter, read=exported.read_exported)
                self.reading = exported.DESCRIBED
            elif not _is_span(first):
                reading = self._own = ColumnMapping(all_entries, options)
                several = cast(Literal["filter", "expand"] | None, options.several)
                self.converter = replace(self.converter, read=reading.read, several_answers=several)
                self.reading = reading.described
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
            if self._own and self._own.moved_up:
                counts.remarks[MOVED_UP], self._own.moved_up = self._own.moved_up, 0
            return
        from .span_rows import span_rows

        files = tuple(replace(file, encoding=self._options.encoding) for file in source.data)
        yield from span_rows(self.converter, replace(source, data=files), counts)

    def _entries(self, source: SplitSource, counts: Counts) -> Iterator[Entry]:
        if not self.converter.own:
            return read_entries(self.converter, source, counts.fault)
        return (entry for file in source.data for entry in entries(file, self._options, counts))


def _is_span(first: Entry | None) -> bool:
    match first.record.fields if first else {}:
        case {"paragraphs": _} | {"story": _, "questions": _} | {"turn_ids": _}:
            return True
        case {"context": _, "answers": {"answer_start": _}} | {"dialog_id": _, "references": _}:
            return True
    return False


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
    converter, hashes, counts = feed.converter, source_hashes(source), Counts()
    reading = dict(feed.reading)

    def rows() -> Iterator[Row]:
        with tracking(f"Converting {converter.name} {split}", None, "rows") as advance:
            for batch in batched(feed.rows(split, source, counts)):
                if reading:
                    reading.setdefault("first row", _example(batch[0]))
                yield from batch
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

    return write_table(path, converter.kind, rows(), describe)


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
