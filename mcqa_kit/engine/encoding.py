"""Turns each choice, with its context and question, into one sequence of tokens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .template import Template, Tokens

#: With `context`, `question` and `choices`.
Row = Mapping[str, Any]

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Encoded:
    #: For each row, one sequence for each choice.
    questions: list[list[Tokens]]
    cut_rows: int


class Encoder:
    """Gives what `tokenizer(context + " " + question, choice)` gives, where that fits.

    A question's shared text is tokenised once, and cut alike for all its choices.
    """

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self._template = Template(tokenizer)
        # A tokenizer without a separator would run the choice into the question's last word.
        self._gap = " " if tokenizer.sep_token is None else ""
        self._room = self._template.room(max_length)

    def encode(self, rows: Sequence[Row]) -> Encoded:
        questions, cut_rows = [], 0
        for row, (first, seconds, cut) in zip(rows, self._parts(rows), strict=True):
            questions.append(
                self._template.pairs(*self._cut(row, first, seconds) if cut else (first, seconds))
            )
            cut_rows += cut
        return Encoded(questions, cut_rows)

    def would_cut(self, rows: Sequence[Row]) -> list[bool]:
        return [cut for _, _, cut in self._parts(rows)]

    def _parts(self, rows: Sequence[Row]) -> Iterator[tuple[list[int], list[list[int]], bool]]:
        """Each row's shared tokens, those of its choices, and whether they are too many."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch = rows[start : start + _ROWS_AT_ONCE]
            prompts = [" ".join(filter(None, (row["context"], row["question"]))) for row in batch]
            choices = [self._gap + choice for row in batch for choice in row["choices"]]
            texts = list(dict.fromkeys(prompts + choices))
            ids = dict(zip(texts, self._template.ids(texts), strict=True))
            for row, prompt in zip(batch, prompts, strict=True):
                first, seconds = ids[prompt], [ids[self._gap + c] for c in row["choices"]]
                yield first, seconds, len(first) + max(map(len, seconds)) > self._room

    def _cut(
        self, row: Row, prompt: list[int], choices: list[list[int]]
    ) -> tuple[list[int], list[list[int]]]:
        """The context loses its end first. Then the question loses its start, and choices their
        ends, whichever is the longer."""
        asked = len(prompt)
        if row["context"]:
            asked = len(self._template.ids([" " + row["question"]])[0]) if row["question"] else 0
        context, question = prompt[: len(prompt) - asked], prompt[len(prompt) - asked :]
        longest = min(max(map(len, choices)), max(self._room - asked, self._room // 2))
        left = self._room - longest
        kept = context[: max(left - asked, 0)] + question[max(asked - left, 0) :]
        return kept, [choice[:longest] for choice in choices]
