"""Recognises span questions, and gives those of a flat file the form of SQuAD's Hub copy."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import RecordError, RowError, code_of
from ...files.names import folded
from ...plugins import Record
from ...spans.references import quoting
from ...tables.info import Counts
from ..records import Entry
from .values import parsed, text_of

Fields = dict[str, Any]


def is_span(fields: Fields) -> bool:
    """An article of CoQA, QuAC or SQuAD, or a row of QuAC's Hub copy or of a span table."""
    match fields:
        case {"paragraphs": _} | {"story": _, "questions": _} | {"turn_ids": _}:
            return True
    return {"dialog_id", "references"} <= fields.keys()


def is_flat_span(fields: Fields) -> bool:
    """A context with one question and its answers' offsets, or with several, as in MRQA."""
    named = {folded(name): value for name, value in fields.items()}
    if "context" not in named or is_span(fields):
        return False
    match parsed(named.get("answers")):
        case {"answer_start": _} | [{"answer_start": _}, *_]:
            return True
        case []:
            return named.keys() <= {"id", "title", "context", "question", "answers", "isimpossible"}
    return "qas" in named or "answerstart" in named


def squad_records(entries: Callable[[Counts], Iterator[Entry]], counts: Counts) -> Iterator[Fields]:
    """If no question has an answer or is marked as impossible, the answers are hidden."""
    quiet = Counts(fault=lambda error: None)
    hidden = not any(
        each.get("is_impossible") or any(map(str.strip, each["answers"]["text"]))
        for each in _questions(entries(quiet), quiet)
    )
    seen: Counter[str] = Counter()
    # Haystack writes a row for each answer, and gives a question one id in all documents.
    for (key, _, _), rows in itertools.groupby(
        _questions(entries(counts), counts), lambda q: (q["id"], q["question"], q["context"])
    ):
        first, *others = rows
        for other, part in itertools.product(others, ("text", "answer_start")):
            first["answers"][part] += other["answers"][part]
        seen[key] += 1
        if seen[key] > 1:
            first["id"] = f"{key}#{seen[key]}"
            counts.remarks["rows repeat an earlier id, and have a number after it as their id"] += 1
        if hidden:
            del first["answers"]
        yield first


def _questions(entries: Iterator[Entry], counts: Counts) -> Iterator[Fields]:
    numbers = itertools.count()
    for entry in entries:
        try:
            outer = entry.record
            shared = {"context": text_of(outer.take("context"), "the context")}
            shared["title"] = outer.take("title", default=None)
            asked = outer.take("qas", default=[outer.fields])
            if not isinstance(asked, list) or not all(isinstance(each, dict) for each in asked):
                raise RecordError("qas is not a list of questions")
            yield from (_checked(_question(Record(each), next(numbers)) | shared) for each in asked)
        except RecordError as error:
            text = f"{error}. Correct or remove it."
            counts.fault(RowError(entry.file.at(entry.number), text, code_of(error)))


def _checked(asked: Fields) -> Fields:
    """Only here is a fault's line still known."""
    context, answers = asked["context"], asked["answers"]
    if not (context.strip() and asked["question"].strip()):
        raise RecordError("the question or its context is empty")
    stated = list(zip(answers["text"], answers["answer_start"], strict=True))
    if not any(context.startswith(*each) for each in stated):
        quoting(context, stated, Counter())
    return asked


def _question(record: Record, number: int) -> Fields:
    key = text_of(record.take("id", "qid", "question_id", default=None), "the id") or str(number)
    question = text_of(record.take("question"), "the question")
    try:
        answers = [(text_of(text, "an answer"), start) for text, start in _answers(record)]
        answers = [(text, int(float(start))) for text, start in answers if text.strip()]
    except (LookupError, TypeError, ValueError, OverflowError):
        raise RecordError("the answers do not each have a text and a whole offset") from None
    impossible = str(record.take("is_impossible", default="")).lower() in ("true", "1")
    record.take("question_tokens", default=None)
    stated = {"text": [text for text, _ in answers], "answer_start": [n for _, n in answers]}
    made = record.fields | {"id": key, "question": question, "answers": stated}
    return made | {"is_impossible": True} if impossible else made


def _answers(record: Record) -> list[tuple[Any, Any]]:
    stated = parsed(record.take("answers", default=None))
    if (detected := record.take("detected_answers", default=None)) is not None:
        # MRQA scores against all of `answers`, of which the passage holds only some.
        found = {each["text"]: each["char_spans"][0][0] for each in detected}
        return [*found.items(), *((text, -1) for text in stated or () if text not in found)]
    if isinstance(stated, dict):
        return list(zip(stated["text"], stated["answer_start"], strict=True))
    if isinstance(stated, list):
        return [(each["text"], each["answer_start"]) for each in stated]
    start = record.take("answer_start", default=None)
    text = stated or record.take("answer_text", "answer", "text")
    return [(text, -1 if start in (None, "") else start)]
