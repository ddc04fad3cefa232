"""A model of a table's keys, which tells how likely each is to be wrong.

The true answer is hidden. Systems predict it by a conditional logit, whose weights are fitted
together, so that a weak system, or one that repeats another's errors, counts for little. The key
is the true answer, except at a rate of errors, which each subject has for itself. Where a subject
is merely hard, the systems disagree and predict little, so its rate stays low. All of it is fitted
to the keys themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ...evaluation.answers import NONE, Answers, Positions
from ...evaluation.jackknife import Vector
from ...tables.schema import Row

#: The centre of the prior on the rate of wrong keys. Northcutt, Athalye and Mueller, 2021, find at
#: least this over ten benchmarks. Every prior is a standard normal around its centre.
_USUAL_RATE = 0.033


class Suspicion(NamedTuple):
    #: For each row, the probability that its key is wrong, and the choice that systems favour.
    wrong: Vector
    favoured: Positions


class _Choices:
    """All rows' choices, end to end."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.widths = np.array([len(row["choices"]) for row in rows])
        self.starts = self.widths.cumsum() - self.widths
        self.owners = np.arange(len(rows)).repeat(self.widths)
        self.positions = np.arange(len(self.owners)) - self.starts[self.owners]
        self.is_key = np.array([t == r["choices"][r["label"]] for r in rows for t in r["choices"]])

    def sums(self, values: Vector) -> Vector:
        return np.add.reduceat(values, self.starts)

    def softmax(self, logits: Vector) -> Vector:
        weights = np.exp(logits - np.maximum.reduceat(logits, self.starts)[self.owners])
        return np.asarray(weights / self.sums(weights)[self.owners])


def _features(choices: _Choices, systems: Sequence[Answers]) -> Vector:
    """Each system's vote and, for its margin, its log-probabilities. Without an answer, zeros."""
    features = []
    for each in systems:
        for predictions, starts in zip(each.predictions, each.starts, strict=True):
            features.append(1.0 * (predictions[choices.owners] == choices.positions))
            if (known := starts[choices.owners] != NONE).any():
                stated = each.probabilities[(starts[choices.owners] + choices.positions) * known]
                # So many rows cannot bear out a smaller probability.
                logs = np.log(np.where(known, stated, 1).clip(1 / (len(starts) + 1)))
                logs -= (choices.sums(logs) / choices.widths)[choices.owners]
                features.append(logs / (logs[known].std() or 1))
    return np.array(features)


def suspicion(rows: Sequence[Row], systems: Sequence[Answers], subjects: Positions) -> Suspicion:
    """The systems' answers are to these labelled rows, in their order."""
    choices = _Choices(rows)
    features, count = _features(choices, systems), subjects.max() + 1
    others = np.maximum(choices.sums(1.0 * ~choices.is_key), 1)

    def fitted(parameters: Vector) -> tuple[float, Vector, Vector, Vector]:
        """The loss and its gradient, each key's chance of being wrong, and each choice's logit."""
        weights, rates, overall = np.split(parameters, [len(features), -1])
        rate = special.expit(special.logit(_USUAL_RATE) + overall + rates[subjects])
        believed = choices.softmax(logits := weights @ features)
        on_key = choices.sums(believed * choices.is_key)
        likelihood = (1 - rate) * on_key + rate * (1 - on_key) / others + np.finfo(float).tiny
        wrong = 1 - (1 - rate) * on_key / likelihood
        # As in EM, the gradient is what was expected less what the keys suggest.
        reported = np.where(
            choices.is_key, 1 - rate[choices.owners], (rate / others)[choices.owners]
        )
        excess = believed * (1 - reported / likelihood[choices.owners])
        gradient = [
            features @ excess,
            np.bincount(subjects, rate - wrong),
            [(rate - wrong).sum()],
        ]
        loss = parameters @ parameters / 2 - np.log(likelihood).sum()
        return loss, np.concatenate(gradient) + parameters, wrong, logits

    start = np.r_[np.full(len(features), 1 / len(features)), np.zeros(count + 1)]
    bounds = [(0, None)] * len(features) + [(None, None)] * (count + 1)
    best = optimize.minimize(lambda x: fitted(x)[:2], start, jac=True, bounds=bounds).x
    *_, wrong, logits = fitted(best)
    # Of equal choices the key stays, so a row that no system has answered is no suspect.
    order = np.lexsort((~choices.is_key, -logits, choices.owners))
    return Suspicion(wrong, choices.positions[order[choices.starts]])
