"""A dialog as a page or a figure shows it: its turns, and its passage cut where marks change."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

from ..layouts.layout import Layout, Prediction
from ..scoring.spans import said, score_rows
from ..spans.dialogs import Dialog
from ..spans.references import evidence, main_reference
from ..tables.schema import Row

Span = tuple[int, int]


@dataclass(frozen=True)
class Guess:
    text: str
    flag: str | None
    f1: float
    #: False for a question that the dataset's rules leave out of the total.
    counts: bool


@dataclass(frozen=True)
class Piece:
    text: str
    #: For each of "answer", "rationale" and "prediction", the turns that cover this piece.
    marks: dict[str, list[int]]
    #: The turns whose answer ends here.
    ends: list[int]


@dataclass(frozen=True)
class ShownDialog:
    rows: Dialog
    pieces: list[Piece]
    guesses: list[Guess | None]


def shown(dialog: Dialog, given: Mapping[str, Prediction], layout: Layout | None) -> ShownDialog:
    """Turns are numbered from 1. Without `layout`, there are no predictions to score."""
    context = dialog[0]["context"]
    spans: dict[str, dict[int, Span]] = {"answer": {}, "rationale": {}, "prediction": {}}
    for number, row in enumerate(dialog, 1):
        main = main_reference(row) if row["answer_type"] else None
        if main and main["rationale"] and (span := evidence(main)):
            spans["rationale"][number] = span
        if row["span_start"] is not None:
            spans["answer"][number] = row["span_start"], row["span_end"]
        if row["id"] in given and layout and (span := _place(row, given[row["id"]], layout)):
            spans["prediction"][number] = span
    cuts = {0, len(context), *(n for kind in spans.values() for s in kind.values() for n in s)}
    pieces = [
        Piece(
            context[start:end],
            {
                kind: [number for number, (a, b) in marked.items() if a <= start and end <= b]
                for kind, marked in spans.items()
            },
            [number for number, (_, last) in spans["answer"].items() if last == end],
        )
        for start, end in itertools.pairwise(sorted(cuts))
    ]
    guesses = [_guess(row, given.get(row["id"]), layout) if layout else None for row in dialog]
    return ShownDialog(dialog, pieces, guesses)


def _place(row: Row, given: Prediction, layout: Layout) -> Span | None:
    """Predictions have no offsets, so the occurrence nearest to the right answer is taken."""
    context, text, near = row["context"], given.text, row["span_start"] or 0
    if not text or not text.strip() or (layout.name == "coqa" and given.yesno in ("y", "n")):
        return None
    places = {context.find(text, near), context.rfind(text, 0, near + len(text))} - {-1}
    start = min(places, key=lambda place: abs(place - near), default=None)
    return None if start is None else (start, start + len(text))


def _guess(row: Row, given: Prediction | None, layout: Layout) -> Guess | None:
    if given is None or row["answer_type"] is None:
        return None
    values = score_rows([row], [given], layout).values
    flag = {"y": "yes", "n": "no"}.get(given.yesno or "") if layout.name == "quac" else None
    (f1,) = values.get("unfiltered_f1", values["f1"])
    text = "" if given.text is None else said(given, layout)
    return Guess(text, flag, f1 or 0.0, values["f1"] != [None])
