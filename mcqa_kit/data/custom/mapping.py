"""Settles how a user's records are read, and then reads each as a question."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...errors import DataError
from ...files import limits
from ...files.hashing import digest, shuffled
from ...files.names import folded
from ...plugins import Question, Record, RecordError
from ..options import ConvertOptions
from ..records import Entry
from . import answers
from .columns import Columns, Unclear, find_columns, key_of, listed
from .passages import refuse_conflicts, refuse_references, refuse_unnamed_question, unnamed_passage
from .records import UNKNOWN_LAYOUT
from .values import RawChoices, cleaned, from_one_column, parsed, passage_of, text_of

MOVED_UP = "rows have an empty choice before another, whose letter therefore changes"
_ENUMERATED = "rows had a letter or a number before each choice, which is removed"


class ColumnMapping:
    def __init__(self, entries: Callable[[], Iterator[Entry]], options: ConvertOptions) -> None:
        """`entries` gives the records of all splits, since they share one convention."""
        self._use(options)
        self._keys = functools.lru_cache(1024)(lambda names: [key_of(name) for name in names])
        stream = entries()
        first = list(itertools.islice(stream, 100))
        sample = [each.record.fields for each in first]
        names = tuple(dict.fromkeys(name for fields in sample for name in fields))
        self._answer: tuple[str, str] | None = None
        self._seen: set[str] = set()
        #: Whether most rows are enumerated, so that "A. " is no initial and "1. " no ordinal.
        self._enumerated = True
        #: The repairs since this was last cleared.
        self.remarks: Counter[str] = Counter()
        self.described: dict[str, str] = {}
        if not first:
            return
        hint = ""
        try:
            self._check_options(names)
            try:
                columns = self._columns(names)
            except RecordError as error:
                hint = "" if isinstance(error, Unclear) else f" {UNKNOWN_LAYOUT}"
                raise
            offered = [self._sampled(fields) for fields in sample]
            enumerated = sum(cleaned(each.texts)[1] for each in offered)
            self._enumerated = 2 * enumerated >= len(sample)
            if columns.distractors:
                self._answer = _only_answer(columns), "text"
            else:
                evidence = self._evidence(itertools.chain(first, stream))
                self._answer = answers.decide(evidence, options.labels)
            self._find_lost_texts(names, sample, offered)
        except RecordError as error:
            raise DataError(f"{first[0].file}: {error}.{hint}") from None
        self._describe(names, marked=any(each.correct is not None for each in offered))

    def _use(self, options: ConvertOptions) -> None:
        self._options, self._separator = options, options.between_choices
        self._columns = functools.lru_cache(1024)(lambda names: find_columns(names, options))

    def _find_lost_texts(
        self, names: tuple[str, ...], sample: list[dict[str, Any]], offered: list[RawChoices]
    ) -> None:
        """Takes, or refuses, what looks like a passage or a question and would go to `meta`."""
        columns, options = self._columns(names), self._options
        unused = [name for name in _unused(names, columns) if name not in columns.answers]
        contexts = [" ".join(str(each.get(n) or "") for n in columns.context) for each in sample]
        asked = [str(each.get(columns.question or "", "")) for each in sample]
        texts = [each.texts for each in offered]
        has_context = any(map(str.strip, contexts))
        if not has_context and options.context is None:
            shown = [[question, *own] for question, own in zip(asked, texts, strict=True)]
            if found := unnamed_passage(sample, unused, shown):
                if columns.context:
                    raise RecordError(
                        f"{columns.context[0]} is empty, and {found} could be the passage. Say "
                        "which it is with --context"
                    )
                # Beside a passage, a question that is called `text` would not be found again.
                self._use(replace(options, context=found, question=columns.question))
                return
        if options.context is None and columns.question and len(columns.answers) == 1:
            prompts = list(map(str, zip(contexts, asked, texts, strict=True)))
            refuse_conflicts(sample, unused, prompts, columns)
        if not has_context:
            return
        shown = [[context, *own] for context, own in zip(contexts, texts, strict=True)]
        if options.question is None and not columns.question:
            refuse_unnamed_question(sample, unused, shown)
        unlabelled = not self._answer and all(each.correct is None for each in offered)
        if unlabelled and not options.choices and list(map(folded, columns.choices)) == ["answers"]:
            refuse_references(shown)

    def read(self, record: Record) -> Question:
        fields = record.fields
        columns = self._columns(tuple(fields))
        key = text_of(fields[columns.id], "an id") if columns.id else ""
        group = passage_of(fields[columns.group]) if columns.group else ""
        question = text_of(fields.pop(columns.question or "", None), "the question")
        context = ""
        if columns.context:
            context = "\n".join(filter(None, [passage_of(fields.pop(n)) for n in columns.context]))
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

    def _as_written(self, fields: dict[str, Any], columns: Columns) -> RawChoices:
        if len(columns.choices) == 1:
            return from_one_column(fields[columns.choices[0]], self._separator, columns.choices[0])
        texts = [
            t if type(t := fields[n]) is str else text_of(t, "a choice") for n in columns.choices
        ]
        return RawChoices(texts, self._keys(columns.choices))

    def _sampled(self, fields: dict[str, Any]) -> RawChoices:
        """A fault is reported with its place when the rows are made."""
        with suppress(RecordError):
            return self._as_written(fields, self._columns(tuple(fields)))
        return RawChoices([])

    def _offered(self, fields: dict[str, Any], columns: Columns) -> RawChoices:
        offered = self._as_written(fields, columns)
        offered.texts[:], enumerated = cleaned(offered.texts, self._enumerated)
        if enumerated:
            self.remarks[_ENUMERATED] += 1
        return offered

    def _labelled(self, offered: RawChoices, value: Any) -> tuple[list[str], list[int]]:
        way = self._answer[1] if self._answer else "text"
        found = answers.positions(way, value, offered)
        if offered.correct is not None and folded(self._options.answer or "") != "none":
            if found and offered.correct and set(found) != set(offered.correct):
                raise RecordError(
                    f"the answer {str(value)[:60]!r} is not the choice that is marked as correct. "
                    "Correct one of them"
                )
            found = offered.correct or found
        if found is None:
            raise RecordError(
                f"the answer {str(value)[:60]!r} is none of this row's choices, read as "
                f"{answers.WORDS[way]}. Correct it, say how answers are written with --labels, "
                "or name columns that hold only wrong answers with --distractors"
            )
        if all(offered.texts):
            return offered.texts, list(found)
        kept = [n for n, text in enumerate(offered.texts) if text]
        if kept != list(range(len(kept))):
            self.remarks[MOVED_UP] += 1
        if not set(found) <= set(kept):
            raise RecordError("the correct choice is empty. Fill it in, or remove the row")
        return [offered.texts[n] for n in kept], [kept.index(n) for n in found]

    def _with_distractors(
        self, fields: dict[str, Any], columns: Columns, value: Any, *prompt: str
    ) -> tuple[list[str], list[int]]:
        wrong = [fields.pop(name) for name in columns.distractors]
        if len(wrong) == 1 and isinstance(listed_wrong := parsed(wrong[0]), list):
            wrong = listed_wrong
        elif len(wrong) == 1 and self._separator:
            wrong = text_of(wrong[0], "a distractor").split(self._separator)
            if isinstance(value, str) and columns.answers[0][-1] in "sS":
                value = value.split(self._separator)
        elif (
            len(wrong) == 1
            and re.search("[;|,\n]", str(wrong[0]))
            and columns.distractors[0][-1] in "sS"
        ):
            raise RecordError(
                "the distractors are one text. Say what separates them with --choice-separator, "
                "or write them as a JSON list"
            )
        right = [
            text_of(each, "the answer") for each in (value if isinstance(value, list) else [value])
        ]
        if not right or not all(map(str.strip, right)):
            raise RecordError("the correct answer is empty. Fill it in, or remove the row")
        texts = [*right, *filter(str.strip, (text_of(each, "a distractor") for each in wrong))]
        texts = cleaned(texts, any_form=False)[0]
        order = shuffled(range(len(texts)), digest(self._options.seed, prompt, texts))
        return [texts[n] for n in order], [order.index(n) for n in range(len(right))]

    def _evidence(self, entries: Iterator[Entry]) -> answers.Evidence:
        for entry in entries:
            fields = entry.record.fields
            try:
                columns = self._columns(tuple(fields))
                offered = self._offered(fields, columns)
            except RecordError:
                # It is reported with its place when the rows are made.
                continue
            if columns.answers and len(offered.texts) <= limits.CHOICES:
                yield offered, {_folded(name): fields[name] for name in columns.answers}

    def _check_options(self, names: tuple[str, ...]) -> None:
        present = set(map(folded, names))
        for role in self._options.COLUMNS:
            option = getattr(self._options, role)
            absent = [name for name in listed(option) if name not in present]
            if absent and folded(option) not in (*present, "none"):
                raise RecordError(
                    f"--{role} names {absent[0]!r}, but the columns are {', '.join(names)}"
                )

    def _describe(self, names: tuple[str, ...], marked: bool) -> None:
        columns = self._columns(names)
        self.remarks.clear()
        self._seen = {_folded(name) for name in columns.answers}
        column, way = self._answer or ("", "")
        answer = next((name for name in names if _folded(name) == column), column)
        otherwise = "marked among the choices" if marked else "none found; name it with --answer"
        found = {
            "question": columns.question,
            "context": ", ".join(columns.context),
            "id": columns.id,
            "group": columns.group,
            "choices": ", ".join(columns.choices),
            "distractors": ", ".join(columns.distractors),
            "answer": f"{answer}, as {answers.WORDS[way]}" if way else otherwise,
            "meta, which no model sees": ", ".join(
                name for name in _unused(names, columns) if name != answer
            ),
        }
        self.described = {role: name for role, name in found.items() if name}


def _unused(names: tuple[str, ...], columns: Columns) -> list[str]:
    used = {columns.question, columns.id, columns.group, *columns.context, *columns.choices}
    return [name for name in names if name not in used and name not in columns.distractors]


_folded = functools.lru_cache(1024)(folded)


def _only_answer(columns: Columns) -> str:
    if len(columns.answers) != 1:
        raise RecordError(
            "the distractors need one column with the correct text. Name it with --answer"
        )
    return folded(columns.answers[0])
