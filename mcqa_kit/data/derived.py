"""The multiple-choice tables that are made from a span dataset."""

import logging
from pathlib import Path
from typing import Any

from ..errors import DataError, UsageError
from ..files.atomic import new_file
from ..spans.dialogs import default_history
from ..tables.info import Counts, Source, TableInfo
from ..tables.reading import Table, open_table, stated_info
from ..tables.schema import RowChecker
from ..tables.writing import batched, write_table
from . import span_to_choice as to_choice
from .provenance import REVISIONS
from .table_sets import Tables

log = logging.getLogger(__name__)

SUFFIX = "_choice"
TO_CHOICE = "span-to-choice"


class ChoiceTables(Tables):
    """Each is made on first use, and again when the span table has changed."""

    def __init__(self, parent: Tables, tables_folder: Path) -> None:
        self._parent, self._home = parent, tables_folder / f"{parent.name}{SUFFIX}"
        super().__init__(self._home.name, self._home)
        self.spec = self.name

    def splits(self) -> list[str]:
        return self._parent.splits()

    def is_labelled(self, split: str) -> bool:
        return self._parent.is_labelled(split)

    def write(self, split: str, path: Path, seed: int = 0, history: int | None = None) -> TableInfo:
        table, counts = self._parent.table(split).of_kind("span"), Counts()
        if not table.labelled:
            raise UsageError(f"{table.info.dataset} {split} has no answers to make choices from.")
        turns = default_history(table.rows) if history is None else history
        rows = list(to_choice.choice_rows(table.rows, seed, turns, counts))
        checker = RowChecker("choice")
        for row in rows:
            if fault := checker.fault(row):
                raise DataError(f"{table.path}, question {row['id']}: {fault}. Correct it.")
        if not rows:
            raise DataError(
                f"No turn of {table.info.dataset} {split} can be made multiple choice: they have "
                f"{' or '.join(counts.dropped)}. Use longer passages."
            )
        counts.tell(f"{self.name} {split}")
        marked = table.info.provenance in ("unofficial", "own", "sample")
        info = TableInfo(
            kind="choice",
            dataset=self.name,
            split=split,
            provenance=table.info.provenance if marked else "derived",
            converter=TO_CHOICE,
            code=REVISIONS["derived"],
            options={"seed": seed, "history": turns},
            sources=_sources(table),
            origin=self._parent.spec,
            dropped=dict(counts.dropped),
            remarks=dict(counts.remarks),
        )
        with new_file(path) as draft:
            return write_table(draft, "choice", batched(rows), lambda _: info)

    def _open(self, split: str) -> Table:
        path, options = self._home / f"{split}.parquet", self._options()
        if path.is_file():
            table = open_table(path)
            info, now = table.info, (_sources(self._parent.table(split)), REVISIONS["derived"])
            if info.converter != TO_CHOICE or (info.sources, info.code) == now:
                return table
            options = info.options
        made = self.write(split, path, **options)
        log.info(f"Made {self.name} {split} from {self._parent.name}: {made.rows:,} rows.")
        return open_table(path)

    def _options(self) -> dict[str, Any]:
        """A new split is made as the stored ones were."""
        stored = (stated_info(path) for path in sorted(self._home.glob("*.parquet")))
        return next((info.options for info in stored if info and info.converter == TO_CHOICE), {})


def _sources(table: Table) -> list[Source]:
    return [Source(table.info.signature, table.info.fingerprint)]
