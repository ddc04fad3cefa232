"""A method with its loaded network, and the model for choice tables."""

import itertools
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..data.resolve import tables_of
from ..engine.hardware import Hardware, computed_in
from ..engine.options import TrainOptions
from ..errors import ModelError, UsageError, not_finite
from ..evaluation.choices import chance, compute_metrics, is_near_chance
from ..evaluation.ranking import median_spread, scores_alike, to_prediction
from ..files.hashing import digest
from ..files.paths import PathLike
from ..plugins.method import ChoiceMethod, Method, Output, Task
from ..tables.reading import Table
from ..tables.schema import Row
from ..version import __version__
from .folder import SCORES, text_hash, unfinished_folder
from .journal import Journal
from .plan import Plan
from .record import ChoiceRecord, EvaluationRecord, Setup
from .selection import Rows
from .tasks import task_of


def counted(rows: Sequence[Row], detail: str) -> int:
    return sum(bool(row.get(detail)) for row in rows)


class Model(ABC):
    def __init__(
        self, method: Method, network: Any, setup: Setup, options: TrainOptions, hardware: Hardware
    ) -> None:
        from ..engine.distributed import ProcessGroup

        self.method, self.network, self.setup = method, network, setup
        self.options, self.hardware, self.processes = options, hardware, ProcessGroup(hardware)
        #: Where the run's dataset is looked for by its name.
        self.workdir: PathLike | None = None
        self._tasks: dict[Path, Task] = {}
        #: This release, if another one trained the model.
        self.release = None if setup.settings["mcqa-kit"] == __version__ else __version__

    @abstractmethod
    def training_questions(self, plan: Plan) -> Sequence[Any]:
        """What the method's `build_examples` takes."""

    @abstractmethod
    def evaluate(
        self, data: Rows, trained_on: set[str], run: Path
    ) -> tuple[EvaluationRecord, list[Row]]:
        """The result, and each row's scores. `trained_on` has the hashes of the training rows."""

    @property
    def precision(self) -> str:
        return (
            self.hardware.precision
            if self.method.runs_locally
            else "as-served"
            if self.method.uses_model
            else "exact"
        )

    @property
    def computed_in(self) -> str:
        return computed_in(self.precision, self.hardware.engine, self.release)

    def task_settings(self, table: Table) -> dict[str, Any]:
        return self.method.task_settings(self._task(table))

    def _task(self, table: Table | None) -> Task:
        """A question that stands alone is asked as those of the run's own dataset are."""
        if table is None and self.setup.task:
            split = self.setup.validation[0].table.split
            table = tables_of(self.setup.datasets[0], self.workdir).table(split)
        if table is None or self.setup.train:
            return Task("", self.setup.kind, None, lambda: ("", []), self.options.seed)
        if table.path not in self._tasks:
            self._tasks[table.path] = task_of(table, self.method, self.options.seed)
        return self._tasks[table.path]

    @contextmanager
    def _network_for(self, table: Table | None, run: Path | None) -> Iterator[Any]:
        """With a `run`, a method that only predicts can resume after an interruption."""
        task = self._task(table)
        if run is None or table is None or self.setup.train or self.setup.model_path is None:
            yield self.method.for_task(self.network, task)
            return
        folder = unfinished_folder(run) if unfinished_folder(run).is_dir() else run / SCORES
        key = digest(
            self.setup.identity, table.info.fingerprint, self.computed_in, self.task_settings(table)
        )
        journal = Journal(folder, key, self.processes.rank)
        yield self.method.for_task(self.network, replace(task, journal=journal))
        self.processes.all_gather("every process has finished")
        # A new run's journal goes with its folder, once the run has been written.
        if folder == run / SCORES:
            journal.remove()

    def _record_fields(
        self, data: Rows, trained_on: set[str], run: Path, rows: list[Row]
    ) -> dict[str, Any]:
        setup = self.setup
        return {
            "run": run,
            "method": setup.method,
            "title": setup.title,
            "setup_fields": setup.signature_fields,
            "train": setup.train,
            "data": data.selection,
            "picked_here": data.table.info.fingerprint in setup.picked_on,
            "seen_rows": sum(text_hash(row) in trained_on for row in data.rows),
            "precision": self.precision,
            "task": self.task_settings(data.table),
            "metrics": self.method.summarize(rows),
            "invalid": counted(rows, "invalid"),
            "dropped_shots": counted(rows, "dropped_shots"),
            "engine": self.hardware.engine,
            "release": self.release,
        }

    def _checked(self, output: Output[Any], count: int) -> Output[Any]:
        """A method may be anyone's code."""
        if not isinstance(output, Output) or len(output.values) != count:
            raise ModelError(
                f"The method {self.method.name} must return an Output with one value for each "
                "input."
            )
        return output


@dataclass(frozen=True)
class ChoiceAnswer:
    #: These two are None for a generated answer that cannot be parsed.
    answer: str | None
    position: int | None
    probabilities: list[float] | None


class ChoiceModel(Model):
    method: ChoiceMethod

    def training_questions(self, plan: Plan) -> Sequence[Row]:
        if len(plan.train) == 1:
            return plan.train[0].rows
        return [row for each in plan.train for row in each.rows]

    def scores(
        self, rows: Sequence[Row], table: Table | None = None, run: Path | None = None
    ) -> Output[list[float]]:
        """Each process takes a run of neighbouring rows, which often share their passage."""
        rank, count = self.processes.rank, self.processes.count
        own = rows[len(rows) * rank // count : len(rows) * (rank + 1) // count]
        with self._network_for(table, run) as network:
            output = self.method.predict(network, own) if own else Output([])
        parts = self.processes.all_gather(self._checked(output, len(own)))
        scores = [list(map(float, each)) for part in parts for each in part.values]
        if any(len(each) != len(row["choices"]) for each, row in zip(scores, rows, strict=True)):
            raise ModelError(f"The method {self.method.name} must give one score for each choice.")
        if not all(map(math.isfinite, itertools.chain.from_iterable(scores))):
            raise not_finite()
        details = [each for part in parts for each in part.details or [{}] * len(part.values)]
        return Output(scores, sum(part.truncated for part in parts), details)

    def predictions(self, rows: Sequence[Row], output: Output[list[float]]) -> list[Row]:
        """A method that names its `prediction` has neither a ranking nor probabilities."""
        made = []
        for row, scores, own in zip(rows, output.values, output.details or (), strict=True):
            made.append(to_prediction(row, scores, self.options.data_seed) | own)
            if "prediction" in own:
                ranked = [] if own["prediction"] is None else [own["prediction"]]
                made[-1] |= {"ranking": ranked, "probabilities": None}
        return made

    def evaluate(
        self, data: Rows, trained_on: set[str], run: Path
    ) -> tuple[ChoiceRecord, list[Row]]:
        start = time.perf_counter()
        output = self.scores(data.rows, data.table, run)
        predicted = self.predictions(data.rows, output)
        metrics, even, n = compute_metrics(predicted), chance(data.rows), len(predicted)
        # With exact ties, any lead over chance is an accident of the tie-breaking.
        at_chance = is_near_chance(metrics["accuracy"], even, n) or not median_spread(output.values)
        record = ChoiceRecord(
            **self._record_fields(data, trained_on, run, predicted),
            **metrics,
            variant={
                name: value
                for name, option in self.method.options().items()
                if (value := getattr(self.method, name)) != option.default and self.setup.train
            },
            n=n,
            chance=even,
            collapsed=bool(self.setup.train) and at_chance and scores_alike(output.values),
            cut_rows=output.truncated,
            seconds=time.perf_counter() - start,
        )
        return record, predicted

    def ask(self, question: str, choices: Sequence[str], context: str = "") -> ChoiceAnswer:
        all_text = all(isinstance(each, str) for each in (question, context, *choices))
        if isinstance(choices, str) or len(choices) < 2 or not all_text:
            raise UsageError("Give a question, and a list of two or more texts as its choices.")
        row: Row = dict.fromkeys(("id", "source_id", "group_id", "question"), question)
        row |= {"context": context, "choices": list(choices), "label": None, "meta": "{}"}
        (found,) = self.predictions([row], self.scores([row]))
        position = found["prediction"]
        return ChoiceAnswer(
            None if position is None else choices[position], position, found["probabilities"]
        )
