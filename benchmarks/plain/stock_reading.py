"""The usual recipe for extractive question answering: MODEL ROWS STEPS PRECISION.

Windows are padded to their full length, the Trainer runs the model, and the answer is the best pair
among each window's twenty best starts and ends.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from stock_training import Stock, now

MAX_LENGTH, STRIDE, BEST, LONGEST = 384, 128, 20, 30
Rows = list[dict[str, Any]]


def windows(tokenizer: Any, rows: Rows) -> Any:
    return tokenizer(
        [row["question"] for row in rows],
        [row["context"] for row in rows],
        truncation="only_second",
        max_length=MAX_LENGTH,
        stride=STRIDE,
        padding="max_length",
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )


def inputs(tokenizer: Any, encoded: Any) -> Rows:
    names = tokenizer.model_input_names
    return [{k: encoded[k][n] for k in names} for n in range(len(encoded["input_ids"]))]


def targets(encoded: Any, rows: Rows) -> Rows:
    found = []
    for number, owner in enumerate(encoded["overflow_to_sample_mapping"]):
        start, end, bounds = rows[owner]["span_start"], rows[owner]["span_end"], [None]
        if start is not None:
            bounds = [encoded.char_to_token(number, each, 1) for each in (start, end - 1)]
        first, last = (0, 0) if None in bounds else bounds
        found.append({"start_positions": first, "end_positions": last})
    return found


def answers(encoded: Any, rows: Rows, starts: Any, ends: Any) -> list[str]:
    best, null = [(-math.inf, "")] * len(rows), [math.inf] * len(rows)
    for number, owner in enumerate(encoded["overflow_to_sample_mapping"]):
        start, end, parts = starts[number], ends[number], encoded.sequence_ids(number)
        offsets, null[owner] = (
            encoded["offset_mapping"][number],
            min(null[owner], start[0] + end[0]),
        )
        for first in np.argsort(-start)[:BEST].tolist():
            for last in np.argsort(-end)[:BEST].tolist():
                if parts[first] == parts[last] == 1 and 0 <= last - first < LONGEST:
                    text = rows[owner]["context"][offsets[first][0] : offsets[last][1]]
                    best[owner] = max(best[owner], (start[first] + end[last], text))
    return [text if score > bar else "" for (score, text), bar in zip(best, null, strict=True)]


name, path, steps, precision = sys.argv[1:]
rows = json.loads(Path(path).read_bytes())
transformers.logging.set_verbosity_error()
tokenizer = transformers.AutoTokenizer.from_pretrained(name)
model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
encoded = windows(tokenizer, rows)
data = [a | b for a, b in zip(inputs(tokenizer, encoded), targets(encoded, rows), strict=True)]
batch = math.ceil(len(data) / int(steps))
stock = Stock(model, transformers.default_data_collator, batch, precision, grouped=False)
seconds, began = stock.train(data), now()
encoded = windows(tokenizer, rows)
answers(encoded, rows, *stock.trainer.predict(inputs(tokenizer, encoded)).predictions)
print(json.dumps({"train_seconds": seconds, "eval_seconds": now() - began}))
