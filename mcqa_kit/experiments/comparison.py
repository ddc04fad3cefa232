"""Two systems on the same rows: their seeds' scores, and the test of their difference."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import UsageError
from ..evaluation.choices import evaluate_choices
from ..evaluation.intervals import SeedScores, difference
from ..evaluation.spans import evaluate_predictions
from ..notices import Notice, notice_if
from ..results import Result, Signature, Tabular
from ..runner.folder import read_scores
from ..runner.record import EvaluationRecord, Run, differences
from ..tables.reading import Table


@dataclass(frozen=True)
class System:
    #: For each seed or file: by a row's id, its score from 0 to 100, or None if it does not count.
    values: list[dict[str, float | None]]
    #: By a row's id, its group.
    groups: dict[str, str]
    #: What the system is. Empty for files, which do not tell.
    settings: dict[str, Any]
    identity: Signature
    notices: list[Notice]
    collapsed: bool = False
    #: False for a method whose result does not depend on a seed.
    uses_seed: bool = True

    def scores(self, ids: Sequence[str]) -> SeedScores:
        return np.array([[each[key] for key in ids] for each in self.values], float)

    @classmethod
    def of_runs(cls, runs: Sequence[tuple[Run, EvaluationRecord]]) -> Self:
        settings = [settings_of(run, evaluation) for run, evaluation in runs]
        if len(starts := {run.setup.settings.get("init") for run, _ in runs}) == 1 and all(starts):
            settings = [each | {"init": runs[0][0].setup.settings["init"]} for each in settings]
        first, seeds = runs[0][1].run, [each.pop("seed", None) for each in settings]
        for (_, evaluation), own in zip(runs, settings, strict=True):
            if changed := differences(settings[0], own):
                raise UsageError(
                    f"{first} and {evaluation.run} are on one side, but differ in "
                    f"{', '.join(changed)}. A side's runs may differ only in their seed."
                )
        if len(set(seeds)) < len(seeds):
            raise UsageError(f"Two runs beside {first} have the same seed. Leave one out.")
        scored = [read_scores(evaluation) for _, evaluation in runs]
        shared = settings[0] | {
            "seed": None if None in seeds else ",".join(map(str, sorted(seeds)))
        }
        varying = {name: shared.get(name) for name in ("seed", "init") if len(runs) > 1}
        return cls(
            [{row["id"]: runs[0][1].score_of(row) for row in rows} for rows in scored],
            {row["id"]: row["group_id"] for row in scored[0]},
            shared,
            runs[0][1].identity | varying,
            list(dict.fromkeys(notice for _, record in runs for notice in record.notices)),
            any(record.collapsed for _, record in runs),
            None not in seeds,
        )

    @classmethod
    def of_files(cls, files: Sequence[Path], table: Table, labels: str | None) -> Self:
        values: list[dict[str, float | None]] = []
        results: list[Result] = []
        for file in files:
            if table.info.kind == "span":
                results.append(spans := evaluate_predictions(table, file, None, None))
                values.append(dict(zip(spans.ids, spans.values["f1"], strict=True)))
            else:
                choices, by_id = evaluate_choices(table, file, labels)
                results.append(choices)
                values.append(by_id)
        column = "dialog_id" if table.info.kind == "span" else "group_id"
        return cls(
            values,
            {row["id"]: row[column] for row in table.labelled},
            {},
            Signature(parts=[result.identity for result in results]),
            [
                n.about(file)
                for file, each in zip(files, results, strict=True)
                for n in each.notices
            ],
        )


def distinguishing_settings(members: Sequence[dict[str, Any]]) -> list[list[str]]:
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
            distinguishing_settings(
                [f for each, f in zip(labels, facts, strict=True) if each == label]
            )
        )
        for label in set(labels)
    }
    return [
        f"{each} ({told})" if (told := ", ".join(next(marks[each]))) else each for each in labels
    ]


def settings_of(run: Run, evaluation: EvaluationRecord) -> dict[str, Any]:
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


# A span counts as right from this F1, for the four counts alone.
_RIGHT = 50


@dataclass(frozen=True)
class Comparison(Result, Tabular):
    """Scores are accuracies, or F1 for spans, as means over seeds."""

    n: int
    groups: int
    a: float
    b: float
    a_by_seed: list[float]
    b_by_seed: list[float]
    #: A - B, with its 95% interval.
    delta: float
    ci_low: float | None
    ci_high: float | None
    p: float | None
    test: str
    #: Rows, as means over all pairs of seeds.
    both_right: float
    only_a: float
    only_b: float
    both_wrong: float
    #: Each setting in which the sides differ, with both values.
    differences: dict[str, list[Any]]
    collapsed: bool

    def records(self) -> list[dict[str, Any]]:
        return [self.as_json()]


def compared(a: System, b: System, names: tuple[str, str] = ("A", "B")) -> Comparison:
    if len(rules := {side.settings.get("rules") for side in (a, b)} - {None}) > 1:
        raise UsageError(
            f"The sides were scored by different rules: {' and '.join(sorted(map(str, rules)))}. "
            "Train both with the same --rules."
        )
    ids = [key for key in a.groups if all(v.get(key) is not None for v in (*a.values, *b.values))]
    if not ids:
        raise UsageError("No question counts for both sides. Check --dataset and --split.")
    first, second, groups = a.scores(ids), b.scores(ids), [a.groups[key] for key in ids]
    found = difference(first, second, groups)
    x, y = ((side >= _RIGHT).mean(0) for side in (first, second))
    sides = list(zip(names, (a, b), strict=True))
    notices = [notice.about(name) for name, side in sides for notice in side.notices]
    single = [name for name, side in sides if len(side.values) == 1 and side.uses_seed]
    notices += notice_if(single, "single_seed", systems=" and of ".join(single))
    notices += notice_if(found.p is None, "all_one_group")
    return Comparison(
        n=len(ids),
        groups=len(set(groups)),
        a=float(first.mean()),
        b=float(second.mean()),
        a_by_seed=first.mean(1).tolist(),
        b_by_seed=second.mean(1).tolist(),
        **asdict(found),
        both_right=float(x @ y),
        only_a=float(x @ (1 - y)),
        only_b=float((1 - x) @ y),
        both_wrong=float((1 - x) @ (1 - y)),
        differences=differences(a.settings, b.settings) if a.settings and b.settings else {},
        collapsed=a.collapsed or b.collapsed,
        notices=notices,
        identity=Signature(parts=[a.identity, b.identity], separator=" vs "),
    )
