"""Numbers the tokens of pairs of texts, a batch at a time. Each distinct word is tokenized once."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

_PAIRS_AT_ONCE = 8192
Numbered = list[tuple[int, ...]]


def numbered_pairs(
    references: Sequence[str], candidates: Sequence[str], tokenize: Callable[[str], list[str]]
) -> Iterator[tuple[Numbered, Numbered]]:
    """`tokenize` must treat what stands between two spaces alike wherever it stands."""
    numbers: dict[str, int] = {}

    @functools.cache
    def of_word(word: str) -> tuple[int, ...]:
        return tuple(numbers.setdefault(token, len(numbers)) for token in tokenize(word))

    chain = itertools.chain.from_iterable
    for start in range(0, len(references), _PAIRS_AT_ONCE):
        right, given = (side[start : start + _PAIRS_AT_ONCE] for side in (references, candidates))
        tokens = {t: tuple(chain(map(of_word, t.rstrip().split(" ")))) for t in {*right, *given}}
        yield list(map(tokens.__getitem__, right)), list(map(tokens.__getitem__, given))
