"""What the training loop needs of a method. It imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .hardware import Hardware

if TYPE_CHECKING:
    import torch

    from .tokenization import Tokens


class Example(NamedTuple):
    """The sequences that one term of the loss needs, and that term's target."""

    sequences: Sequence["Tokens"]
    target: Any


Step = list[Example]


class Objective(ABC):
    def steps(self, batches: list[Step], generator: "torch.Generator") -> Iterable[Step]:
        """The examples of each step in an epoch, from its batches of questions."""
        return batches

    @abstractmethod
    def losses(self, logits: Any, examples: Step, hardware: Hardware) -> "torch.Tensor":
        """The loss of each example, from the network's logits for all their sequences."""
