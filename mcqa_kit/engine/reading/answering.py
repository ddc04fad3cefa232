"""Answers turns with a reader."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...progress import Advance
from ..inference import infer, not_finite
from .bidaf import BidafReader
from .decoding import Found, decode
from .reader import Reader
from .transformer import TransformerReader
from .windows import Windows

READERS: dict[str, type[BidafReader | TransformerReader]] = {
    "reader": TransformerReader,
    "bidaf": BidafReader,
}


def answer(
    reader: Reader,
    turns: Sequence[Windows],
    always_answer: bool,
    advance: Advance,
    marginal: bool = False,
) -> list[Found]:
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
    found, learnt = dict(zip(map(id, sequences), rows, strict=True)), reader.flags
    return [
        decode(each, [found[id(s)] for s in each.sequences], learnt, always_answer, marginal)
        for each in turns
    ]
