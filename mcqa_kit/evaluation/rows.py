"""Sets systems' answers beside their questions: in a DataFrame, or a file of those that differ."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ..errors import UsageError
from ..files.atomic import write_output
from ..files.cells import csv_bytes
from ..plugins import MetricOptions
from ..tables.reading import Table
from ..tables.schema import Row
from .answers import NONE, Answers, Positions, positions
from .similarity import LEXICAL, AnswerPairs, PairScores, find_metrics

if TYPE_CHECKING:
    import pandas as pd

#: The table that a result was scored on, or what opens it. Most results never need its texts.
TableSource = Table | Callable[[], Table]


@dataclass(frozen=True, eq=False)
class AnsweredRows:
    source: TableSource
    #: By their names, on the same rows. A lone system's name is empty.
    systems: Mapping[str, Answers]
    #: The similarities that have been measured already.
    measured: Mapping[str, PairScores] = field(default_factory=dict)

    @cached_property
    def table(self) -> Table:
        return self.source if isinstance(self.source, Table) else self.source()

    @cached_property
    def questions(self) -> list[Row]:
        """The table's rows, in the order of the answers."""
        rows, (first, *_) = self.table.rows, self.systems.values()
        return [rows[place] for place in positions(first.ids, [row["id"] for row in rows])]

    def similarities(
        self, metrics: str | Sequence[str], options: MetricOptions
    ) -> dict[str, PairScores]:
        chosen = find_metrics(metrics)
        if all(each.name in self.measured for each in chosen):
            return {each.name: self.measured[each.name] for each in chosen}
        self.table.of_kind("choice")
        labelled = [row for row in self.questions if row["label"] is not None]
        return AnswerPairs(self.table, labelled).scored(chosen, options) if labelled else {}

    def values_of(self, similarity: PairScores) -> list[float | None]:
        """None for a question without a label or without a wrong answer."""
        by_id = dict(zip(similarity.pairs.ids, similarity.by_row, strict=True))
        return [by_id.get(row["id"]) for row in self.questions]

    def columns(self, metrics: str | Sequence[str] | None = None) -> dict[str, list[Any]]:
        if self.table.info.kind == "span":
            (first, *_), scores = self.systems.values(), self.systems.items()
            return {"id": first.ids.tolist()} | {
                f"{name}_f1": each.scores.mean(0).tolist() for name, each in scores
            }
        rows, named = self.questions, [*self.measured] or LEXICAL if metrics is None else metrics
        found = {name: [row[name] for row in rows] for name in rows[0]}
        found["answer"] = _texts(rows, found["label"])
        for name, scored in self.similarities(named, MetricOptions()).items() if named else ():
            found[name] = self.values_of(scored)
        for name, answers in self.systems.items():
            majority = answers.majority
            own = {
                "prediction": (chosen := _or_none(majority)),
                "predicted": _texts(rows, chosen),
                "confidence": answers.probability_of(majority).mean(0).tolist(),
                "correct": (answers.scores.mean(0) / 100).tolist(),
            }
            if len(answers.predictions) > 1:
                own["predictions"] = _or_none(answers.predictions.T)
            found |= {f"{name}_" * bool(name) + key: each for key, each in own.items()}
        return found

    def frame(self, metrics: str | Sequence[str] | None) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.columns(metrics))
        numbered = [name for name in frame if name == "label" or name.endswith("prediction")]
        meta = pd.DataFrame(map(msgspec.json.decode, frame.get("meta", ()))).add_prefix("meta.")
        return frame.astype(dict.fromkeys(numbered, "Int64")).join(meta)

    def disputed(self) -> list[int]:
        """The questions on which two systems' answers differ, counted over all their seeds.

        Those on which one is right far more often come first.
        """
        a, b = self.systems.values()
        picks = np.concatenate([a.predictions, b.predictions])
        for number in np.flatnonzero(np.ptp(picks, axis=0)):
            if len(set(choices := self.questions[number]["choices"])) < len(choices):
                picks[:, number] = np.array([*map(choices.index, choices), NONE])[picks[:, number]]
        first, second = np.split(picks, [len(a.predictions)])
        shares = [((first == each).mean(0), (second == each).mean(0)) for each in picks]
        gaps = abs(a.scores.mean(0) - b.scores.mean(0)).round(6)
        found = np.flatnonzero(np.any([x != y for x, y in shares], 0) | (gaps > 0))
        return list(found[np.argsort(-gaps[found], kind="stable")].tolist())

    def write_disputed(self, path: Path, overwrite: bool) -> int:
        """Gives their number."""
        self.table.of_kind("choice")
        kept = self.disputed()
        columns = {name: [each[n] for n in kept] for name, each in self.columns().items()}
        write_output(path, _WRITERS[path.suffix.lower()](columns), overwrite=overwrite)
        return len(kept)


def _or_none(choices: Positions) -> list[Any]:
    return list(np.where(choices == NONE, np.array(None), choices).tolist())


def _texts(rows: Sequence[Row], chosen: Sequence[int | None]) -> list[str | None]:
    return [None if n is None else row["choices"][n] for row, n in zip(rows, chosen, strict=True)]


def _csv(columns: dict[str, list[Any]]) -> bytes:
    def cell(value: Any) -> str:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        return "" if text == "null" and value != "null" else text

    lines = (map(cell, line) for line in zip(*columns.values(), strict=True))
    return csv_bytes([columns, *lines], "utf-8-sig")


def _jsonl(columns: dict[str, list[Any]]) -> bytes:
    lines = zip(*columns.values(), strict=True)
    return msgspec.json.Encoder().encode_lines(dict(zip(columns, v, strict=True)) for v in lines)


def _parquet(columns: dict[str, list[Any]]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


_WRITERS = {".csv": _csv, ".jsonl": _jsonl, ".parquet": _parquet}


def check_rows_file(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise UsageError(f"Let {path} end in one of {', '.join(_WRITERS)}.")
