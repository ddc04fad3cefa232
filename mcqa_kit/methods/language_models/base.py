"""What the three methods share: their options, and the way from a question to its prompt."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

from ...errors import UsageError
from ...files.cells import letter
from ...files.hashing import digest, source_code
from ...plugins import Hardware, Method, Output, Task, TrainOptions, option
from ...plugins.method import ChoiceRow
from .prompts import FewShot, Shot, choice_fields, fill
from .sessions import Answered, LocalSession, render

LETTERED = "{context}\nQuestion: {question}\n{choices}\nAnswer:"


class Prompted(NamedTuple):
    """A model that is ready for one table."""

    session: Any
    task: Task
    few_shot: FewShot


class LanguageModelMethod(Method):
    takes_language_model = True
    defaults: ClassVar = {"max_length": 4096}

    shots: int = option(0, "The few-shot examples, which --seed draws from the train split.", ge=0)
    shots_per_question: bool = option(False, "Draw other examples for each question.")
    prompt: str | None = option(None, r"A template, such as 'Q: {context} {question}\nA:'.")
    chat: bool = option(False, "Use the model's chat template.")

    def __post_init__(self) -> None:
        if self.shots_per_question and not self.shots:
            raise UsageError("--shots-per-question needs --shots.")
        if self.prompt is not None and not re.search(r"\{[\w-]+\}", self.prompt):
            raise UsageError("--prompt needs a field, such as {question}.")

    @property
    def uses_seed(self) -> bool:
        return self.shots > 0

    def default_precision(self, model: str, options: TrainOptions) -> str:
        from ...engine.language_model import stored_precision

        return stored_precision(model, options.trust_remote_code)

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> Any:
        from ...engine.language_model import LanguageModel

        return LanguageModel(model, hardware, options)

    def for_task(self, network: Any, task: Task) -> Prompted:
        return Prompted(LocalSession(network, self.chat, task.journal), task, self._few_shot(task))

    def task_settings(self, task: Task) -> dict[str, Any]:
        parts = self._template(task), task.prompt.choice if task.prompt else str
        code = [
            each if isinstance(each, str) else "" if each is str else source_code(each)
            for each in parts
        ]
        return {"template": digest(code)[:8], "shots-from": task.train()[0] if self.shots else None}

    def preview(self, model: str, options: TrainOptions, task: Task, question: Any) -> str:
        tokenizer = None
        if self.chat and self.runs_locally:
            from ...engine.language_model import PromptTokenizer

            tokenizer = PromptTokenizer(model, options)
        return render(tokenizer, self._few_shot(task).examples(question), self._ask(task, question))

    def _few_shot(self, task: Task) -> FewShot:
        return FewShot(task, self.shots, self.shots_per_question, partial(self._shot, task))

    def _template(self, task: Task) -> Any:
        return self.prompt.replace(r"\n", "\n") if self.prompt else self._default_template(task)

    def _default_template(self, task: Task) -> Any:
        return LETTERED

    def _ask(self, task: Task, question: Any, shown: Sequence[str] = ()) -> str:
        """A question's own prompt. By default its choices are `shown` once each, in their order."""
        stripped = {**question, "question": question["question"].strip()}
        return fill(
            self._template(task), choice_fields(stripped, shown or distinct_choices(task, question))
        )

    def _shot(self, task: Task, question: Any) -> Shot:
        correct = cleaned_choices(task, question)[question["label"]]
        return self._ask(task, question), letter(distinct_choices(task, question).index(correct))


def cleaned_choices(task: Task, row: ChoiceRow) -> list[str]:
    return list(map(task.prompt.choice if task.prompt else str, row["choices"]))


def distinct_choices(task: Task, row: ChoiceRow) -> list[str]:
    """A repeated choice is nearly always a wrong one, so showing it twice gives the answer away."""
    return list(dict.fromkeys(cleaned_choices(task, row)))


def as_output(
    values: list[Any], answers: Sequence[Answered], details: list[dict[str, Any]]
) -> Output[Any]:
    dropped = [
        each | {"dropped_shots": a.dropped_shots} for each, a in zip(details, answers, strict=True)
    ]
    return Output(values, sum(each.truncated for each in answers), dropped)
