"""From the logits of a turn's windows to its answer, in characters."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .passages import Span
from .targets import FLAGS
from .windows import Windows

Array = NDArray[Any]

# About one target in a hundred is longer than this, in CoQA and QuAC, and fewer in SQuAD. Start and
# end are predicted apart and know nothing of that, so a longer span's odds are cut as much.
_USUAL_TOKENS, _LONG_PENALTY = 40, math.log(100)


class Found(NamedTuple):
    #: None for no answer.
    span: Span | None
    #: None where the reader has not learnt the flag.
    yesno: str | None
    followup: str | None
    no_answer_probability: float


def decode(
    windows: Windows,
    logits: Sequence[tuple[Array, Array]],
    learnt: Collection[str],
    always_answer: bool = False,
    marginal: bool = False,
) -> Found:
    """`logits` has each window's row of `Logits.spans` and of `Logits.flags`.

    "No answer" must beat the best span or, with `marginal`, all spans together. A reader that is
    unsure where a long answer lies spreads its probability over many.
    """
    passage, ranges = windows.passage, windows.ranges
    # Each token is judged in the window where it is furthest from an edge, and against that
    # window's "not here", which makes the windows comparable.
    middles = [(later.start + former.stop) // 2 for former, later in itertools.pairwise(ranges)]
    shares = itertools.pairwise([0, *middles, len(passage.ids)])
    margins = np.concatenate(
        [
            spans[1 + start - held.start : 1 + stop - held.start] - spans[0]
            for (spans, _), held, (start, stop) in zip(logits, ranges, shares, strict=True)
        ]
    )[passage.solid]
    span, margin, window = None, -math.inf, 0
    if len(margins):
        margin, first, last = _best(margins[:, 0], margins[:, 1])
        if marginal:
            # The start and the end each give the log-odds that there is an answer.
            margin = float(np.logaddexp.reduce(margins, 0).mean())
        if margin > 0 or always_answer:
            span = passage.characters(first, last)
            window = int(np.searchsorted(middles, passage.solid[first], "right"))
    yesno, followup = logits[window][1]
    # Yes and no together stand against "neither", or a doubt between them would be no flag.
    polar = span is not None and np.logaddexp(*yesno[:2]) > yesno[2]
    flags = {"yesno": yesno[:2].argmax() if polar else 2, "followup": followup.argmax()}
    said = {name: FLAGS[name][flags[name]] for name in learnt}
    return Found(span, said.get("yesno"), said.get("followup"), (1 - math.tanh(margin / 2)) / 2)


def _best(starts: Array, ends: Array) -> tuple[float, int, int]:
    """The best score of a start with an end that is not before it, and those two."""
    padded = np.concatenate([np.full(_USUAL_TOKENS - 1, -np.inf, starts.dtype), starts])
    near = sliding_window_view(padded, _USUAL_TOKENS).max(1)
    far = np.maximum.accumulate(starts) - _LONG_PENALTY
    scores = np.maximum(near, far) + ends
    last = int(scores.argmax())
    earliest = max(last + 1 - _USUAL_TOKENS, 0) if near[last] >= far[last] else 0
    return float(scores[last]), earliest + int(starts[earliest : last + 1].argmax()), last
