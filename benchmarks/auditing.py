"""How `audit` grows with its input. No other tool does its work, so there is no rival."""

from collections.abc import Iterator
from pathlib import Path

import mcqa_kit

from .racing import Line, product, timed
from .random_data import write_bank


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    for size in (10_000, 100_000, 1_000_000):
        source = write_bank(scratch / "bank.csv", size)
        table = mcqa_kit.convert(source, name="bank", workdir=scratch, overwrite=True).path
        timing = timed(product("audit", "--dataset", table))
        each = f"{1e6 * timing.seconds / size:.0f}"
        yield {"rows": f"{size:,}", "mcqa-kit": str(timing), "microseconds a row": each}
