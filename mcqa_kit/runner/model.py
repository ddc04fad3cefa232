"""A method with its loaded network, and the model for choice tables."""

import itertools
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..engine.hardware import Hardware, computed_in
from ..engine.options import TrainOptions
from ..errors import ModelError, UsageError, not_finite
from ..evaluation.choices import chance, compute_metrics, is_near_chance
from ..evaluation.ranking import median_spread, scores_alike, to_prediction
from ..plugins.method import ChoiceMethod, Method, Output
from ..tables.schema import Row
from ..version import __version__
from .folder import text_hash
from .plan import Plan
from .record import ChoiceRecord, EvaluationRecord, Setup
from .selection import Rows


class Model(ABC):
    def __init__(
        self, method: Method, network: Any, setup: Setup, options: TrainOptions, hardware: Hardware
    ) -> None:
        from ..engine.distributed import ProcessGroup

        self.method, self.network, self.setup = method, network, setup
        self.options, self.hardware, self.processes = options, hardware, ProcessGroup(hardware)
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
    def computed_in(self) -> str:
        return computed_in(self.hardware.precision, self.hardware.engine, self.release)

    def _record_fields(self, data: Rows, trained_on: set[str], run: Path) -> dict[str, Any]:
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
            "precision": self.hardware.precision,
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
    answer: str
    position: int
    probabilities: list[float]


class ChoiceModel(Model):
    method: ChoiceMethod

    def training_questions(self, plan: Plan) -> list[Row]:
        return [row for each in plan.train for row in each.rows]

    def scores(self, rows: Sequence[Row]) -> Output[list[float]]:
        own = self.processes.shard(rows)
        output = self.method.predict(self.network, own) if own else Output([])
        parts = self.processes.all_gather(self._checked(output, len(own)))
        scores = [
            list(map(float, parts[n % len(parts)].values[n // len(parts)]))
            for n in range(len(rows))
        ]
        if any(len(each) != len(row["choices"]) for each, row in zip(scores, rows, strict=True)):
            raise ModelError(f"The method {self.method.name} must give one score for each choice.")
        if not all(map(math.isfinite, itertools.chain.from_iterable(scores))):
            raise not_finite()
        return Output(scores, sum(part.truncated for part in parts))

    def evaluate(
        self, data: Rows, trained_on: set[str], run: Path
    ) -> tuple[ChoiceRecord, list[Row]]:
        start, seed = time.perf_counter(), self.options.data_seed
        output = self.scores(data.rows)
        pairs = zip(data.rows, output.values, strict=True)
        predicted = [to_prediction(row, scores, seed) for row, scores in pairs]
        metrics, even, n = compute_metrics(predicted), chance(data.rows), len(predicted)
        # With exact ties, any lead over chance is an accident of the tie-breaking.
        at_chance = is_near_chance(metrics["accuracy"], even, n) or not median_spread(output.values)
        record = ChoiceRecord(
            **self._record_fields(data, trained_on, run),
            **metrics,
            variant={
                name: value
                for name, option in self.method.options().items()
                if (value := getattr(self.method, name)) != option.default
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
        found = to_prediction(row, self.scores([row]).values[0], self.options.data_seed)
        return ChoiceAnswer(
            choices[found["prediction"]], found["prediction"], found["probabilities"]
        )
