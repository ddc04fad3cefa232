"""From a span table's rows to a reader's inputs and labels, and the history that it is shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..engine.options import flag
from ..errors import UsageError
from ..plugins.method import HistoryTurn, ReaderInput, Span, SpanLabel, SpanMethod
from ..spans.dialogs import Dialog, default_history, dialogs_of, in_random_order
from ..spans.formats.layout import yesno_flag
from ..tables.reading import Table
from ..tables.schema import Row
from .record import Setup
from .selection import Rows


@dataclass(frozen=True)
class ReaderProtocol:
    """How a reader is asked. None stands for what the run and the dataset imply."""

    rules: str | None = None
    history: int | None = None
    predicted_history: bool = False
    always_answer: bool = False

    def check(self, setup: Setup) -> None:
        given = [name for name, value in vars(self).items() if value not in (None, False)]
        if setup.kind == "choice" and self != ReaderProtocol():
            raise UsageError(f"{flag([*given, 'history'][0])} is for readers. Leave it out.")
        most = setup.method_settings.get("history", 0)
        if self.history is not None and not 0 <= self.history <= (
            most if setup.train or setup.model_path is None else math.inf
        ):
            raise UsageError(
                f"This reader was trained with {most} turns of history, so it cannot be shown "
                f"{self.history}. Lower --history, or train it with that many."
            )


def has_dialogs(table: Table, rules: str | None = None) -> bool:
    return default_history(table.rows, rules) > 0


def training_history(table: Table, method: SpanMethod) -> int:
    default = method.default_history * has_dialogs(table, method.rules)
    return default if method.history is None else method.history


def as_dialogs(data: Rows, method: SpanMethod, seed: int) -> Rows:
    """To train with history on SQuAD, each paragraph's questions become a random dialog."""
    if not method.history or has_dialogs(data.table, method.rules):
        return data
    rows = [row for dialog in dialogs_of(data.rows) for row in in_random_order(dialog, seed)]
    return replace(data, rows=rows, sampling=(*data.sampling, ("random-dialogs", seed)))


def whole_dialogs(table: Table, rows: Sequence[Row]) -> list[Dialog]:
    """With their turns that have no answer, since those have been asked all the same."""
    keys, taken = {row["dialog_id"] for row in rows}, {row["id"] for row in rows}
    others = (row for row in table.rows if row["dialog_id"] in keys and row["id"] not in taken)
    return dialogs_of([*rows, *others])


def gold_answers(dialogs: list[Dialog]) -> dict[str, HistoryTurn]:
    """By the rows' ids, for the dialogs that have any answer."""
    answered = (dialog for dialog in dialogs if any(row["answer_type"] for row in dialog))
    return {
        row["id"]: HistoryTurn(row["question"], target_of(row), _written(row))
        for dialog in answered
        for row in dialog
    }


def reader_input(
    dialog: Dialog, turn: int, history: int, answers: Mapping[str, HistoryTurn]
) -> ReaderInput:
    """`answers` has the earlier turns, by their rows' ids."""
    row, earlier = dialog[turn], [answers[r["id"]] for r in dialog[max(turn - history, 0) : turn]]
    facts = {name: row.get(name) for name in ("id", "title", "section_title", "background")}
    return ReaderInput(row["context"], row["question"], earlier, turn if history else 0, facts)


def labelled_turns(
    table: Table, rows: Sequence[Row], method: SpanMethod
) -> list[tuple[ReaderInput, SpanLabel]]:
    history, flags, dialogs = (
        training_history(table, method),
        flags_of(table),
        whole_dialogs(table, rows),
    )
    answers = gold_answers(dialogs)
    return [
        (reader_input(dialog, turn, history, answers), span_label(row, flags))
        for dialog in dialogs
        for turn, row in enumerate(dialog)
        if row["answer_type"]
    ]


def _written(row: Row) -> str | None:
    return None if row["answer_type"] == "unanswerable" else row["answer"]


def target_of(row: Row) -> Span | None:
    return None if row["span_start"] is None else (row["span_start"], row["span_end"])


def flags_of(table: Table) -> set[str]:
    """The flags that a table has labels for. One that never varies is a placeholder."""
    values = {
        "yesno": {yesno_flag(row["answer_type"]) for row in table.labelled},
        "followup": {row["followup"] for row in table.labelled} - {None},
    }
    return {flag for flag, found in values.items() if len(found) > 1}


def span_label(row: Row, flags: set[str]) -> SpanLabel:
    return SpanLabel(
        row["answer_type"] != "unanswerable",
        target_of(row),
        yesno_flag(row["answer_type"]) if "yesno" in flags else None,
        row["followup"] if "followup" in flags else None,
        _written(row),
    )
