"""Reads back a choice table's own rows: from `load`, or from an export as JSON Lines or CSV."""

import itertools
from collections.abc import Collection, Iterable
from typing import Any

from ...files.cells import as_typed, choice_columns, letter
from ...files.source import Numbered
from ...plugins import Question, Record, RecordError, label_position
from ..options import ConvertOptions
from ..records import Entry
from .values import from_one_column, parsed, text_of

_TEXTS = ("id", "source_id", "group_id", "context", "question")
DESCRIBED = {"columns": "those of a table, which are kept as they are"}


def is_exported(names: Collection[str], entries: Iterable[Entry], options: ConvertOptions) -> bool:
    """Not if an option says how to read the columns, or if the answers have been rewritten."""
    told = options.for_custom_files.keys() & {*options.COLUMNS, "labels", "several"}
    if told or not ({*_TEXTS, "meta", "choices", "label"} <= set(names) or _is_sheet(names)):
        return False
    try:
        for entry in entries:
            _choices(entry.record)
    except RecordError:
        return False
    return True


def _choices(record: Record) -> tuple[list[str], int | None]:
    return _listed(record) if "choices" in record.fields else _in_columns(record.fields)


def _is_sheet(names: Collection[str]) -> bool:
    columns = set(names)
    return {*_TEXTS, "meta", "answer"} <= columns and bool({"A", "choice0"} & columns)


def without_apostrophes(records: Numbered) -> Numbered:
    """An export's cells as they were before `as_text`. None stands for an empty cell."""
    first = list(itertools.islice(records, 1))
    records = itertools.chain(first, records)
    if not (first and _is_sheet(first[0][1])):
        return records
    return ((n, {k: as_typed(v) if v else None for k, v in row.items()}) for n, row in records)


def read_exported(record: Record) -> Question:
    fields = record.fields
    key, source, group, context, question = (text_of(fields.pop(n, None), n) for n in _TEXTS)
    choices, label = _choices(record)
    meta = fields.pop("meta", None) or "{}"
    stated = parsed(meta)
    if not isinstance(stated, dict):
        raise RecordError(f"meta is not a JSON object, but {str(meta)[:60]!r}")
    # Columns that were added since join it.
    record.fields = {} if isinstance(meta, str) and not fields else stated | fields
    meta = meta if isinstance(meta, str) else None
    return Question(choices, question, context, label, (), source or key, group, key, meta)


def _listed(record: Record) -> tuple[list[str], int | None]:
    choices = from_one_column(record.take("choices")).texts
    return choices, label_position(record.take("label", default=None), range(len(choices)))


def _in_columns(fields: dict[str, Any]) -> tuple[list[str], int | None]:
    named = choice_columns(26) if "A" in fields else (f"choice{n}" for n in itertools.count())
    names = list(itertools.takewhile(fields.__contains__, named))
    cells = [fields.pop(name) for name in names]
    choices = list(itertools.takewhile(lambda cell: cell is not None, cells))
    if any(cells[len(choices) :]):
        raise RecordError(f"choice {letter(len(choices))} is empty before another. Close the gap")
    texts = [text_of(each, "a choice") for each in choices]
    return texts, label_position(fields.pop("answer", None), names[: len(texts)])
