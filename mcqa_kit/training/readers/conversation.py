"""Questions on one passage, of which each may build on those before it."""

from collections.abc import Callable
from dataclasses import dataclass

from ...engine.reading.decoding import Found
from ...engine.reading.windows import Asked, Said
from ...errors import UsageError
from ...layouts.coqa import spoken
from ...layouts.layout import Prediction


@dataclass(frozen=True)
class Reply:
    #: The quoted text, "yes" or "no". None if the passage has no answer.
    answer: str | None
    #: The quoted text, which for yes and no is the evidence, and its characters in the passage.
    quote: str | None
    start: int | None
    end: int | None
    #: y, n or m: whether to ask on about this. None unless the reader has learnt that.
    followup: str | None
    no_answer_probability: float


class Conversation:
    def __init__(self, passage: str, history: int, answer: Callable[[Asked], Found]) -> None:
        self.passage, self._history, self._answer = _text(passage), history, answer
        self._said: list[Said] = []

    def ask(self, question: str) -> Reply:
        turn = len(self._said) if self._history else 0
        earlier = self._said[max(turn - self._history, 0) : turn]
        found = self._answer(Asked(self.passage, _text(question), earlier, turn))
        self._said.append(Said(question, found.span))
        given = prediction_of(self.passage, found)
        start, end = found.span or (None, None)
        answer = given.text and spoken(given)
        return Reply(answer, given.text, start, end, found.followup, found.no_answer_probability)


def prediction_of(context: str, found: Found) -> Prediction:
    text = context[slice(*found.span)] if found.span else None
    return Prediction(text, found.yesno, found.followup)


def _text(given: object) -> str:
    if not isinstance(given, str) or not given.strip():
        raise UsageError(f"{given!r:.60} is no text. Give the passage and each question as text.")
    return given
