"""Measures how alike each row's correct answer is to each of its wrong ones."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import DataError, McqaError, ModelError, UsageError
from ..plugins import Metric, MetricOptions, Scores, registry
from ..plugins.metric import METRICS
from ..tables.reading import Table
from ..tables.schema import Row

#: The metrics that need no model.
LEXICAL = ("bleu", "rouge_l")


@dataclass(frozen=True)
class PairScores:
    """One metric's value for each pair of a row's correct text and one of its wrong texts."""

    pairs: "AnswerPairs"
    values: Sequence[float]
    signature: str

    @property
    def by_row(self) -> list[float]:
        """The mean for each of the pairs' `ids`."""
        bounds = itertools.pairwise([0, *self.pairs.ends])
        return [math.fsum(self.values[start:end]) / (end - start) for start, end in bounds]


class AnswerPairs:
    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        """`rows` are labelled rows of the table."""
        #: The rows that have a wrong text, and where the pairs of each one end.
        self.rows: list[Row] = []
        self.ends: list[int] = []
        self.references: list[str] = []
        self.candidates: list[str] = []
        if not table.of_kind("choice").labelled_positions:
            raise UsageError(
                f"{table.info.dataset} {table.info.split} has no labels, so its correct answers "
                "are unknown. Choose a labelled split with --split."
            )
        for row in rows:
            right = row["choices"][row["label"]]
            if wrong := [text for text in dict.fromkeys(row["choices"]) if text != right]:
                self.rows.append(row)
                self.references += [right] * len(wrong)
                self.candidates += wrong
                self.ends.append(len(self.candidates))
        self.ids: list[str] = [row["id"] for row in self.rows]
        if not self.ids:
            raise DataError(
                f"In {table.path} every choice is the correct text, so nothing can be compared. "
                "Check its source."
            )

    def scored(self, metrics: Sequence[Metric], options: MetricOptions) -> dict[str, PairScores]:
        found = {m.name: _scored(m, self.references, self.candidates, options) for m in metrics}
        return {name: PairScores(self, each.values, each.signature) for name, each in found.items()}


def find_metrics(names: str | Sequence[str]) -> list[Metric]:
    listed = names.split(",") if isinstance(names, str) else names
    found = [registry.metrics.find(name, "metric") for name in listed if name.strip()]
    if not found:
        raise UsageError(f"No metric was given. Choose from {', '.join(METRICS)}.")
    return list(dict.fromkeys(found))


def _scored(
    metric: Metric, references: list[str], candidates: list[str], options: MetricOptions
) -> Scores:
    cure = "Check it, or leave it out with --metrics."
    try:
        scored = metric.score(references, candidates, options)
        values = list(map(float, scored.values))
    except McqaError:
        raise
    # A metric may be anyone's code.
    except Exception as error:
        raise ModelError(f"The metric {metric.name} failed ({error!r}). {cure}") from error
    if len(values) != len(references) or not all(map(math.isfinite, values)):
        raise ModelError(
            f"The metric {metric.name} did not give one finite value for each of the "
            f"{len(references):,} pairs. {cure}"
        )
    return Scores(values, scored.signature)
