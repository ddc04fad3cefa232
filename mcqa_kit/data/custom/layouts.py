"""Layouts whose records are reshaped into one record for each question before columns are mapped.

A layout looks at the first records, and gives the function that reshapes a record if it recognises
them. That function gives None for a record that does not fit, which is then left as it is.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from ...errors import RecordError
from ...files.names import folded
from ...plugins import Record
from ..options import ConvertOptions
from ..records import Entry
from .columns import (
    CHOICE_WORD,
    Columns,
    choiceless_columns,
    find_columns,
    id_column,
    listed,
    names_a_passage,
)
from .enumerators import split_options
from .values import from_one_column, parsed

Fields = dict[str, Any]
Reshape = Callable[[Fields], list[Fields] | None]
Layout = Callable[[Sequence[Fields], ConvertOptions], Reshape | None]

_HEADING = re.compile(r"(?:^|\s)(?:answer )?(?:options|choices):$", re.IGNORECASE)
_CUE = re.compile(r"\s+answer:$|\n\s*answer:.*$", re.IGNORECASE)
_CANDIDATE = re.compile(rf"(?:{CHOICE_WORD})(?:answer|text)?")
#: The false word comes first, so that a choice's position is the number for its truth value.
_TRUTH_WORDS = (("no", "yes", "maybe"), ("false", "true"), ("n", "y"), ("f", "t"))


def _where_any_fits(reshape: Callable[[ConvertOptions, Fields], list[Fields] | None]) -> Layout:
    def layout(sample: Sequence[Fields], options: ConvertOptions) -> Reshape | None:
        bound = partial(reshape, options)
        return bound if any(bound(fields) is not None for fields in sample) else None

    return layout


@_where_any_fits
def _header_line(options: ConvertOptions, fields: Fields) -> list[Fields] | None:
    """MRQA's first line describes the file."""
    return [] if fields.keys() == {"header"} else None


@_where_any_fits
def _inner_object(options: ConvertOptions, fields: Fields) -> list[Fields] | None:
    """AI2 keeps the choices inside `question`, and MultiRC the questions inside `passage`."""
    for outer, text in (("question", "stem"), ("passage", "text")):
        if isinstance(inner := fields.get(outer), dict):
            renamed = {outer if name == text else name: value for name, value in inner.items()}
            return [_without(fields, outer) | renamed]
    return None


@_where_any_fits
def _listed_questions(options: ConvertOptions, fields: Fields) -> list[Fields] | None:
    """A passage with a list of its questions, as in DREAM, MultiRC and QuALITY."""
    for name, value in fields.items():
        if isinstance(value, list) and all(isinstance(each, dict) for each in value):
            if value and _is_question(value[0], options):
                return _under_passage(_without(fields, name), value)
            if not value and folded(name) == "questions" and not fields.get("answers"):
                return []
    return None


@_where_any_fits
def _parallel_lists(options: ConvertOptions, fields: Fields) -> list[Fields] | None:
    """A passage with a list each of its questions, of their choices and of answers, as in RACE."""
    lists = {name: each for name, value in fields.items() if type(each := parsed(value)) is list}
    nested = (each for each in lists.values() if each and all(type(c) is list for c in each))
    count = len(next(nested, ()))
    if any(
        folded(name) in ("answer", "answers") and len(each) not in (0, count)
        for name, each in lists.items()
    ):
        return None
    # A passage may happen to have as many sentences as questions.
    one_passage = "questions" in map(folded, lists)
    passages = [n for n in lists if names_a_passage([n]) or folded(n) in listed(options.context)]
    lists = _without(lists, *passages) if one_passage else lists
    lists = {name: each for name, each in lists.items() if count and len(each) == count}
    singular = {"questions": "question", "answers": "answer"}
    names = [singular.get(folded(name), name) for name in lists]
    if not {"question", "answer"} & set(names):
        return None
    questions = [dict(zip(names, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    outer = _without(fields, *lists)
    return _under_passage(outer, questions) if _is_question(outer | questions[0], options) else None


def _instruction_and_input(sample: Sequence[Fields], options: ConvertOptions) -> Reshape | None:
    """As in Alpaca's files, either may hold the question, so the model gets both."""
    if options.question or options.context or not {"instruction", "input"} <= sample[0].keys():
        return None
    columns = _columns(sample, options)
    if not columns or columns.question != "input":
        return None

    def reshape(fields: Fields) -> list[Fields] | None:
        parts = [fields.get(name) or "" for name in ("instruction", "input")]
        if not all(isinstance(each, str) for each in parts):
            return None
        question = "\n".join(filter(str.strip, parts))
        return [_without(fields, "instruction", "input") | {"question": question}]

    return reshape


def _row_for_each_candidate(sample: Sequence[Fields], options: ConvertOptions) -> Reshape | None:
    """MC-TACO and MultiRC's flat copy repeat a question, and say of each answer if it is right."""
    for name in (name for name in sample[0] if _CANDIDATE.fullmatch(folded(name))):
        rest = [_without(each, name) for each in sample]
        columns = _choiceless(rest, options)
        if not (columns and columns.question and name not in (options.answer, options.choices)):
            continue
        keys = (columns.question, *columns.context)
        asked = [str([each.get(key) for key in keys]) for each in sample]
        offered = [parsed(each.get(name)) for each in sample]
        if (
            all(isinstance(each, str) for each in offered)
            and len(set(zip(asked, offered, strict=True))) >= 1.5 * len(set(asked))
            and _yes_or_no(rest, options)
        ):
            return partial(_with_candidate, columns.question, name)
    return None


def _with_candidate(question: str, name: str, fields: Fields) -> list[Fields] | None:
    if question not in fields or name not in fields:
        return None
    return [_without(fields, name) | {question: f"{fields[question]}\n{fields[name]}"}]


def _options_in_the_question(sample: Sequence[Fields], options: ConvertOptions) -> Reshape | None:
    columns = _choiceless(sample, options)
    name = columns and columns.question
    if not name:
        return None

    def reshape(fields: Fields) -> list[Fields] | None:
        found = split_options(_CUE.sub("", str(fields.get(name)).rstrip()))
        if found is None:
            return None
        stem, (*others, last) = found
        # Where each choice has one line, a line after the last is a part of the question.
        last, _, after = (last, "", "") if "\n" in "".join(others) else last.partition("\n")
        question = f"{_HEADING.sub('', stem).strip()}\n{after.strip()}".strip()
        return [fields | {name: question, "choices": [*others, last]}]

    return reshape if 2 * sum(bool(reshape(each)) for each in sample) > len(sample) else None


def _yes_or_no(sample: Sequence[Fields], options: ConvertOptions) -> Reshape | None:
    """0 and 1 could be any two classes, so they count only in a column that the user named."""
    columns = _choiceless(sample, options)
    if not columns or len(columns.answers) != 1:
        return None
    (name,) = columns.answers
    numbers = {0: "no", 1: "yes", "0": "no", "1": "yes"} if options.answer else {}

    def word(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "" if value is None else numbers.get(text := str(value).strip(), text)

    spelled = {text.lower(): text for each in reversed(sample) if (text := word(each.get(name)))}
    for words in _TRUTH_WORDS:
        seen = [spelled[each] for each in words if each in spelled]
        # One letter alone could be anything.
        enough = len(seen) > (len(words[0]) == 1)
        if enough and len(seen) >= len(spelled.keys() - {"-1"}) - len(sample) // 20:
            case = next((f for f in (str.upper, str.title) if f(seen[0]) == seen[0]), str.lower)
            choices = [case(each) for n, each in enumerate(words) if n < 2 or each in spelled]
            return lambda fields: [fields | {name: word(fields.get(name)), "choices": choices}]
    return None


#: In the order in which they are applied. Each sees what those before it have made.
_LAYOUTS: tuple[tuple[str, Layout], ...] = (
    ("", _header_line),
    ("", _inner_object),
    ("several questions in each record", _listed_questions),
    ("several questions in each record", _parallel_lists),
    ("the instruction and the input are the question", _instruction_and_input),
    ("a row for each candidate answer, which follows its question", _row_for_each_candidate),
    ("the choices are in the question's text", _options_in_the_question),
    ("yes/no or true/false questions", _yes_or_no),
)


class Reshaping:
    """The layouts that a file's first records have."""

    def __init__(self, sample: list[Fields], options: ConvertOptions) -> None:
        self._steps: list[Reshape] = []
        titles = []
        for title, layout in _LAYOUTS:
            if sample and (reshape := layout(sample, options)):
                sample = [made for fields in sample for made in _applied(reshape, fields)]
                self._steps.append(reshape)
                titles.append(title)
        #: The first record in its new shape.
        self.first = sample[0] if sample else {}
        self.described = {"layout": text} if (text := "; ".join(filter(None, titles))) else {}

    def __call__(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for reshape in self._steps:
            entries = _reshaped(reshape, entries)
        return entries


def _applied(reshape: Reshape, fields: Fields) -> list[Fields]:
    return [fields] if (made := reshape(fields)) is None else made


def _reshaped(reshape: Reshape, entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        for fields in _applied(reshape, entry.record.fields):
            yield msgspec.structs.replace(entry, record=Record(fields))


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


def _is_question(fields: Fields, options: ConvertOptions) -> bool:
    """A span question has `answers` too, but nothing says which of them is correct."""
    try:
        columns = find_columns(list(fields), options, needs_prompt=False)
        if columns.answers or [folded(name) for name in columns.choices] != ["answers"]:
            return True
        return from_one_column(fields[columns.choices[0]]).correct is not None
    except RecordError:
        return False


def _under_passage(outer: Fields, questions: list[Fields]) -> list[Fields]:
    """The passage's id names a question that has none, and is kept as `passage_id`."""
    outer, questions = _unshadowed(outer, questions)
    name = id_column(list(outer))
    if name is None:
        return [outer | each for each in questions]
    shared = _without(outer, name) | {"passage_id": outer[name]}
    return [
        shared | ({} if id_column(list(each)) else {"id": f"{outer[name]}-{number}"}) | each
        for number, each in enumerate(questions)
    ]


def _unshadowed(outer: Fields, questions: list[Fields]) -> tuple[Fields, list[Fields]]:
    """A passage may have the name that its questions give to a text of their own."""
    first = questions[0]
    for name, text in list(outer.items()):
        # Without a new name, the passage would be taken for a question that is called `title`.
        shadowed = name in first or (name == "text" and "title" in first)
        if not (shadowed and isinstance(text, str) and text.strip()):
            continue
        if name == "question" or (name == "text" and "question" not in first):
            outer = _without(outer, name) | {"passage_text": text}
        elif names_a_passage([name]):
            questions = [each | {name: _after(text, each.get(name))} for each in questions]
    return outer, questions


def _after(passage: str, own: Any) -> Any:
    if own and not isinstance(own, str):
        return own
    return own if passage in (own or "") else f"{passage}\n{own or ''}".rstrip("\n")


def _columns(sample: Sequence[Fields], options: ConvertOptions) -> Columns | None:
    try:
        return find_columns(list(sample[0]), options, needs_choices=False)
    except RecordError:
        return None


def _choiceless(sample: Sequence[Fields], options: ConvertOptions) -> Columns | None:
    names = dict.fromkeys(name for fields in sample for name in fields)
    return choiceless_columns(list(names), options)
