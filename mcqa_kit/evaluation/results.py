"""What the results on both kinds of table share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import UsageError
from ..results import Result
from ..tables.schema import Row

if TYPE_CHECKING:
    from .rows import AnsweredRows, TableSource
    from .slices import Slice


@dataclass(frozen=True, kw_only=True)
class Sliced(Result):
    """A result that `--by` and `--exclude` add to."""

    by: str | None = None
    slices: list["Slice"] = field(default_factory=list)
    macro_average: "Slice | None" = None
    #: On all rows, and on those that are not excluded. All else in the result is on the latter.
    exclusion: list["Slice"] = field(default_factory=list)


Found = TypeVar("Found", bound=Sliced)


@dataclass(frozen=True, kw_only=True)
class Evaluation(Sliced):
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
    #: Each row's scores, and their table. Neither is a part of the JSON.
    scored: list[Row] = field(default_factory=list, repr=False, compare=False)
    source: "TableSource | None" = field(default=None, repr=False, compare=False)

    @property
    def accuracy_norm(self) -> float | None:
        """For `cloze`: the accuracy of each choice's log-likelihood per character."""
        return self.metrics.get("accuracy_norm")

    @staticmethod
    def score_of(row: Row) -> float | None:
        """Of one of the `scored` rows, from 0 to 100. None if it does not count."""
        raise NotImplementedError

    @property
    def answered(self) -> "AnsweredRows":
        """The rows that count, beside their questions."""
        from .answers import Answers
        from .rows import AnsweredRows

        if self.source is None:
            raise UsageError("The run has several datasets. Choose one with --dataset.")
        counted = [row for row in self.scored if self.score_of(row) is not None]
        return AnsweredRows(self.source, {"": Answers.of([counted], self.score_of)})

    def as_json(self) -> dict[str, Any]:
        own = super().as_json()
        return self.metrics | {k: v for k, v in own.items() if k not in ("scored", "source")}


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
