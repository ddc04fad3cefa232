"""lm-evaluation-harness's Hugging Face model on given requests: MODEL FILE BATCH PRECISION."""

import json
import sys
import time
from pathlib import Path

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

name, file, batch, precision = sys.argv[1:]
model = HFLM(name, batch_size=int(batch), dtype=precision, device="cpu")
pairs = json.loads(Path(file).read_text())
requests = [Instance("loglikelihood", {}, tuple(pair), 0) for pair in pairs]
start = time.perf_counter()
scores = [score for score, _ in model.loglikelihood(requests, disable_tqdm=True)]
print(json.dumps({"eval_seconds": time.perf_counter() - start, "scores": scores}))
