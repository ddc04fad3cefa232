"""The training benchmark at the default model's size, on the dataset where it gains least."""

from collections.abc import Iterator
from pathlib import Path

from . import training
from .racing import Line


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    model, datasets = "FacebookAI/roberta-base", training.DATASETS[:1]
    return training.run(scratch, rounds, model, datasets, training.RIVALS[:2])
