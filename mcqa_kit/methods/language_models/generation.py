"""`generate`: the model writes its answer, on this machine or behind a server."""

import re
from collections.abc import Sequence
from typing import Any

from ...engine.hardware import Hardware
from ...engine.options import TrainOptions, option
from ...errors import UsageError
from ...evaluation.answer_parsing import parse_choice
from ...plugins.method import (
    ChoiceMethod,
    ChoiceRow,
    Output,
    ReaderInput,
    SpanMethod,
    SpanPrediction,
    Task,
)
from ...progress import Advance, tracking
from ...spans.tokens import tokens
from .base import (
    LETTERED,
    LanguageModelMethod,
    Prompted,
    as_output,
    cleaned_choices,
    distinct_choices,
)
from .prompts import NO_ANSWER, Shot, fill, turn_fields
from .sessions import Answered, Query

_DIALOG = "{title}\n{section_title}\n{background}\n{context}\n\n{history}Q: {question}\n\nA:"
_ABSTENTIONS = {(NO_ANSWER,), ("unanswerable",), ("cannotanswer",), ("no", "answer")}
#: Stands for an answer that cannot be parsed, since an empty one would count as an abstention.
_UNPARSEABLE = "[unparseable]"


class Generate(LanguageModelMethod, ChoiceMethod, SpanMethod):
    name, title, kind = "generate", "Generate", "any"
    default_history = 1000
    can_always_answer = False

    history: int | None = option(
        None, "The earlier turns in a dialog's prompt; by default all.", ge=0
    )
    max_new_tokens: int = option(48, "The most tokens in a generated answer.", ge=1)
    endpoint: str | None = option(None, "The URL of an OpenAI-compatible server, ending in /v1.")
    concurrency: int = option(8, "The requests to --endpoint at a time.", "runtime", ge=1)
    timeout: float = option(120.0, "The seconds to wait for one reply.", "runtime", gt=0)
    retries: int = option(5, "How often a failed request is tried again.", "runtime", ge=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.endpoint is not None and not re.fullmatch(r"https?://[^@?#\s]+", self.endpoint):
            raise UsageError(
                "--endpoint is a URL such as http://localhost:8000/v1. It is stored with the run, "
                "so put any key in MCQA_KIT_API_KEY."
            )

    @property
    def runs_locally(self) -> bool:
        return self.endpoint is None

    def on_chosen(self) -> None:
        if self.endpoint is not None:
            from .endpoint import allow

            allow(self.endpoint)

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> Any:
        return super().load(model, hardware, options) if self.runs_locally else options.model

    def for_task(self, network: Any, task: Task) -> Prompted:
        if self.endpoint is None:
            return super().for_task(network, task)
        from .endpoint import Endpoint

        limits = self.concurrency, self.timeout, self.retries
        return Prompted(
            Endpoint(self.endpoint, network, *limits, task.journal), task, self._few_shot(task)
        )

    def predict(self, network: Prompted, rows: Sequence[ChoiceRow]) -> Output[list[float]]:
        with tracking("Generating", len(rows), "answers") as advance:
            answers = self._generate(network, rows, advance)
        values, details = [], []
        for row, answer in zip(rows, answers, strict=True):
            shown, texts = distinct_choices(network.task, row), cleaned_choices(network.task, row)
            found = parse_choice(self._reply(answer), shown)
            position = None if found is None else texts.index(shown[found])
            values.append([float(n == position) for n in range(len(texts))])
            details.append(
                {"prediction": position, "generated": answer.value, "invalid": found is None}
            )
        return as_output(values, answers, details)

    def predict_spans(
        self, network: Prompted, turns: Sequence[ReaderInput], always_answer: bool, advance: Advance
    ) -> Output[SpanPrediction]:
        if always_answer:
            raise UsageError(
                "A language model cannot be kept from abstaining. Reword --prompt instead."
            )
        answers = self._generate(network, turns, advance)
        values, details = [], []
        for answer in answers:
            text = self._reply(answer).partition("\n")[0].strip()
            abstains = tokens(text) in _ABSTENTIONS
            written = None if abstains else text if tokens(text) else _UNPARSEABLE
            values.append(SpanPrediction(None, no_answer_probability=float(abstains), text=written))
            details.append({"generated": answer.value, "invalid": not tokens(text)})
        return as_output(values, answers, details)

    def _generate(
        self, network: Prompted, questions: Sequence[Any], advance: Advance
    ) -> list[Answered]:
        session, task, few_shot = network
        queries = [Query(few_shot.examples(each), self._ask(task, each)) for each in questions]
        return list(session.generate(queries, self.max_new_tokens, advance))

    def _reply(self, answer: Answered) -> str:
        """Reasoning is no answer, even where the tokens ran out before its end. Without a chat
        template, the model goes on to invent the next question after one line."""
        text = str(answer.value).rpartition("</think>")[2].partition("<think>")[0].strip()
        return text if self._converses else text.partition("\n")[0]

    @property
    def _converses(self) -> bool:
        return self.chat or self.endpoint is not None

    def _default_template(self, task: Task) -> Any:
        """A chat model is told what to reply. A base model follows the pattern of its prompt."""
        template: Any
        if task.kind == "choice":
            template, instruction = (
                LETTERED,
                "Reply with the letter of the correct choice, and nothing else.",
            )
        else:
            template = task.prompt.question if task.prompt else _DIALOG
            instruction = (
                "Answer the last question from the passage in a few words, and nothing else. If "
                f"the passage does not tell, reply {NO_ANSWER}."
            )
        return (
            f"{instruction}\n\n{template}"
            if self._converses and isinstance(template, str)
            else template
        )

    def _ask(self, task: Task, question: Any, shown: Sequence[str] = ()) -> str:
        if isinstance(question, ReaderInput):
            return fill(self._template(task), turn_fields(question))
        return super()._ask(task, question, shown)

    def _shot(self, task: Task, question: Any) -> Shot:
        if task.kind == "choice":
            asked, letter = super()._shot(task, question)
            text = cleaned_choices(task, question)[question["label"]]
            return asked, letter if "{choices}" in self._template(task) else text
        turn, label = question
        return self._ask(task, turn), label.answer if label.answerable else NO_ANSWER
