"""The tokens and the F1 that the scorers of CoQA, QuAC and SQuAD share."""

import functools
import itertools
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence

Words = tuple[str, ...]

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


@functools.lru_cache(maxsize=2**16)
def piece_tokens(piece: str) -> Words:
    """The tokens of a text without whitespace. An article between other marks parts it in two."""
    bare = piece.lower()
    if not bare.isalnum():
        bare = bare.translate(_NO_PUNCTUATION)
        if not bare.isalnum():
            return tuple(_ARTICLE.sub(" ", bare).split())
    return () if bare in ("a", "an", "the") else (bare,)


@functools.lru_cache(maxsize=2**10)
def tokens(text: str) -> Words:
    """In lower case, without ASCII punctuation and without articles.

    >>> tokens("The U.S. Navy's ship")
    ('us', 'navys', 'ship')
    """
    return tuple([token for piece in text.split() for token in piece_tokens(piece)])


def token_f1(given: Words, right: Words) -> float:
    """From 0 to 1. It is 0 where no token is shared, even if neither side has any."""
    if given == right:
        return float(bool(given))
    distinct = set(right)
    shared = len(distinct.intersection(given))
    if not shared:
        return 0.0
    # Counting is slow, and matters only where both sides repeat a token.
    if len(distinct) < len(right) and len(set(given)) < len(given):
        shared = (Counter(given) & Counter(right)).total()
    # QuAC's HEQ compares two such values, so they must round as the official script's do.
    precision, recall = shared / len(given), shared / len(right)
    return 2 * precision * recall / (precision + recall)


def agreement(given: Words, right: Words) -> float:
    """The F1 of CoQA and SQuAD, for which two answers without tokens agree."""
    return 1.0 if given == right else token_f1(given, right)


def human_agreement(
    references: Sequence[Words], measure: Callable[[Words, Words], float]
) -> list[float]:
    """Each reference's score against the best of the others. The measure is symmetric."""
    best = [0.0] * len(references)
    for one, other in itertools.combinations(range(len(references)), 2):
        if best[one] < 1 or best[other] < 1:
            score = measure(references[one], references[other])
            best[one], best[other] = max(best[one], score), max(best[other], score)
    return best


def mean_in_order(values: Sequence[float]) -> float:
    """Adds from left to right, as the official scripts did before Python's `sum` changed."""
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


def leaving_one_out(scores: Sequence[float]) -> float:
    """The mean, over leaving each reference out, of the best score among the rest."""
    best = max(scores)
    if len(scores) == 1 or scores.count(best) > 1:
        return mean_in_order([best] * len(scores))
    second = sorted(scores)[-2]
    return mean_in_order([second if score == best else best for score in scores])
