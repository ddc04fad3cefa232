"""Settles how a user's records are read, and then reads each as a question."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

from ...errors import DataError
from ...files import limits
from ...files.hashing import digest, shuffled
from ...files.names import folded
from ...plugins import Question, Record, RecordError
from ..options import ConvertOptions
from ..records import Entry
from . import answers
from .columns import Columns, find_columns, key_of, listed
from .values import RawChoices, from_one_column, parsed, text_of, unnested

MOVED_UP = "rows have an empty choice before another, whose letter therefore changes"


class ColumnMapping:
    def __init__(self, entries: Callable[[], Iterator[Entry]], options: ConvertOptions) -> None:
        """`entries` gives the records of all splits, since they share one convention."""
        self._options = options
        self._columns = functools.lru_cache(1024)(lambda names: find_columns(names, options))
        self._keys = functools.lru_cache(1024)(lambda names: [key_of(name) for name in names])
        stream = entries()
        first = list(itertools.islice(stream, 100))
        names = dict.fromkeys(name for each in first for name in unnested(dict(each.record.fields)))
        self._answer: tuple[str, str] | None = None
        self._seen: set[str] = set()
        #: The rows that `MOVED_UP` describes, since this was last reset.
        self.moved_up = 0
        self.described: dict[str, str] = {}
        if not first:
            return
        try:
            self._check_options(list(names))
            columns = self._columns(tuple(names))
            if columns.distractors:
                self._answer = _only_answer(columns), "text"
            else:
                evidence = self._evidence(itertools.chain(first, stream))
                self._answer = answers.decide(evidence, options.labels)
        except RecordError as error:
            raise DataError(f"{first[0].file}: {error}.") from None
        self._describe(columns, list(names))

    def read(self, record: Record) -> Question:
        fields = record.fields = unnested(record.fields)
        columns = self._columns(tuple(fields))
        key, group = (
            text_of(fields.get(name or ""), "an id") for name in (columns.id, columns.group)
        )
        question = text_of(fields.pop(columns.question or "", None), "the question")
        context = text_of(fields.pop(columns.context or "", None), "the context")
        value = self._take_answer(fields, columns)
        if columns.distractors:
            texts, correct = self._with_distractors(fields, columns, value, question, context)
        else:
            texts, correct = self._labelled(self._offered(fields, columns), value)
            for name in columns.choices:
                del fields[name]
        if len(texts) < 2 or len(texts) > limits.CHOICES:
            raise RecordError(f"there are {len(texts):,} choices. Give 2 to {limits.CHOICES:,}")
        if len(question) + len(context) + sum(map(len, texts)) > limits.RECORD:
            raise RecordError(f"the texts have over {limits.RECORD:,} characters. Shorten them")
        if len(correct) > 1 and not self._options.several:
            raise RecordError(
                "several answers are correct. Keep the questions that have one with --several "
                "filter, or make a row of each answer with --several expand"
            )
        for used in (columns.id, columns.group):
            fields.pop(used or "", None)
        label = correct[0] if correct else None
        return Question(texts, question, context, label, correct, key.strip(), group.strip())

    def _take_answer(self, fields: dict[str, Any], columns: Columns) -> Any:
        for name in columns.answers if self._answer else ():
            if self._answer and _folded(name) == self._answer[0]:
                return fields.pop(name)
        if columns.answers and not any(_folded(name) in self._seen for name in columns.answers):
            raise RecordError(f"the answer is in {columns.answers[0]}, unlike before. Rename it")
        return None

    def _offered(self, fields: dict[str, Any], columns: Columns) -> RawChoices:
        if len(columns.choices) == 1:
            return from_one_column(fields[columns.choices[0]])
        texts = [text_of(fields[name], "a choice") for name in columns.choices]
        return RawChoices(texts, self._keys(columns.choices))

    def _labelled(self, offered: RawChoices, value: Any) -> tuple[list[str], list[int]]:
        way = self._answer[1] if self._answer else "text"
        found = answers.positions(way, value, offered)
        if found is None:
            raise RecordError(
                f"the answer {str(value)[:60]!r} is none of this row's choices, read as "
                f"{answers.WORDS[way]}. Correct it, or say how answers are written with --labels"
            )
        if all(map(str.strip, offered.texts)):
            return offered.texts, list(found)
        kept = [n for n, text in enumerate(offered.texts) if text.strip()]
        self.moved_up += kept != list(range(len(kept)))
        return [offered.texts[n] for n in kept], [kept.index(n) for n in found]

    def _with_distractors(
        self, fields: dict[str, Any], columns: Columns, value: Any, *prompt: str
    ) -> tuple[list[str], list[int]]:
        wrong = [fields.pop(name) for name in columns.distractors]
        if len(wrong) == 1 and isinstance(listed_wrong := parsed(wrong[0]), list):
            wrong = listed_wrong
        elif (
            len(wrong) == 1
            and re.search("[;|,]", str(wrong[0]))
            and columns.distractors[0][-1] in "sS"
        ):
            raise RecordError(
                "the distractors are one text. Write them as a JSON list, or in columns"
            )
        right = [
            text_of(each, "the answer") for each in (value if isinstance(value, list) else [value])
        ]
        if not right or not all(map(str.strip, right)):
            raise RecordError("the correct answer is empty. Fill it in, or remove the row")
        texts = [*right, *filter(str.strip, (text_of(each, "a distractor") for each in wrong))]
        order = shuffled(range(len(texts)), digest(self._options.seed, prompt, texts))
        return [texts[n] for n in order], [order.index(n) for n in range(len(right))]

    def _evidence(self, entries: Iterator[Entry]) -> answers.Evidence:
        for entry in entries:
            fields = unnested(dict(entry.record.fields))
            try:
                columns = self._columns(tuple(fields))
                offered = self._offered(fields, columns)
            except RecordError:
                # It is reported with its place when the rows are made.
                continue
            if columns.answers and len(offered.texts) <= limits.CHOICES:
                yield offered, {_folded(name): fields[name] for name in columns.answers}

    def _check_options(self, names: list[str]) -> None:
        present = set(map(folded, names))
        for role in self._options.COLUMNS:
            option = getattr(self._options, role)
            absent = [name for name in listed(option) if name not in present]
            if absent and folded(option) not in (*present, "none"):
                raise RecordError(
                    f"--{role} names {absent[0]!r}, but the columns are {', '.join(names)}"
                )

    def _describe(self, columns: Columns, names: list[str]) -> None:
        self._seen = {_folded(name) for name in columns.answers}
        answer = next((n for n in names if self._answer and _folded(n) == self._answer[0]), None)
        roles = {role: getattr(columns, role) for role in ("question", "context", "id", "group")}
        used = {answer, *roles.values(), *columns.choices, *columns.distractors}
        found = roles | {
            "choices": ", ".join(columns.choices),
            "distractors": ", ".join(columns.distractors),
            "answer": f"{answer or self._answer[0]}, as {answers.WORDS[self._answer[1]]}"
            if self._answer
            else "none found; name it with --answer",
            "meta, which no model sees": ", ".join(name for name in names if name not in used),
        }
        self.described = {role: name for role, name in found.items() if name}


_folded = functools.lru_cache(1024)(folded)


def _only_answer(columns: Columns) -> str:
    if len(columns.answers) != 1:
        raise RecordError(
            "the distractors need one column with the correct text. Name it with --answer"
        )
    return folded(columns.answers[0])
