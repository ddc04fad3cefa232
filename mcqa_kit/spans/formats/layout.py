"""What the three layouts share.

A reader keeps, in `meta`, how each source object differs from the one that the writer would make
from the row. The writer applies those differences, so the way back is lossless for any file.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

from ...errors import RecordError, RowError
from ...tables.info import Counts
from ...tables.schema import Row
from ..dialogs import Dialog

Object = dict[str, Any]
T = TypeVar("T")

_ABSENT = "(absent)"


class Prediction(NamedTuple):
    """One answer of a system, whatever layout it was written in."""

    #: None for no answer.
    text: str | None
    #: y, n or x, and y, n or m. None where the layout has no such flag.
    yesno: str | None = None
    followup: str | None = None


class PlacedError(RowError):
    """A fault whose place is a JSON path inside an article."""


class Layout(ABC):
    name: str
    title: str
    #: The answer that says that there is none.
    no_answer: str
    #: The file's fields beside `data`.
    heading: Object
    prediction_suffix = ".json"

    @abstractmethod
    def fits(self, article: Object) -> bool:
        """Whether this entry of a file's `data` is in this layout."""

    @abstractmethod
    def read(self, article: Object, meta: Object, counts: Counts) -> Iterator[Row]:
        """The rows of one entry of `data`. Each row's `meta` extends the one that is given."""

    @abstractmethod
    def write(self, dialogs: list[Dialog], native: bool) -> Iterator[Object]:
        """The entries of `data`. `native` says that the rows were read from this layout."""

    def from_records(self, records: Iterable[Object]) -> Iterator[Object]:
        """The entries of `data`, from the rows of the dataset's copy on the Hub."""
        raise RecordError(
            f"a flat copy of {self.title} lacks the ids and the further answers that its score "
            "needs; use the official JSON file"
        )

    @abstractmethod
    def keys(self, dialog: Dialog, native: bool) -> list[Any]:
        """What each turn is called in this layout's predictions."""

    @abstractmethod
    def read_predictions(self, content: Any, gold: str) -> Iterator[tuple[Any, Prediction]]:
        """`gold` is the layout of the dataset that the predictions were made on."""

    @abstractmethod
    def write_predictions(self, dialogs: list[dict[Any, Prediction]], gold: str) -> bytes: ...


def typed(value: Any, kind: type[T]) -> T:
    """A whole number may be written as 7.0 or "7"."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).replace("`", "").partition(" - at $")
        raise PlacedError(
            path, cause[0].lower() + cause[1:], ("type", path.rpartition(".")[2])
        ) from None


def without(source: Object, *names: str) -> Object:
    return {name: value for name, value in source.items() if name not in names}


def difference(source: Object, made: Object) -> Object:
    if source == made:
        return {}
    changed = {k: v for k, v in source.items() if k not in made or made[k] != v}
    absent = [name for name in made if name not in source]
    return changed | {_ABSENT: absent} if absent else changed


def restored(made: Object, changes: Object | None) -> Object:
    if not changes:
        return made
    return without(made | changes, _ABSENT, *changes.get(_ABSENT, ()))


def meta_text(meta: Object, **differences: Object) -> str:
    return msgspec.json.encode(meta | {k: v for k, v in differences.items() if v}).decode()


def meta_of(row: Row, native: bool) -> Object:
    return msgspec.json.decode(row["meta"], type=Object) if native else {}


def span_row(
    key: str, dialog: Row, turn: int, question: str, main: Row | None, references: list[Row]
) -> Row:
    """A row in the schema's order. `dialog` has the columns that all its turns share."""
    return {
        "id": key,
        "dialog_id": dialog["dialog_id"],
        "turn": turn,
        "context": dialog["context"],
        "question": question,
        "title": dialog.get("title"),
        "section_title": dialog.get("section_title"),
        "background": dialog.get("background"),
        "domain": dialog.get("domain"),
        "followup": None,
        "answer_type": main and main["answer_type"],
        "answer": main and main["text"],
        "span_start": main and main["span_start"],
        "span_end": main and main["span_end"],
        "references": references,
        "meta": "",
    }


def yesno_flag(answer_type: str | None) -> str:
    return {"yes": "y", "no": "n"}.get(answer_type or "", "x")
