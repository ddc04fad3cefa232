"""`train --method reader` beside the usual recipe, on the same questions."""

import math
from collections.abc import Iterator
from pathlib import Path

from mcqa_kit.engine.hardware import choose_hardware

from .racing import Line, plain, product, timed
from .training import BATCH, MODEL, sampled, speeds

#: The split, and the least ratios for training and prediction. QuAC's train split is the longer.
_DATASETS = {
    "squad2": ("validation", 1.5, 2),
    "coqa": ("validation", 1, 1),
    "quac": ("train", 1, 1),
}


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    precision = choose_hardware().precision
    for name, (split, *targets) in _DATASETS.items():
        folder, rows, count = sampled(name, split, scratch)
        options = ["--dataset", folder, "--model", MODEL, "--batch-size", BATCH, "--epochs", 1]
        options += ["--max-length", 384, "--workdir", scratch]
        ours = timed(product("train", "--method", "reader", *options))
        theirs = timed(plain("stock_reading", MODEL, rows, math.ceil(count / BATCH), precision))
        yield {"dataset": name} | speeds(ours, theirs, targets)[0]
