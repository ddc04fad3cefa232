"""What the trainer needs of a method: how a step is drawn, and its loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..models.hardware import Hardware
from ..train_options import TrainOptions
from .template import Tokens


class Example(NamedTuple):
    """The sequences that one term of the loss needs, and what is right for that term."""

    sequences: Sequence[Tokens]
    target: Any


Step = list[Example]


class Objective(ABC):
    def __init__(self, options: TrainOptions) -> None:
        self.options = options

    @abstractmethod
    def steps(self, batches: list[Step], generator: torch.Generator) -> list[Step]:
        """An epoch's steps, from its batches of questions."""

    @abstractmethod
    def summed_loss(
        self, logits: Any, examples: Sequence[Example], hardware: Hardware
    ) -> torch.Tensor: ...
