"""A system's answers and scores as columns, with one line for each seed."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..tables.schema import Row
from .jackknife import SeedScores, Vector

Positions = NDArray[np.int64]
#: Stands for a prediction that is missing or invalid, and for the answer to a span question.
NONE = -1


@dataclass(frozen=True, eq=False)
class Answers:
    ids: NDArray[Any]
    groups: NDArray[Any]
    #: NaN where a row does not count.
    scores: SeedScores
    predictions: Positions
    #: Where each row's probabilities begin in `probabilities`, or NONE. Rows differ in length.
    starts: Positions
    probabilities: Vector = field(repr=False)

    @classmethod
    def of(cls, seeds: Sequence[Sequence[Row]], score: Callable[[Row], float | None]) -> Self:
        """From each seed's rows of scores, which are the same rows in any order."""
        ids = [row["id"] for row in seeds[0]]
        ordered = [_in_order(rows, ids) for rows in seeds]
        chances = [row.get("probabilities") or () for rows in ordered for row in rows]
        widths = np.fromiter(map(len, chances), int, len(chances))
        predictions = np.array([[row.get("prediction") for row in rows] for rows in ordered], float)
        return cls(
            np.array(ids, object),
            np.array([row["group_id"] for row in seeds[0]], object),
            np.array([list(map(score, rows)) for rows in ordered], float),
            np.nan_to_num(predictions, nan=NONE).astype(int),
            np.where(widths, widths.cumsum() - widths, NONE).reshape(len(seeds), -1),
            np.fromiter(itertools.chain(*chances, [np.nan]), float),
        )

    def take(self, rows: NDArray[Any]) -> Self:
        """By their positions, or by a mask."""
        return replace(
            self,
            ids=self.ids[rows],
            groups=self.groups[rows],
            scores=self.scores[:, rows],
            predictions=self.predictions[:, rows],
            starts=self.starts[:, rows],
        )

    def probability_of(self, choices: Positions) -> SeedScores:
        """Each seed's for one choice in each row. NaN where it gives none."""
        known = (self.starts != NONE) & (choices != NONE)
        return self.probabilities[np.where(known, self.starts + choices, -1)]

    @property
    def majority(self) -> Positions:
        """The prediction that most seeds make. A tie goes to the likelier, then to the earlier."""
        votes = np.array([(self.predictions == each).sum(0) for each in self.predictions])
        likely = np.nan_to_num([self.probability_of(each).mean(0) for each in self.predictions])
        return np.asarray(self.predictions[(votes + likely / 2).argmax(0), range(len(self.ids))])


def _in_order(rows: Sequence[Row], ids: list[str]) -> Sequence[Row]:
    if all(row["id"] == key for row, key in zip(rows, ids, strict=True)):
        return rows
    by_id = {row["id"]: row for row in rows}
    return [by_id[key] for key in ids]


def positions(ids: Sequence[str] | NDArray[Any], among: Sequence[str] | NDArray[Any]) -> Positions:
    """Where each id stands among the others, or NONE."""
    places = dict(zip(among, itertools.count()))
    return np.fromiter(map(places.get, ids, itertools.repeat(NONE)), int, len(ids))


def on_shared_rows(a: Answers, b: Answers) -> tuple[Answers, Answers]:
    """Both on the rows that count for every seed of both, in the order of A."""
    places = np.arange(len(a.ids)) if np.array_equal(a.ids, b.ids) else positions(a.ids, b.ids)
    counted = (places != NONE) & ~np.isnan(a.scores.sum(0) + b.scores.sum(0)[places])
    return a.take(counted), b.take(places[counted])
