"""The interfaces of a similarity metric and of a span dataset's scorer."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..errors import StorageError
from ..files.atomic import new_file
from ..files.hashing import digest
from ..files.paths import cache_folder
from ..version import __version__

METRICS = ("bleu", "rouge_l", "embedding")
EMBEDDING_MODEL = "sentence-transformers/all-mpnet-base-v2"


@dataclass(frozen=True)
class MetricOptions:
    """What a metric that runs a model needs to know."""

    model: str = EMBEDDING_MODEL
    device: str = "auto"
    precision: str = "auto"
    trust_remote_code: bool = False
    engine: str = "auto"
    #: What goes before each text. None is the model's own default prompt.
    prefix: str | None = None


@dataclass(frozen=True)
class Scores:
    #: One value for each pair, where 100 means the same.
    values: Sequence[float]
    #: Everything that the values depend on, in a few words without spaces.
    signature: str


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str
    #: Takes the references, as many candidates, and the options.
    score: Callable[[Sequence[str], Sequence[str], MetricOptions], Scores]


def cached_values(key: object, compute: Callable[[], list[float]]) -> list[float]:
    """`key` holds all that the values depend on. A damaged or unwritable cache only costs time."""
    import msgspec

    path = cache_folder() / "values" / f"{digest(__version__, key)}.json"
    with suppress(OSError, msgspec.DecodeError):
        check, values = msgspec.json.decode(path.read_bytes(), type=tuple[str, list[float]])
        if check == digest(values):
            return values
    values = compute()
    with suppress(StorageError), new_file(path) as draft:
        draft.write_bytes(msgspec.json.encode((digest(values), values)))
    return values


class Turn(NamedTuple):
    """What is right for one question, in the dataset's own wording."""

    references: Sequence[str]
    dialog: str
    domain: str | None = None
    yesno: str | None = None
    followup: str | None = None


class Answer(NamedTuple):
    """What a system gave for one question, in the dataset's own wording."""

    text: str
    yesno: str | None = None
    followup: str | None = None
    no_answer_probability: float | None = None


@dataclass(frozen=True)
class Scored:
    #: Scores run from 0 to 100. `n` and `f1` are always there.
    totals: dict[str, Any]
    #: One value for each question. It is None where the question does not count.
    values: dict[str, list[float | None]]


@dataclass(frozen=True)
class Scorer:
    name: str
    #: Takes the turns, and as many answers. A missing answer is None.
    score: Callable[[Sequence[Turn], Sequence[Answer | None]], Scored]


def mean_of(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are not None, or None if there are none."""
    present = [value for value in values if value is not None]
    return math.fsum(present) / len(present) if present else None
