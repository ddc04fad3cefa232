"""Trains and predicts with transformers' stock parts: WAY METHOD MODEL ROWS BATCH PRECISION.

WAY is `loop` (float32, padded batches), `trainer` (fused AdamW, the given precision) or `grouped`
(the same, with batches grouped by length).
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


def now() -> float:
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


class Loop:
    def __init__(self, model: Any, collate: Any, batch: int) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model, self.collate, self.batch = model.to(self.device), collate, batch

    def batches(self, data: list[dict[str, Any]], shuffle: bool) -> Any:
        for batch in torch.utils.data.DataLoader(
            data, self.batch, shuffle, collate_fn=self.collate
        ):
            yield {name: value.to(self.device) for name, value in batch.items()}

    def train(self, data: list[dict[str, Any]]) -> float:
        optimizer = torch.optim.AdamW(self.model.train().parameters(), LR)
        start = now()
        for batch in self.batches(data, shuffle=True):
            self.model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        return now() - start

    def predict(self, data: list[dict[str, Any]]) -> None:
        self.model.eval()
        with torch.no_grad():
            for batch in self.batches(data, shuffle=False):
                self.model(**batch).logits.tolist()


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
            lengths = [max(map(len, each["input_ids"])) for each in data]
            batch = self.trainer.args.per_device_train_batch_size
            sampler = transformers.trainer_pt_utils.LengthGroupedSampler(batch, lengths=lengths)
            self.trainer._get_train_sampler = lambda *_: sampler
        self.trainer.train()
        return self.end - self.start

    def predict(self, data: list[dict[str, Any]]) -> None:
        self.trainer.predict(data)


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

    if way == "loop":
        runner: Loop | Stock = Loop(model, collate, batch)
    else:
        runner = Stock(model, collate, batch, precision, way == "grouped")
    seconds = runner.train(features(tokenizer, rows, method))
    start = now()
    runner.predict(features(tokenizer, rows, method))
    return {"train_seconds": seconds, "eval_seconds": now() - start}


if __name__ == "__main__":
    way, method, name, path, batch, precision = sys.argv[1:]
    given = json.loads(Path(path).read_bytes())
    print(json.dumps(measure(way, method, name, given, int(batch), precision)))
