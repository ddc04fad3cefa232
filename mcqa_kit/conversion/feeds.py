"""The rows that an origin's files give: those of a known dataset, or of a user's own files."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, cast

from ..convert_options import ConvertOptions
from ..counts import Counts
from ..own import exported
from ..own.reading import MOVED_UP, Reading
from ..own.records import entries
from ..sources.locate import SplitSource
from ..sources.records import Entry, read_entries
from ..tables.schema import Row
from .choice_rows import choice_rows
from .origin import Origin


class Feed:
    def __init__(self, origin: Origin, options: ConvertOptions, split: str) -> None:
        """For a user's files, this settles how they are read. `split` is any that they have."""
        self.converter, self._options = origin.converter, options
        #: For each role, the columns that were taken for it.
        self.reading: dict[str, str] = {}
        self._own: Reading | None = None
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
            if first and exported.is_exported(first.record.fields, options):
                self.converter = replace(self.converter, read=exported.read_exported)
                self.reading = exported.DESCRIBED
            elif not _is_span(first):
                reading = self._own = Reading(all_entries, options)
                several = cast(Literal["filter", "expand"] | None, options.several)
                self.converter = replace(self.converter, read=reading.read, several_answers=several)
                self.reading = reading.described
                draws = several == "expand" or "distractors" in self.reading
        #: The options that shape the rows, which the table keeps.
        self.options: dict[str, Any] = options.for_own_files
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
