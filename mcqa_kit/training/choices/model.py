"""A Score or TEAM model, which scores rows and answers single questions."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...engine.classifier import Classifier
from ...engine.encoding import Encoder
from ...engine.methods import Method
from ...engine.objective import Example
from ...engine.prediction import score_choices
from ...errors import UsageError
from ...runs.evaluations import Evaluation
from ...runs.folder import read_run
from ...runs.record import Setup
from ...tables.schema import Row
from ...train_options import TrainOptions, flag
from ..model import Model
from ..plan import Plan
from ..selection import Rows
from .judging import chance, judged, measures, median_spread, scores_alike

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pick:
    answer: str
    position: int
    probabilities: list[float]


class ChoiceModel(Model):
    network: Classifier
    method: Method

    def __init__(self, network: Classifier, method: Method, setup: Setup) -> None:
        super().__init__(network, method, setup)
        self.encoder = Encoder(network.tokenizer, self.limit)

    def lessons(self, plan: Plan) -> tuple[list[Example], int]:
        rows = [row for each in plan.train for row in each.rows]
        encoded = self.encoder.encode(rows)
        if encoded.cut_rows:
            log.warning(
                f"{encoded.cut_rows:,} of {len(rows):,} training rows are cut to {self.limit} "
                "tokens, the context first."
            )
        questions = [Example(s, r["label"]) for s, r in zip(encoded.questions, rows, strict=True)]
        if plan.init is None or read_run(plan.init).setup.method != self.setup.method:
            self.network.renew_head(self.method.starting_bias(questions))
        return questions, encoded.cut_rows

    def scores(self, rows: Sequence[Row]) -> tuple[list[list[float]], int]:
        """Each choice's score, and the number of rows that were cut to fit."""
        encoded = self.encoder.encode(rows)
        scores = score_choices(self.network, self.method, encoded.questions, self.processes)
        return scores, encoded.cut_rows

    def assess(self, data: Rows, trained_on: set[str], run: Path) -> tuple[Evaluation, list[Row]]:
        start, seed = time.perf_counter(), self.method.options.data_seed
        scores, cut_rows = self.scores(data.rows)
        scored = [judged(row, values, seed) for row, values in zip(data.rows, scores, strict=True)]
        facts: dict[str, Any] = self._facts(data, trained_on, run) | measures(scored)
        evaluation = Evaluation(
            **facts,
            variant=" ".join(
                f"{flag(name)} {value}"
                for name, value in self.setup.method_settings.items()
                if value != getattr(TrainOptions, name)
            ),
            n=len(scored),
            chance=chance(data.rows),
            collapsed=scores_alike(scores),
            tied=not median_spread(scores),
            cut_rows=cut_rows,
            seconds=time.perf_counter() - start,
        )
        return evaluation, scored

    def ask(self, question: str, choices: Sequence[str], context: str = "") -> Pick:
        texts = [question, context, *choices]
        if (
            isinstance(choices, str)
            or len(choices) < 2
            or not all(isinstance(t, str) for t in texts)
        ):
            raise UsageError("Give a question, and a list of two or more texts as its choices.")
        row = dict.fromkeys(("id", "source_id", "group_id", "label"), question)
        asked = row | {"context": context, "question": question, "choices": list(choices)}
        found = judged(asked, self.scores([asked])[0][0], self.method.options.data_seed)
        return Pick(
            asked["choices"][found["prediction"]], found["prediction"], found["probabilities"]
        )
