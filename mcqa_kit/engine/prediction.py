"""Scores every choice with a model."""

from collections.abc import Sequence

import torch

from ..progress import tracking
from .classifier import Classifier
from .inference import infer, not_finite
from .methods import Method
from .processes import Processes
from .template import Tokens


def score_choices(
    classifier: Classifier, method: Method, questions: list[list[Tokens]], processes: Processes
) -> list[list[float]]:
    # Equal sequences are scored once, which also makes them tie exactly.
    distinct = {tokens.tobytes(): tokens for question in questions for tokens in question}
    keys = processes.share(sorted(distinct, key=len, reverse=True))
    own = dict(zip(keys, _score(classifier, method, [distinct[key] for key in keys]), strict=True))
    scores = {key: score for part in processes.gathered(own) for key, score in part.items()}
    if not torch.tensor(list(scores.values())).isfinite().all():
        raise not_finite()
    return [[scores[tokens.tobytes()] for tokens in question] for question in questions]


def _score(classifier: Classifier, method: Method, sequences: Sequence[Tokens]) -> list[float]:
    with tracking("Scoring", sum(tokens.shape[1] for tokens in sequences), "tokens") as advance:
        parts = [method.scores(logits) for logits in infer(classifier, sequences, advance)]
    return torch.cat(parts).tolist() if parts else []
