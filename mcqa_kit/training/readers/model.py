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
from ...errors import UsageError
from ...layouts import layout_named
from ...layouts.layout import Layout
from ...progress import tracking
from ...runs.evaluations import Reading, protocol
from ...runs.record import Setup
from ...scoring.spans import rules_of, score_rows
from ...spans.dialogs import dialogs_of, layout_of
from ...tables.reading import Table
from ...tables.schema import Row
from ...train_options import TrainOptions
from ..model import Model
from ..plan import Plan
from ..selection import Rows
from .conversation import Conversation, Reply, prediction_of
from .histories import Protocol, has_dialogs, taught_history
from .turns import asked, flags_of, gold_of, target_of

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
        self.windowing = Windowing(network.tokenizer, self.limit, options.overlap, network.joint)

    def lessons(self, plan: Plan) -> tuple[list[Example], int]:
        questions, learnt, cut, widened = [], set(), 0, 0
        for data in plan.train:
            history, flags = taught_history(data.table, plan.options), flags_of(data.table)
            spans = {row["id"]: target_of(row) for row in data.rows}
            turns = [(dialog, n) for dialog in dialogs_of(data.rows) for n in range(len(dialog))]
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
        rules = self._rules(table, how.rules)
        usual = self.history if has_dialogs(table, rules.name) else 0
        history = usual if how.history is None else how.history
        dialogs = dialogs_of(rows)
        hidden = any(row["answer_type"] is None for dialog in dialogs for row in dialog[:-1])
        own_answers = how.predicted_history or hidden
        spans = {} if own_answers else {row["id"]: target_of(row) for row in rows}
        turns = [(d, n) for d in self.processes.share(dialogs) for n in range(len(d))]
        rounds: dict[int, list[tuple[list[Row], int]]] = {}
        for number, turn in enumerate(turns):
            place = turn[1] if own_answers and history else number // _TURNS_AT_ONCE
            rounds.setdefault(place, []).append(turn)
        found, cut = {}, 0
        with tracking("Reading", len(turns), "questions") as advance:
            for ready in rounds.values():
                encoded = self.windowing.encode([asked(*turn, history, spans) for turn in ready])
                made = answer(self.network, encoded, how.always_answer, advance)
                for (dialog, number), each in zip(ready, made, strict=True):
                    found[dialog[number]["id"]] = each
                    spans.setdefault(dialog[number]["id"], each.span)
                cut += sum(windows.cut for windows in encoded)
        parts = self.processes.gathered((found, cut))
        unusual = {
            f"--rules {rules.name}": how.rules and rules.name != self._own_rules(table),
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
        lacking = flags_of(data.table) - set(self.network.flags)
        remarks = {
            "It has not learnt yes and no, which this dataset has.": "yesno" in lacking,
            f"It gave no answer to {silent:,} of {len(rows):,} questions.": silent
            > 0.9 * len(rows),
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
            return answer(self.network, encoded, always_answer, lambda amount: None)[0]

        return Conversation(passage, self.history, reply)

    def ask(self, question: str, context: str, *, always_answer: bool = False) -> Reply:
        """One question that stands alone."""
        return self.read(context, always_answer=always_answer).ask(question)

    def _own_rules(self, table: Table) -> str | None:
        """A run's --rules hold for its own datasets, and for tables that tell no layout."""
        chosen, stated = self.method.options.rules, layout_of(table.rows)
        trained = table.info.dataset in (each.table.dataset for each in self.setup.validation)
        return (chosen if trained else None) or stated or chosen

    def _rules(self, table: Table, asked_for: str | None) -> Layout:
        name = asked_for or self._own_rules(table)
        return layout_named(name) if name else rules_of(table, None)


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
