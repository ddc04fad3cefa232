"""Converting and scoring CoQA beside plain scripts, and the memory that a train file takes."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from .racing import Line, plain, product, race, sources, timed

_TRAIN_TURNS = 108_647


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    source = sources("coqa") / "coqa-dev-v1.0.json"
    table, targets = scratch / "tables/coqa/validation.parquet", scratch / "targets.json"
    stories = json.loads(source.read_bytes())["data"]

    def same_targets(*outputs: str) -> bool:
        rows = pq.read_table(table)["references"].to_pylist()
        theirs = json.loads(targets.read_bytes())
        ours = [[[each["span_start"], each["span_end"]] for each in row] for row in rows]
        return all(one[: len(other)] == other for one, other in zip(ours, theirs, strict=True))

    convert = product("convert", "coqa", "--split", "dev", "--workdir", scratch, "--overwrite")
    for job, answers, least in (("every answer", 4, 20), ("plain: first answers only", 1, None)):
        theirs = plain("search_every_span", source, targets, answers)
        yield race(f"convert CoQA validation: {job}", convert, theirs, rounds, same_targets, least)

    def same_scores(ours: str, theirs: str) -> bool:
        return all(abs(json.loads(ours)[k] - v) < 1e-6 for k, v in json.loads(theirs).items())

    predictions = scratch / "predictions.json"
    predictions.write_text(json.dumps(list(_guesses(stories))))
    yield race(
        "score CoQA validation",
        product(
            "evaluate", "--dataset", "coqa", "--predictions", predictions, "--workdir", scratch
        ),
        plain("score_each_question", source, predictions),
        # Half a second varies by a third from one time to the next.
        5 * rounds,
        same_scores,
        2,
    )
    large = scratch / "large.json"
    large.write_text(json.dumps({"data": list(_repeated(stories))}))
    timing = timed(product("convert", large, "--name", "large", "--workdir", scratch))
    yield {"job": f"convert {_TRAIN_TURNS:,} turns with four answers", "mcqa-kit": str(timing)}


def _guesses(stories: list[dict]) -> Iterator[dict]:
    """A system that is right about half of the time, and otherwise gives the rationale."""
    draw = random.Random(0)
    for story in stories:
        for answer in story["answers"]:
            text = answer[draw.choice(["input_text", "span_text"])]
            yield {"id": story["id"], "turn_id": answer["turn_id"], "answer": text}


def _repeated(stories: list[dict]) -> Iterator[dict]:
    turns = 0
    while turns < _TRAIN_TURNS:
        story = stories[turns % len(stories)]
        yield story | {"id": str(turns)}
        turns += len(story["questions"])
