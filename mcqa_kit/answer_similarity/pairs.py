"""Pairs each correct answer with the wrong ones, and averages the pairs' values by row."""

import itertools
from collections.abc import Sequence
from statistics import fmean

from ..errors import DataError, UsageError
from ..tables.reading import Table
from ..tables.schema import Row


class Pairs:
    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        """`rows` are labelled rows of the table."""
        self.ids: list[str] = []
        self.references: list[str] = []
        self.candidates: list[str] = []
        self._ends: list[int] = []
        if not table.of_kind("choice").labelled:
            raise UsageError(
                f"{table.info.dataset} {table.info.split} has no labels, so its correct answers "
                "are unknown. Choose a labelled split with --split."
            )
        for row in rows:
            right = row["choices"][row["label"]]
            if wrong := [text for text in dict.fromkeys(row["choices"]) if text != right]:
                self.ids.append(row["id"])
                self.references += [right] * len(wrong)
                self.candidates += wrong
                self._ends.append(len(self.candidates))
        if not self.ids:
            raise DataError(
                f"In {table.path} every choice is the correct text, so nothing can be compared. "
                "Check its source."
            )

    def by_row(self, values: Sequence[float]) -> list[float]:
        return [fmean(values[start:end]) for start, end in itertools.pairwise([0, *self._ends])]
