"""Convert question-answering datasets, train Score, TEAM and readers, and compare them.

Each name here is imported on first use, so that `import mcqa_kit` loads no heavy library.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import DataError, DownloadError, McqaError, ModelError, StorageError, UsageError
from .version import __version__

if TYPE_CHECKING:
    from .data.convert import convert as convert
    from .data.listing import datasets as datasets
    from .data.resolve import load as load
    from .diagnostics.analyze.job import analyze as analyze
    from .diagnostics.audit.job import audit as audit
    from .diagnostics.similarity import similarity as similarity
    from .diagnostics.validate import validate as validate
    from .engine.options import TrainOptions as TrainOptions
    from .evaluation.choices import Accuracy as Accuracy
    from .evaluation.choices import ChoiceEvaluation as ChoiceEvaluation
    from .evaluation.spans import SpanEvaluation as SpanEvaluation
    from .evaluation.spans import score as score
    from .experiments.compare import compare as compare
    from .experiments.report import report as report
    from .experiments.study import study as study
    from .experiments.transfer import transfer as transfer
    from .reporting.show import show as show
    from .runner.evaluate import evaluate as evaluate
    from .runner.listing import runs as runs
    from .runner.loading import load_run as load_run
    from .runner.model import ChoiceModel as ChoiceModel
    from .runner.predict import predict as predict
    from .runner.reader_model import ReaderModel as ReaderModel
    from .runner.train import train as train

_HOMES = {
    "Accuracy": "evaluation.choices",
    "ChoiceEvaluation": "evaluation.choices",
    "ChoiceModel": "runner.model",
    "ReaderModel": "runner.reader_model",
    "SpanEvaluation": "evaluation.spans",
    "TrainOptions": "engine.options",
    "analyze": "diagnostics.analyze.job",
    "audit": "diagnostics.audit.job",
    "compare": "experiments.compare",
    "convert": "data.convert",
    "datasets": "data.listing",
    "evaluate": "runner.evaluate",
    "load": "data.resolve",
    "load_run": "runner.loading",
    "predict": "runner.predict",
    "report": "experiments.report",
    "runs": "runner.listing",
    "score": "evaluation.spans",
    "show": "reporting.show",
    "similarity": "diagnostics.similarity",
    "study": "experiments.study",
    "train": "runner.train",
    "transfer": "experiments.transfer",
    "validate": "diagnostics.validate",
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
