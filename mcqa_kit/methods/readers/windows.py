"""A turn's features: overlapping windows on its context, with the earlier answers marked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...engine.tokenization import PairTemplate, Tokens
from ...errors import ModelError
from ...plugins.method import ReaderInput, Span

_AT_ONCE = 256


@dataclass(frozen=True)
class Passage:
    ids: list[int]
    #: The positions of the tokens that are more than whitespace. Only these bound an answer.
    non_space: NDArray[Any]
    #: Their characters, without the whitespace that some tokenizers count to a token.
    starts: NDArray[Any]
    ends: NDArray[Any]

    def covering(self, span: Span) -> tuple[int, int] | None:
        """The first and the last non_space token that the span touches, by their number in
        `non_space`."""
        first = int(self.ends.searchsorted(span[0], "right"))
        last = int(self.starts.searchsorted(span[1])) - 1
        return (first, last) if first <= last else None

    def holds(self, span: Span) -> bool:
        """Whether the span lies on the boundaries of tokens."""
        covered = self.covering(span)
        return covered is not None and self.characters(*covered) == span

    def characters(self, first: int, last: int) -> Span:
        return int(self.starts[first]), int(self.ends[last])


def passages(template: PairTemplate, contexts: Iterable[str]) -> dict[str, Passage]:
    texts, found = list(dict.fromkeys(contexts)), dict[str, Passage]()
    for start in range(0, len(texts), _AT_ONCE):
        batch = texts[start : start + _AT_ONCE]
        encoded = template.tokenise(batch, offsets=True)
        made = map(_passage, batch, encoded["input_ids"], encoded["offset_mapping"])
        found.update(zip(batch, made, strict=True))
    return found


def _passage(text: str, ids: list[int], offsets: list[Span]) -> Passage:
    inked = np.flatnonzero(~np.char.isspace(np.frombuffer(text.encode("utf-32-le"), "<U1")))
    first, after = inked.searchsorted(np.array(offsets, int).reshape(-1, 2).T)
    non_space = np.flatnonzero(first < after)
    return Passage(ids, non_space, inked[first[non_space]], inked[after[non_space] - 1] + 1)


#: A window's further rows. Bit k of a mark is set on the turn that lies k + 1 back. A part is
#: SPECIAL, CONTEXT or, on the question, the turn's number from 1.
MARKS, PARTS = 2, 3
SPECIAL, CONTEXT = -1, 0


@dataclass(frozen=True)
class Windows:
    passage: Passage
    sequences: list[Tokens]
    #: For each sequence, the passage's tokens that it holds.
    ranges: list[range]
    #: Whether the question itself was too long, and lost its start.
    truncated: bool


class WindowTokenizer:
    def __init__(self, tokenizer: Any, max_length: int, overlap: int, joint: bool) -> None:
        """A `joint` reader sees the earlier questions, and has one limit for both texts."""
        self._template, self._overlap, self._joint = PairTemplate(tokenizer), overlap, joint
        if not tokenizer.is_fast or self._template.before != [tokenizer.cls_token_id]:
            raise ModelError(
                f"{tokenizer.name_or_path} cannot be a reader, which needs a fast tokenizer that "
                "starts with a class token. Choose an encoder such as BERT, RoBERTa or DeBERTa."
            )
        self._room = self._template.room(max_length)

    def encode(self, turns: Sequence[ReaderInput]) -> list[Windows]:
        found = passages(self._template, (asked.context for asked in turns))
        texts = list({text: None for asked in turns for text in self._questions(asked)})
        ids = dict(zip(texts, self._template.ids(texts), strict=True)) if texts else {}
        return [
            self._windows(asked, found[asked.context], [ids[t] for t in self._questions(asked)])
            for asked in turns
        ]

    def _questions(self, asked: ReaderInput) -> list[str]:
        """The newest first, so that the turn's own always starts at the same place."""
        earlier = [said.question for said in reversed(asked.history)] if self._joint else []
        return [asked.question, *earlier]

    def _windows(self, asked: ReaderInput, passage: Passage, questions: list[list[int]]) -> Windows:
        most, template = self._room // 2 if self._joint else self._room, self._template
        kept = [questions[0][-most:], *questions[1:]]
        question = [token for each in kept for token in each][:most]
        told = [1 << back >> 1 for back, each in enumerate(kept) for _ in each][:most]
        marks = np.zeros(len(passage.ids), np.int32)
        for back, said in enumerate(reversed(asked.history)):
            if said.span and (covered := passage.covering(said.span)):
                marks[passage.non_space[covered[0]] : passage.non_space[covered[1]] + 1] |= (
                    1 << back
                )
        size, count = self._room - len(question) * self._joint, len(passage.ids)
        overlap = min(self._overlap, size // 2)
        starts = range(0, max(count - overlap, 1), size - overlap)
        ranges = [range(start, min(start + size, count)) for start in starts]
        pairs = template.pairs(question, (passage.ids[r.start : r.stop] for r in ranges))
        lead, sequences = 1 + len(question) + len(template.between), []
        for pair, held in zip(pairs, ranges, strict=True):
            sequence = np.zeros((4, pair.shape[1]), np.int32)
            sequence[:2], sequence[PARTS] = pair, SPECIAL
            asking, reading = slice(1, 1 + len(question)), slice(lead, lead + len(held))
            sequence[MARKS, asking], sequence[PARTS, asking] = told, asked.turn + 1
            sequence[MARKS, reading] = marks[held.start : held.stop]
            sequence[PARTS, reading] = CONTEXT
            sequences.append(sequence)
        return Windows(passage, sequences, ranges, len(questions[0]) > most)
