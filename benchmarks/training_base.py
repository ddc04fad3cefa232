"""The training benchmark at the default model's size, on datasets that it was not tuned on."""

from collections.abc import Iterator
from pathlib import Path

from . import training
from .racing import Line


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    return training.run(scratch, rounds, "FacebookAI/roberta-base", training.DATASETS[3:])
