"""Large tables: `load` beside `datasets`, and three jobs beside an earlier release.

BENCHMARK_RELEASE names a Python that has that release. Each side converts the bank itself.
"""

import json
import os
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .racing import Command, Line, Timing, plain, ratio, timed
from .random_data import write_bank

ROWS = {"load": 300_000, "similarity": 500_000, "train": 500_000, "compare": 1_000_000}
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def _line(job: str, ours: Timing, theirs: Timing | None, least: float) -> Line:
    cells = {"job": job, "rows": f"{ROWS[job.split()[0]]:,}", "mcqa-kit": str(ours)}
    if theirs is None:
        return cells
    return cells | {
        "other": str(theirs),
        "times as fast": ratio(theirs.seconds / ours.seconds, least),
    }


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    pythons = list(filter(None, [sys.executable, os.environ.get("BENCHMARK_RELEASE")]))

    def command(side: int, *arguments: object) -> Command:
        where = "--workdir", scratch / str(side)
        return [pythons[side], "-P", "-m", "mcqa_kit", *arguments, *where, "--json"]

    def convert(job: str, sides: int) -> str:
        folder = scratch / f"bank{ROWS[job]}"
        if not folder.exists():
            folder.mkdir()
            write_bank(folder / ("validation.csv" if job == "compare" else "train.csv"), ROWS[job])
            for side in range(sides):
                timed(command(side, "convert", folder, "--name", folder.name))
        return folder.name

    def both(*arguments: object) -> tuple[Timing, Timing | None]:
        ours, *others = (timed(command(side, *arguments)) for side in range(len(pythons)))
        return ours, next(iter(others), None)

    table = scratch / "0" / "tables" / convert("load", 1) / "train.parquet"
    ours, theirs = (timed(plain("time_loading", way, table)) for way in ("mcqa_kit", "datasets"))
    inside = (Timing(float(each.output), each.mebibytes, "") for each in (ours, theirs))
    yield _line("load", next(inside), next(inside), 0.67)

    bank = convert("similarity", len(pythons))
    first, second = both("similarity", "--dataset", bank, "--metrics", "bleu,rouge_l")
    _check(first, second, lambda result: result["results"][0]["bleu"])
    yield _line("similarity", first, second, 4)

    script = Path(__file__).parent / "plain" / "until_first_step.py"
    first, *others = (
        timed([python, "-P", script, MODEL, bank, scratch / str(side)])
        for side, python in enumerate(pythons)
    )
    yield _line("train until its first step", first, next(iter(others), None), 4)

    bank, files = convert("compare", len(pythons)), [scratch / "a.csv", scratch / "b.csv"]
    for seed, file in enumerate(files):
        letters = random.Random(seed).choices("ABCD", k=ROWS["compare"])
        file.write_text("id,prediction\n" + "".join(f"q{n},{x}\n" for n, x in enumerate(letters)))
    first, second = both("compare", *files, "--dataset", bank)
    _check(first, second, lambda result: result["delta"])
    yield _line("compare two files", first, second, 4)


def _check(ours: Timing, theirs: Timing | None, value: Callable[[Any], float]) -> None:
    if theirs and abs(value(json.loads(ours.output)) - value(json.loads(theirs.output))) > 1e-9:
        sys.exit(f"The results differ.\n{ours.output}\n{theirs.output}")
