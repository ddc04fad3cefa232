"""Exact searches for the run of whitespace-separated pieces that best matches an answer."""

from collections.abc import Sequence
from typing import NamedTuple

from .tokens import Words, leaving_one_out, piece_tokens


class SpanMatch(NamedTuple):
    f1: float
    start: int
    end: int


def hits(text: str, wanted: set[str]) -> list[tuple[int, int, int, Words]]:
    """Each piece with a wanted token: its start, its end, the tokens before it, and its own.

    The best run starts and ends with such a piece.
    """
    found, before, end = [], 0, 0
    for piece in text.split():
        own = piece_tokens(piece)
        end = text.find(piece, end) + len(piece)
        if not wanted.isdisjoint(own):
            found.append((end - len(piece), end, before, own))
        before += len(own)
    return found


def best_span(text: str, answer: Words) -> SpanMatch | None:
    """The run with the highest F1; then the one with the fewest characters; then the earliest.

    >>> best_span("He saw the big, red barn.", ("red", "barn"))
    SpanMatch(f1=1.0, start=16, end=25)
    """
    places, size = hits(text, set(answer)), len(answer)
    best, best_start, best_end = 0.0, 0, 0
    for first, (start, _, skipped, _) in enumerate(places):
        lacking = list(answer)
        for last in range(first, len(places)):
            _, end, before, own = places[last]
            both = before + len(own) - skipped + size
            # Even with every token of the answer, this run and all longer ones would lose.
            if 2 * size / both < best:
                break
            for token in own:
                if token in lacking:
                    lacking.remove(token)
            f1 = 2 * (size - len(lacking)) / both
            if f1 > best or (f1 == best and end - start < best_end - best_start):
                best, best_start, best_end = f1, start, end
    return SpanMatch(best, best_start, best_end) if best else None


def best_common_span(text: str, answers: Sequence[Words], at_least: float) -> SpanMatch | None:
    """The run that scores highest with each answer left out in turn, if it beats `at_least`."""
    places = hits(text, {token for answer in answers for token in answer})
    longest, best = max(map(len, answers)), None
    for first, (start, _, skipped, _) in enumerate(places):
        lacking = [list(answer) for answer in answers]
        for last in range(first, len(places)):
            _, end, before, own = places[last]
            length = before + len(own) - skipped
            if 2 * longest / (length + longest) <= at_least:
                break
            scores = []
            for answer, left in zip(answers, lacking, strict=True):
                for token in own:
                    if token in left:
                        left.remove(token)
                scores.append(2 * (len(answer) - len(left)) / (length + len(answer)))
            if max(scores) > at_least and (score := leaving_one_out(scores)) > at_least:
                at_least, best = score, SpanMatch(score, start, end)
    return best
