"""The training benchmark on a GPU, at the size of the two large models, with random weights.

It needs no network and no installed package. `--tiny` tries it out on any device.
"""

import argparse
import gc
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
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
from .random_models import DEBERTA_V3, LENGTHS, random_rows, save_random_model

_BATCH = 8
_MODELS = {
    "roberta-large": ("roberta", 50265, {"max_position_embeddings": 514, "type_vocab_size": 1}),
    "deberta-v3-large": ("deberta-v2", 128100, DEBERTA_V3),
}


def ours(method: ClassifierMethod, model: str, rows: list[dict[str, Any]]) -> dict[str, float]:
    hardware, options = choose_hardware(), TrainOptions(epochs=1, batch_size=_BATCH)
    classifier = method.load(model, hardware, options)
    classifier.prepare_for_training(compile=False)
    examples = method.build_examples(classifier, rows).values
    loop = TrainingLoop(classifier, method, options, examples, ProcessGroup(hardware))
    seconds, start = loop.run("").seconds, now()
    method.predict(classifier, rows)
    return {"train_seconds": seconds, "eval_seconds": now() - start}


def with_memory(job: Callable[[], dict[str, float]]) -> dict[str, float]:
    gc.collect()
    if not torch.cuda.is_available():
        return job() | {"GiB": float("nan")}
    torch.cuda.reset_peak_memory_stats()
    return job() | {"GiB": torch.cuda.max_memory_allocated() / 2**30}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    tiny = parser.parse_args().tiny
    if not (tiny or torch.cuda.is_available()):
        parser.error("there is no CUDA device here")
    width, layers, steps = (64, 1, 2) if tiny else (1024, 24, 20)
    size = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    size["num_attention_heads"] = width // 64
    precision = choose_hardware().precision
    print("cpu" if tiny else torch.cuda.get_device_name(), precision, "torch", torch.__version__)
    for name, (family, vocabulary, settings) in _MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            model = save_random_model(Path(folder), family, vocabulary, **size | settings)
            warm_up = random_rows("piqa", 2 * _BATCH, vocabulary)
            ours(Score(), model, warm_up)
            measure("trainer", "score", model, warm_up, _BATCH, precision)
            for dataset in LENGTHS:
                rows = random_rows(dataset, _BATCH * steps, vocabulary)
                for method in (Score(), Team()):
                    own = with_memory(partial(ours, method, model, rows))
                    stock = with_memory(
                        partial(measure, "trainer", method.name, model, rows, _BATCH, precision)
                    )
                    training, prediction = (
                        stock[k] / own[k] for k in ("train_seconds", "eval_seconds")
                    )
                    print(
                        f"{name} {dataset} {method.name}: training {own['train_seconds']:.2f} s, "
                        f"{training:.2f}x the Trainer; prediction {prediction:.2f}x; "
                        f"{own['GiB']:.1f} GiB to its {stock['GiB']:.1f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
