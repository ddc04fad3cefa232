"""What a run folder says about its run."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ..tables.info import TableInfo
from ..train_options import kind_for

FORMAT = 1


class Selection(msgspec.Struct, frozen=True):
    """The rows of a table that were used."""

    table: TableInfo
    rows: int
    #: How they were drawn, in words without spaces. Empty for all labelled rows.
    drawn: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """Equal for the same rows, whatever files or names they came from."""
        return self.table.fingerprint, self.drawn

    @property
    def signature(self) -> str:
        return self.table.signature + (f"[{self.drawn}]" if self.drawn else "")


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """All that a trained model depends on."""

    method: str
    #: The fields of TrainOptions.
    options: dict[str, Any]
    #: Those that shape the result, as they were resolved. Two runs pair only if these are equal.
    settings: dict[str, Any]
    #: The same for the options that only this method has.
    method_settings: dict[str, Any]
    #: How a command names each dataset, and its rows to train and to evaluate on.
    datasets: list[str]
    train: list[Selection]
    validation: list[Selection]
    #: The fingerprints of the tables on which this model, or one that it started from, was picked.
    picked_on: list[str]
    versions: dict[str, str]
    #: Equal for runs that started from runs that differ in nothing but their seed.
    lineage: str = ""
    #: The method and the datasets of each run that led to this one, oldest first.
    ancestors: list[tuple[str, str]] = []

    @property
    def learnt(self) -> str:
        return "+".join(each.table.dataset for each in self.train)

    @property
    def kind(self) -> str:
        return kind_for(self.method)

    @property
    def paired_settings(self) -> dict[str, Any]:
        """What Score and TEAM must share. After the same search, each has its own rate."""
        searched = "lr_search" in self.settings
        return {k: v for k, v in self.settings.items() if not (searched and k == "lr")}

    @property
    def identity(self) -> dict[str, Any]:
        """Equal for two runs that do the same work."""
        rows = {
            role: "+".join("".join(each.key) for each in getattr(self, role))
            for role in ("train", "validation")
        }
        return {"method": self.method} | self.settings | self.method_settings | rows

    @property
    def signature(self) -> str:
        settings = self.settings | self.method_settings
        marks = [f"{name}:{value}" for name, value in settings.items()]
        learnt = "+".join(each.signature for each in self.train) or "as-published"
        return "|".join([f"method:{self.method}", f"train:{learnt}", *marks])


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `run.json`."""

    format: int = FORMAT
    setup: Setup
    #: When training ended, in ISO form and UTC.
    finished: str
    #: The time and the questions of the optimizer's steps alone, over all epochs.
    train_seconds: float
    train_questions: int
    processes: int
    #: The training rows whose text had to be cut to fit the model.
    cut_rows: int
    #: The loss of each step.
    losses: list[float]
    #: The validation score after each epoch, and the epoch whose model was kept, from 1.
    epoch_scores: list[float]
    kept_epoch: int
    #: What ended the run, for each dataset: an Evaluation, or a Reading if it is of spans.
    validation: list[Any]
    #: The way from the run's folder to each dataset that is named by its path.
    relative_datasets: dict[str, str | None] = {}

    @property
    def train_rows(self) -> int:
        return sum(each.rows for each in self.setup.train)


def training_facts(runs: Sequence[Run]) -> dict[str, Any]:
    """Of one run, or of all the folds."""
    rows, questions = sum(r.train_rows for r in runs), sum(r.train_questions for r in runs)
    return {
        "train_rows": round(rows / len(runs)),
        "epochs": questions / rows,
        "train_seconds": sum(run.train_seconds for run in runs),
        "train_questions": questions,
    }


def differences(a: dict[str, Any], b: dict[str, Any]) -> dict[str, list[Any]]:
    return {name: [a.get(name), b.get(name)] for name in a | b if a.get(name) != b.get(name)}
