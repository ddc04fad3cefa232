"""The `validate` job."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..data.custom.in_memory import Dataset, is_path
from ..data.options import ConvertOptions
from ..data.origin import Origin, name_of, origin_of
from ..data.writing import RowSource
from ..errors import DataError, RowError
from ..files.paths import PathLike, as_path, tables_folder
from ..jobs import as_job
from ..plugins.registry import find_converter
from ..tables.info import Counts
from ..tables.reading import is_table, open_table
from ..tables.splits import SPLITS, split_named

_PLACES_SHOWN, _KINDS_SHOWN = 20, 30


@dataclass
class Problem:
    #: That of the first of its kind.
    message: str
    count: int = 0
    #: The first places, each with its file and its line or row.
    rows: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Validation:
    #: The sound rows.
    rows: int
    errors: list[Problem]
    warnings: list[Problem]

    @property
    def failed(self) -> bool:
        return bool(self.errors)


class _Errors:
    def __init__(self) -> None:
        self.by_kind: dict[Hashable, Problem] = {}

    def add(self, error: DataError) -> None:
        text = error.text if isinstance(error, RowError) else str(error)
        kind = error.code if isinstance(error, RowError) else text
        if kind not in self.by_kind and len(self.by_kind) >= _KINDS_SHOWN:
            kind = text = "There are further faults of other kinds. Correct those above first."
        problem = self.by_kind.setdefault(kind, Problem(text))
        problem.count += 1
        if isinstance(error, RowError) and len(problem.rows) < _PLACES_SHOWN:
            problem.rows.append(error.place)


@as_job()
def validate(
    path: Dataset,
    *,
    source: PathLike | None = None,
    split: str | None = None,
    workdir: PathLike | None = None,
    **own: Any,
) -> Validation:
    """List all the faults of a table, of your own file or folder, or of a known dataset's source.

    Nothing is written. `source` and `own` are as for `convert`.

    >>> result = validate("sample")
    >>> result.rows, result.errors
    (360, [])
    """
    options, errors = ConvertOptions.checked(0, True, own), _Errors()
    splits = [split_named(split)] if split else SPLITS
    known = isinstance(path, str) and find_converter(path)
    place, tables = Path("data"), []
    if is_path(path):
        place = as_path(path)
        folder = place if place.exists() else tables_folder(workdir) / place
        tables = [p for p in (place, *(folder / f"{s}.parquet" for s in splits)) if is_table(p)]
    notes: Counter[str] = Counter()
    rows = 0
    if tables and not known:
        for table in tables:
            try:
                rows += len(open_table(table, errors.add).rows)
            except DataError as error:
                errors.add(error)
        rows -= sum(problem.count for problem in errors.by_kind.values() if problem.rows)
    else:
        name = None if known else f"own-{name_of(place)}"[:100]
        with origin_of(path, source, name, split, options, workdir) as origin:
            try:
                rows = _read_all(
                    origin,
                    [split_named(split)] if split else origin.splits(),
                    options,
                    errors,
                    notes,
                )
            except DataError as error:
                errors.add(error)
    warnings = [Problem(text, count) for text, count in notes.items()]
    return Validation(rows, list(errors.by_kind.values()), warnings)


def _read_all(
    origin: Origin, splits: list[str], options: ConvertOptions, errors: _Errors, notes: Counter[str]
) -> int:
    feed, rows = RowSource(origin, options, splits[0]), 0
    for split in splits:
        source, counts, before = origin.find(split), Counts(fault=errors.add), rows
        if source is None:
            raise origin.failure([split])
        try:
            for _ in feed.rows(split, source, counts):
                rows += 1
            if rows == before and not errors.by_kind:
                raise DataError(f"{source.data[0]} gives no rows. Check that it is the whole file.")
        except DataError as error:
            errors.add(error)
        notes.update({f"In {split}, {n:,} {text}.": n for text, n in counts.remarks.items()})
        dropped = counts.dropped.items()
        notes.update(
            {f"In {split}, {n:,} questions are dropped, with {why}.": n for why, n in dropped}
        )
    return rows
