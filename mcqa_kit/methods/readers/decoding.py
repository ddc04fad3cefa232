"""Runs a reader, and decodes the logits of a turn's windows into its answer, in characters."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...engine.network import infer
from ...errors import not_finite
from ...plugins.method import SpanPrediction
from ...progress import Advance
from .network import Reader
from .targets import FLAGS
from .windows import Windows

Array = NDArray[Any]

# About one target in a hundred is longer than this, in CoQA and QuAC, and fewer in SQuAD. Start and
# end are predicted apart and know nothing of that, so a longer span's odds are cut as much.
_USUAL_TOKENS, _LONG_PENALTY = 40, math.log(100)


def decode(
    windows: Windows,
    logits: Sequence[tuple[Array, Array]],
    trained_flags: Collection[str],
    always_answer: bool = False,
    marginal: bool = False,
) -> SpanPrediction:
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
    )[passage.non_space]
    span, margin, window = None, -math.inf, 0
    if len(margins):
        margin, first, last = _best(margins[:, 0], margins[:, 1])
        if marginal:
            # The start and the end each give the log-odds that there is an answer.
            margin = float(np.logaddexp.reduce(margins, 0).mean())
        if margin > 0 or always_answer:
            span = passage.characters(first, last)
            window = int(np.searchsorted(middles, passage.non_space[first], "right"))
    yesno, followup = logits[window][1]
    # Yes and no together stand against "neither", or a doubt between them would be no flag.
    polar = span is not None and np.logaddexp(*yesno[:2]) > yesno[2]
    flags = {"yesno": yesno[:2].argmax() if polar else 2, "followup": followup.argmax()}
    said = {name: FLAGS[name][flags[name]] for name in trained_flags}
    return SpanPrediction(
        span, said.get("yesno"), said.get("followup"), (1 - math.tanh(margin / 2)) / 2
    )


def _best(starts: Array, ends: Array) -> tuple[float, int, int]:
    """The best score of a start with an end that is not before it, and those two."""
    padded = np.concatenate([np.full(_USUAL_TOKENS - 1, -np.inf, starts.dtype), starts])
    near = sliding_window_view(padded, _USUAL_TOKENS).max(1)
    far = np.maximum.accumulate(starts) - _LONG_PENALTY
    scores = np.maximum(near, far) + ends
    last = int(scores.argmax())
    earliest = max(last + 1 - _USUAL_TOKENS, 0) if near[last] >= far[last] else 0
    return float(scores[last]), earliest + int(starts[earliest : last + 1].argmax()), last


def predict_spans(
    reader: Reader,
    turns: Sequence[Windows],
    always_answer: bool,
    advance: Advance,
    marginal: bool = False,
) -> list[SpanPrediction]:
    """`advance` is told of turns, in proportion to the tokens that are done."""
    sequences = sorted((s for each in turns for s in each.sequences), key=lambda s: -s.shape[1])
    total, done = sum(sequence.shape[1] for sequence in sequences), 0

    def passed(tokens: int) -> None:
        nonlocal done
        advance((done + tokens) * len(turns) // total - done * len(turns) // total)
        done += tokens

    rows: list[Any] = []
    for logits in infer(reader, sequences, passed):
        spans, flags = (each.cpu().numpy() for each in logits)
        if np.isnan(spans).any() or not np.isfinite(flags).all():
            raise not_finite()
        rows += zip(spans, flags, strict=True)
    found, trained_flags = dict(zip(map(id, sequences), rows, strict=True)), reader.flags
    return [
        decode(each, [found[id(s)] for s in each.sequences], trained_flags, always_answer, marginal)
        for each in turns
    ]
