"""Convert question-answering datasets, train Score, TEAM and readers, and compare them.

Each name here is imported on first use, so that `import mcqa_kit` loads no heavy library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import DataError, DownloadError, McqaError, ModelError, StorageError, UsageError
from .version import __version__

if TYPE_CHECKING:
    from .analysis.analyze import analyze as analyze
    from .answer_similarity.measure import similarity as similarity
    from .auditing.audit import audit as audit
    from .auditing.validate import validate as validate
    from .comparing.choice_predictions import ChoiceEvaluation as ChoiceEvaluation
    from .comparing.compare import compare as compare
    from .conversion.convert import convert as convert
    from .conversion.listing import datasets as datasets
    from .conversion.resolve import load as load
    from .display.show import show as show
    from .evaluation import evaluate as evaluate
    from .reporting.report import report as report
    from .scoring.spans import SpanEvaluation as SpanEvaluation
    from .scoring.spans import score as score
    from .studies.study import study as study
    from .studies.transfer import transfer as transfer
    from .train_options import TrainOptions as TrainOptions
    from .training.choices.model import ChoiceModel as ChoiceModel
    from .training.choices.results import Accuracy as Accuracy
    from .training.loading import load_run as load_run
    from .training.predict import predict as predict
    from .training.readers.model import ReaderModel as ReaderModel
    from .training.train import train as train

_HOMES = {
    "Accuracy": "training.choices.results",
    "ChoiceEvaluation": "comparing.choice_predictions",
    "ChoiceModel": "training.choices.model",
    "ReaderModel": "training.readers.model",
    "SpanEvaluation": "scoring.spans",
    "TrainOptions": "train_options",
    "analyze": "analysis.analyze",
    "audit": "auditing.audit",
    "compare": "comparing.compare",
    "convert": "conversion.convert",
    "datasets": "conversion.listing",
    "evaluate": "evaluation",
    "load": "conversion.resolve",
    "load_run": "training.loading",
    "predict": "training.predict",
    "report": "reporting.report",
    "score": "scoring.spans",
    "show": "display.show",
    "similarity": "answer_similarity.measure",
    "study": "studies.study",
    "train": "training.train",
    "transfer": "studies.transfer",
    "validate": "auditing.validate",
}

__all__ = [
    "DataError",
    "DownloadError",
    "McqaError",
    "ModelError",
    "StorageError",
    "UsageError",
    "__version__",
]
__all__ += list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
