"""The interface of a dataset: its facts, and one function from a record to a question."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ..errors import LabelError, RecordError
from ..files.names import folded
from ..tables.splits import SPLITS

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


@dataclass(slots=True)
class Question:
    """What a converter makes of one record. The fields that it did not take become `meta`."""

    choices: Sequence[str]
    question: str = ""
    context: str = ""
    label: int | None = None
    #: Instead of `label`, for a converter that sets `several_answers`.
    correct: Sequence[int] = ()
    #: By default the record's number.
    source_id: str | int | None = None
    #: By default rows with the same context are a group, and a row without one is its own.
    group_id: str | int | None = None
    #: For a record that was a table's row: the `id` and the `meta` that it had there.
    id: str | None = None
    meta: str | None = None


@dataclass(frozen=True)
class Download:
    """One official file or archive, and the splits that are taken from it."""

    name: str
    splits: tuple[str, ...]
    #: The addresses of the folders that hold `name`, tried in order.
    folders: tuple[str, ...] = ()
    size: int | None = None
    sha256: str | None = None
    #: Git's id of the file, where no SHA-256 is on record.
    git_blob: str | None = None
    #: False where the hash rests on one third party's record: a mismatch is then only a notice.
    firm: bool = True

    @property
    def urls(self) -> tuple[str, ...]:
        return tuple(f"{folder.rstrip('/')}/{self.name}" for folder in self.folders)


@dataclass(frozen=True)
class HubCopy:
    """A copy on the Hugging Face Hub, whose Parquet files are the second source."""

    repo: str
    revision: str
    splits: tuple[str, ...] = ("train", "validation", "test")
    #: The configuration's folder, where the repository has several.
    folder: str = ""


@dataclass(frozen=True)
class Prompt:
    """How a language model is asked a dataset's questions."""

    #: A template such as "Question: {question}\\nAnswer:", or a function of the same fields.
    question: str | Callable[[Mapping[str, Any]], str]
    #: Cleans a choice's text.
    choice: Callable[[str], str] = str


@dataclass(frozen=True, kw_only=True)
class Converter:
    name: str
    summary: str = ""
    licence: str = ""
    citation: str = ""
    #: For each split, the names that its file goes by, best first. A file `X-labels.lst` beside
    #: `X.jsonl` gives each record its field `label`.
    files: Mapping[str, tuple[str, ...]]
    #: A multiple-choice dataset has `read`, and a span dataset has `layout`.
    read: Callable[[Record], Question] | None = None
    layout: Literal["coqa", "quac", "squad2"] | None = None
    #: The rows of each table when it is made from the official files.
    rows: Mapping[str, int] = field(default_factory=dict)
    #: The splits whose labels the authors keep secret.
    hidden: tuple[str, ...] = ()
    #: How the dataset's files and its leaderboard write each position.
    labels: Sequence[str] = ()
    #: Whether a submission has lines of `id,label`, and not labels alone in the source's order.
    submits_ids: bool = False
    #: The first line of a submission of labels alone, where it has one.
    submission_header: str = ""
    downloads: tuple[Download, ...] = ()
    hub: HubCopy | None = None
    aliases: tuple[str, ...] = ()
    #: Names that other tools use for something else, each with what to tell the user.
    mistaken_names: Mapping[str, str] = field(default_factory=dict)
    #: Columns by which the header of a CSV file is recognised.
    header: tuple[str, ...] = ()
    #: The columns of a tab-separated file that has no header and no quoting.
    bare_columns: tuple[str, ...] = ()
    several_answers: Literal["filter", "expand"] | None = None
    #: lm-evaluation-harness's, where that has the task.
    prompt: Prompt | None = None
    #: What a user should know about the dataset or its sources.
    note: str = ""
    #: For demonstration data, the folder that ships with the plug-in.
    bundled: Path | None = None
    #: Datasets that `study` runs beside this one.
    studied_with: tuple[str, ...] = ()
    #: One of the eleven that the TEAM authors used, which `study --preset paper` takes.
    in_paper: bool = False
    #: Stands for a user's own file, whose layout is found by looking at it.
    own: bool = False

    def __post_init__(self) -> None:
        names = self.files.values()
        if not self.own and (not names or not all(isinstance(n, tuple | list) for n in names)):
            raise ValueError(f"{self.name} needs `files`, with a tuple of names for each split")
        if unknown := self.files.keys() - set(SPLITS):
            raise ValueError(f"{self.name} has the split {unknown.pop()}; use {', '.join(SPLITS)}")
        if not (self.own or self.read or self.layout):
            raise ValueError(f"{self.name} needs `read` or `layout`")

    @property
    def kind(self) -> str:
        return "choice" if self.read else "span"
