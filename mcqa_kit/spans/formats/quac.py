"""QuAC's layout: SQuAD's, with dialogs, flags, and a marker word that ends every context."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from ...errors import RecordError
from ...files.hashing import digest
from ...tables.info import Counts
from ...tables.schema import Row
from ..dialogs import Dialog
from ..references import extractive, reference
from .layout import Object, PlacedError, Prediction, span_row, typed, yesno_flag
from .paragraphs import Answer, Paragraph, ParagraphLayout, Question, quoted

_MARKER = "CANNOTANSWER"
_OWN_FIELDS = {"orig_answer", "yesno", "followup"}


class _Predicted(msgspec.Struct):
    qid: list[str]
    best_span_str: list[str]
    yesno: list[Literal["y", "n", "x"] | None] | None = None
    followup: list[Literal["y", "n", "m"] | None] | None = None


class Quac(ParagraphLayout):
    name, title, no_answer = "quac", "QuAC", _MARKER
    heading = {}  # noqa: RUF012
    prediction_suffix = ".jsonl"

    def fits(self, article: Object) -> bool:
        match article:
            case {"paragraphs": list(paragraphs)}:
                return any(map(_is_marked, paragraphs))
        return False

    def read_paragraph(self, paragraph: Paragraph) -> Row:
        context, first = paragraph.context, str(paragraph.qas[0].id)
        if context.endswith(_MARKER):
            context = context.removesuffix(_MARKER).removesuffix(" ")
        told = first.partition("_q#")[0] if "_q#" in first else digest(context, first)
        return {"dialog_id": str(paragraph.id or told), "context": context}

    def read_question(
        self, asked: Question, paragraph: Paragraph, shared: Row, turn: int, counts: Counts
    ) -> Row:
        def read(answer: Answer) -> Row:
            if answer.text == _MARKER:
                return reference(_MARKER, "unanswerable")
            whole, start = paragraph.context, answer.answer_start
            return extractive(shared["context"], whole, answer.text, start, counts.remarks)

        if asked.yesno not in ("y", "n", "x", None):
            raise RecordError(f"yesno is {asked.yesno!r}, and not y, n or x")
        answers = [read(answer) for answer in asked.answers or ()]
        main = read(asked.orig_answer) if asked.orig_answer else next(iter(answers), None)
        if main and not answers:
            answers = [main]
        row = span_row(str(asked.id), shared, turn, asked.question, main, answers)
        row["followup"] = asked.followup
        if row["answer_type"] == "span":
            row["answer_type"] = {"y": "yes", "n": "no"}.get(asked.yesno or "", "span")
        return row

    def article(self, row: Row) -> Object:
        return {name: row[name] or "" for name in ("title", "section_title", "background")}

    def paragraph(self, row: Row, native: bool) -> Object:
        return {"context": f"{row['context']} {_MARKER}", "id": _dialog_id(row, native)}

    def question(self, row: Row, key: str, native: bool) -> Object:
        def written(answer: Row) -> Object:
            if answer["span_start"] is None:
                return {"text": _MARKER, "answer_start": len(row["context"]) + 1}
            return quoted(row, answer)

        made: Object = {"question": row["question"], "id": key}
        if row["answer_type"] is None:
            return made
        return made | {
            "followup": row["followup"] or "m",
            "yesno": yesno_flag(row["answer_type"]),
            "answers": [written(answer) for answer in row["references"] or [row]],
            "orig_answer": written(row),
        }

    def from_records(self, records: Iterable[Object]) -> Iterator[Object]:
        for record in records:
            questions = [_nested(record, turn) for turn in range(len(record["questions"]))]
            yield {
                "title": record["wikipedia_page_title"],
                "section_title": record["section_title"],
                "background": record["background"],
                "paragraphs": [
                    {"context": record["context"], "id": record["dialogue_id"], "qas": questions}
                ],
            }

    def keys(self, dialog: Dialog, native: bool) -> list[Any]:
        key = _dialog_id(dialog[0], native)
        return [row["id"] if native else f"{key}_q#{n}" for n, row in enumerate(dialog)]

    def read_predictions(self, content: Any, gold: str) -> Iterator[tuple[Any, Prediction]]:
        for number, line in enumerate(typed(content, list[_Predicted])):
            blank = [None] * len(line.qid)
            lists = line.qid, line.best_span_str, line.yesno or blank, line.followup or blank
            if len(set(map(len, lists))) > 1:
                raise PlacedError(f"[{number}]", "the dialog's lists differ in length", "lengths")
            for key, text, yesno, followup in zip(*lists, strict=True):
                yield key, Prediction(None if text == _MARKER else text, yesno, followup)

    def write_predictions(self, dialogs: list[dict[Any, Prediction]], gold: str) -> bytes:
        return msgspec.json.Encoder().encode_lines(
            {
                "qid": list(dialog),
                "best_span_str": [_MARKER if p.text is None else p.text for p in dialog.values()],
                "yesno": [given.yesno for given in dialog.values()],
                "followup": [given.followup for given in dialog.values()],
            }
            for dialog in dialogs
        )


def _is_marked(paragraph: object) -> bool:
    match paragraph:
        case {"context": str(context), "qas": list(questions)}:
            fields = {name for each in questions if isinstance(each, dict) for name in each}
            return context.endswith(_MARKER) or bool(fields & _OWN_FIELDS)
    return False


def _dialog_id(row: Row, native: bool) -> str:
    # The official script takes all before the first "_q#" of a question's id for the dialog's.
    key: str = row["dialog_id"]
    return key if native or "_q#" not in key else key.replace("_q#", f"_q{digest(key)[:6]}")


def _nested(record: Object, turn: int) -> Object:
    def flag(column: str, names: str) -> Any:
        value = record[column][turn]
        return names[value] if isinstance(value, int) and value >= 0 else value

    # `datasets` has stored a list of records both as such and as a record of lists.
    given, own = record["answers"], record["orig_answers"]
    given = given[turn] if isinstance(given, list) else {k: v[turn] for k, v in given.items()}
    pairs = zip(given["texts"], given["answer_starts"], strict=True)
    return {
        "id": record["turn_ids"][turn],
        "question": record["questions"][turn],
        "followup": flag("followups", "ynm"),
        "yesno": flag("yesnos", "ynx"),
        "answers": [{"text": text, "answer_start": start} for text, start in pairs],
        "orig_answer": {"text": own["texts"][turn], "answer_start": own["answer_starts"][turn]},
    }
