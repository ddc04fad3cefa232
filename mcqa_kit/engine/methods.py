"""Score and TEAM differ in a head, a loss and how a step is drawn, and in nothing else."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from ..models.hardware import Hardware
from .objective import Example, Objective, Step


class Method(Objective):
    labels: tuple[str, ...]

    @abstractmethod
    def starting_bias(self, questions: Sequence[Example]) -> list[float]: ...

    @abstractmethod
    def class_logits(self, logits: torch.Tensor, examples: Sequence[Example]) -> torch.Tensor:
        """One row for each example, from the logits of their sequences."""

    @abstractmethod
    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        """For each sequence, the number by which a question's choices are ranked."""

    def summed_loss(
        self, logits: torch.Tensor, examples: Sequence[Example], hardware: Hardware
    ) -> torch.Tensor:
        targets = hardware.put(np.array([example.target for example in examples]))
        return cross_entropy(self.class_logits(logits, examples), targets, reduction="sum")


class Score(Method):
    """One number for each choice, and a softmax over a question's choices."""

    labels = ("score",)

    def starting_bias(self, questions: Sequence[Example]) -> list[float]:
        return [0.0]

    def steps(self, batches: list[Step], generator: torch.Generator) -> list[Step]:
        return batches

    def class_logits(self, logits: torch.Tensor, examples: Sequence[Example]) -> torch.Tensor:
        by_question = logits[:, 0].split([len(example.sequences) for example in examples])
        return pad_sequence(list(by_question), batch_first=True, padding_value=-math.inf)

    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        return logits[:, 0]


class Team(Method):
    """Each choice is judged true or false on its own."""

    labels = ("false", "true")

    def starting_bias(self, questions: Sequence[Example]) -> list[float]:
        if self.options.team_bias == "zero":
            return [0.0, 0.0]
        share = len(questions) / sum(len(question.sequences) for question in questions)
        return [math.log(1 - share), math.log(share)]

    def steps(self, batches: list[Step], generator: torch.Generator) -> list[Step]:
        steps = [
            [
                Example([sequence], int(position == question.target))
                for question in batch
                for position, sequence in enumerate(question.sequences)
            ]
            for batch in batches
        ]
        if self.options.team_batches == "questions":
            return steps
        # Each step keeps the number of sequences that Score's has.
        pool = list(itertools.chain(*steps))
        drawn = (pool[number] for number in torch.randperm(len(pool), generator=generator).tolist())
        return [list(itertools.islice(drawn, len(step))) for step in steps]

    def class_logits(self, logits: torch.Tensor, examples: Sequence[Example]) -> torch.Tensor:
        return logits

    def scores(self, logits: torch.Tensor) -> torch.Tensor:
        # The log-odds rank as the probability does, and do not round to ties near 0 and 1.
        return logits[:, 1] if self.options.team_rank == "logit" else logits[:, 1] - logits[:, 0]


METHODS: dict[str, type[Method]] = {"score": Score, "team": Team}
