"""Turns a question with several correct answers into questions with one."""

from collections.abc import Sequence
from typing import NamedTuple

from ..convert_options import ConvertOptions
from ..draws import digest, shuffled
from ..plugins import Question, RecordError

_WRONG_CHOICES = 3


class Dropped(Exception):
    """The question gives no row. The message is the reason, by which such questions are counted."""


class Variant(NamedTuple):
    choices: Sequence[str]
    label: int | None


def keep_single(question: Question) -> Variant:
    correct = set(_correct_positions(question))
    if len(correct) > 1:
        raise Dropped("several correct answers")
    return Variant(question.choices, correct.pop())


def expand(question: Question, options: ConvertOptions) -> list[Variant]:
    """One variant for each entry of the correct answers: that answer and three wrong ones."""
    right = [question.choices[position] for position in _correct_positions(question)]
    wrong = [text for text in dict.fromkeys(question.choices) if text not in right]
    if not wrong:
        raise Dropped("no wrong answer")
    content = digest(options.seed, question.context, question.question, question.choices)
    variants = []
    for entry, answer in enumerate(right):
        drawn = shuffled(wrong, content, entry, "wrong")[:_WRONG_CHOICES]
        if options.repeats:
            drawn = (drawn * _WRONG_CHOICES)[:_WRONG_CHOICES]
        choices = shuffled([answer, *drawn], content, entry, "order")
        variants.append(Variant(choices, choices.index(answer)))
    return variants


def _correct_positions(question: Question) -> Sequence[int]:
    correct, choices = question.correct, question.choices
    if not isinstance(choices, list | tuple) or not all(isinstance(c, str) for c in choices):
        raise RecordError("the choices are not a list of texts")
    if not isinstance(correct, list | tuple) or not all(
        type(position) is int and 0 <= position < len(choices) for position in correct
    ):
        raise RecordError(
            f"the correct answers {correct!r} are not positions from 0 to {len(choices) - 1}"
        )
    if not correct:
        raise Dropped("no correct answer")
    return correct
