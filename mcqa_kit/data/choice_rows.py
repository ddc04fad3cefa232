"""Makes the rows of a choice table from the questions that a converter reads."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import cast

import msgspec

from ..errors import McqaError, RowError, code_of
from ..files.hashing import digest, shuffled
from ..plugins import Converter, LabelError, Question, Record, RecordError
from ..tables.info import Counts
from ..tables.schema import Row, RowChecker
from .locate import labels_name
from .options import ConvertOptions
from .records import Entry

_WRONG_CHOICES = 3


class Dropped(Exception):
    """The question gives no row. The message is the reason, by which such questions are counted."""


#: A row's choices, and its label.
Variant = tuple[Sequence[str], int | None]


def keep_single(question: Question) -> Variant:
    correct = set(_correct_positions(question))
    if len(correct) > 1:
        raise Dropped("several correct answers")
    return (question.choices, correct.pop())


def expand(question: Question, options: ConvertOptions) -> Sequence[Variant]:
    """One variant for each entry of the correct answers: that answer and three wrong ones."""
    right = [question.choices[position] for position in _correct_positions(question)]
    wrong = [text for text in dict.fromkeys(question.choices) if text not in right]
    if not wrong:
        raise Dropped("no wrong answer")
    content = digest(options.seed, question.context, question.question, question.choices)
    variants = []
    for entry, answer in enumerate(right):
        drawn = shuffled(wrong, content, entry, "wrong")[:_WRONG_CHOICES]
        if options.repeats:
            drawn = (drawn * _WRONG_CHOICES)[:_WRONG_CHOICES]
        choices = shuffled([answer, *drawn], content, entry, "order")
        variants.append((choices, choices.index(answer)))
    return variants


def _correct_positions(question: Question) -> Sequence[int]:
    correct, choices = question.correct, question.choices
    if not isinstance(choices, list | tuple) or not all(isinstance(c, str) for c in choices):
        raise RecordError("the choices are not a list of texts")
    if not isinstance(correct, list | tuple) or not all(
        type(position) is int and 0 <= position < len(choices) for position in correct
    ):
        raise RecordError(
            f"the correct answers {correct!r} are not positions from 0 to {len(choices) - 1}"
        )
    if not correct:
        raise Dropped("no correct answer")
    return correct


_encode = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def choice_rows(
    converter: Converter,
    split: str,
    entries: Iterable[Entry],
    options: ConvertOptions,
    counts: Counts,
) -> Iterator[Row]:
    maker, checker = _Maker(converter, split, options, counts), RowChecker("choice")
    for entry in entries:
        try:
            for row in maker.of(entry.record):
                if fault := checker.fault(row):
                    counts.fault(_placed(RecordError(fault.text), fault.code, entry, converter))
                    break
                yield row
        except McqaError:
            raise
        # A converter may be anyone's code.
        except Exception as error:
            counts.fault(_placed(error, code_of(error), entry, converter))


class _Maker:
    """Makes one table's rows, and counts what the user should hear of."""

    def __init__(
        self, converter: Converter, split: str, options: ConvertOptions, counts: Counts
    ) -> None:
        self._read = cast(Callable[[Record], Question], converter.read)
        self._converter, self._split, self._options = converter, split, options
        self._seen: dict[str, int] = {}
        self._records = 0
        self.dropped, self.remarks = counts.dropped, counts.remarks

    def of(self, record: Record) -> Iterator[Row]:
        # A row that is skipped for a fault keeps its number, so that the others keep their ids.
        self._records += 1
        question = self._read(record)
        source_id = _text(question.source_id) or str(self._records - 1)
        try:
            variants = self._variants(question)
        except Dropped as reason:
            self.dropped[str(reason)] += 1
            return
        own_id = self._unique(question.id or source_id)
        group_id = _text(question.group_id) or (
            digest(question.context) if question.context else f"{self._split}-{source_id}"
        )
        meta = _encode(record.fields).decode() if record.fields else question.meta or "{}"
        expanded = self._converter.several_answers == "expand"
        for number, (choices, label) in enumerate(variants):
            if label is None and self._converter.own:
                self.remarks["rows have no label"] += 1
            elif label is None and self._split != "test":
                raise LabelError(f"the label is missing, and the {self._split} split needs one")
            if not self._converter.own and any(
                isinstance(c, str) and not c.strip() for c in choices
            ):
                self.remarks["rows have a choice that is empty"] += 1
            yield {
                "id": f"{own_id}.{number}" if expanded else own_id,
                "source_id": source_id,
                "group_id": group_id,
                "context": question.context,
                "question": question.question,
                "choices": choices,
                "label": label,
                "meta": meta,
            }

    def _variants(self, question: Question) -> Sequence[Variant]:
        if self._converter.own and not question.correct and question.label is None:
            return [(question.choices, None)]
        if self._converter.several_answers == "expand":
            return expand(question, self._options)
        if self._converter.several_answers == "filter":
            return [keep_single(question)]
        return [(question.choices, question.label)]

    def _unique(self, source_id: str) -> str:
        candidate = source_id
        while candidate in self._seen:
            self._seen[source_id] += 1
            candidate = f"{source_id}#{self._seen[source_id]}"
        self._seen[candidate] = 1
        if candidate != source_id:
            self.remarks["rows repeat an earlier id, and have a number after it as their id"] += 1
        return candidate


def _text(key: object) -> str:
    if isinstance(key, str):
        return key
    if not isinstance(key, int | None):
        raise RecordError(f"the id {key!r} is neither text nor a whole number")
    return "" if key is None else str(key)


def _placed(error: Exception, code: Hashable, entry: Entry, converter: Converter) -> RowError:
    cure = f"Correct it, or check that this is a file of {converter.name}."
    if isinstance(error, LabelError):
        if entry.label_file == entry.file and entry.file.place.suffix == ".jsonl":
            cure += f" Labels that stand apart belong beside it, in {labels_name(entry.file)}."
        return RowError(entry.label_file.at(entry.label_number), f"{error}. {cure}", code)
    if not isinstance(error, RecordError):
        text = f"the converter {converter.name} fails on this record ({error!r}). {cure}"
    elif converter.own:
        text = f"{error}." if ". " in str(error) else f"{error}. Correct or remove the row."
    else:
        text = f"{error}. {cure}"
    return RowError(entry.file.at(entry.number), text, code)
