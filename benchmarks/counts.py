"""What a training step asks of a GPU, beside the stock model, counted on the meta device."""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from mcqa_kit.engine.batching import Padded
from mcqa_kit.engine.distributed import ProcessGroup
from mcqa_kit.engine.network import adapters
from mcqa_kit.engine.objective import Step
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.engine.step import TrainingStep
from mcqa_kit.methods.score import Score
from mcqa_kit.plugins.method import ClassifierMethod

from .meta_gpu import META, Counts, MetaGpu, meta_gpu
from .random_models import LARGE_MODELS, LARGE_SIZE, random_rows, save_config
from .tables import markdown, renew

#: The questions of each training split.
QUESTIONS = {"commonsense_qa": 9741, "piqa": 16113, "cosmosqa": 25262}
BATCH, _VOCABULARY = TrainOptions.batch_size, 300
_LLAMA_7B = {"hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32}


class Epoch(NamedTuple):
    shapes: int
    #: As a share of the tokens in the linear layers.
    padding: float


def large_model(folder: Path, name: str, **changes: Any) -> str:
    family, _, settings = LARGE_MODELS[name]
    return save_config(folder, family, _VOCABULARY, **LARGE_SIZE | settings | changes)


def steps_of(method: ClassifierMethod, network: Any, dataset: str, questions: int) -> list[Step]:
    examples = method.build_examples(network, random_rows(dataset, questions, _VOCABULARY)).values
    batches = [examples[start : start + BATCH] for start in range(0, questions, BATCH)]
    return list(method.steps(batches, torch.Generator().manual_seed(0)))


def our_step(gpu: MetaGpu, method: Any, network: Any, step: Step) -> Counts:
    network.trainable.train()
    stepper = TrainingStep(network, method, TrainOptions(), ProcessGroup(gpu))
    stepper.reserve_memory()
    return _second(gpu, lambda: stepper.run(step, 1e-5, 1))


def stock_step(gpu: MetaGpu, name: str, step: Step) -> Counts:
    """As in the Trainer: one padded batch, clipping, and the fused AdamW."""
    with META:
        model = AutoModelForSequenceClassification.from_config(AutoConfig.from_pretrained(name))
    optimizer = torch.optim.AdamW(model.train().parameters(), fused=True)
    sequences = [sequence for example in step for sequence in example.sequences]

    def run() -> None:
        labels = gpu.put(torch.zeros(len(sequences), dtype=torch.long).numpy())
        with gpu.autocast():
            logits = model(**Padded(model, gpu).inputs(sequences)).logits
        torch.nn.functional.cross_entropy(logits.float(), labels).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return _second(gpu, run)


def _second(gpu: MetaGpu, run: Callable[[], object]) -> Counts:
    run()
    with gpu.counting() as counts:
        run()
    return counts


def epoch(network: Any, steps: Sequence[Step]) -> Epoch:
    """From the inputs that the layout makes for each micro-batch, without running the model."""
    shapes, real, padded = set(), 0, 0
    for step in steps:
        for numbers in network.micro_batches([example.sequences for example in step]):
            sequences = {s.tobytes(): s for n in numbers for s in step[n].sequences}.values()
            inputs = network._batching.inputs(list(sequences))
            row = inputs.get("packing")
            shapes.add((inputs["input_ids"].shape, row and (len(row.bounds), row.longest)))
            real += sum(sequence.shape[1] for sequence in sequences)
            padded += inputs["input_ids"].numel()
    return Epoch(len(shapes), 1 - real / padded)


def lora_on_7b(folder: Path, memory: float, layers: int = 32, **options: Any) -> Counts:
    """One step on a question with four unlike choices of 512 tokens, at Llama 2's 7B size."""
    name = save_config(folder, "llama", 32000, **_LLAMA_7B | {"num_hidden_layers": layers})
    choices = [f"w{number} " * 600 for number in range(4)]
    rows = [{"context": "", "question": "w8", "choices": choices, "label": 0}]
    with meta_gpu(memory=memory) as gpu:
        network = Score().load(name, gpu, TrainOptions(lora=16, save="adapter", **options))
        with adapters(network, 16):
            return our_step(gpu, Score(), network, Score().build_examples(network, rows).values)


def _rows(folder: Path) -> list[dict[str, str]]:
    rows = []
    for model, flash in (
        ("roberta-large", True),
        ("roberta-large", False),
        ("deberta-v3-large", True),
    ):
        name = large_model(folder / model, model)
        for dataset, questions in QUESTIONS.items():
            with meta_gpu(flash) as gpu:
                network = Score().load(name, gpu, TrainOptions())
                steps = steps_of(Score(), network, dataset, questions)
                both = our_step(gpu, Score(), network, steps[0]), stock_step(gpu, name, steps[0])
                whole = epoch(network, steps)
            rows.append(
                {
                    "model": model,
                    "layout": "packed" if network.packs else "rectangle",
                    "lengths of": dataset,
                    "operators: ours, stock": "; ".join(f"{c.operators.total():,}" for c in both),
                    "views": "; ".join(f"{c.views:,}" for c in both),
                    "waits": "; ".join(str(len(c.waits)) for c in both),
                    "shapes in an epoch": str(whole.shapes),
                    "padding": f"{whole.padding:.0%}",
                }
            )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew docs/performance.md's table")
    write = parser.parse_args().write
    with tempfile.TemporaryDirectory() as scratch:
        table = markdown(_rows(Path(scratch)))
        peak = lora_on_7b(Path(scratch, "llama"), 22 * 2**30).peak_bytes
    print(f"{table}\n\nLoRA on a 7B decoder, given 22 GiB, peaks at {peak / 2**30:.1f} GiB.")
    if write:
        renew("counts", table)


if __name__ == "__main__":
    main()
