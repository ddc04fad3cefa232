"""All that a converter or a metric needs from the core."""

from ..draws import digest
from ..errors import LabelError, RecordError
from ..models.embedding import embed
from ..models.hardware import Hardware, choose_hardware
from ..models.revision import check_revision, model_revision
from ..progress import tracking
from ..spans.tokens import (
    agreement,
    among_themselves,
    leaving_one_out,
    mean_in_order,
    token_f1,
    tokens,
)
from .converter import Converter, Download, HubCopy, Question
from .metric import Metric, MetricOptions, Scores
from .record import Record, label_position
from .registry import register
from .remembering import remembered
from .scorer import Answer, Scored, Scorer, Turn, mean_of

__all__ = [
    "Answer",
    "Converter",
    "Download",
    "Hardware",
    "HubCopy",
    "LabelError",
    "Metric",
    "MetricOptions",
    "Question",
    "Record",
    "RecordError",
    "Scored",
    "Scorer",
    "Scores",
    "Turn",
    "agreement",
    "among_themselves",
    "check_revision",
    "choose_hardware",
    "digest",
    "embed",
    "label_position",
    "leaving_one_out",
    "mean_in_order",
    "mean_of",
    "model_revision",
    "register",
    "remembered",
    "token_f1",
    "tokens",
    "tracking",
]
