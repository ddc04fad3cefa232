"""Writes the prompt for a question, with its few-shot examples."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...errors import UsageError
from ...files.cells import letter
from ...files.hashing import digest
from ...plugins.method import ReaderInput, Task

#: A question's fields: the table's columns, those of its `meta`, and for a dialog its `history`.
Fields = Mapping[str, Any]
#: A question's own prompt, and its answer.
Shot = tuple[str, str]
_FIELD = re.compile(r"\{([\w-]+)\}")


def fill(template: str | Callable[[Fields], str], fields: Fields) -> str:
    """Braces in the fields' own text are left alone. A line with only empty fields is left out."""
    if callable(template):
        return template(fields)
    lines = []
    for line in template.split("\n"):
        names = _FIELD.findall(line)
        if unknown := [name for name in names if name not in fields]:
            known = ", ".join(f"{{{name}}}" for name in fields)
            raise UsageError(f"The prompt has the field {{{unknown[0]}}}. These rows have {known}.")
        if not names or any(fields[name] not in ("", None) for name in names):
            lines.append(
                _FIELD.sub(lambda m: "" if fields[m[1]] is None else str(fields[m[1]]), line)
            )
    return "\n".join(lines)


def choice_fields(row: Fields, shown: Sequence[str]) -> Fields:
    """`shown` are the choices in the order of their letters. The label is not among the fields."""
    lettered = "\n".join(f"{letter(n)}. {text}" for n, text in enumerate(shown))
    own = {"context": row["context"], "question": row["question"], "choices": lettered}
    return {**own, **json.loads(row["meta"]), **own}


def turn_fields(turn: ReaderInput) -> Fields:
    history = "".join(
        f"Q: {each.question}\n\nA: {each.answer or NO_ANSWER}\n\n" for each in turn.history
    )
    facts = {name: turn.facts.get(name) for name in ("title", "section_title", "background")}
    return {"context": turn.context, "question": turn.question, "history": history, **facts}


NO_ANSWER = "unknown"


class FewShot:
    """Draws examples from the train split, and never from a question's own group or passage."""

    def __init__(
        self, task: Task, count: int, per_question: bool, as_shot: Callable[[Any], Shot]
    ) -> None:
        self._count, self._seed, self._per_question = count, task.seed, per_question
        self._pool = task.train()[1] if count else []
        self._shot = functools.cache(lambda number: as_shot(self._pool[number]))

    def examples(self, question: Any) -> list[Shot]:
        key, own = _identity(question)
        taken: list[int] = []
        for number in self._order(key if self._per_question else ""):
            if len(taken) == self._count:
                break
            if own.isdisjoint(_identity(self._pool[number])[1]):
                taken.append(number)
        if len(taken) < self._count:
            raise UsageError(
                f"The train split has only {len(taken)} questions outside the group of {key!r}. "
                "Lower --shots."
            )
        return list(map(self._shot, taken))

    def _order(self, key: str) -> Iterator[int]:
        """A seeded shuffle of the pool, which is carried only as far as it is read."""
        moved: dict[int, int] = {}
        for place in range(len(self._pool)):
            other = place + int(digest("shots", self._seed, key, place), 16) % (
                len(self._pool) - place
            )
            yield moved.get(other, other)
            moved[other] = moved.get(place, place)


def _identity(question: Any) -> tuple[str, set[Any]]:
    """A question's id, and what an example may not share with it."""
    if isinstance(question, Mapping):
        texts = question["context"] or (question["question"], *sorted(question["choices"]))
        return question["id"], {("group", question["group_id"]), texts}
    turn = question if isinstance(question, ReaderInput) else question[0]
    return turn.facts.get("id", turn.question), {turn.context}


def as_messages(shots: Sequence[Shot], question: str) -> list[dict[str, str]]:
    turns = [*(text for shot in shots for text in shot), question]
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(turns)]


def as_plain_text(shots: Sequence[Shot], question: str) -> str:
    return "".join(f"{prompt} {answer}\n\n" for prompt, answer in shots) + question
