"""What a run folder records: the run's setup, its training, and each evaluation of its model."""

from pathlib import Path
from typing import Any

import msgspec

from ..engine.hardware import computed_in
from ..engine.options import as_flags
from ..evaluation.choices import is_near_chance
from ..notices import Notice, count_notice, notice_if
from ..results import Signature
from ..tables.info import TableInfo
from ..tables.schema import Row

FORMAT = 2
#: A reader that abstains on more than this share, of 100, scores by the unanswerable ones alone.
MAX_ABSTENTION = 90
#: Each step by which rows were selected, such as ("sample", 500) and then ("seed", 0).
Sampling = tuple[tuple[str, int | float | str], ...]


class Selection(msgspec.Struct, frozen=True):
    """The rows of a table that were used."""

    table: TableInfo
    rows: int
    #: Empty for all labelled rows.
    sampling: Sampling = ()

    @property
    def sampled(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.sampling)

    @property
    def is_held_out(self) -> bool:
        return bool({"held-out", "fold"} & dict(self.sampling).keys())

    @property
    def key(self) -> tuple[str, str]:
        """Equal for the same rows, whatever files or names they came from."""
        return self.table.fingerprint, self.sampled

    @property
    def signature(self) -> str:
        return self.table.signature + f"[{self.sampled}]" * bool(self.sampling)


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """All that a run's model depends on."""

    method: str
    #: The method's title and kind, so that a run can be reported where its plug-in is absent.
    title: str
    kind: str
    #: The fields of TrainOptions and the method's own options, as they were given.
    options: dict[str, Any]
    #: Those that shape the result, as they were resolved.
    settings: dict[str, Any]
    method_settings: dict[str, Any]
    #: The method's own defaults for `settings`, in which two methods may differ and still pair.
    defaults: dict[str, Any] = {}
    #: What a method that only predicts took from its dataset, such as the prompt.
    task: dict[str, Any] = {}
    #: The model's name without its revision, and where it is if the run has no copy of it.
    model_name: str = ""
    model_path: str | None = None
    #: How a command names each dataset, and its rows to train and to evaluate on.
    datasets: list[str] = []
    train: list[Selection] = []
    validation: list[Selection] = []
    #: The fingerprints of the tables on which this model, or one that it started from, was
    #: selected.
    picked_on: list[str] = []
    versions: dict[str, str] = {}
    #: Equal for runs that started from runs that differ in nothing but their seed.
    lineage: str = ""
    #: The method and the datasets of each run that led to this one, oldest first.
    ancestors: list[tuple[str, str]] = []

    @property
    def trained_on(self) -> str:
        return "+".join(each.table.dataset for each in self.train)

    @property
    def seed(self) -> int | None:
        """None for a method whose result does not depend on one."""
        return self.settings.get("seed")

    @property
    def shared_settings(self) -> dict[str, Any]:
        """What a fair comparison holds equal. After the same search, each has its own rate."""
        own = ("seed", "lr") if "lr_search" in self.settings else ("seed",)
        return {name: value for name, value in self.settings.items() if name not in own}

    @property
    def identity(self) -> dict[str, Any]:
        """Equal for two runs that do the same work."""
        rows = {
            role: "+".join("".join(each.key) for each in getattr(self, role))
            for role in ("train", "validation")
        }
        return {"method": self.method} | self.settings | self.method_settings | self.task | rows

    @property
    def signature_fields(self) -> dict[str, Any]:
        train = "+".join(each.signature for each in self.train)
        start = {
            "method": self.method,
            "train": train or ("as-published" if self.model_name else None),
        }
        return start | self.settings | self.method_settings


class EvaluationRecord(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    run: Path
    method: str
    title: str
    #: The run's own part of the signature.
    setup_fields: dict[str, Any]
    train: list[Selection]
    data: Selection
    n: int
    #: The model is the epoch that scored best on this same table.
    picked_here: bool
    #: The rows that were truncated to fit the model.
    cut_rows: int
    #: The rows whose text is also that of a row that was trained on.
    seen_rows: int
    precision: str
    engine: str = "auto"
    #: The release that evaluated the model, if another one trained it.
    release: str | None = None
    seconds: float
    #: The options of the method, or of a reader's evaluation, that are not at their defaults.
    variant: dict[str, Any]
    task: dict[str, Any] = {}
    #: The method's further metrics.
    metrics: dict[str, Any] = {}
    #: The rows whose answer could not be parsed, and those whose prompt lost few-shot examples.
    invalid: int = 0
    dropped_shots: int = 0
    #: What only this kind of model has to say.
    own_notices: list[Notice] = []
    #: The model gives a question's choices all but equal scores, and is no better than chance.
    collapsed: bool = False
    #: `identity` as text, for whoever reads the file. Nothing here reads it back.
    signature: str = ""

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "signature", str(self.identity))

    @property
    def computed_in(self) -> str:
        return computed_in(self.precision, self.engine, self.release)

    @property
    def identity(self) -> Signature:
        data = {"data": f"{self.data.signature},{self.computed_in}"}
        return Signature(data | self.protocol | self.setup_fields)

    @property
    def score(self) -> float:
        """The number by which epochs are selected and runs are compared."""
        raise NotImplementedError

    def score_of(self, row: Row) -> float | None:
        """The same for one row of its scores. None if the row does not count."""
        raise NotImplementedError

    @property
    def protocol(self) -> dict[str, Any]:
        """What it depends on, beside the run, the rows and the precision."""
        return self.task

    @property
    def is_default(self) -> bool:
        """Whether it was evaluated as it is without options."""
        return True

    @property
    def near_chance(self) -> bool:
        return False

    @property
    def notices(self) -> list[Notice]:
        sources = " and ".join(
            f"{each.rows:,} rows of {each.table.dataset} {each.table.split} "
            f"({each.table.provenance})"
            for each in self.train
        )
        unusual = any(
            each.table.provenance in ("unofficial", "unverified")
            or each.table.dataset != self.data.table.dataset
            for each in self.train
        )
        varied = "trained_with" if self.train and self.is_default else "evaluated_with"
        return [
            *notice_if(self.variant, varied, options=as_flags(self.variant)),
            *self.own_notices,
            *notice_if(unusual, "trained_on", data=sources),
            *notice_if(self.picked_here, "selected_here"),
            *count_notice("seen_in_training", self.seen_rows, total=self.data.rows),
            *count_notice("truncated", self.cut_rows, total=self.data.rows),
            *count_notice("dropped_shots", self.dropped_shots, total=self.data.rows),
            *count_notice("invalid_answers", self.invalid, total=self.data.rows),
        ]


class ChoiceRecord(EvaluationRecord, frozen=True, kw_only=True):
    accuracy: float
    map_at_3: float | None
    mrr: float | None
    calibration_error: float | None
    chance: float

    @property
    def score(self) -> float:
        return self.accuracy

    def score_of(self, row: Row) -> float:
        return 100.0 * bool(row["prediction"] == row["label"])

    @property
    def near_chance(self) -> bool:
        return is_near_chance(self.accuracy, self.chance, self.n)

    @property
    def notices(self) -> list[Notice]:
        weak = notice_if(self.near_chance, "near_chance", chance=self.chance)
        return ([Notice("collapsed")] if self.collapsed else weak) + super().notices


class SpanRecord(EvaluationRecord, frozen=True, kw_only=True):
    rules: str
    #: The scorer's.
    totals: dict[str, Any]
    #: The earlier turns that it saw, and whether their answers were `gold` or `predicted`.
    history: int
    answers: str
    always_answer: bool
    #: `characters` if answers in a script without spaces were split into them.
    tokens: str | None = None

    @property
    def score(self) -> float:
        return float(self.totals["f1"])

    def score_of(self, row: Row) -> float | None:
        value: float | None = row["scores"]["f1"]
        return value

    @property
    def protocol(self) -> dict[str, Any]:
        fields = protocol_fields(self.rules, self.history, self.answers, self.always_answer)
        return fields | ({"tokens": self.tokens} if self.tokens else {}) | self.task

    @property
    def is_default(self) -> bool:
        return not self.variant


def protocol_fields(rules: str, history: int, answers: str, always_answer: bool) -> dict[str, Any]:
    return {
        "rules": rules,
        "shown-history": f"{history}-{answers}" if history else "none",
        "abstains": "never" if always_answer else "freely",
    }


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `run.json`. For a method that only predicts, the training's fields are
    empty."""

    format: int = FORMAT
    setup: Setup
    #: When the run ended, in ISO form and UTC.
    finished: str
    #: The time and the questions of the optimizer's steps alone, over all epochs.
    train_seconds: float
    train_questions: int
    processes: int
    #: The training rows that were truncated to fit the model.
    cut_rows: int
    #: The loss of each step.
    losses: list[float]
    #: The validation score after each epoch, and the epoch whose model was kept, from 1.
    epoch_scores: list[float]
    kept_epoch: int
    #: The EvaluationRecord that ended the run, for each dataset.
    validation: list[Any]
    #: The way from the run's folder to each dataset that is named by its path.
    relative_datasets: dict[str, str | None] = {}
    #: The version that training began with, of each library that was patched before it resumed.
    resumed_from: dict[str, str] = {}

    @property
    def train_rows(self) -> int:
        return sum(each.rows for each in self.setup.train)


def differences(a: dict[str, Any], b: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: [a.get(name), b.get(name)] for name in a | b if a.get(name) != b.get(name)}
