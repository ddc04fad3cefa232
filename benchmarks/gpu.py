"""The training benchmark on a GPU, at the size of the two large models, with random weights.

It needs no network and no installed package. `--tiny` tries it out on any device.
"""

import argparse
import gc
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import torch

from mcqa_kit.engine.distributed import ProcessGroup
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.engine.trainer import TrainingLoop
from mcqa_kit.methods.score import Score
from mcqa_kit.methods.team import Team
from mcqa_kit.plugins.method import ClassifierMethod

from .plain.stock_training import measure, now
from .racing import MISSED, Line, ratio
from .random_models import LARGE_MODELS, LARGE_SIZE, LENGTHS, random_rows, save_random_model
from .tables import markdown, renew

_BATCH = 8
#: How many times as fast as the Trainer training must be.
_TARGETS = {"roberta-large": 2, "deberta-v3-large": 1}
_TINY = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2}
_TINY |= {"num_attention_heads": 1}
_PARTS = {"training": "train_seconds", "prediction": "eval_seconds"}


def ours(
    method: ClassifierMethod, model: str, rows: list[dict[str, Any]], compile: bool
) -> dict[str, float]:
    hardware, options = choose_hardware(), TrainOptions(epochs=1, batch_size=_BATCH)
    classifier = method.load(model, hardware, options)
    classifier.prepare_for_training(compile)
    examples = method.build_examples(classifier, rows).values
    loop = TrainingLoop(classifier, method, options, examples, ProcessGroup(hardware))
    if compile:
        # CUDA graphs belong to this model's weights, so another run cannot warm them up.
        loop.run("")
        loop.run("")
    seconds, start = loop.run("").seconds, now()
    method.predict(classifier, rows)
    return {"train_seconds": seconds, "eval_seconds": now() - start}


def warmed_up(job: Callable[[], dict[str, float]]) -> dict[str, float]:
    """The second of two runs on the same rows, so that neither side meets a new shape."""
    job()
    gc.collect()
    if not torch.cuda.is_available():
        return job() | {"GiB": float("nan")}
    torch.cuda.reset_peak_memory_stats()
    return job() | {"GiB": torch.cuda.max_memory_allocated() / 2**30}


def lines(name: str, tiny: bool, compile: bool) -> Iterator[Line]:
    (family, vocabulary, settings), precision = LARGE_MODELS[name], choose_hardware().precision
    size, steps, vocabulary = (_TINY, 1, 300) if tiny else (LARGE_SIZE, 30, vocabulary)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        model = save_random_model(Path(folder), family, vocabulary, **size | settings)
        for dataset, method in itertools.product(LENGTHS, (Score(), Team())):
            rows = random_rows(dataset, _BATCH * steps, vocabulary)
            own = warmed_up(partial(ours, method, model, rows, compile))
            stock = warmed_up(
                partial(measure, "trainer", method.name, model, rows, _BATCH, precision)
            )
            ratios.append([stock[key] / own[key] for key in _PARTS.values()])
            times = (f"{own[key]:.2f} s, " for key in _PARTS.values())
            cells = {p: t + ratio(r) for p, t, r in zip(_PARTS, times, ratios[-1], strict=True)}
            memory = f"{own['GiB']:.1f}; {stock['GiB']:.1f}"
            yield _line(name, f"{dataset}, {method.name}", cells, memory)
    training, prediction = map(geometric_mean, zip(*ratios, strict=True))
    target = None if tiny else _TARGETS[name]
    means = {"training": ratio(training, target), "prediction": ratio(prediction)}
    yield _line(name, "geometric mean", means, "")


def _line(model: str, job: str, cells: Line, memory: str) -> Line:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    where = f"{device}, {choose_hardware().precision}, torch {torch.__version__}"
    line = {"device": where, "model": model, "job": job} | cells | {"peak GiB: ours, its": memory}
    print(*line.values(), sep=" | ", file=sys.stderr, flush=True)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--compile", action="store_true", help="as in `train --compile`")
    parser.add_argument("--write", action="store_true", help="renew docs/performance.md's table")
    given = parser.parse_args()
    if not (given.tiny or torch.cuda.is_available()):
        parser.error("there is no CUDA device here")
    if given.write and (given.tiny or given.compile):
        parser.error("the performance page has the full size and the default options")
    rows = [line for name in LARGE_MODELS for line in lines(name, given.tiny, given.compile)]
    print(table := markdown(rows))
    if given.write:
        renew("gpu", table)
    if MISSED in table:
        sys.exit("A target is missed.")


if __name__ == "__main__":
    main()
