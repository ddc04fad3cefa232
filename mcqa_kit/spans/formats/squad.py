"""SQuAD's layout, of version 1.1 or 2.0: independent questions whose answers quote a paragraph."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ...errors import RecordError
from ...files.hashing import digest
from ...tables.info import Counts
from ...tables.schema import Row
from ..dialogs import Dialog
from ..references import quoting, reference
from .coqa import spoken
from .layout import Object, Prediction, span_row, typed, without
from .paragraphs import Paragraph, ParagraphLayout, Question, quoted
from .quac import Quac


class Squad(ParagraphLayout):
    name, title, no_answer = "squad2", "SQuAD", ""
    heading = {"version": "v2.0"}  # noqa: RUF012

    def fits(self, article: Object) -> bool:
        return "paragraphs" in article

    def read_paragraph(self, paragraph: Paragraph) -> Row:
        key = digest(paragraph.context, str(paragraph.qas[0].id))
        return {"dialog_id": key, "context": paragraph.context}

    def read_question(
        self, asked: Question, paragraph: Paragraph, shared: Row, turn: int, counts: Counts
    ) -> Row:
        stated = [(each.text, each.answer_start) for each in asked.answers or ()]
        answers = quoting(paragraph.context, [a for a in stated if a[0].strip()], counts.remarks)
        impossible = asked.is_impossible
        if impossible and answers:
            raise RecordError("the question is marked is_impossible, and yet it has answers")
        # Version 1.1 has no unanswerable questions, so an empty list there hides the answers.
        if not impossible and asked.answers is not None and not shared["hidden"]:
            impossible = not str(shared["version"]).removeprefix("v").startswith("1")
        none = reference(self.no_answer, "unanswerable") if impossible else None
        main = next((each for each in answers if each["span_start"] is not None), none)
        return span_row(str(asked.id), shared, turn, asked.question, main, answers)

    def article(self, row: Row) -> Object:
        return {"title": row["title"] or ""}

    def paragraph(self, row: Row, native: bool) -> Object:
        return {"context": row["context"]}

    def question(self, row: Row, key: str, native: bool) -> Object:
        made: Object = {"question": row["question"], "id": key}
        if row["answer_type"] is None:
            return made
        # Readers train on the first answer, so the turn's own goes there.
        answers = [each for each in row["references"] if each["span_start"] is not None]
        spans = [quoted(row, answer) for answer in answers]
        if row["span_start"] is None:
            spans = []
        elif spans[:1] != [own := quoted(row, row)]:
            if own in spans:
                spans.remove(own)
            spans.insert(0, own)
        return made | {"answers": spans, "is_impossible": not spans}

    def from_records(self, records: Iterable[Object]) -> Iterator[Object]:
        # Without titles, the whole file would be one article, and be held in memory.
        for (title, _), article in itertools.groupby(records, _article_of):
            paragraphs = [
                {"context": context, "qas": [_nested(record) for record in asked]}
                for context, asked in itertools.groupby(article, lambda record: record["context"])
            ]
            yield {"title": title, "paragraphs": paragraphs}

    def keys(self, dialog: Dialog, native: bool) -> list[Any]:
        return [row["id"] for row in dialog]

    def read_predictions(self, content: Any, gold: str) -> Iterator[tuple[Any, Prediction]]:
        for key, text in typed(content, dict[str, str]).items():
            # A reader that was run on an export to QuAC's layout quotes its marker word.
            marker = text == Quac.no_answer and (gold != self.name or "_q#" in key)
            yield key, Prediction(None if marker else text or None)

    def write_predictions(self, dialogs: list[dict[Any, Prediction]], gold: str) -> bytes:
        return msgspec.json.encode(
            {
                key: "" if given.text is None else spoken(given) if gold == "coqa" else given.text
                for dialog in dialogs
                for key, given in dialog.items()
            }
        )


def _article_of(record: Object) -> tuple[Any, Any]:
    return record.get("title"), None if record.get("title") else record["context"]


def _nested(record: Object) -> Object:
    if "answers" not in record:
        return without(record, "title", "context")
    texts, starts = record["answers"]["text"], record["answers"]["answer_start"]
    answers = [{"text": t, "answer_start": s} for t, s in zip(texts, starts, strict=True)]
    return without(record, "title", "context") | {"answers": answers, "is_impossible": not answers}
