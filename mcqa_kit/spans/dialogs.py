"""A span table's rows as dialogs: their order, their history, and their ids in other layouts."""

import re
from collections.abc import Iterable
from itertools import chain

import msgspec

from ..files.hashing import shuffled
from ..tables.sampling import sample_order
from ..tables.schema import Row
from . import DEFAULT_HISTORY

#: The rows of one dialog, in order.
Dialog = list[Row]

# Two layouts name a turn by its place, so a shuffled dialog's id must tell how it was shuffled.
_SHUFFLED = re.compile(r"-order(\d+)(?:_q#\d+)?$")


class _Origin(msgspec.Struct):
    layout: str | None = None


_decode_origin = msgspec.json.Decoder(_Origin).decode


def dialogs_of(rows: Iterable[Row]) -> list[Dialog]:
    grouped: dict[str, Dialog] = {}
    for row in rows:
        grouped.setdefault(row["dialog_id"], []).append(row)
    return [sorted(dialog, key=lambda row: row["turn"]) for dialog in grouped.values()]


def layout_of(rows: Iterable[Row]) -> str | None:
    """The layout of the rows' source. None if they have several, or another program made them."""
    try:
        found = {_decode_origin(meta).layout for meta in {row["meta"] for row in rows}}
    except msgspec.DecodeError:
        return None
    return found.pop() if len(found) == 1 else None


def default_history(rows: Iterable[Row], rules: str | None = None) -> int:
    """None for SQuAD, whose questions stand alone, and on one paragraph often share an answer."""
    return 0 if (layout_of(rows) or rules) == "squad2" else DEFAULT_HISTORY


def in_random_order(dialog: Dialog, seed: int) -> Dialog:
    key = dialog[0]["dialog_id"]
    return [
        row | {"dialog_id": f"{key}-order{seed}", "turn": turn}
        for turn, row in enumerate(shuffled(dialog, "order", seed, key))
    ]


def order_seed(key: str) -> int | None:
    """The seed that the id of a shuffled dialog, or of one of its turns, tells."""
    found = _SHUFFLED.search(key)
    return int(found[1]) if found else None


def with_history(dialog: Dialog, turns: int) -> Dialog:
    """Each question after the last `turns` questions and answers, one on each line."""
    said = [[row["question"], *filter(None, [row["answer"]])] for row in dialog]
    return [
        row | {"question": "\n".join([*chain(*said[max(n - turns, 0) : n]), row["question"]])}
        for n, row in enumerate(dialog)
    ]


def sample_dialogs(dialogs: list[Dialog], size: int, seed: int) -> list[Dialog]:
    """`size` of the dialogs, in their order. A smaller sample is part of every larger one."""
    kept = set(sample_order((dialog[0]["dialog_id"] for dialog in dialogs), seed)[:size])
    return [dialog for dialog in dialogs if dialog[0]["dialog_id"] in kept]
