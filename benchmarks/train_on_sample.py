"""Trains on a sample as if on a whole split: METHOD MODEL SAMPLE BATCH WHOLE WORKDIR.

The optimizer skips the embeddings of tokens that no training row has, which would flatter a small
sample. Here it gets all those of the whole split.
"""

import json
import sys
from pathlib import Path
from unittest import mock

from transformers import AutoTokenizer

import mcqa_kit
from mcqa_kit.engine.fast import embeddings
from mcqa_kit.engine.tokenization import ChoiceTokenizer, used_ids
from mcqa_kit.tables.reading import open_table

if __name__ == "__main__":
    method, model, sample, batch, whole, workdir = sys.argv[1:]
    tokenizer = ChoiceTokenizer(AutoTokenizer.from_pretrained(model), 512)
    questions = tokenizer.encode(open_table(Path(whole)).rows).questions
    with mock.patch.object(embeddings, "used_ids", lambda own: used_ids([*own, *questions])):
        result = mcqa_kit.train(
            method, sample, model=model, batch_size=int(batch), epochs=1, workdir=workdir
        )
    print(json.dumps({"train_seconds": result.train_seconds, "eval_seconds": result.eval_seconds}))
