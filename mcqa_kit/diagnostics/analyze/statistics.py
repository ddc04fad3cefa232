"""Statistics of a span table: its lengths, its kinds of answers, and the best F1 of a span."""

import bisect
import re
from collections import Counter
from statistics import fmean, median
from typing import Any

from ...evaluation.spans import score_rows
from ...plugins import mean_of
from ...spans.dialogs import Dialog
from ...spans.formats.layout import Layout, Prediction
from ...spans.references import evidence, main_reference
from ...spans.search import best_common_span, best_span
from ...spans.tokens import agreement, leaving_one_out, tokens
from ...tables.schema import Row


def target_f1(context: str, answer: Row) -> float:
    """That of a reference's target. Yes, no and no answer need no span."""
    if answer["answer_type"] != "span":
        return 1.0
    return agreement(tokens(_target(context, answer)), tokens(answer["text"]))


def best_f1(context: str, answer: Row) -> float:
    """That of the best run of whole words in the context. An answer that quotes it has 1."""
    if answer["answer_type"] != "span":
        return 1.0
    wanted = tokens(answer["text"])
    known = agreement(tokens(_whole_words(context, answer)), wanted)
    found = best_span(context, wanted) if known < 1 else None
    return max(found.f1, known) if found else known


def upper_bounds(rows: list[Row], layout: Layout) -> dict[str, Any]:
    firsts = [(row["context"], main_reference(row)) for row in rows]
    first_f1 = [best_f1(*first) for first in firsts]
    any_f1 = (
        1.0 if f1 == 1 else max([f1, *(best_f1(row["context"], r) for r in row["references"][1:])])
        for row, f1 in zip(rows, first_f1, strict=True)
    )
    return {
        "max_f1": 100 * fmean(any_f1),
        "max_official_f1": _official(rows, layout),
        "max_first_f1": 100 * fmean(first_f1),
        "max_first_f1_in_rationale": 100 * fmean(target_f1(*first) for first in firsts),
    }


def _official(rows: list[Row], layout: Layout) -> float | None:
    """Each turn's few candidates go through the dataset's own scorer, and the best one counts."""
    tried = [(row, text) for row in rows for text in _candidates(row, layout)]
    scored = score_rows([row for row, _ in tried], [Prediction(text) for _, text in tried], layout)
    best: dict[str, float] = {}
    for (row, _), f1 in zip(tried, scored.values["f1"], strict=True):
        if f1 is not None:
            best[row["id"]] = max(best.get(row["id"], 0.0), f1)
    return mean_of(best.values())


def _candidates(row: Row, layout: Layout) -> set[str | None]:
    context, references = row["context"], row["references"]
    spans = [_whole_words(context, each) for each in references if each["answer_type"] == "span"]
    words = (
        {each["answer_type"] for each in references} - {"span"} if references else {"unanswerable"}
    )
    found = {None if word == "unanswerable" else word for word in words}
    if layout.name == "squad2" or not references:
        return found | set(spans)
    # QuAC's scorer sets its CANNOTANSWER references aside before it leaves one out.
    counted = [e for e in references if layout.name == "coqa" or e["answer_type"] == "span"]
    answers = [tokens(each["text"]) for each in counted]
    if not answers:
        return found
    score, text = max(
        (leaving_one_out([agreement(tokens(text), answer) for answer in answers]), text)
        for text in (*spans, *(word for word in found if word), "")
        if text or not spans
    )
    if better := score < 1 and best_common_span(context, answers, score):
        text = context[better.start : better.end]
    return found | ({text} if text else set())


def _whole_words(context: str, answer: Row) -> str:
    """The target. One from a rationale that starts or ends inside a word is widened."""
    if answer["rationale"] is None:
        return _target(context, answer)
    start, end = answer["span_start"], answer["span_end"]
    while start and not context[start - 1].isspace():
        start -= 1
    while end < len(context) and not context[end].isspace():
        end += 1
    return context[start:end]


def _target(context: str, answer: Row) -> str:
    start = answer["span_start"]
    return "" if start is None else context[start : answer["span_end"]]


ABSTRACTIVE_KINDS = ("yes/no", "coreference", "counting", "picking", "fluency", "other")

_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z])(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)"
    r"[.!?]+[\"'”’)]*\s+(?=[\"'“‘(]*[^\sa-z])|[。！？]\s*|\n\s*\n\s*"  # noqa: RUF001
)
_PRONOUN = re.compile("he|she|it|they|him|her|them|his|hers|its|their|theirs|hes|shes|theyre")
_NUMBER = re.compile(r"\d+|none|one|two|three|four|five|six|seven|eight|nine|ten|once|twice")


def dialog_lengths(dialogs: list[Dialog]) -> dict[str, float]:
    lengths = list(map(len, dialogs))
    return {
        "mean": fmean(lengths),
        "median": median(lengths),
        "min": min(lengths),
        "max": max(lengths),
    }


def sentence_coverage(dialog: Dialog) -> float:
    """The share of the context's sentences that a turn's own rationale or answer touches."""
    context = dialog[0]["context"]
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(context.rstrip()))]
    touched: set[int] = set()
    for row in dialog:
        if span := evidence(main_reference(row)):
            text = context[slice(*span)]
            first, last = span[1] - len(text.lstrip()), span[0] + len(text.rstrip()) - 1
            touched.update(range(bisect.bisect(starts, first), bisect.bisect(starts, last) + 1))
    return 100 * len(touched) / len(starts)


def abstractive_kinds(rows: list[Row]) -> dict[str, float]:
    """Each kind's share of all answers."""
    counts = Counter(map(_kind, rows))
    return {kind: 100 * counts[kind] / len(rows) for kind in ABSTRACTIVE_KINDS}


def _kind(row: Row) -> str | None:
    if row["answer_type"] in ("yes", "no"):
        return "yes/no"
    main, context = main_reference(row), row["context"]
    if (f1 := best_f1(context, main)) == 1:
        return None
    said, asked = set(tokens(main["text"])), tokens(row["question"])
    added = said - set(tokens(main["rationale"] or context))
    if "many" in asked and any(map(_NUMBER.fullmatch, added)):
        return "counting"
    if "or" in asked and said <= set(asked):
        return "picking"
    if any(map(_PRONOUN.fullmatch, added)):
        return "coreference"
    return "fluency" if f1 else "other"
