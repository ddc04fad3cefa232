"""From a span table's rows to what a reader is asked, and to what it is taught."""

from collections.abc import Mapping, Sequence

from ...engine.reading.passages import Span
from ...engine.reading.targets import Gold
from ...engine.reading.windows import Asked, Said
from ...layouts.layout import yesno_flag
from ...spans.dialogs import Dialog, dialogs_of
from ...tables.reading import Table
from ...tables.schema import Row


def whole_dialogs(table: Table, rows: Sequence[Row]) -> list[Dialog]:
    """With their turns that have no answer, since those have been asked all the same."""
    keys, taken = {row["dialog_id"] for row in rows}, {row["id"] for row in rows}
    others = (row for row in table.rows if row["dialog_id"] in keys and row["id"] not in taken)
    return dialogs_of([*rows, *others])


def gold_spans(dialogs: list[Dialog]) -> dict[str, Span | None]:
    """By the rows' ids, for the dialogs that have any answer."""
    answered = (dialog for dialog in dialogs if any(row["answer_type"] for row in dialog))
    return {row["id"]: target_of(row) for dialog in answered for row in dialog}


def asked(dialog: Dialog, turn: int, history: int, spans: Mapping[str, Span | None]) -> Asked:
    """`spans` has the earlier answers, by their rows' ids."""
    row, earlier = dialog[turn], dialog[max(turn - history, 0) : turn]
    said = [Said(each["question"], spans[each["id"]]) for each in earlier]
    return Asked(row["context"], row["question"], said, turn if history else 0)


def target_of(row: Row) -> Span | None:
    return None if row["span_start"] is None else (row["span_start"], row["span_end"])


def flags_of(table: Table) -> set[str]:
    """The flags that a table can teach. One that never varies is a placeholder."""
    values = {
        "yesno": {yesno_flag(row["answer_type"]) for row in table.labelled},
        "followup": {row["followup"] for row in table.labelled} - {None},
    }
    return {flag for flag, found in values.items() if len(found) > 1}


def gold_of(row: Row, flags: set[str]) -> Gold:
    return Gold(
        row["answer_type"] != "unanswerable",
        target_of(row),
        yesno_flag(row["answer_type"]) if "yesno" in flags else None,
        row["followup"] if "followup" in flags else None,
    )
