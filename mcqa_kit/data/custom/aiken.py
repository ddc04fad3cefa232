"""Reads the Aiken format: a question, its enumerated choices, and a line such as "ANSWER: B"."""

import re
from collections.abc import Iterator

from ...errors import DataError, RowError
from ...files.source import Numbered, SourceFile
from ...tables.info import Counts
from .enumerators import split_options

_ANSWER = re.compile(r"^[ \t]*(?:correct )?ans(?:wer)?[ \t]*:(.*)", re.IGNORECASE | re.MULTILINE)
_NOTE = re.compile(r"\s*(explanation|feedback|rationale|reason|solution|hint)\s*:", re.IGNORECASE)
_CURE = "Give it lines such as A) and B), and then one such as ANSWER: B."


def is_aiken(start: str) -> bool:
    answer = _ANSWER.search(start)
    return bool(answer and split_options(start[: answer.start()]))


def read_aiken(file: SourceFile, counts: Counts) -> Numbered:
    for asked, (number, text, answer, notes) in enumerate(_blocks(file), 1):
        question, choices = split_options(text) or ("", [])
        title, *rest = re.split(r"\n\s*\n", question, maxsplit=1)
        # A passage ends as a sentence does, and a title does not.
        if asked == 1 and rest and not title.endswith((".", "?", "!", ":", '"')):
            question = rest[0].strip()
            counts.remarks["title above the first question is left out"] += 1
        # A question without its answer's line would run into the next one.
        if answer is None or not choices or re.search(r"(?m)^\s*A[.)].*\s+B[.)]", question):
            cause = "this question lacks its choices or its answer."
            counts.fault(RowError(file.at(number), f"{cause} {_CURE}", "aiken"))
            continue
        question = re.sub(rf"^(?:Q(?:uestion)? ?)?{asked}[.):]\s+", "", question)
        explained = {"explanation": "\n".join(notes)} if notes else {}
        yield number, {"question": question, "choices": choices, "answer": answer} | explained


def _blocks(file: SourceFile) -> Iterator[tuple[int, str, str | None, list[str]]]:
    """Each question's first line, its text, its answer, and the lines that explain it."""
    first, answer, in_note = 0, None, False
    lines: list[str] = []
    notes: list[str] = []
    for number, line in enumerate(file.lines(), 1):
        # An explanation runs up to the next empty line.
        in_note = bool(_NOTE.match(line) or (in_note and line.strip() and not _ANSWER.match(line)))
        if in_note and re.match(r"\s*\(?[Aa][.)] ", line):
            cure = "Put an empty line between an explanation and the next question."
            raise DataError(f"{file.at(number)}: this choice is inside an explanation. {cure}")
        if in_note:
            notes.append(line.strip())
            continue
        if answer is not None and line.strip():
            yield first, "".join(lines), answer, notes
            first, answer, lines, notes = 0, None, [], []
        first = first or number * bool(line.strip())
        if found := _ANSWER.match(line):
            answer = found[1].strip()
        else:
            lines.append(line)
    if first:
        yield first, "".join(lines), answer, notes
