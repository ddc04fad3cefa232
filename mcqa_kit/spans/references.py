"""Makes reference answers from what a source states, with every offset checked against its text."""

import re
from collections import Counter
from collections.abc import Sequence

from ..errors import RecordError
from ..tables.schema import Row
from .search import best_span
from .tokens import Words, tokens

_TYPES: dict[Words, str] = {("yes",): "yes", ("no",): "no", ("unknown",): "unanswerable"}
# Stripped whitespace, or an emoji counted as two characters, shifts an offset by about this much.
_SMALL_SHIFT = 8
MOVED = "offsets did not match their text, and were moved to it"


def written_type(text: str) -> str:
    """What an answer in CoQA's wording says."""
    return _TYPES.get(tokens(text), "span")


def reference(
    text: str,
    answer_type: str,
    span: tuple[int, int] | tuple[None, None] = (None, None),
    rationale: str | None = None,
    rationale_start: int | None = None,
) -> Row:
    return {
        "text": text,
        "answer_type": answer_type,
        "span_start": span[0],
        "span_end": span[1],
        "rationale": rationale,
        "rationale_start": rationale_start,
    }


def located(context: str, text: str, start: int, remarks: Counter[str]) -> int:
    """Where `text` stands: at `start`, else at its only place, else at its only place nearby."""
    if start >= 0 and context.startswith(text, start):
        return start
    nearby = max(start - _SMALL_SHIFT, 0), max(start + _SMALL_SHIFT + len(text), 0)
    for bounds in ((0, len(context)), nearby):
        if 0 <= (place := context.find(text, *bounds)) == context.rfind(text, *bounds):
            remarks[MOVED] += 1
            return place
    where = "stands in several other places" if text in context else "is nowhere in the context"
    raise RecordError(
        f"the text {text[:60]!r} is not at its offset {start}, which has "
        f"{context[max(start, 0) :][: len(text)][:60]!r}, and {where}"
    )


def extractive(context: str, marked: str, text: str, start: int, remarks: Counter[str]) -> Row:
    """An answer that quotes the passage. `marked` is the context with any marker at its end."""
    start = located(marked, text, start, remarks)
    if start + len(text) <= len(context) and text.strip():
        return reference(text, "span", (start, start + len(text)))
    inside = context[start : start + len(text)]
    if not inside.strip():
        raise RecordError(f"the answer {text!r} has no word of the passage")
    remarks["answers run into the final marker, and their target ends before it"] += 1
    return reference(text, "span", (start, len(context)), inside, start)


def quoting(context: str, answers: Sequence[tuple[str, int]], remarks: Counter[str]) -> list[Row]:
    """A question's answers, each with its offset. At least one must be found in the passage.

    The others still count for the score, as they do for the official script.
    """
    made, faults = [], []
    for text, start in answers:
        try:
            if not context.startswith(text, start):
                text, start = _respelled(context, text, start, remarks)
            made.append(extractive(context, context, text, start, remarks))
        except RecordError as error:
            made.append(reference(text, "span"))
            faults.append(error)
    if faults and len(faults) == len(answers):
        raise faults[0]
    if faults:
        remarks["further references were not found in the context, and have no span"] += len(faults)
    return made


def _respelled(context: str, text: str, start: int, remarks: Counter[str]) -> tuple[str, int]:
    """The passage's own spelling of a text that differs from it in case or spacing."""
    pattern = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)
    found = pattern.match(context, start) if start >= 0 else None
    if not found and text not in context:
        places = list(pattern.finditer(context))
        near = [each for each in places if abs(each.start() - start) <= _SMALL_SHIFT]
        found = next((each[0] for each in (places, near) if len(each) == 1), None)
    if not found or (text in context and found[0] == text.strip()):
        return text, start
    remarks["answers differed from the context in case or spacing, and now quote it"] += 1
    return found[0], found.start()


def abstractive(context: str, text: str, rationale: str | None, start: int) -> tuple[Row, bool]:
    """A freely written answer with its target, and whether that target is a last resort."""
    answer = tokens(text)
    kind = _TYPES.get(answer, "span")
    if rationale is None:
        if kind == "span" and (found := best_span(context, answer)):
            span = found.start, found.end
            return reference(text, kind, span, context[slice(*span)], found.start), False
        return reference(text, kind), kind != "unanswerable"
    if kind == "unanswerable":
        return reference(text, kind, (None, None), rationale, start), False
    if kind == "span" and (found := best_span(rationale, answer)):
        span = start + found.start, start + found.end
        return reference(text, kind, span, rationale, start), False
    span = start + len(rationale) - len(rationale.lstrip()), start + len(rationale.rstrip())
    return reference(text, kind, span, rationale, start), kind == "span"


def evidence(answer: Row) -> tuple[int, int] | None:
    """The part of the context that a reference points to: its rationale, else its target."""
    if answer["rationale"] is not None:
        return answer["rationale_start"], answer["rationale_start"] + len(answer["rationale"])
    return None if answer["span_start"] is None else (answer["span_start"], answer["span_end"])


def main_reference(row: Row) -> Row:
    """The reference that gave the turn its answer. QuAC's need not be among the scored ones."""
    key = row["answer"], row["span_start"]
    for each in row["references"]:
        if (each["text"], each["span_start"]) == key:
            return dict(each)
    kind = "unanswerable" if row["answer_type"] == "unanswerable" else "span"
    return reference(row["answer"], kind, (row["span_start"], row["span_end"]))
