"""How long `--help` takes, beside importing the library that it is built on."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .racing import Line, ratio, timed


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    for words in (["--help"], ["train", "--help"]):
        commands = (
            [sys.executable, "-m", "mcqa_kit", *words],
            [sys.executable, "-c", "import typer"],
        )
        times = [[timed(each).seconds for each in commands] for _ in range(5 * rounds)]
        ours, bare = map(median, zip(*times, strict=True))
        yield {
            "job": " ".join(words),
            "mcqa-kit": f"{ours:.3f} s",
            "import typer": f"{bare:.3f} s",
            "times as long": ratio(ours / bare, most=4),
        }
