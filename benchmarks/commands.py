"""Every command and its function, on random data of a usual size and of ten times that.

The model is tiny and random, so that the times are mostly the product's own.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mcqa_kit

from .racing import Line, product, ratio, timed
from .random_data import VOCABULARY, write_bank, write_dialogs

_USUAL = 1000
#: The keywords that a command takes without their name.
_POSITIONAL = {"convert": "dataset", "validate": "path", "study": "dataset", "transfer": "dataset"}


def jobs(data: Path, work: Path) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each one's title, function and keywords. A job may need those before it."""
    bank, dialogs = {"dataset": "bank"}, {"dataset": "dialogs"}
    learning = {"model": data.parent / "model", "epochs": 1, "batch_size": 32, "lr": 1e-3}
    score, reader, answers = work / "score", work / "reader", work / "answers.json"
    yield "datasets", "datasets", {}
    yield "validate", "validate", {"path": data / "bank"}
    yield "convert", "convert", {"dataset": data / "bank", "name": "bank"}
    yield "convert --to csv", "convert", bank | {"to": "csv", "out": work / "csv"}
    yield "audit", "audit", bank | {"model": learning["model"]}
    yield "similarity, all three", "similarity", bank | {"model": learning["model"]}
    yield "train, Score", "train", bank | learning | {"method": "score", "out": score}
    yield "evaluate", "evaluate", {"run": score}
    yield "predict", "predict", {"run": score, "out": work / "answers.csv"}
    yield "compare", "compare", bank | {"a": score, "b": work / "answers.csv"}
    yield "study", "study", bank | learning | {"metrics": "bleu"}
    yield "report", "report", {"metrics": "bleu"}
    yield "convert, dialogs", "convert", {"dataset": data / "dialogs", "name": "dialogs"}
    yield "convert --to squad2", "convert", dialogs | {"to": "squad2", "out": work / "squad"}
    yield "convert --to choice", "convert", dialogs | {"to": "choice"}
    yield "analyze", "analyze", dialogs
    yield "train, reader", "train", dialogs | learning | {"method": "reader", "out": reader}
    yield "predict, reader", "predict", {"run": reader, "out": answers}
    yield "evaluate --predictions", "evaluate", dialogs | {"predictions": answers}
    yield "show", "show", dialogs | {"predictions": answers, "limit": 10**6}
    yield "transfer", "transfer", dialogs | learning | {"history": "0,2"}


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    from .random_models import save_random_model

    size = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 1}
    save_random_model(scratch / "model", "bert", VOCABULARY, num_hidden_layers=1, **size)
    # The first only makes the functions load their libraries.
    folders = [_write(scratch / str(rows), rows) for rows in (100, _USUAL, 10 * _USUAL)]
    calls = json.loads(timed([sys.executable, "-m", __name__, *folders]).output)[1:]
    commands = [
        {
            title: timed(_command(job, given, data / "cli"))
            for title, job, given in jobs(data, data / "cli")
        }
        for data in folders[1:]
    ]
    for title, usual in commands[0].items():
        large, (short, long) = commands[1][title], (each[title] for each in calls)
        yield {
            "job": title,
            "command": str(usual),
            "ten times": str(large),
            "function": f"{short:.2f} s",
            "ten times ": f"{long:.2f} s",
            "growth: time, memory": "; ".join(
                ratio(value, most=10)
                for value in (large.seconds / usual.seconds, large.mebibytes / usual.mebibytes)
            ),
        }


def _write(folder: Path, rows: int) -> Path:
    for seed, split in enumerate(("train", "validation")):
        for name in ("bank", "dialogs"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        write_bank(folder / "bank" / f"{split}.csv", rows, seed, known_words=True)
        write_dialogs(folder / "dialogs" / f"{split}.json", rows, seed)
    return folder


def _command(job: str, given: dict[str, Any], work: Path) -> list[object]:
    words: list[object] = []
    for name, value in (given | {"workdir": work}).items():
        bare = name in ("run", "a", "b", _POSITIONAL.get(job))
        words += [value] if bare else [f"--{name.replace('_', '-')}", value]
    return [*product(job, *words)]


def _call_all(data: Path) -> dict[str, float]:
    seconds = {}
    for title, job, given in jobs(data, data / "python"):
        start = time.perf_counter()
        getattr(mcqa_kit, job)(**given, workdir=data / "python")
        seconds[title] = time.perf_counter() - start
    return seconds


if __name__ == "__main__":
    print(json.dumps([_call_all(Path(folder)) for folder in sys.argv[1:]]))
