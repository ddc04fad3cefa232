"""Yatskar's tables: on each span dataset, the readers that were trained on it and elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..evaluation.intervals import Estimate, estimate, holm
from ..evaluation.spans import dialog_values
from ..files.hashing import digest
from ..results import Result
from ..runner.folder import read_scores
from ..runner.members import settings_of
from ..runner.pairing import Seeds
from ..runner.record import Run, Selection, SpanRecord
from ..tables.schema import Row
from .comparison import (
    Comparison,
    System,
    compared,
    distinct_labels,
    distinguishing_settings,
)

# A line's label tells these in its own words, and a baseline may differ in them.
_OF_THE_LINE = ("train", "init", "history", "shown-history", "seed", "evaluated_in")
_OF_THE_ROWS = ("limit", "holdout", "train_split")


@dataclass(frozen=True)
class TransferLine(Result):
    dataset: str
    label: str
    trained_on: str
    pretrained_on: str | None
    #: The earlier turns that it was shown on this dataset.
    history: int
    seeds: int
    n: int
    #: `f1`, and `em` or else `heq_q` and `heq_d`.
    scores: dict[str, Estimate]
    #: The share of all questions, from 0 to 100, to which it gave no answer.
    abstained: float
    runs: list[Path]
    members: Seeds = field(repr=False)
    #: Its F1 is side A. B is the `baseline`: a line that was trained alike, on this dataset alone.
    comparison: Comparison | None = field(default=None, repr=False)
    baseline: str | None = None
    p_holm: float | None = None

    @property
    def f1(self) -> float:
        return self.scores["f1"].mean

    @property
    def f1_by_seed(self) -> list[float]:
        return [record.score for _, record in self.members]

    def as_json(self) -> dict[str, Any]:
        hidden = ("scores", "comparison", "members")
        found = {k: v for k, v in super().as_json().items() if k not in hidden}
        found["f1_by_seed"] = self.f1_by_seed
        for name in ("f1", "em", "heq_q", "heq_d"):
            keys = name, f"{name}_ci_low", f"{name}_ci_high"
            found |= zip(keys, self.scores.get(name, [None] * 3), strict=True)
        tested = ("delta", "ci_low", "ci_high", "p", "detectable")
        return found | {name: getattr(self.comparison, name, None) for name in tested}


class TransferTable(NamedTuple):
    data: Selection
    lines: list[TransferLine]


def transfer_tables(found: Iterable[tuple[Run, SpanRecord]]) -> list[TransferTable]:
    """Tables and baselines keep the order that they come in. Of equal runs, the last counts."""
    grouped: dict[Any, dict[str, dict[int | None, tuple[Run, SpanRecord]]]] = defaultdict(dict)
    for run, record in found:
        system = digest(settings_of(run, record) | {"seed": None})
        seeds = grouped[record.data.key, record.rules].setdefault(system, {})
        seeds[run.setup.seed] = run, record
    tables = [_table([list(each.values()) for each in own.values()]) for own in grouped.values()]
    lines = [line for table in tables for line in table.lines]
    adjusted = iter(holm([line.comparison.p if line.comparison else None for line in lines]))
    return [
        TransferTable(data, [replace(line, p_holm=next(adjusted)) for line in own])
        for data, own in tables
    ]


def _table(members: list[Seeds]) -> TransferTable:
    systems = [System.of_runs(seeds) for seeds in members]
    alike = [
        {k: v for k, v in system.settings.items() if k not in _OF_THE_LINE}
        | {name: seeds[0][0].setup.options[name] for name in _OF_THE_ROWS}
        for system, seeds in zip(systems, members, strict=True)
    ]
    lines = [_line(*each) for each in zip(members, systems, strict=True)]
    for number, marks in enumerate(distinguishing_settings(alike)):
        lines[number] = _marked(lines[number], marks)
    # What still looks the same differs in its rows, or in the run that it started from.
    told = [{k: system.settings.get(k) for k in _OF_THE_LINE} for system in systems]
    labels = distinct_labels([line.label for line in lines], told)
    lines = [replace(line, label=label) for line, label in zip(lines, labels, strict=True)]
    native = [
        n
        for n, line in enumerate(lines)
        if line.trained_on == line.dataset and not line.pretrained_on
    ]
    for number, line in enumerate(lines):
        fitting = [n for n in native if alike[n] == alike[number]]
        if line.trained_on == line.dataset:
            own = systems[number].settings["train"]
            fitting = [n for n in fitting if systems[n].settings["train"] == own]
        if number not in native:
            fitting.sort(key=lambda n: lines[n].history != line.history)
        base = next(iter(fitting), number)
        if base != number:
            tested = compared(systems[number], systems[base])
            lines[number] = replace(line, comparison=tested, baseline=lines[base].label)
    ordered = [lines[number] for number in native] + sorted(
        (line for number, line in enumerate(lines) if number not in native),
        key=lambda line: (line.pretrained_on or line.trained_on, bool(line.pretrained_on)),
    )
    return TransferTable(members[0][0][1].data, ordered)


def _marked(line: TransferLine, marks: Sequence[str]) -> TransferLine:
    return replace(line, label=f"{line.label} ({', '.join(marks)})") if marks else line


def _line(seeds: Seeds, system: System) -> TransferLine:
    run, record = seeds[0]
    scored = [read_scores(each) for _, each in seeds]
    trained_on = (
        run.setup.trained_on or f"nothing ({run.setup.title}, {Path(run.setup.model_name).name})"
    )
    shuffled = any("random-dialogs" in dict(each.sampling) for each in run.setup.train)
    earlier = (
        name + f" ({method}'s encoder)" * (method != run.setup.method)
        for method, name in run.setup.ancestors
    )
    former = ", then ".join(earlier) or None
    label = f"{former}, then " * bool(former) + trained_on + " as dialogs" * shuffled
    return TransferLine(
        record.data.table.dataset,
        f"{label}, history {record.history}" if record.rules != "squad2" else label,
        trained_on,
        former,
        record.history,
        len(seeds),
        record.n,
        _scores(scored),
        100 * fmean(row["answer"] is None for rows in scored for row in rows),
        [each.run for _, each in seeds],
        seeds,
        notices=system.notices,
        identity=system.identity,
    )


def _scores(scored: list[list[Row]]) -> dict[str, Estimate]:
    found = {}
    for name in ("f1", "em", "heq_q"):
        counted = [[row for row in rows if row["scores"].get(name) is not None] for rows in scored]
        if counted[0]:
            values = np.array([[row["scores"][name] for row in rows] for rows in counted], float)
            found[name] = estimate(values, [row["group_id"] for row in counted[0]])
    if "heq_q" in found:
        dialogs = [dialog_values(rows) for rows in scored]
        values = np.array([list(each.values()) for each in dialogs])
        found["heq_d"] = estimate(values, list(dialogs[0]))
    return found
