"""A reader, which learns from dialogs, answers them, and is scored by their dataset's rules."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...engine.objective import Example
from ...engine.reading.answering import answer
from ...engine.reading.decoding import Found
from ...engine.reading.reader import Reader
from ...engine.reading.targets import SpanLoss, taught
from ...engine.reading.windows import Asked, Windowing
from ...errors import ModelError, UsageError
from ...layouts.layout import Layout
from ...progress import tracking
from ...runs.evaluations import MOSTLY_SILENT, Reading, protocol
from ...runs.record import Setup
from ...scoring.spans import rules_of, score_rows
from ...spans.dialogs import layout_of
from ...tables.reading import Table
from ...tables.schema import Row
from ...train_options import TrainOptions
from ..model import Model
from ..plan import Plan
from ..selection import Rows
from .conversation import Conversation, Reply, prediction_of
from .histories import Protocol, has_dialogs, taught_history
from .turns import asked, flags_of, gold_of, gold_spans, whole_dialogs

log = logging.getLogger(__name__)

_TURNS_AT_ONCE = 4096
_USUAL = Protocol()


class Answered(NamedTuple):
    #: By the rows' ids.
    found: dict[str, Found]
    cut_rows: int
    rules: Layout
    #: The earlier turns that were shown, and whether their answers were `gold` or `predicted`.
    history: int
    answers: str
    always_answer: bool
    #: The options that made a difference, as they are typed.
    variant: str

    @property
    def marks(self) -> list[str]:
        told = protocol(self.rules.name, self.history, self.answers, self.always_answer)
        return [f"{name}:{value}" for name, value in told.items()]


class ReaderModel(Model):
    network: Reader

    def __init__(self, network: Reader, options: TrainOptions, setup: Setup) -> None:
        super().__init__(network, SpanLoss(options), setup)
        self.history: int = setup.method_settings["history"]
        #: Published checkpoints, and runs of 0.1.0, set "no answer" against the best span alone.
        self._marginal = setup.method_settings.get("no_answer") == "marginal"
        if network.model.config.is_encoder_decoder and (self.history or not network.joint):
            raise ModelError(
                f"{options.model} is an encoder with a decoder, which only `reader` with "
                "--history 0 can use. Choose an encoder such as BERT, RoBERTa or DeBERTa."
            )
        self.windowing = Windowing(network.tokenizer, self.limit, options.overlap, network.joint)

    def lessons(self, plan: Plan) -> tuple[list[Example], int]:
        questions, learnt, cut, widened = [], set(), 0, 0
        for data in plan.train:
            history, flags = taught_history(data.table, plan.options), flags_of(data.table)
            dialogs = whole_dialogs(data.table, data.rows)
            spans = gold_spans(dialogs)
            turns = [(d, n) for d in dialogs for n, row in enumerate(d) if row["answer_type"]]
            encoded = self.windowing.encode([asked(*turn, history, spans) for turn in turns])
            for (dialog, turn), windows in zip(turns, encoded, strict=True):
                gold = gold_of(dialog[turn], flags)
                questions.append(taught(windows, gold))
                cut += windows.cut
                widened += gold.span is not None and not windows.passage.holds(gold.span)
            learnt |= flags
        self.network.learn(learnt)
        if widened:
            log.info(f"{widened:,} targets are off the tokens' boundaries, and are moved to them.")
        if cut:
            log.warning(f"{cut:,} training questions are too long, and lose their start.")
        return questions, cut

    def answers(self, table: Table, rows: Sequence[Row], how: Protocol) -> Answered:
        """A turn waits for the answers that its history needs, unless the table has those."""
        how.check(self.setup)
        own_rules = layout_of(table.rows) or self.method.options.rules
        rules = rules_of(table, how.rules or own_rules)
        usual = self.history if has_dialogs(table, rules.name) else 0
        history = usual if how.history is None else how.history
        dialogs = whole_dialogs(table, rows)
        spans = {} if how.predicted_history else gold_spans(dialogs)
        own_answers = not spans
        turns = [(d, n) for d in self.processes.share(dialogs) for n in range(len(d))]
        rounds: dict[int, list[tuple[list[Row], int]]] = {}
        for number, turn in enumerate(turns):
            waits = history and turn[0][0]["id"] not in spans
            place = turn[1] if waits else -1 - number // _TURNS_AT_ONCE
            rounds.setdefault(place, []).append(turn)
        found, cut = {}, 0
        with tracking("Reading", len(turns), "questions") as advance:
            for ready in rounds.values():
                encoded = self.windowing.encode([asked(*turn, history, spans) for turn in ready])
                made = answer(self.network, encoded, how.always_answer, advance, self._marginal)
                for (dialog, number), each in zip(ready, made, strict=True):
                    found[dialog[number]["id"]] = each
                    spans.setdefault(dialog[number]["id"], each.span)
                cut += sum(windows.cut for windows in encoded)
        parts = self.processes.gathered((found, cut))
        unusual = {
            f"--rules {rules.name}": rules.name != own_rules,
            f"--history {history}": history != usual,
            "--predicted-history": how.predicted_history and history,
            "--always-answer": how.always_answer,
        }
        return Answered(
            {key: each for part, _ in parts for key, each in part.items()},
            sum(count for _, count in parts),
            rules,
            history,
            "predicted" if own_answers else "gold",
            how.always_answer,
            " ".join(option for option, applies in unusual.items() if applies),
        )

    def assess(
        self, data: Rows, trained_on: set[str], run: Path, protocol: Protocol = _USUAL
    ) -> tuple[Reading, list[Row]]:
        start = time.perf_counter()
        answered = self.answers(data.table, data.rows, protocol)
        return self.judge(answered, data, trained_on, run, start)

    def judge(
        self, answered: Answered, data: Rows, trained_on: set[str], run: Path, start: float
    ) -> tuple[Reading, list[Row]]:
        rows = data.rows
        given = [prediction_of(row["context"], answered.found[row["id"]]) for row in rows]
        scored = score_rows(rows, given, answered.rules)
        if scored.totals["f1"] is None:
            raise UsageError(
                f"{answered.rules.title}'s rules count none of these {len(rows)} questions. "
                "Evaluate on more of them."
            )
        lines = [
            answer_row(row, answered.found[row["id"]])
            | {"scores": {name: values[number] for name, values in scored.values.items()}}
            for number, row in enumerate(rows)
        ]
        silent = sum(each.text is None for each in given)
        mostly = 100 * silent > MOSTLY_SILENT * len(rows)
        lacking = flags_of(data.table) - set(self.network.flags)
        hidden = data.table.info.rows - len(data.table.labelled)
        remarks = {
            f"{hidden:,} questions have no answers, and are left out.": hidden,
            "It has not learnt yes and no, which this dataset has.": "yesno" in lacking,
            f"It gave no answer to {silent:,} of {len(rows):,} questions.": mostly,
        }
        reading = Reading(
            **self._facts(data, trained_on, run, answered.marks),
            n=scored.totals["n"],
            totals=scored.totals,
            rules=answered.rules.name,
            history=answered.history,
            answers=answered.answers,
            always_answer=answered.always_answer,
            variant=answered.variant,
            remarks=[sentence for sentence, applies in remarks.items() if applies],
            cut_rows=answered.cut_rows,
            seconds=time.perf_counter() - start,
        )
        return reading, lines

    def read(self, passage: str, *, always_answer: bool = False) -> Conversation:
        """A conversation on the passage, which remembers its own earlier turns."""

        def reply(turn: Asked) -> Found:
            encoded = self.windowing.encode([turn])
            return answer(self.network, encoded, always_answer, lambda _: None, self._marginal)[0]

        return Conversation(passage, self.history, reply)

    def ask(self, question: str, context: str, *, always_answer: bool = False) -> Reply:
        """One question that stands alone."""
        return self.read(context, always_answer=always_answer).ask(question)


def answer_row(row: Row, found: Found) -> Row:
    start, end = found.span or (None, None)
    return {
        "id": row["id"],
        "group_id": row["dialog_id"],
        "answer": prediction_of(row["context"], found).text,
        "span_start": start,
        "span_end": end,
        "yesno": found.yesno,
        "followup": found.followup,
        "no_answer_probability": found.no_answer_probability,
    }
