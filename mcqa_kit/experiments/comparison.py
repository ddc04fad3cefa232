"""Two systems on the same rows: their seeds' scores, and the test of their difference."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..errors import UsageError
from ..evaluation.answer_columns import read_answer_columns
from ..evaluation.answers import Answers, on_shared_rows
from ..evaluation.choices import evaluate_choices
from ..evaluation.intervals import difference
from ..evaluation.power import SampleSize
from ..evaluation.results import Sliced
from ..evaluation.rows import AnsweredRows, TableSource
from ..evaluation.similarity import PairScores
from ..evaluation.similarity_tests import (
    DistractorTest,
    Slope,
    corrected,
    distractor_tests,
    regression,
    slope_test,
)
from ..evaluation.spans import evaluate_predictions
from ..notices import Notice, notice_if
from ..results import Signature, Tabular
from ..runner.members import Member
from ..runner.pairing import Seeds
from ..runner.record import differences
from ..tables.reading import Table
from ..version import __version__

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class System:
    #: With one line for each seed or file.
    answers: Answers
    source: TableSource
    #: What the system is. Empty for files, which do not tell.
    settings: dict[str, Any]
    identity: Signature
    notices: list[Notice]
    collapsed: bool = False
    #: False for a method whose result does not depend on a seed.
    uses_seed: bool = True

    @classmethod
    def of_runs(cls, runs: Seeds) -> Self:
        return cls.of_members([Member.of_run(*each) for each in runs])

    @classmethod
    def of_members(cls, members: Sequence[Member]) -> Self:
        first, settings = members[0], [dict(each.settings) for each in members]
        starts = {run.setup.settings.get("init") for each in members for run, _ in each.parts}
        if len(starts) == 1 and (start := starts.pop()):
            settings = [each | {"init": start} for each in settings]
        seeds = [each.pop("seed", None) for each in settings]
        for member, own in zip(members, settings, strict=True):
            if changed := differences(settings[0], own):
                raise UsageError(
                    f"{first.path} and {member.path} are on one side, but differ in "
                    f"{', '.join(changed)}. A side's runs may differ only in their seed."
                )
        if len(set(seeds)) < len(seeds):
            raise UsageError(f"Two runs beside {first.path} have the same seed. Leave one out.")
        shared = settings[0] | {
            "seed": None if None in seeds else ",".join(map(str, sorted(seeds)))
        }
        varying = {name: shared.get(name) for name in ("seed", "init") if members[1:]}
        return cls(
            Answers.of([each.rows for each in members], first.parts[0][1].score_of),
            first.source,
            shared,
            first.identity | varying,
            list(dict.fromkeys(notice for each in members for notice in each.notices)),
            any(record.collapsed for each in members for _, record in each.parts),
            None not in seeds,
        )

    @classmethod
    def of_files(cls, files: Sequence[Path], table: Table, labels: str | None) -> Self:
        if len(files) == 1 and (read := read_answer_columns(files[0], table, labels)):
            identity = Signature(parts=[read[1] | {"mcqa-kit": __version__}])
            return cls(read[0], table, {}, identity, [])
        results = [
            evaluate_predictions(table, file, None, None)
            if table.info.kind == "span"
            else evaluate_choices(table, file, labels)
            for file in files
        ]
        return cls(
            Answers.of([each.scored for each in results], results[0].score_of),
            table,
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


# A span counts as right from this F1, for the four counts alone.
_RIGHT = 50


@dataclass(frozen=True, kw_only=True)
class Comparison(Sliced, Tabular):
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
    #: The smallest true difference that this test finds four times in five.
    detectable: float | None
    #: Rows, as means over all pairs of seeds.
    both_right: float
    only_a: float
    only_b: float
    both_wrong: float
    #: Each setting in which the sides differ, with both values.
    differences: dict[str, list[Any]]
    collapsed: bool
    #: For each similarity that was measured, where it varies.
    slopes: list[Slope] = field(default_factory=list)
    distractors: list[DistractorTest] = field(default_factory=list)
    #: What `detect` asked for.
    sample_size: SampleSize | None = None
    #: The file of the questions on which the sides differ, and their number.
    path: Path | None = None
    differing: int | None = None
    answered: AnsweredRows = field(repr=False, compare=False)

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """Each question with its similarities, and both sides' answers. For spans, their F1."""
        return self.answered.frame(metrics)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_json().items() if name != "answered"}

    def records(self) -> list[dict[str, Any]]:
        return [self.as_json()]

    def explained(self, similarities: Mapping[str, PairScores], names: Sequence[str]) -> Self:
        """With the tests of similarity, unless a run has collapsed. `names` are the sides'."""
        found = replace(self, answered=replace(self.answered, measured=similarities))
        if self.collapsed:
            return found
        a, b = self.answered.systems.values()
        slopes = (slope_test(m, [regression(a, b, each)]) for m, each in similarities.items())
        distractors = distractor_tests(dict(zip(names, (a, b), strict=True)), similarities)
        return replace(
            found,
            slopes=corrected([test for each in slopes for test in each]),
            distractors=corrected(distractors),
        )


def compared(a: System, b: System, names: tuple[str, str] = ("A", "B")) -> Comparison:
    if len(rules := {side.settings.get("rules") for side in (a, b)} - {None}) > 1:
        raise UsageError(
            f"The sides were scored by different rules: {' and '.join(sorted(map(str, rules)))}. "
            "Train both with the same --rules."
        )
    first, second = on_shared_rows(a.answers, b.answers)
    if not len(first.ids):
        raise UsageError("No question counts for both sides. Check --dataset and --split.")
    found = difference(first.scores, second.scores, first.groups)
    x, y = ((side.scores >= _RIGHT).mean(0) for side in (first, second))
    sides = list(zip(names, (a, b), strict=True))
    notices = [notice.about(name) for name, side in sides for notice in side.notices]
    single = [name for name, side in sides if len(side.answers.scores) == 1 and side.uses_seed]
    notices += notice_if(single, "single_seed", systems=" and of ".join(single))
    notices += notice_if(found.p is None, "all_one_group")
    return Comparison(
        n=len(first.ids),
        groups=len(set(first.groups)),
        a=float(first.scores.mean()),
        b=float(second.scores.mean()),
        a_by_seed=first.scores.mean(1).tolist(),
        b_by_seed=second.scores.mean(1).tolist(),
        **asdict(found),
        both_right=float(x @ y),
        only_a=float(x @ (1 - y)),
        only_b=float((1 - x) @ y),
        both_wrong=float((1 - x) @ (1 - y)),
        differences=differences(a.settings, b.settings) if a.settings and b.settings else {},
        collapsed=a.collapsed or b.collapsed,
        answered=AnsweredRows(a.source, {"a": first, "b": second}),
        notices=notices,
        identity=Signature(parts=[a.identity, b.identity], separator=" vs "),
    )
