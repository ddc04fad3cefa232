"""What the results on both kinds of table share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results import Result


@dataclass(frozen=True, kw_only=True)
class Evaluation(Result):
    dataset: str
    split: str
    provenance: str
    #: Whether the rows are a part of the split that was kept out of training.
    held_out: bool = False
    #: The questions without a prediction, and the predictions without a question.
    missing: int = 0
    unknown: int = 0
    #: The answers that cannot be parsed, which count as wrong.
    invalid: int = 0
    #: These are None for a file of predictions.
    run: Path | None = None
    method: str | None = None
    method_title: str | None = None
    #: The time that tokenizing and predicting took.
    eval_seconds: float | None = None
    #: The method's further metrics, each of which is also a key of the JSON.
    metrics: dict[str, Any] = field(default_factory=dict)

    @property
    def accuracy_norm(self) -> float | None:
        """For `cloze`: the accuracy of each choice's log-likelihood per character."""
        return self.metrics.get("accuracy_norm")

    def as_json(self) -> dict[str, Any]:
        return self.metrics | super().as_json()


@dataclass(frozen=True)
class Preview:
    """What `evaluate` gives for a dry run."""

    prompt: str


@dataclass(frozen=True, kw_only=True)
class Training(Evaluation):
    run: Path
    #: For cross-validation, these two are one fold's on average.
    train_rows: int
    epochs: float
    #: The time and the questions of the optimizer's steps alone, over all epochs.
    train_seconds: float
    train_questions: int
    #: The epoch whose model was kept, or None for folds, which each have their own.
    kept_epoch: int | None
    out_of_fold: Path | None = None
