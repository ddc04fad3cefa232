"""A context as tokens, with the way from characters to tokens and back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..template import Template

#: The first character, and the one after the last.
Span = tuple[int, int]

_AT_ONCE = 256


@dataclass(frozen=True)
class Passage:
    ids: list[int]
    #: The positions of the tokens that are more than whitespace. Only these bound an answer.
    solid: NDArray[Any]
    #: Their characters, without the whitespace that some tokenizers count to a token.
    starts: NDArray[Any]
    ends: NDArray[Any]

    def covering(self, span: Span) -> tuple[int, int] | None:
        """The first and the last solid token that the span touches, by their number in `solid`."""
        first = int(self.ends.searchsorted(span[0], "right"))
        last = int(self.starts.searchsorted(span[1])) - 1
        return (first, last) if first <= last else None

    def holds(self, span: Span) -> bool:
        """Whether the span lies on the boundaries of tokens."""
        covered = self.covering(span)
        return covered is not None and self.characters(*covered) == span

    def characters(self, first: int, last: int) -> Span:
        return int(self.starts[first]), int(self.ends[last])


def passages(template: Template, contexts: Iterable[str]) -> dict[str, Passage]:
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
    solid = np.flatnonzero(first < after)
    return Passage(ids, solid, inked[first[solid]], inked[after[solid] - 1] + 1)
