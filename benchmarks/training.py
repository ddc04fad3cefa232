"""`train` beside the Trainer with batches grouped by length, on the same validation rows."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

import pyarrow as pa
import pyarrow.parquet as pq

import mcqa_kit
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.tables.sampling import sample

from .racing import Line, Timing, plain, ratio, timed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: The engine was tuned on the first three, and not on the others.
DATASETS = ("commonsense_qa", "piqa", "cosmosqa", "siqa", "commonsense_qa2", "abductive_nli")
BATCH, STEPS, TARGET = 8, 20, 2
_PARTS = {"training": "train_seconds", "prediction": "eval_seconds"}


def sampled(name: str, split: str, scratch: Path) -> tuple[Path, Path, int]:
    """A folder whose two splits are one sample, the same rows as JSON, and their number."""
    rows = sample(mcqa_kit.load(name, split, workdir=scratch).to_list(), BATCH * STEPS, 0)
    (scratch / name).mkdir()
    for each in ("train", "validation"):
        pq.write_table(pa.Table.from_pylist(rows), scratch / name / f"{each}.parquet")
    (scratch / "rows.json").write_text(json.dumps(rows))
    return scratch / name, scratch / "rows.json", len(rows)


def speeds(
    ours: Timing, theirs: Timing, targets: Sequence[float | None]
) -> tuple[Line, list[float]]:
    """A line's cells, and its ratios for training and prediction."""
    own, other = (json.loads(each.output) for each in (ours, theirs))
    found = [other[key] / own[key] for key in _PARTS.values()]
    cells = {
        part: f"{own[key]:.1f} s, {ratio(value, target)}"
        for (part, key), value, target in zip(_PARTS.items(), found, targets, strict=True)
    }
    return cells | {"peak MiB: ours, its": f"{ours.mebibytes:,.0f}; {theirs.mebibytes:,.0f}"}, found


def run(
    scratch: Path, rounds: int, model: str = MODEL, datasets: Sequence[str] = DATASETS
) -> Iterator[Line]:
    """Each job is long, and runs once."""
    precision, ratios = choose_hardware().precision, []
    for name in datasets:
        folder, rows, _ = sampled(name, "validation", scratch)
        (whole,) = mcqa_kit.convert(name, split="train", workdir=scratch).tables
        for method in ("score", "team"):
            given = method, model, folder, BATCH, whole.path, scratch
            ours = timed([sys.executable, "-m", "benchmarks.train_on_sample", *given])
            theirs = timed(
                plain("stock_training", "grouped", method, model, rows, BATCH, precision)
            )
            cells, found = speeds(ours, theirs, [TARGET, None])
            ratios.append(found)
            yield {"dataset": name, "method": method} | cells
    means = [ratio(geometric_mean(each)) for each in zip(*ratios, strict=True)]
    yield {"dataset": "geometric mean"} | dict(zip(_PARTS, means, strict=True))
