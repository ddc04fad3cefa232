"""`evaluate --method cloze` beside lm-evaluation-harness at its best batch size.

Both score the same prompts in the same precision, and loading the model is left out of both times.
"""

import itertools
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

import mcqa_kit
from mcqa_kit.data.resolve import tables_of
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.options import as_flags
from mcqa_kit.methods.language_models.likelihood import Cloze
from mcqa_kit.runner.tasks import task_of

from .racing import Line, plain, product, ratio, timed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DATASETS = ("piqa", "siqa", "cosmosqa")
BATCH_SIZES = (2, 8, 32)
#: For each setting: the method's options, and the number of questions.
SETTINGS: dict[str, tuple[dict[str, Any], int]] = {
    "none": ({}, 96),
    "5 for each question": ({"shots": 5, "shots_per_question": True}, 16),
    "5 fixed": ({"shots": 5}, 32),
}
TARGETS = {"none, and 5 for each question": 3, "5 fixed": 10}


def requests(
    dataset: str, options: dict[str, Any], ids: list[str], scratch: Path
) -> list[list[str]]:
    table, method = tables_of(dataset, scratch).table("validation"), Cloze(**options)
    task, rows = task_of(table, method, seed=1), {row["id"]: row for row in table.rows}
    prompts = {key: method.preview(MODEL, mcqa_kit.TrainOptions(), task, rows[key]) for key in ids}
    return [[prompts[key], f" {choice}"] for key in ids for choice in rows[key]["choices"]]


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    precision = os.environ.get("BENCHMARK_PRECISION") or choose_hardware("cpu").precision
    ratios: dict[str, list[float]] = {name: [] for name in TARGETS}
    for (shots, (options, count)), dataset in itertools.product(SETTINGS.items(), DATASETS):
        mcqa_kit.convert(dataset, workdir=scratch)
        line = (
            f"evaluate {MODEL} --method cloze --dataset {dataset} --eval-limit {count} --device cpu"
        )
        line += f" --precision {precision} {as_flags(options)}"
        ours = timed(product(*line.split(), "--workdir", scratch))
        result = json.loads(ours.output)
        scored = pd.read_parquet(Path(result["run"], "scores"))
        file = scratch / "requests.json"
        file.write_text(json.dumps(requests(dataset, options, list(scored.id), scratch)))
        tried = {
            size: timed(plain("harness_loglikelihoods", MODEL, file, size, precision))
            for size in BATCH_SIZES
        }
        outputs = {size: json.loads(each.output.splitlines()[-1]) for size, each in tried.items()}
        best = min(outputs, key=lambda size: outputs[size]["eval_seconds"])
        gap = abs(scored.scores.explode().to_numpy() - outputs[best]["scores"]).max()
        if precision == "float32" and gap > 0.01:
            sys.exit(f"{dataset}: the scores differ by {gap}.")
        found = outputs[best]["eval_seconds"] / result["eval_seconds"]
        ratios[next(name for name in TARGETS if shots in name)].append(found)
        yield {
            "dataset": dataset,
            "shots": shots,
            "times as fast": ratio(found, 1),
            "seconds: ours, its": f"{result['eval_seconds']:.1f}; "
            f"{outputs[best]['eval_seconds']:.1f}",
            "its batch size": str(best),
            "peak MiB: ours, its": f"{ours.mebibytes:,.0f}; {tried[best].mebibytes:,.0f}",
            "largest difference": f"{gap:.4f}",
        }
    for shots, found_ratios in ratios.items():
        mean = ratio(geometric_mean(found_ratios), TARGETS[shots])
        yield {"dataset": "geometric mean", "shots": shots, "times as fast": mean}
