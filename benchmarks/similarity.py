"""`similarity` beside the libraries' own calls, pair by pair."""

import json
from collections.abc import Iterator
from pathlib import Path

import mcqa_kit
from mcqa_kit.engine.hardware import choose_hardware

from .racing import Line, line, plain, product, race, timed


def agree(ours: str, theirs: str) -> bool:
    (result,) = json.loads(ours)["results"]
    return all(abs(result[name] - mean) < 0.05 for name, mean in json.loads(theirs).items())


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    precision = choose_hardware().precision
    for name in ("piqa", "cosmosqa", "cicero_v2"):
        (table,) = mcqa_kit.convert(name, split="validation", workdir=scratch).tables
        ours = ["similarity", "--dataset", table.path]
        theirs = ["similarity_pair_by_pair", table.path]
        lexical = product(*ours, "--metrics", "bleu,rouge_l")
        yield race(f"{name}: BLEU and ROUGE-L", lexical, plain(*theirs), rounds, agree, 3)
        cold, again = (timed(product(*ours), scratch / f"{name}-cache") for _ in range(2))
        script = timed(plain(*theirs, "float32"))
        yield line(f"{name}: all three", cold, script, agree, 2 if precision == "float32" else 3)
        yield line(f"{name}: all three, again", again, script, agree, 20)
        if precision != "float32":
            tuned = timed(plain(*theirs, precision))
            yield line(f"{name}: all three, script in {precision}", cold, tuned, agree)
