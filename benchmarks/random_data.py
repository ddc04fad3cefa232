"""A user's question bank or dialogs of any size, made of random words."""

import csv
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

#: The size of a random model's vocabulary that has all the known words.
VOCABULARY = 5000

_COLUMNS = ["id", "question", "A", "B", "C", "D", "answer", "topic"]
_KNOWN = [f"w{number}" for number in range(VOCABULARY - 10)]
_TURNS = 10


def write_bank(path: Path, size: int, seed: int = 0, known_words: bool = False) -> Path:
    rows = _rows(size, random.Random(seed), known_words)
    with path.open("w", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(_COLUMNS)
            csv.writer(file).writerows(rows)
        else:
            file.writelines(f"{json.dumps(dict(zip(_COLUMNS, r, strict=True)))}\n" for r in rows)
    return path


def write_dialogs(path: Path, turns: int, seed: int) -> None:
    """In CoQA's layout."""
    draw = random.Random(seed)
    path.write_text(json.dumps({"data": [_story(f"s{n}", draw) for n in range(turns // _TURNS)]}))


def _rows(size: int, draw: random.Random, known_words: bool) -> Iterator[list[str]]:
    made = ["".join(draw.choices("bcdegiklmoprst", k=draw.randint(2, 9))) for _ in range(30_000)]

    def text(least: int, most: int) -> str:
        return " ".join(draw.choices(_KNOWN if known_words else made, k=draw.randint(least, most)))

    for number in range(size):
        choices = [text(1, 5) for _ in range(4)]
        yield [f"q{number}", f"{text(8, 24)}?", *choices, draw.choice("ABCD"), text(1, 1)]


def _story(key: str, draw: random.Random) -> dict[str, Any]:
    sentences = [" ".join(draw.choices(_KNOWN, k=draw.randint(6, 18))) for _ in range(_TURNS)]
    story, questions, answers = ". ".join(sentences), [], []
    for number, sentence in enumerate(sentences, 1):
        start, words = story.index(sentence), sentence.split()
        said = draw.choice(["yes", "no", *(" ".join(words[n : n + 3]) for n in range(6))])
        questions.append({"input_text": " ".join(draw.sample(words, 4)), "turn_id": number})
        span = {"span_start": start, "span_end": start + len(sentence), "span_text": sentence}
        answers.append(span | {"input_text": said, "turn_id": number})
    return {"id": key, "story": story, "questions": questions, "answers": answers}
