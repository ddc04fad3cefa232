"""Scores answers by a span dataset's own rules: on lists in memory, or on a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from ..errors import DataError, UsageError
from ..files.hashing import sha256
from ..jobs import as_job
from ..notices import count_notice
from ..plugins import Answer, Scored, Turn
from ..plugins.registry import scorers
from ..results import Signature
from ..spans import scripts
from ..spans.dialogs import layout_of
from ..spans.formats import layout_named
from ..spans.formats.coqa import spoken
from ..spans.formats.layout import Layout, Prediction, meta_of, restored, yesno_flag
from ..spans.predictions import Matched, read_predictions
from ..tables.predictions import read_json
from ..tables.reading import Table
from ..tables.schema import Row
from ..version import __version__
from .results import Evaluation, Training

if TYPE_CHECKING:
    import pandas as pd

_ALWAYS_REPORTED = ("n", "f1", "em", "heq_q", "heq_d", "yesno", "followup")
_BY_CHARACTER = "characters"


@dataclass(frozen=True)
class SpanScores:
    """Each total is also an attribute, and is None where the rules have no such score."""

    rules: str
    totals: dict[str, Any]
    #: For each score, one value for each question. None where the question does not count.
    values: dict[str, list[float | None]] = field(repr=False)

    if TYPE_CHECKING:
        n: ClassVar[int]
        f1: ClassVar[float]
        em: ClassVar[float | None]
        heq_q: ClassVar[float | None]
        heq_d: ClassVar[float | None]
        yesno: ClassVar[float | None]
        followup: ClassVar[float | None]

    def __getattr__(self, name: str) -> Any:
        if name in _ALWAYS_REPORTED or name in vars(self).get("totals", ()):
            return self.totals.get(name)
        raise AttributeError(f"the result has no score {name!r}")


@dataclass(frozen=True, kw_only=True)
class SpanEvaluation(Evaluation, SpanScores):
    """Of a run or a file. With several datasets, F1 is the mean of those in `parts`."""

    ids: list[str] = field(repr=False)

    @staticmethod
    def score_of(row: Row) -> float | None:
        value: float | None = row["scores"]["f1"]
        return value

    def as_json(self) -> dict[str, Any]:
        facts = {k: v for k, v in super().as_json().items() if k not in ("totals", "values", "ids")}
        return dict.fromkeys(_ALWAYS_REPORTED) | self.totals | {"questions": len(self.ids)} | facts

    def by_row(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"id": self.ids, **self.values})


@dataclass(frozen=True, kw_only=True)
class SpanTraining(Training, SpanEvaluation):
    pass


@as_job()
def score(
    rules: str,
    predictions: Sequence[str | None],
    references: Sequence[Sequence[str]],
    *,
    dialogs: Sequence[str] | None = None,
    domains: Sequence[str] | None = None,
    yesno: Sequence[tuple[str, str]] | None = None,
    followup: Sequence[tuple[str, str]] | None = None,
    no_answer_probabilities: Sequence[float] | None = None,
    by_character: bool | None = None,
) -> SpanScores:
    """Score lists in memory by the rules of `coqa`, `quac` or `squad2`, in that dataset's wording.

    A prediction of None is missing. `yesno` and `followup` are pairs of the predicted and the
    right flag. QuAC's HEQ-D needs `dialogs`, each question's dialog id. `by_character` splits
    scripts without spaces; by default it does if over a tenth of the references are in one.

    >>> scores = score("squad2", ["red barn", ""], [["the barn"], []])
    >>> round(scores.f1, 2), scores.em, scores.values["em"]
    (83.33, 50.0, [0.0, 100.0])
    """
    layout, size = layout_named(rules), len(references)
    given = [predictions, dialogs, domains, yesno, followup, no_answer_probabilities]
    if not size or any(each is not None and len(each) != size for each in given):
        raise UsageError(f"Every list needs one entry for each question; references has {size}.")
    columns: list[Any] = [[None] * size if each is None else each for each in given]
    turns, answers = [], []
    for right, text, dialog, domain, *flags, chance in zip(references, *columns, strict=True):
        if isinstance(right, str | Mapping) or not all(isinstance(each, str) for each in right):
            raise UsageError(
                f"The references {right!r} are not a list of texts. Give one for each."
            )
        if not isinstance(text, str | None):
            raise UsageError(f"The prediction {text!r} is not text. Give None if it is missing.")
        if any(pair is not None and (isinstance(pair, str) or len(pair) != 2) for pair in flags):
            raise UsageError("yesno and followup take pairs: the predicted and the right flag.")
        predicted, true = zip(*(pair or (None, None) for pair in flags), strict=True)
        turns.append(Turn(_worded(list(right), layout), str(dialog), domain, *true))
        answers.append(None if text is None else Answer(text, predicted[0], predicted[1], chance))
    if by_character is None:
        texts = [text for turn in turns for text in turn.references]
        by_character = 10 * sum(map(scripts.is_unspaced, texts)) > len(texts)
    scored = _scored(layout, turns, answers, [by_character] * size)
    unknown = {"heq_d": None} if dialogs is None and "heq_d" in scored.totals else {}
    split = {"tokens": _BY_CHARACTER} if by_character else {}
    return SpanScores(layout.name, scored.totals | unknown | split, scored.values)


def rules_of(table: Table, rules: str | None) -> Layout:
    name = rules or layout_of(table.rows)
    if name is None:
        raise UsageError(
            f"{table.path} does not tell whose rules it follows. Give --rules coqa, quac or squad2."
        )
    return layout_named(name)


def score_rows(
    rows: Sequence[Row],
    given: Sequence[Prediction | None],
    layout: Layout,
    probabilities: Mapping[str, float] | None = None,
) -> Scored:
    chances = probabilities or {}
    answers = [
        each and Answer(said(each, layout), each.yesno, each.followup, chances.get(row["id"]))
        for row, each in zip(rows, given, strict=True)
    ]
    turns = [_turn(row, layout) for row in rows]
    return _scored(layout, turns, answers, [scripts.is_unspaced(row["context"]) for row in rows])


def tokenization(rows: Sequence[Row]) -> dict[str, str]:
    """The field of a signature that says that some of these rows are scored by character."""
    return (
        {"tokens": _BY_CHARACTER}
        if any(scripts.is_unspaced(row["context"]) for row in rows)
        else {}
    )


def _scored(
    layout: Layout, turns: list[Turn], answers: list[Answer | None], unspaced: Sequence[bool]
) -> Scored:
    for n in (n for n, split in enumerate(unspaced) if split):
        turns[n] = turns[n]._replace(
            references=list(map(scripts.by_character, turns[n].references))
        )
        answers[n] = (given := answers[n]) and given._replace(text=scripts.by_character(given.text))
    return scorers.by_name[layout.name].score(turns, answers)


def said(given: Prediction, layout: Layout) -> str:
    """The text that these rules score. A yes/no flag becomes the answer only under CoQA's."""
    if layout.name == "coqa":
        return spoken(given)
    return layout.no_answer if given.text is None else given.text


def evaluate_predictions(
    table: Table,
    file: Path,
    rules: str | None,
    probabilities: Path | None,
    matched: Matched | None = None,
) -> SpanEvaluation:
    """`matched` is the file's content, where that has been read already."""
    info, rows = table.info, table.of_kind("span").labelled
    if not rows:
        raise UsageError(
            f"{info.dataset} {info.split} has no answers, so there is nothing to score."
        )
    layout = rules_of(table, rules)
    matched = matched or read_predictions(file, table)
    given = [matched.by_id.get(row["id"]) for row in rows]
    identity = {"data": info.signature, "rules": layout.name, "predictions": sha256(file)[:8]}
    identity |= tokenization(rows)
    chances = None
    if probabilities:
        if layout.name != "squad2":
            raise UsageError("Only SQuAD's rules use --no-answer-probabilities. Leave it out.")
        chances = _read_probabilities(probabilities, matched.by_id)
        identity["no-answer-probabilities"] = sha256(probabilities)[:8]
    scored = score_rows(rows, given, layout, chances)
    return SpanEvaluation(
        layout.name,
        scored.totals,
        scored.values,
        dataset=info.dataset,
        split=info.split,
        provenance=info.provenance,
        ids=[row["id"] for row in rows],
        scored=[
            {"id": row["id"], "group_id": row["dialog_id"], "scores": {"f1": f1}}
            for row, f1 in zip(rows, scored.values["f1"], strict=True)
        ],
        source=table,
        missing=given.count(None),
        unknown=matched.unknown,
        notices=matched.notices + count_notice("unlabelled", info.rows - len(rows)),
        identity=Signature(identity | {"mcqa-kit": __version__}),
    )


def _worded(references: list[str], layout: Layout) -> list[str]:
    """SQuAD says "no answer" with an empty list, and the others with a word."""
    if layout.name == "squad2":
        return [text for text in references if text]
    return references or [layout.no_answer]


def _turn(row: Row, layout: Layout) -> Turn:
    texts = [
        layout.no_answer if each["answer_type"] == "unanswerable" else each["text"]
        for each in row["references"]
    ]
    flag = None
    if layout.name == "quac":
        # The table has no place for a flag on an unanswerable turn, nor for the lack of one.
        stated = meta_of(row, native='"yesno"' in row["meta"]).get("turn")
        flag = restored({"yesno": yesno_flag(row["answer_type"])}, stated).get("yesno")
    return Turn(_worded(texts, layout), row["dialog_id"], row["domain"], flag, row["followup"])


def _read_probabilities(path: Path, predicted: Mapping[str, object]) -> dict[str, float]:
    content = read_json(path)
    for key in predicted:
        value = content.get(key) if isinstance(content, dict) else None
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise DataError(f"{path} has no number for {key!r}. It must be {{id: probability}}.")
    return dict(content)


def dialog_values(rows: Sequence[Row]) -> dict[str, float]:
    """QuAC's HEQ-D for each dialog: whether it reaches human F1 on every question that counts."""
    failed = {row["group_id"] for row in rows if row["scores"]["heq_q"] == 0}
    return {row["group_id"]: 100.0 * (row["group_id"] not in failed) for row in rows}
