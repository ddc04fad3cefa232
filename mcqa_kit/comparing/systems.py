"""One side of a comparison: the seeds of one system, with their score on every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import UsageError
from ..runs.evaluations import Evaluated
from ..runs.folder import read_scores
from ..runs.record import Run, differences
from ..scoring.spans import evaluate_predictions
from ..stats.intervals import Scores
from ..tables.reading import Table
from .choice_predictions import evaluate_choices


@dataclass(frozen=True)
class System:
    #: For each seed or file: by a row's id, its score from 0 to 100, or None if it does not count.
    values: list[dict[str, float | None]]
    #: By a row's id, its group.
    groups: dict[str, str]
    #: What the system is. Empty for files, which do not tell.
    settings: dict[str, Any]
    signatures: list[str]
    warnings: list[str]
    collapsed: bool = False

    @property
    def signature(self) -> str:
        if not self.settings:
            return " + ".join(self.signatures)
        shared = ("seed", "init") if len(self.signatures) > 1 else ()
        return "|".join(
            f"{name}:{self.settings[name]}" if (name := mark.partition(":")[0]) in shared else mark
            for mark in self.signatures[0].split("|")
        )

    def scores(self, ids: Sequence[str]) -> Scores:
        return np.array([[each[key] for key in ids] for each in self.values], float)

    @classmethod
    def of_runs(cls, runs: Sequence[tuple[Run, Evaluated]]) -> Self:
        settings = [settings_of(run, evaluation) for run, evaluation in runs]
        if len(starts := {run.setup.settings.get("init") for run, _ in runs}) == 1 and all(starts):
            settings = [each | {"init": runs[0][0].setup.settings["init"]} for each in settings]
        first, seeds = runs[0][1].run, [each.pop("seed") for each in settings]
        for (_, evaluation), own in zip(runs, settings, strict=True):
            if changed := differences(settings[0], own):
                raise UsageError(
                    f"{first} and {evaluation.run} are on one side, but differ in "
                    f"{', '.join(changed)}. A side's runs may differ only in their seed."
                )
        if len(set(seeds)) < len(seeds):
            raise UsageError(f"Two runs beside {first} have the same seed. Leave one out.")
        scored = [read_scores(evaluation) for _, evaluation in runs]
        return cls(
            [{row["id"]: runs[0][1].score_of(row) for row in rows} for rows in scored],
            {row["id"]: row["group_id"] for row in scored[0]},
            settings[0] | {"seed": ",".join(map(str, sorted(seeds)))},
            [evaluation.signature for _, evaluation in runs],
            list(dict.fromkeys(line for _, evaluation in runs for line in evaluation.warnings)),
            any(evaluation.collapsed for _, evaluation in runs),
        )

    @classmethod
    def of_files(cls, files: Sequence[Path], table: Table, labels: str | None) -> Self:
        values: list[dict[str, float | None]] = []
        signatures, warnings = [], []
        for file in files:
            if table.info.kind == "span":
                spans = evaluate_predictions(table, file, None, None)
                values.append(dict(zip(spans.ids, spans.values["f1"], strict=True)))
                signature, notes = spans.signature, spans.warnings
            else:
                choices, by_id = evaluate_choices(table, file, labels)
                values.append(by_id)
                signature, notes = choices.signature, choices.warnings
            signatures.append(signature)
            warnings += [f"{file}: {note}" for note in notes]
        column = "dialog_id" if table.info.kind == "span" else "group_id"
        return cls(
            values, {row["id"]: row[column] for row in table.labelled}, {}, signatures, warnings
        )


def telling_apart(members: Sequence[dict[str, Any]]) -> list[list[str]]:
    """For each, its settings that not all have, in words."""
    return [
        [
            str(value) if name == "model" else f"{name} {'none' if value is None else value}"
            for name, value in own.items()
            if any(other.get(name) != value for other in members)
        ]
        for own in members
    ]


def distinct_labels(labels: Sequence[str], facts: Sequence[dict[str, Any]]) -> list[str]:
    """Labels that are equal get the facts in which they differ."""
    marks = {
        label: iter(
            telling_apart([f for each, f in zip(labels, facts, strict=True) if each == label])
        )
        for label in set(labels)
    }
    return [
        f"{each} ({told})" if (told := ", ".join(next(marks[each]))) else each for each in labels
    ]


def settings_of(run: Run, evaluation: Evaluated) -> dict[str, Any]:
    setup = run.setup
    # Each seed may have started from its own seed of one earlier system.
    started = f"{setup.settings.get('init', '').rpartition('@')[0]}~{setup.lineage}"
    return {
        "method": setup.method,
        "train": "+".join(each.signature for each in setup.train),
        **setup.settings,
        **({"init": started} if setup.lineage else {}),
        **setup.method_settings,
        **evaluation.protocol,
        "evaluated_on": evaluation.data.signature,
        "evaluated_in": evaluation.computed_in,
    }
