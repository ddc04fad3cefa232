"""Yatskar's tables: on each span dataset, the readers that were trained on it and elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from ..comparing.comparison import Comparison, compared
from ..comparing.systems import System, distinct_labels, settings_of, telling_apart
from ..draws import digest
from ..runs.evaluations import Reading
from ..runs.folder import read_scores
from ..runs.record import Run, Selection
from ..stats.intervals import Estimate, estimate, holm
from ..tables.schema import Row
from ..training.readers.results import dialog_values

#: The seeds of one system, on the same rows.
Seeds = list[tuple[Run, Reading]]

# A line's label tells these in its own words, and a baseline may differ in them.
_OF_THE_LINE = ("train", "init", "history", "shown-history", "seed", "evaluated_in")
_OF_THE_ROWS = ("limit", "holdout", "train_split")


@dataclass(frozen=True)
class Line:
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
    warnings: list[str]
    signature: str
    #: Its F1 is side A. B is the `baseline`: a line that was trained alike, on this dataset alone.
    comparison: Comparison | None = field(default=None, repr=False)
    baseline: str | None = None
    p_holm: float | None = None

    @property
    def f1(self) -> float:
        return self.scores["f1"].mean

    def as_json(self) -> dict[str, Any]:
        found = {k: v for k, v in vars(self).items() if k not in ("scores", "comparison")}
        for name in ("f1", "em", "heq_q", "heq_d"):
            keys = name, f"{name}_ci_low", f"{name}_ci_high"
            found |= zip(keys, self.scores.get(name, [None] * 3), strict=True)
        tested = ("delta", "ci_low", "ci_high", "p")
        return found | {name: getattr(self.comparison, name, None) for name in tested}


class TransferTable(NamedTuple):
    data: Selection
    lines: list[Line]


def transfer_tables(found: Iterable[tuple[Run, Reading]]) -> list[TransferTable]:
    """Tables and baselines keep the order that they come in. Of equal runs, the last counts."""
    grouped: dict[Any, dict[str, dict[int, tuple[Run, Reading]]]] = defaultdict(dict)
    for run, reading in found:
        system = digest(settings_of(run, reading) | {"seed": None})
        seeds = grouped[reading.data.key, reading.rules].setdefault(system, {})
        seeds[run.setup.settings["seed"]] = run, reading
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
    for number, marks in enumerate(telling_apart(alike)):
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


def _marked(line: Line, marks: Sequence[str]) -> Line:
    return replace(line, label=f"{line.label} ({', '.join(marks)})") if marks else line


def _line(seeds: Seeds, system: System) -> Line:
    run, reading = seeds[0]
    scored = [read_scores(each) for _, each in seeds]
    learnt = run.setup.learnt
    shuffled = any("random-dialogs" in each.drawn for each in run.setup.train)
    earlier = (
        name + f" ({method}'s encoder)" * (method != run.setup.method)
        for method, name in run.setup.ancestors
    )
    former = ", then ".join(earlier) or None
    label = f"{former}, then " * bool(former) + learnt + " as dialogs" * shuffled
    return Line(
        reading.data.table.dataset,
        f"{label}, history {reading.history}" if reading.rules != "squad2" else label,
        learnt,
        former,
        reading.history,
        len(seeds),
        reading.n,
        _scores(scored),
        100 * fmean(row["answer"] is None for rows in scored for row in rows),
        [each.run for _, each in seeds],
        system.warnings,
        system.signature,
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
