"""A measure of answer similarity, as a plug-in declares it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
