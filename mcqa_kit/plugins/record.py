"""One record of a source file, and the reading of its label."""

import functools
from collections.abc import Sequence
from typing import Any

from ..errors import LabelError, RecordError
from ..words import folded

_REQUIRED: Any = object()
_HIDDEN = ("", "-1", "-")


class Record:
    """A record's fields. A converter takes those that it uses, and the rest are kept as `meta`."""

    __slots__ = ("fields",)

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields

    def take(self, *names: str, default: Any = _REQUIRED) -> Any:
        """Remove and return the first of these fields that the record has, in any letter case."""
        for name in names:
            if name in self.fields:
                return self.fields.pop(name)
        if key := _spelling(names, tuple(self.fields)):
            return self.fields.pop(key)
        if default is _REQUIRED:
            raise RecordError(f"the field {' or '.join(map(repr, names))} is missing")
        return default


@functools.lru_cache(maxsize=256)
def _spelling(names: tuple[str, ...], keys: tuple[str, ...]) -> str | None:
    spelled = {folded(key): key for key in keys}
    return next((spelled[folded(name)] for name in names if folded(name) in spelled), None)


def label_position(value: object, labels: Sequence[object]) -> int | None:
    """The position of `value` among a dataset's labels, or None for the marks of a hidden label.

    >>> label_position("2", (1, 2, 3)), label_position("b", "ABC"), label_position(-1, (0, 1))
    (1, 1, None)
    """
    text = "" if value is None else _label_text(value)
    for position, label in enumerate(labels):
        if text == _label_text(label):
            return position
    if text in _HIDDEN:
        return None
    raise LabelError(f"the label {value!r} is not one of {', '.join(map(str, labels))}")


def _label_text(value: object) -> str:
    # pandas and spreadsheets write the label 1 as 1.0.
    return str(value).strip().casefold().removesuffix(".0")
