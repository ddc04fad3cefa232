"""CoQA's layout: stories with parallel lists of questions and freely written answers."""

import itertools
from collections.abc import Iterator
from typing import Any

import msgspec

from ...errors import RecordError, UsageError, code_of
from ...tables.info import Counts
from ...tables.schema import Row
from ..dialogs import Dialog
from ..references import abstractive, evidence, located, main_reference, reference, written_type
from .layout import (
    Layout,
    Object,
    PlacedError,
    Prediction,
    difference,
    meta_of,
    meta_text,
    restored,
    span_row,
    typed,
    without,
    yesno_flag,
)

_LISTS = ("questions", "answers", "additional_answers")
_WORDS = {"y": "yes", "n": "no"}


class _Question(msgspec.Struct):
    input_text: str
    turn_id: int


class _Answer(_Question):
    span_start: int = -1
    span_end: int = -1
    span_text: str | None = None


class _Story(msgspec.Struct):
    id: str | int
    story: str
    questions: list[_Question]
    source: str | None = None
    answers: list[_Answer] = []
    additional_answers: dict[str, list[_Answer]] = {}


class _Predicted(msgspec.Struct, omit_defaults=True):
    id: str | int
    turn_id: int
    answer: str
    # The official script ignores these. They keep what predictions on QuAC have beyond an answer.
    best_span_str: str | None = None
    yesno: str | None = None
    followup: str | None = None


class Coqa(Layout):
    name, title, no_answer = "coqa", "CoQA", "unknown"
    heading = {"version": "1.0"}  # noqa: RUF012

    def fits(self, article: Object) -> bool:
        return "story" in article

    def read(self, article: Object, meta: Object, counts: Counts) -> Iterator[Row]:
        story = typed(article, _Story)
        lists = _answer_lists(story)
        shared = {"dialog_id": str(story.id), "context": story.story, "domain": story.source}
        # Empty lists have no turns that could tell of them.
        turned = [name for name in _LISTS if article.get(name)]
        made = without(_story(shared) | {"additional_answers": {}}, *turned)
        changes = difference(without(article, *turned), made)
        plain = meta_text(meta, dialog=changes)
        for turn, question in enumerate(story.questions):
            answers = [
                _read_answer(story.story, answers[turn], f"{path}[{turn}]", counts)
                for path, answers in lists.items()
            ]
            key, main = f"{story.id}_{question.turn_id}", answers[0] if answers else None
            row = span_row(key, shared, turn, question.input_text, main, answers)
            made = _turn(row["question"], answers, question.turn_id)
            own = difference(_source_turn(article, turn), made)
            row["meta"] = meta_text(meta, dialog=changes, turn=own) if own else plain
            yield row

    def write(self, dialogs: list[Dialog], native: bool) -> Iterator[Object]:
        for dialog in dialogs:
            answers = [row["references"] if native else _as_written(row) for row in dialog]
            # The official script wants as many answers for each turn of a story.
            width = max(map(len, answers))
            if width and not all(answers):
                raise UsageError(
                    f"The question {dialog[answers.index([])]['id']} has no answer, and others "
                    "on its passage have. CoQA's format cannot hold that: remove or answer it."
                )
            turns = [
                restored(
                    _turn(row["question"], list(itertools.islice(itertools.cycle(own), width)), n),
                    meta_of(row, native).get("turn"),
                )
                for row, own, (_, n) in zip(dialog, answers, self.keys(dialog, native), strict=True)
            ]
            story = _story(dialog[0])
            if not native:
                story["filename"] = story["name"] = dialog[0]["title"] or dialog[0]["dialog_id"]
            lists = {name: [turn[name] for turn in turns] for name in turns[0]}
            story |= {name: lists.pop(name) for name in _LISTS if name in lists}
            story["additional_answers"] = {name[1:]: each for name, each in lists.items()}
            yield restored(story, meta_of(dialog[0], native).get("dialog"))

    def keys(self, dialog: Dialog, native: bool) -> list[Any]:
        stated = [row["id"].rpartition("_")[2] for row in dialog]
        if not (native and all(map(str.isdecimal, stated))):
            stated = list(range(1, len(dialog) + 1))
        return [(dialog[0]["dialog_id"], int(number)) for number in stated]

    def read_predictions(self, content: Any, gold: str) -> Iterator[tuple[Any, Prediction]]:
        entries = typed(content, list[_Predicted])
        if gold == self.name:
            entries = [_Predicted(each.id, each.turn_id, each.answer) for each in entries]
        # A system that never says yes or no has not predicted that there is no such flag.
        flagged = any(
            each.yesno
            or (each.best_span_str is None and written_type(each.answer) in ("yes", "no"))
            for each in entries
        )
        for each in entries:
            kind = written_type(each.answer)
            text, flag = None if kind == "unanswerable" else each.answer, yesno_flag(kind)
            if each.best_span_str is not None:
                text, flag = each.best_span_str, "x"
            flag = each.yesno or flag
            yield (
                (str(each.id), each.turn_id),
                Prediction(text, flag if flagged else None, each.followup),
            )

    def write_predictions(self, dialogs: list[dict[Any, Prediction]], gold: str) -> bytes:
        entries = []
        for (key, turn), given in (item for dialog in dialogs for item in dialog.items()):
            entry = _Predicted(key, turn, spoken(given))
            if gold != self.name:
                entry.yesno, entry.followup = given.yesno, given.followup
                if given.text is not None and written_type(entry.answer) != "span":
                    entry.best_span_str = given.text
            entries.append(entry)
        return msgspec.json.encode(entries)


def spoken(given: Prediction) -> str:
    """A prediction as CoQA scores it: a flag becomes the word, and no answer is "unknown"."""
    return Coqa.no_answer if given.text is None else _WORDS.get(given.yesno or "", given.text)


def _answer_lists(story: _Story) -> dict[str, list[_Answer]]:
    lists = {".answers": story.answers} if story.answers or story.additional_answers else {}
    lists |= {f".additional_answers.{k}": each for k, each in story.additional_answers.items()}
    asked = [question.turn_id for question in story.questions]
    for path, answers in lists.items():
        if (given := [answer.turn_id for answer in answers]) != asked:
            raise PlacedError(
                path, f"these turn_ids {given} are not the questions' {asked}", "turn_ids"
            )
    return lists


def _read_answer(context: str, answer: _Answer, path: str, counts: Counts) -> Row:
    start, rationale = answer.span_start, answer.span_text
    if start < 0:
        rationale = None
    elif rationale is None:
        rationale = context[start : max(answer.span_end, 0)]
    elif context[start : answer.span_end] != rationale:
        try:
            start = located(context, rationale, start, counts.remarks)
        except RecordError as error:
            counts.fault(PlacedError(path, str(error), code_of(error)))
            rationale = None
    if rationale is not None and not rationale.strip():
        rationale = None
    made, last_resort = abstractive(context, answer.input_text, rationale, start)
    if last_resort and path.startswith(".answers"):
        counts.remarks[
            "answers share no word with their rationale, which is then their target"
            if rationale
            else "answers have no rationale and no target"
        ] += 1
    return made


def _story(row: Row) -> Object:
    # The official script knows only CoQA's own sources. QuAC and SQuAD are from Wikipedia.
    return {"source": row["domain"] or "wikipedia", "id": row["dialog_id"], "story": row["context"]}


def _turn(question: str, answers: list[Row], number: int) -> Object:
    """One turn's entry of each list. A further list of answers has a plus before its name."""
    turn = {"questions": {"input_text": question, "turn_id": number}}
    for position, answer in enumerate(answers):
        rationale, start = answer["rationale"], answer["rationale_start"]
        turn[f"+{position - 1}" if position else "answers"] = {
            "span_start": -1 if rationale is None else start,
            "span_end": -1 if rationale is None else start + len(rationale),
            "span_text": Coqa.no_answer if rationale is None else rationale,
            "input_text": answer["text"],
            "turn_id": number,
        }
    return turn


def _source_turn(story: Object, turn: int) -> Object:
    found = {"questions": story["questions"][turn]}
    if story.get("answers"):
        found["answers"] = story["answers"][turn]
    for name, answers in story.get("additional_answers", {}).items():
        found[f"+{name}"] = answers[turn]
    return found


def _as_written(row: Row) -> list[Row]:
    """Another layout's answers in CoQA's wording, with the turn's own answer first."""
    if row["answer_type"] is None:
        return []
    main, others = main_reference(row), list(row["references"])
    if main in others:
        others.remove(main)
    written = []
    for answer in (main, *others):
        if span := evidence(answer):
            word = row["answer_type"] in ("yes", "no") and answer["answer_type"] == "span"
            text = row["answer_type"] if word else answer["text"]
            written.append(reference(text, "span", span, row["context"][slice(*span)], span[0]))
        else:
            unknown = answer["answer_type"] == "unanswerable"
            written.append(reference(Coqa.no_answer if unknown else answer["text"], "span"))
    return written
