"""Score: one number for each choice, and a softmax over a question's choices."""

from typing import TYPE_CHECKING

from ..plugins import ClassifierMethod
from .team import PAPER

if TYPE_CHECKING:
    from torch import Tensor


class Score(ClassifierMethod):
    name, title = "score", "Score"
    citation = PAPER

    def loss(self, logits: "Tensor", targets: "Tensor") -> "Tensor":
        from torch.nn.functional import cross_entropy

        return cross_entropy(logits[..., 0], targets, reduction="none")
