"""`train` beside the stock Trainer and a plain loop, on the same validation rows."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean

import pyarrow as pa
import pyarrow.parquet as pq

import mcqa_kit
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.tables.sampling import sample

from .racing import Line, Timing, plain, product, ratio, timed

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DATASETS = ("commonsense_qa", "piqa", "cosmosqa", "cicero_v2")
BATCH, STEPS = 8, 20
RIVALS = (("trainer", "score"), ("trainer", "team"), ("grouped", "score"), ("loop", "score"))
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
    scratch: Path,
    rounds: int,
    model: str = MODEL,
    datasets: Sequence[str] = DATASETS,
    rivals: Sequence[tuple[str, str]] = RIVALS,
) -> Iterator[Line]:
    """Each job is long, and runs once."""
    precision = choose_hardware().precision
    ratios: dict[tuple[str, str], list[list[float]]] = {rival: [] for rival in rivals}
    for name in datasets:
        folder, rows, _ = sampled(name, "validation", scratch)
        options = ["--dataset", folder, "--model", model, "--batch-size", BATCH]
        ours = {}
        for way, method in rivals:
            if method not in ours:
                command = ["train", "--method", method, "--epochs", 1, "--workdir", scratch]
                ours[method] = timed(product(*command, *options))
            theirs = timed(plain("stock_training", way, method, model, rows, BATCH, precision))
            cells, found = speeds(ours[method], theirs, [None, None])
            ratios[way, method].append(found)
            yield {"dataset": name, "rival": f"{way}, {method}"} | cells
    for (way, method), found in ratios.items() if len(datasets) > 1 else ():
        target = 2 if way == "trainer" else None
        means = [ratio(geometric_mean(each), target) for each in zip(*found, strict=True)]
        heading = {"dataset": "geometric mean", "rival": f"{way}, {method}"}
        yield heading | dict(zip(_PARTS, means, strict=True))
