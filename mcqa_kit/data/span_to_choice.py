"""Makes multiple-choice questions from a span table's turns.

A turn offers either three spans or yes and no, and always "unanswerable". An unanswerable turn
gets yes and no as often as the answerable turns with its form of question do. So the set of
choices says no more about the answer than the dataset's base rates.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from ..files.hashing import digest, shuffled
from ..spans.dialogs import Dialog, dialogs_of, with_history
from ..spans.references import evidence, written_type
from ..spans.tokens import Words, token_f1, tokens
from ..tables.info import Counts
from ..tables.schema import Row

NO_ANSWER = "unanswerable"
_SPANS = 3
#: A wrong answer's F1 against every reference is below this.
_CLOSE = 0.3
_ASKS_YES_OR_NO = re.compile(
    r"\W*(and |so |but )?(is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)"
    r"(n't)?\b",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"[^\s.,;:!?()\"][^.,;:!?()\"\n]*")
_WORD = re.compile(r"\S+")
_EDGES = " \t\r\n.,;:!?\"'“”‘’"  # noqa: RUF001
#: The turns each way whose answers may be wrong choices. No published dialog is that long.
_REACH = 100


class _Span(NamedTuple):
    start: int
    end: int
    text: str
    tokens: Words


def choice_rows(rows: list[Row], seed: int, history: int, counts: Counts) -> Iterator[Row]:
    answerable = [row for row in rows if row["answer_type"] in ("span", "yes", "no")]
    forms = Counter((_form(row), row["answer_type"] != "span") for row in answerable)
    shares = {f: forms[f, True] / max(forms[f, True] + forms[f, False], 1) for f in (True, False)}
    lengths = [len(row["answer"].split()) for row in answerable if row["answer_type"] == "span"]
    for dialog in dialogs_of(rows):
        passage = _Passage(dialog, seed, lengths or [3])
        for position, row in enumerate(with_history(dialog, history)):
            kind, key = row["answer_type"], (seed, row["id"])
            if fault := _unfit(row):
                counts.dropped[fault] += 1
                continue
            right = passage.answers[position].text if kind == "span" else kind
            drawn = int(digest(*key, "form"), 16) / 16**16 < shares[_form(dialog[position])]
            if kind in ("yes", "no") or (kind == "unanswerable" and drawn):
                choices = ["yes", "no"]
            else:
                choices = [right] * (kind == "span")
                choices += passage.wrong(position, history, _SPANS - len(choices))
                if len(choices) < _SPANS:
                    counts.dropped["too few wrong answers in the passage"] += 1
                    continue
            choices = shuffled([*choices, NO_ANSWER], *key, "order")
            yield {
                "id": row["id"],
                "source_id": row["id"],
                # Several dialogs may be about one passage.
                "group_id": digest(row["context"]),
                "context": row["context"],
                "question": row["question"],
                "choices": choices,
                "label": choices.index(right),
                "meta": msgspec.json.encode(
                    {name: row[name] for name in ("dialog_id", "turn", "answer_type", "answer")}
                ).decode(),
            }


def _form(row: Row) -> bool:
    return bool(_ASKS_YES_OR_NO.match(row["question"]))


def _unfit(row: Row) -> str | None:
    kind = row["answer_type"]
    if kind is None:
        return "no answer"
    # A choice that one of the references gives cannot be called wrong.
    others = {each["answer_type"] for each in row["references"]} - {kind}
    if "unanswerable" in others or (others and kind == "unanswerable"):
        return "references that disagree on whether there is an answer"
    if kind != "span" and others - {"span"}:
        return "references that disagree on yes or no"
    if kind == "span" and not _quotes(row):
        return "an answer that no span of the passage gives"
    return None


def _quotes(row: Row) -> bool:
    """False too where the target is a whole rationale that shares no word with the answer."""
    span = _span(row["context"], row["span_start"], row["span_end"])
    usable = row["answer_type"] == "span" and _is_usable(span)
    return usable and token_f1(span.tokens, tokens(row["answer"])) > 0


def _span(context: str, start: int | None, end: int | None) -> _Span:
    """Without outer punctuation, which would tell how a span was found."""
    text = "" if start is None else context[start:end].strip(_EDGES)
    return _Span(start or 0, end or 0, text, tokens(text))


def _is_usable(span: _Span) -> bool:
    return bool(span.tokens) and span.tokens != (NO_ANSWER,) and written_type(span.text) == "span"


def _is_close(span: _Span, other: _Span) -> bool:
    own, theirs = set(span.tokens), set(other.tokens)
    return (
        (span.start < other.end and other.start < span.end)
        or own <= theirs
        or bool(theirs and theirs <= own)
        or token_f1(span.tokens, other.tokens) >= _CLOSE
    )


class _Passage:
    def __init__(self, dialog: Dialog, seed: int, lengths: list[int]) -> None:
        self._dialog, self._seed, self._lengths = dialog, seed, lengths
        self._context = dialog[0]["context"]
        self._quoted = list(map(_quotes, dialog))
        self.answers = [_span(self._context, row["span_start"], row["span_end"]) for row in dialog]

    def wrong(self, position: int, history: int, wanted: int) -> list[str]:
        row, context = self._dialog[position], self._context
        avoided = [self.answers[position]]
        for each in row["references"]:
            start, end = evidence(each) or (0, 0)
            avoided.append(_Span(start, end, each["text"], tokens(each["text"])))
            avoided.append(_span(context, each["span_start"], each["span_end"]))
        # An answer that the history shows could be ruled out unread.
        avoided += [
            self.answers[n] for n in range(max(position - history, 0), position) if self._quoted[n]
        ]
        found: list[str] = []
        for span in self._candidates(position):
            if _is_usable(span) and not any(_is_close(span, other) for other in avoided):
                avoided.append(span)
                found.append(span.text)
                if len(found) == wanted:
                    break
        return found

    def _candidates(self, position: int) -> Iterator[_Span]:
        """Answers that people gave come first, since they look like the right one."""
        row, context = self._dialog[position], self._context
        key, near = (self._seed, row["id"]), slice(max(position - _REACH, 0), position + _REACH)
        yield from self._plausible(row)
        given = list(itertools.compress(self.answers[near], self._quoted[near]))
        yield from shuffled(given, *key, "answers")
        others = [span for other in self._dialog[near] for span in self._plausible(other)]
        yield from shuffled(others, *key, "plausible")
        # The ends of clauses, as long as answers are in this dataset.
        for clause in shuffled(list(_CLAUSE.finditer(context)), *key, "clauses"):
            size = self._lengths[int(digest(*key, clause.start()), 16) % len(self._lengths)]
            words = list(_WORD.finditer(context, *clause.span()))[-max(size, 1) :]
            yield _span(context, words[0].start(), words[-1].end())

    def _plausible(self, row: Row) -> list[_Span]:
        """SQuAD's wrong answers to an unanswerable question."""
        if '"plausible_answers"' not in row["meta"]:
            return []
        match msgspec.json.decode(row["meta"]):
            case {
                "turn": {"plausible_answers": [{"text": str(text), "answer_start": int(at)}, *_]}
            }:
                if at >= 0 and self._context.startswith(text, at):
                    return [_span(self._context, at, at + len(text))]
        return []
