"""Trains and predicts with transformers' stock parts: WAY METHOD MODEL ROWS BATCH PRECISION.

WAY is `trainer` (fused AdamW, the given precision) or `grouped` (the same, with batches grouped by
length).
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import transformers

LR, MAX_LENGTH = 2e-5, 512


def features(tokenizer: Any, rows: list[dict[str, Any]], method: str) -> list[dict[str, Any]]:
    prompts = [f"{r['context']} {r['question']}".strip() for r in rows for _ in r["choices"]]
    choices = [choice for row in rows for choice in row["choices"]]
    encoded = tokenizer(prompts, choices, truncation="only_first", max_length=MAX_LENGTH)
    size = len(rows[0]["choices"])
    if method == "team":
        truths = [int(n == row["label"]) for row in rows for n in range(size)]
        return [{k: v[n] for k, v in encoded.items()} | {"label": t} for n, t in enumerate(truths)]
    return [
        {k: v[n * size : (n + 1) * size] for k, v in encoded.items()} | {"label": row["label"]}
        for n, row in enumerate(rows)
    ]


def longest(example: dict[str, Any]) -> int:
    ids = example["input_ids"]
    return max(map(len, ids)) if isinstance(ids[0], list) else len(ids)


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Stock(transformers.TrainerCallback):
    def __init__(self, model: Any, collate: Any, batch: int, precision: str, grouped: bool) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.grouped = grouped
        arguments = transformers.TrainingArguments(
            self.folder.name,
            num_train_epochs=1,
            learning_rate=LR,
            weight_decay=0.01,
            per_device_train_batch_size=batch,
            per_device_eval_batch_size=batch,
            optim="adamw_torch_fused",
            bf16=precision == "bfloat16",
            fp16=precision == "float16",
            use_cpu=not torch.cuda.is_available(),
            save_strategy="no",
            disable_tqdm=True,
        )
        self.trainer = transformers.Trainer(model, arguments, collate, callbacks=[self])
        self.trainer.remove_callback(transformers.PrinterCallback)

    def on_train_begin(self, *arguments: Any, **others: Any) -> None:
        self.start = now()

    def on_step_end(self, arguments: Any, state: Any, *rest: Any, **others: Any) -> None:
        # A GPU is still at work when the last step has been queued.
        if state.global_step == state.max_steps:
            self.end = now()

    def train(self, data: list[dict[str, Any]]) -> float:
        self.trainer.train_dataset = data
        if self.grouped:
            # Its own grouping would take a question's number of choices for its length.
            lengths = list(map(longest, data))
            batch = self.trainer.args.per_device_train_batch_size
            # It sorts 50 batches at a time in a whole split, and would sort fewer in a sample.
            order = transformers.trainer_pt_utils.get_length_grouped_indices(lengths, batch, 50)
            self.trainer._get_train_sampler = lambda *_: order
        self.trainer.train()
        return self.end - self.start

    def predict(self, data: list[dict[str, Any]]) -> None:
        self.trainer.predict(sorted(data, key=longest) if self.grouped else data)


def measure(
    way: str, method: str, name: str, rows: list[dict[str, Any]], batch: int, precision: str
) -> dict[str, float]:
    """The seconds of the optimizer's steps, and of tokenising and scoring the same rows."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if method == "team":
        model = transformers.AutoModelForSequenceClassification.from_pretrained(name)
        collate = transformers.DataCollatorWithPadding(tokenizer)
        batch *= len(rows[0]["choices"])
    else:
        model = transformers.AutoModelForMultipleChoice.from_pretrained(name)
        pad = transformers.DataCollatorForMultipleChoice(tokenizer)

        def collate(examples: list[dict[str, Any]]) -> Any:
            return pad([dict(each) for each in examples])

    runner = Stock(model, collate, batch, precision, way == "grouped")
    seconds = runner.train(features(tokenizer, rows, method))
    start = now()
    runner.predict(features(tokenizer, rows, method))
    return {"train_seconds": seconds, "eval_seconds": now() - start}


if __name__ == "__main__":
    way, method, name, path, batch, precision = sys.argv[1:]
    given = json.loads(Path(path).read_bytes())
    print(json.dumps(measure(way, method, name, given, int(batch), precision)))
