"""A model for span tables, which answers dialogs and is scored by their dataset's rules."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

from ..errors import UsageError
from ..evaluation.spans import rules_of, score_rows, tokenization
from ..notices import count_notice, notice_if
from ..plugins.method import HistoryTurn, Output, ReaderInput, SpanLabel, SpanMethod, SpanPrediction
from ..progress import Advance, tracking
from ..spans.dialogs import layout_of
from ..spans.formats.coqa import spoken
from ..spans.formats.layout import Layout, Prediction
from ..tables.reading import Table
from ..tables.schema import Row
from .history import (
    ReaderProtocol,
    flags_of,
    gold_answers,
    has_dialogs,
    labelled_turns,
    reader_input,
    whole_dialogs,
)
from .model import Model
from .plan import Plan
from .record import MAX_ABSTENTION, SpanRecord, protocol_fields
from .selection import Rows


@dataclass(frozen=True)
class Reply:
    #: The quoted text, "yes" or "no". None if the passage has no answer.
    answer: str | None
    #: The quoted text, which for yes and no is the evidence, and its characters in the passage.
    quote: str | None
    start: int | None
    end: int | None
    #: y, n or m: whether to ask on about this. None unless the reader was trained on that.
    followup: str | None
    no_answer_probability: float


class Conversation:
    def __init__(
        self, passage: str, history: int, answer: Callable[[ReaderInput], SpanPrediction]
    ) -> None:
        self.passage, self._history, self._answer = _text(passage), history, answer
        self._turns: list[HistoryTurn] = []

    def ask(self, question: str) -> Reply:
        turn = len(self._turns) if self._history else 0
        earlier = self._turns[max(turn - self._history, 0) : turn]
        found = self._answer(ReaderInput(self.passage, _text(question), earlier, turn))
        self._turns.append(as_history({"question": question, "context": self.passage}, found))
        given = prediction_of(self.passage, found)
        start, end = found.span or (None, None)
        answer = given.text and spoken(given)
        return Reply(answer, given.text, start, end, found.followup, found.no_answer_probability)


def prediction_of(context: str, found: SpanPrediction) -> Prediction:
    text = context[slice(*found.span)] if found.span else found.text
    return Prediction(text, found.yesno, found.followup)


def as_history(row: Row, found: SpanPrediction) -> HistoryTurn:
    return HistoryTurn(row["question"], found.span, prediction_of(row["context"], found).text)


def _text(given: object) -> str:
    if not isinstance(given, str) or not given.strip():
        raise UsageError(f"{given!r:.60} is not text. Give the passage and each question as text.")
    return given


_TURNS_AT_ONCE = 4096
_DEFAULT = ReaderProtocol()


class Answered(NamedTuple):
    #: By the rows' ids.
    found: dict[str, SpanPrediction]
    details: dict[str, dict[str, Any]]
    truncated: int
    rules: Layout
    #: The earlier turns that were shown, and whether their answers were `gold` or `predicted`.
    history: int
    answers: str
    always_answer: bool
    #: The options that made a difference.
    variant: dict[str, Any]

    @property
    def protocol(self) -> dict[str, Any]:
        return protocol_fields(self.rules.name, self.history, self.answers, self.always_answer)


class ReaderModel(Model):
    method: SpanMethod

    @property
    def history(self) -> int:
        return self.method.history or 0

    def training_questions(self, plan: Plan) -> list[tuple[ReaderInput, SpanLabel]]:
        method = cast(SpanMethod, plan.method)
        return [
            each for data in plan.train for each in labelled_turns(data.table, data.rows, method)
        ]

    def _predict(
        self, network: Any, turns: list[ReaderInput], always_answer: bool, advance: Advance
    ) -> Output[SpanPrediction]:
        output = self.method.predict_spans(network, turns, always_answer, advance)
        return self._checked(output, len(turns))

    def answers(
        self, table: Table, rows: Sequence[Row], how: ReaderProtocol, run: Path | None = None
    ) -> Answered:
        """A turn waits for the answers that its history needs, unless the table has those."""
        how.check(self.setup)
        own_rules = layout_of(table.rows) or self.method.rules
        rules = rules_of(table, how.rules or own_rules)
        # Without training, a method is not bound to the history that its first dataset had.
        is_free = self.setup.model_path is not None and self.setup.options.get("history") is None
        usual = self.method.default_history if is_free else self.history
        default = usual if has_dialogs(table, rules.name) else 0
        history = default if how.history is None else how.history
        dialogs = whole_dialogs(table, rows)
        earlier = {} if how.predicted_history else gold_answers(dialogs)
        own_answers = not earlier
        turns = [(d, n) for d in self.processes.shard(dialogs) for n in range(len(d))]
        rounds: dict[int, list[tuple[list[Row], int]]] = {}
        for number, turn in enumerate(turns):
            waits = history and turn[0][0]["id"] not in earlier
            place = turn[1] if waits else -1 - number // _TURNS_AT_ONCE
            rounds.setdefault(place, []).append(turn)
        found, details, truncated = {}, dict[str, dict[str, Any]](), 0
        with (
            tracking("Predicting", len(turns), "questions") as advance,
            self._network_for(table, run) as network,
        ):
            for ready in rounds.values():
                inputs = [reader_input(*turn, history, earlier) for turn in ready]
                made = self._predict(network, inputs, how.always_answer, advance)
                for (dialog, number), each in zip(ready, made.values, strict=True):
                    found[dialog[number]["id"]] = each
                    earlier.setdefault(dialog[number]["id"], as_history(dialog[number], each))
                ids = (dialog[number]["id"] for dialog, number in ready)
                details |= dict(zip(ids, made.details or (), strict=False))
                truncated += made.truncated
        parts = self.processes.all_gather((found, details, truncated))
        unusual = {
            "rules": (rules.name, rules.name != own_rules),
            "history": (history, history != default),
            "predicted_history": (True, how.predicted_history and history),
            "always_answer": (True, how.always_answer),
        }
        return Answered(
            {key: each for part in parts for key, each in part[0].items()},
            {key: each for part in parts for key, each in part[1].items()},
            sum(part[2] for part in parts),
            rules,
            history,
            "predicted" if own_answers else "gold",
            how.always_answer,
            {name: value for name, (value, applies) in unusual.items() if applies},
        )

    def evaluate(
        self, data: Rows, trained_on: set[str], run: Path, protocol: ReaderProtocol = _DEFAULT
    ) -> tuple[SpanRecord, list[Row]]:
        start = time.perf_counter()
        answered = self.answers(data.table, data.rows, protocol, run)
        return self.score(answered, data, trained_on, run, start)

    def score(
        self, answered: Answered, data: Rows, trained_on: set[str], run: Path, start: float
    ) -> tuple[SpanRecord, list[Row]]:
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
            | answered.details.get(row["id"], {})
            | {"scores": {name: values[number] for name, values in scored.values.items()}}
            for number, row in enumerate(rows)
        ]
        abstained = sum(each.text is None for each in given)
        mostly = 100 * abstained > MAX_ABSTENTION * len(rows)
        lacks_flag = "yesno" in flags_of(data.table) and not any(
            each.yesno or each.text for each in answered.found.values()
        )
        notices = [
            *count_notice("unlabelled", data.table.info.rows - len(data.table.labelled)),
            *notice_if(lacks_flag, "no_yes_no_head"),
            *notice_if(mostly, "mostly_abstained", count=abstained, total=len(rows)),
        ]
        record = SpanRecord(
            **self._record_fields(data, trained_on, run, lines),
            n=scored.totals["n"],
            totals=scored.totals,
            rules=answered.rules.name,
            history=answered.history,
            answers=answered.answers,
            always_answer=answered.always_answer,
            tokens=tokenization(rows).get("tokens"),
            variant=answered.variant,
            own_notices=notices,
            cut_rows=answered.truncated,
            seconds=time.perf_counter() - start,
        )
        return record, lines

    def read(self, passage: str, *, always_answer: bool = False) -> Conversation:
        """A conversation on the passage, which remembers its own earlier turns."""

        def reply(turn: ReaderInput) -> SpanPrediction:
            with self._network_for(None, None) as network:
                return self._predict(network, [turn], always_answer, lambda _: None).values[0]

        return Conversation(passage, self.history, reply)

    def ask(self, question: str, context: str, *, always_answer: bool = False) -> Reply:
        """One question that stands alone."""
        return self.read(context, always_answer=always_answer).ask(question)


def answer_row(row: Row, found: SpanPrediction) -> Row:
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
