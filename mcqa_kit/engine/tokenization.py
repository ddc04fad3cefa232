"""Turns texts, and each choice with its context and question, into sequences of tokens."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError

#: A column for each token. The first two rows are the tokens' ids and their types.
Tokens = NDArray[np.int32]


_CHECKED = 4


class PairTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        first = len(self.ids(["a"])[0])
        probe = tokenizer("a", "b", return_special_tokens_mask=True)
        ids = probe["input_ids"]
        types = probe.get("token_type_ids", [0] * len(ids))
        plain = [n for n, special in enumerate(probe["special_tokens_mask"]) if not special]
        bounds = [(0, plain[0]), (plain[first - 1] + 1, plain[first]), (plain[-1] + 1, len(ids))]
        self._specials = [(ids[start:end], types[start:end]) for start, end in bounds]
        self._types = types[plain[0]], types[plain[first]]
        #: The ids of the special tokens before and between a pair's texts.
        self.before, self.between, _ = (ids for ids, _ in self._specials)

    def room(self, max_length: int) -> int:
        """The tokens that are left for a pair's texts."""
        room = max_length - sum(len(ids) for ids, _ in self._specials)
        if room < 2:
            raise UsageError(f"--max-length {max_length} leaves no room for text. Raise it.")
        return room

    def tokenise(self, texts: list[str], offsets: bool = False) -> Any:
        # With split_special_tokens, "[SEP]" or "</s>" in a user's text stays ordinary text.
        return self._tokenizer(
            texts,
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            return_offsets_mapping=offsets,
            verbose=False,
        )

    def ids(self, texts: list[str]) -> list[list[int]]:
        """Through the backend alone, which skips the offsets, if that gives the same first ids."""
        plain = list(self.tokenise(texts[:_CHECKED])["input_ids"])
        if len(texts) <= _CHECKED:
            return plain
        if backend := getattr(self._tokenizer, "backend_tokenizer", None):
            # The call above has set the backend's truncation, padding and special tokens.
            found = [e.ids for e in backend.encode_batch_fast(texts, add_special_tokens=False)]
            if found[:_CHECKED] == plain:
                return found
        return list(self.tokenise(texts)["input_ids"])

    def pairs(self, first: list[int], seconds: Iterable[Sequence[int]]) -> list[Tokens]:
        (before, between, after), (first_type, second_type) = self._specials, self._types
        start = before[0] + first + between[0], before[1] + [first_type] * len(first) + between[1]
        shared = np.array(start, np.int32)
        ends = (([*ids, *after[0]], [second_type] * len(ids) + after[1]) for ids in seconds)
        return [np.concatenate((shared, np.array(end, np.int32)), axis=1) for end in ends]


#: With `context`, `question` and `choices`.
_Row = Mapping[str, Any]

_ROWS_AT_ONCE = 1024


class _Block(NamedTuple):
    """The ids of many texts, end to end. Text n is `ids[bounds[n]:bounds[n + 1]]`."""

    template: PairTemplate
    ids: NDArray[np.int32]
    bounds: NDArray[np.int64]


@dataclass(slots=True, eq=False)
class PairSequences(Sequence[Tokens]):
    """A question's sequences. Each is put together when it is read, so that the question's shared
    text is stored once."""

    block: _Block
    #: The numbers of the shared text and of the choices' texts in the block.
    shared: int
    choices: range

    def __len__(self) -> int:
        return len(self.choices)

    def __iter__(self) -> Iterator[Tokens]:
        template, ids, bounds = self.block
        first, *seconds = (
            ids[bounds[n] : bounds[n + 1]].tolist() for n in (self.shared, *self.choices)
        )
        return iter(template.pairs(first, seconds))

    def __getitem__(self, index: Any) -> Any:
        taken = self.choices[index]
        if isinstance(taken, int):
            return next(iter(PairSequences(self.block, self.shared, range(taken, taken + 1))))
        return PairSequences(self.block, self.shared, taken)


def used_ids(groups: Iterable[Sequence[Tokens]]) -> Iterator[NDArray[np.int32]]:
    """Arrays that together hold every id in these sequences."""
    block = None
    for group in groups:
        if not isinstance(group, PairSequences):
            yield from (sequence[0] for sequence in group)
        elif group.block is not block:
            block = group.block
            yield from (block.ids, group[0][0])


@dataclass(frozen=True)
class Encoded:
    #: For each row, one sequence for each choice.
    questions: list[Sequence[Tokens]]
    truncated: int


class ChoiceTokenizer:
    """Gives what `tokenizer(context + " " + question, choice)` gives, where that fits.

    A question's shared text is tokenised once, and truncated alike for all its choices.
    """

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self._template = PairTemplate(tokenizer)
        # A tokenizer without a separator would run the choice into the question's last word.
        self._gap = " " if tokenizer.sep_token is None else ""
        self._room = self._template.room(max_length)

    def encode(self, rows: Sequence[_Row]) -> Encoded:
        questions, truncated = list[Sequence[Tokens]](), 0
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            batch, texts, places = rows[start : start + _ROWS_AT_ONCE], list[list[int]](), []
            for row, (first, seconds, is_long) in zip(batch, self._parts(batch), strict=True):
                if is_long:
                    first, seconds = self._truncate(row, first, seconds)
                    truncated += 1
                places.append((len(texts), range(len(texts) + 1, len(texts) + 1 + len(seconds))))
                texts += [first, *seconds]
            ids = np.fromiter(itertools.chain.from_iterable(texts), np.int32)
            block = _Block(self._template, ids, np.cumsum([0, *map(len, texts)]))
            questions += (PairSequences(block, *place) for place in places)
        return Encoded(questions, truncated)

    def would_truncate(self, rows: Sequence[_Row]) -> list[bool]:
        batches = (
            rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)
        )
        return [is_long for batch in batches for _, _, is_long in self._parts(batch)]

    def _parts(self, rows: Sequence[_Row]) -> Iterator[tuple[list[int], list[list[int]], bool]]:
        """Each row's shared tokens, those of its choices, and whether they are too many."""
        prompts = [" ".join(filter(None, (row["context"], row["question"]))) for row in rows]
        choices = [self._gap + choice for row in rows for choice in row["choices"]]
        texts = list(dict.fromkeys(prompts + choices))
        ids = dict(zip(texts, self._template.ids(texts), strict=True))
        for row, prompt in zip(rows, prompts, strict=True):
            first, seconds = ids[prompt], [ids[self._gap + c] for c in row["choices"]]
            yield first, seconds, len(first) + max(map(len, seconds)) > self._room

    def _truncate(
        self, row: _Row, prompt: list[int], choices: list[list[int]]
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
