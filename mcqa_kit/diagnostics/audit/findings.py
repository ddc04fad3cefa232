"""What `audit` returns, and its checks that take one row at a time."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...engine.loading import loading_model, token_limit
from ...errors import UsageError
from ...files.cells import letter
from ...results import Result
from ...tables.schema import Row

if TYPE_CHECKING:
    import pandas as pd

    from .labels import Review


@dataclass(frozen=True)
class Finding:
    kind: str
    split: str
    #: The number of rows, and their ids.
    count: int
    rows: list[str]
    message: str
    advice: str


@dataclass(frozen=True)
class Baseline:
    """A heuristic baseline, with its 95% interval."""

    name: str
    split: str
    accuracy: float
    ci_low: float
    ci_high: float
    #: That of guessing among each row's different texts.
    chance: float


@dataclass(frozen=True)
class Audit(Result):
    dataset: str
    #: Each split's number of rows.
    splits: dict[str, int]
    findings: list[Finding]
    baselines: list[Baseline]
    #: What could not be checked, and what the reader must know about the tables.
    notes: list[str]
    #: Whether `strict` was asked for, and there are findings.
    failed: bool
    #: Each split's, by which `--exclude` knows its table.
    fingerprints: dict[str, str]
    #: With `systems`: the review sheet of the suspect labels.
    sheet: Path | None = None
    review: "Review | None" = field(default=None, repr=False, compare=False)

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """With `systems`: each question with their answers, its findings, and its suspicion."""
        if self.review is None:
            raise UsageError("by_row() shows systems' answers. Give `audit` some as `systems`.")
        frame, split = self.review.answered.frame(metrics), self.review.answered.table.info.split
        kinds = defaultdict(list)
        for finding in (each for each in self.findings if each.split == split):
            for key in finding.rows:
                kinds[key].append(finding.kind)
        suspicions = {each.row["id"]: each.suspicion for each in self.review.suspects}
        return frame.assign(findings=frame.id.map(kinds), suspicion=frame.id.map(suspicions))

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_json().items() if name != "review"}


def found(
    kind: str, split: str, ids: Sequence[str], message: str, advice: str
) -> Iterator[Finding]:
    """A finding, if there are rows. The message follows their number."""
    if ids:
        text = f"{len(ids):,} {'row' if len(ids) == 1 else 'rows'}: {message}."
        yield Finding(kind, split, len(ids), list(ids), text, advice)


# A position is reported if its share is this far from its due, in points and in standard errors.
_SKEW_POINTS, _SKEW_ERRORS = 3, 4
_ROOM_FOR_SPECIAL_TOKENS = 8


def repeats(split: str, rows: list[Row]) -> Iterator[Finding]:
    repeating = [r for r in rows if len(set(map(str.strip, r["choices"]))) < len(r["choices"])]
    yield from found(
        "repeated_choices",
        split,
        [row["id"] for row in repeating],
        "a choice is repeated",
        "Remove the repeats: a model that sees all choices can rule them out.",
    )
    contradicting = [
        row["id"]
        for row in repeating
        if row["label"] is not None
        and [*map(str.strip, row["choices"])].count(row["choices"][row["label"]].strip()) > 1
    ]
    yield from found(
        "correct_also_wrong",
        split,
        contradicting,
        "the correct text is also a wrong choice",
        "Remove the copy: a model that knows the answer gets these right only by chance.",
    )


def position_skew(split: str, rows: list[Row]) -> Iterator[Finding]:
    sizes, labels = Counter(len(r["choices"]) for r in rows), Counter(r["label"] for r in rows)
    dues, gaps = {}, {}
    for position in range(max(sizes)):
        chances = [(1 / size, count) for size, count in sizes.items() if size > position]
        due = dues[position] = sum(p * count for p, count in chances)
        error = math.sqrt(sum(p * (1 - p) * count for p, count in chances))
        if abs(labels[position] - due) >= max(
            _SKEW_ERRORS * error, _SKEW_POINTS / 100 * len(rows), 5
        ):
            gaps[position] = due
    if gaps:
        most = max(labels, key=lambda n: labels[n] - dues[n])
        shares = ", ".join(
            f"{letter(n)} in {100 * labels[n] / len(rows):.0f}% (expected: "
            f"{100 * due / len(rows):.0f}%)"
            for n, due in gaps.items()
        )
        yield from found(
            "position_skew",
            split,
            [row["id"] for row in rows if row["label"] == most],
            f"the answer is {letter(most)}, and positions are uneven: {shares}",
            "Shuffle the choices, for models that see them in order.",
        )


def long_rows(rows: list[Row], max_length: int) -> list[Row]:
    """A token has at least one byte, so the tokenizer is loaded only if some rows are long."""

    def size(row: Row) -> int:
        return len(f"{row['context']} {row['question']} ".encode()) + max(
            len(c.encode()) for c in row["choices"]
        )

    return [row for row in rows if size(row) > max_length - _ROOM_FOR_SPECIAL_TOKENS]


def truncated_rows(split: str, long: list[Row], model: str, max_length: int) -> Iterator[Finding]:
    from ...engine.tokenization import ChoiceTokenizer

    with loading_model(model):
        from transformers import AutoConfig, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        config = AutoConfig.from_pretrained(model, trust_remote_code=False)
    limit = token_limit(config, tokenizer, max_length)
    encoder = ChoiceTokenizer(tokenizer, limit)
    yield from found(
        "cut_rows",
        split,
        [row["id"] for row, cut in zip(long, encoder.would_truncate(long), strict=True) if cut],
        f"{model} would truncate the text to {limit} tokens",
        "Shorten the contexts, or choose a model and a --max-length that take more.",
    )
