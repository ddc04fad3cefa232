"""Heuristic baselines, which need no model. One that ties gets its expected share of the point."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...evaluation.choices import chance
from ...evaluation.intervals import estimate
from ...evaluation.jackknife import Clusters
from ...files.hashing import digest
from ...tables.sampling import sample
from ...tables.schema import Row
from .findings import Baseline, Finding, found

_FOLDS = 5
_MAX_TRAIN_ROWS = 50_000
_AT_ONCE = 20_000
# Six baselines are tried on each split, so a finding needs more than a 95% interval.
_CONFIDENCE, _POINTS_OVER_CHANCE = 0.999, 2
_WORD = re.compile(r"\w+")

_Predictor = Callable[[Sequence[Row]], list[float]]
_ADVICE = {
    "position": "Shuffle the choices.",
    "longest": "Write wrong answers as long as the right ones.",
    "shortest": "Write wrong answers as short as the right ones.",
    "overlap": "Let wrong answers share words with the question too.",
    "not_repeated": "Remove the repeats; convert an expanded dataset with --no-repeats.",
    "choices_only": "Write wrong answers in the words and the style of the right ones.",
}


def heuristic_baselines(
    split: str, rows: list[Row], train: list[Row]
) -> Iterator[Baseline | Finding]:
    """Those that learn do so on `train`, or else on the other folds of `rows`."""
    even = chance(rows)
    credits: dict[str, Callable[[], list[float]]] = {
        "position": lambda: _fit_and_predict(_position, rows, train),
        "longest": lambda: [_credit(r, list(map(len, r["choices"]))) for r in rows],
        "shortest": lambda: [_credit(r, [-len(c) for c in r["choices"]]) for r in rows],
        "overlap": lambda: [_credit(r, _overlaps(r)) for r in rows],
        "not_repeated": lambda: [_credit(r, _rarities(r["choices"])) for r in rows],
        "choices_only": lambda: _fit_and_predict(_bag_of_words, rows, train),
    }
    groups = Clusters([row["group_id"] for row in rows])
    for name, guess in credits.items():
        points = guess()
        scores = 100 * np.array([points], float)
        accuracy, _, _ = estimated = estimate(scores, groups)
        yield Baseline(name, split, accuracy, *estimated.bounds, even)
        if estimate(scores, groups, _CONFIDENCE).bounds[0] > even + _POINTS_OVER_CHANCE:
            hits = zip(rows, points, strict=True)
            ids = [row["id"] for row, point in hits if point > 1 / len(set(row["choices"]))]
            message = f"the baseline {name} scores {accuracy:.1f}, where chance is {even:.1f}"
            yield from found(f"guesser_{name}", split, ids, message, _ADVICE[name])


def _credit(row: Row, scores: Sequence[float]) -> float:
    best = max(scores)
    if scores[row["label"]] != best:
        return 0.0
    if scores.count(best) == 1:
        return 1.0
    return 1 / len(
        {text for text, score in zip(row["choices"], scores, strict=True) if score == best}
    )


def _rarities(choices: list[str]) -> list[int]:
    return (
        [0] * len(choices)
        if len(set(choices)) == len(choices)
        else [-choices.count(c) for c in choices]
    )


def _overlaps(row: Row) -> list[float]:
    """The share of each choice's words that the question or its context has."""
    asked = set(_WORD.findall(f"{row['context']} {row['question']}".casefold()))
    words = (_WORD.findall(choice.casefold()) for choice in row["choices"])
    return [sum(map(asked.__contains__, each)) / max(len(each), 1) for each in words]


def _fit_and_predict(
    learn: Callable[[list[Row]], _Predictor], rows: list[Row], train: list[Row]
) -> list[float]:
    if train:
        return learn(sample(train, _MAX_TRAIN_ROWS, 0))(rows)
    folds = {key: int(digest("audit", key), 16) % _FOLDS for key in {r["group_id"] for r in rows}}
    drawn, points = sample(rows, _MAX_TRAIN_ROWS, 0), [0.0] * len(rows)
    for fold in set(folds.values()):
        held = [number for number, row in enumerate(rows) if folds[row["group_id"]] == fold]
        guess = learn([row for row in drawn if folds[row["group_id"]] != fold])
        for number, point in zip(held, guess([rows[n] for n in held]), strict=True):
            points[number] = point
    return points


def _position(train: list[Row]) -> _Predictor:
    counts = Counter((len(row["choices"]), row["label"]) for row in train)
    return lambda rows: [
        _credit(row, [counts[len(row["choices"]), n] for n in range(len(row["choices"]))])
        for row in rows
    ]


def _bag_of_words(train: list[Row]) -> _Predictor:
    """Logistic regression on a choice's words, which never sees the question."""
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.linear_model import LogisticRegression

    if not train:
        return lambda rows: [1 / len(set(row["choices"])) for row in rows]
    words = HashingVectorizer(
        n_features=2**18, token_pattern=r"\w+", binary=True, alternate_sign=False
    )
    truths = [n == row["label"] for row in train for n in range(len(row["choices"]))]
    model = LogisticRegression(solver="liblinear", dual=True, random_state=0)
    model.fit(words.transform(c for row in train for c in row["choices"]), truths)

    def guess(rows: Sequence[Row]) -> list[float]:
        points = []
        for start in range(0, len(rows), _AT_ONCE):
            part = rows[start : start + _AT_ONCE]
            texts = words.transform(choice for row in part for choice in row["choices"])
            scores = iter(model.decision_function(texts).tolist())
            points += [_credit(row, [next(scores) for _ in row["choices"]]) for row in part]
        return points

    return guess
