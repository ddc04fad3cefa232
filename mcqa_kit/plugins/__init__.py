"""All that a converter, a metric or a method needs from the core."""

from ..engine.embedding import embed
from ..engine.hardware import Hardware, choose_hardware
from ..engine.loading import check_revision, model_revision
from ..engine.objective import Example
from ..engine.options import TrainOptions, option
from ..errors import LabelError, RecordError
from ..files.hashing import digest
from ..progress import tracking
from ..spans.tokens import (
    agreement,
    human_agreement,
    leaving_one_out,
    mean_in_order,
    token_f1,
    tokens,
)
from .converter import Converter, Download, HubCopy, Prompt, Question, Record, label_position
from .method import (
    ChoiceMethod,
    ClassifierMethod,
    Method,
    Output,
    ReaderInput,
    SpanMethod,
    SpanPrediction,
    Task,
    TrainableMethod,
)
from .metric import (
    Answer,
    Metric,
    MetricOptions,
    Scored,
    Scorer,
    Scores,
    Turn,
    cached_values,
    mean_of,
)
from .registry import register

__all__ = [
    "Answer",
    "ChoiceMethod",
    "ClassifierMethod",
    "Converter",
    "Download",
    "Example",
    "Hardware",
    "HubCopy",
    "LabelError",
    "Method",
    "Metric",
    "MetricOptions",
    "Output",
    "Prompt",
    "Question",
    "ReaderInput",
    "Record",
    "RecordError",
    "Scored",
    "Scorer",
    "Scores",
    "SpanMethod",
    "SpanPrediction",
    "Task",
    "TrainOptions",
    "TrainableMethod",
    "Turn",
    "agreement",
    "cached_values",
    "check_revision",
    "choose_hardware",
    "digest",
    "embed",
    "human_agreement",
    "label_position",
    "leaving_one_out",
    "mean_in_order",
    "mean_of",
    "model_revision",
    "option",
    "register",
    "token_f1",
    "tokens",
    "tracking",
]
