"""Writes the bundled sample and the tutorial's quiz from model-written templates.

A passage tells where two things are, and the question asks for one. The other thing's place is
often a wrong answer, so that matching
words against the passage is not enough. In `sample_near` the wrong answers share more words with
the correct one.
"""

import csv
import itertools
import json
from pathlib import Path
from typing import Any

from mcqa_kit.files.hashing import shuffled

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "converters" / "sample_data"
SIZES = {"train": 240, "validation": 120}

THINGS = ["key", "map", "ticket", "letter", "torch", "whistle", "compass", "ribbon", "coin", "pen"]
COLOURS = ["red", "blue", "green", "yellow", "black", "white", "grey", "brown"]
PLACES = ["drawer", "basket", "cupboard", "suitcase", "bucket", "van", "shed", "tent", "jar", "box"]
ELSEWHERE = [
    "under a bridge",
    "beside some railway tracks",
    "at sea",
    "behind two statues",
    "on top of a hill",
    "near an old windmill",
    "among fallen leaves",
    "outside our library",
    "halfway up a staircase",
    "between piano strings",
    "at a bus stop",
    "along a river bank",
]


def question(variant: str, number: int) -> dict[str, Any]:
    things, colours, places = (
        shuffled(each, number, each[0]) for each in (THINGS, COLOURS, PLACES)
    )
    inside = [f"in the {colour} {place}" for colour, place in zip(colours, places, strict=False)]
    outside = shuffled(ELSEWHERE, number, "elsewhere")
    correct = inside[0] if variant == "sample_near" or number % 2 else outside[0]
    near = [f"in the {colours[1]} {places[0]}", f"in the {colours[0]} {places[1]}", *inside[2:4]]
    others = near if variant == "sample_near" else [*outside[1:4], inside[1]]
    second, *absent = shuffled(others, number, "others")
    facts = [f"The {things[0]} is {correct}.", f"The {things[1]} is {second}."]
    choices = shuffled([correct, absent[0], second if number % 3 else absent[1]], number, "order")
    return {
        "context": " ".join(shuffled(facts, number, "facts")),
        "question": f"Where is the {things[0]}?",
        "choices": choices,
        "label": choices.index(correct),
    }


def main() -> None:
    for variant in ("sample", "sample_near"):
        numbers = itertools.count()
        for split, size in SIZES.items():
            lines = (
                json.dumps(question(variant, n)) + "\n" for n in itertools.islice(numbers, size)
            )
            (FOLDER / variant / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")
    with (ROOT / "docs" / "quiz.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["Passage", "Question", "A", "B", "C", "Answer"])
        for n in range(1000, 1400):
            row = question(("sample", "sample_near")[n // 2 % 2], n)
            writer.writerow([row["context"], row["question"], *row["choices"], "ABC"[row["label"]]])


if __name__ == "__main__":
    main()
