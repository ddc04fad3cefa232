"""What each window is to predict, and the readers' loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ...models.hardware import Hardware
from ..objective import Example, Objective, Step
from .passages import Span
from .windows import Windows

#: Each flag's classes.
FLAGS = {"yesno": "ynx", "followup": "ynm"}
#: torch's loss passes over this class.
UNTAUGHT = -100


class Logits(NamedTuple):
    #: Shaped [windows, places, 2], for start and end. Place 0 says "not in this window", and the
    #: context's tokens follow it.
    spans: torch.Tensor
    #: Shaped [windows, flags, classes].
    flags: torch.Tensor


class Gold(NamedTuple):
    answerable: bool
    span: Span | None
    #: None where the dataset has no such label.
    yesno: str | None = None
    followup: str | None = None


def taught(windows: Windows, gold: Gold) -> Example:
    """A question, with the start, the end and the flags of each of its windows.

    Start and end are each taught where they lie, so a target may be longer than any window.
    """
    passage, targets = windows.passage, []
    covered = gold.span and passage.covering(gold.span)
    flags = [
        classes.index(flag) if (flag := getattr(gold, name)) else UNTAUGHT
        for name, classes in FLAGS.items()
    ]
    for held in windows.ranges:
        if covered:
            tokens = passage.solid[list(covered)].tolist()
            bounds = [1 + token - held.start if token in held else 0 for token in tokens]
        else:
            bounds = [UNTAUGHT if gold.answerable else 0] * 2
        # The flags are read where the answer starts, or else in the first window.
        tells = bounds[0] if covered else held.start == 0
        targets.append((*bounds, *(flags if tells else [UNTAUGHT] * len(flags))))
    return Example(windows.sequences, targets)


class SpanLoss(Objective):
    """The mean over a step's windows of the loss for start and end, and of each flag's."""

    def steps(self, batches: list[Step], generator: torch.Generator) -> list[Step]:
        return [
            [
                Example([sequence], target)
                for question in batch
                for sequence, target in zip(question.sequences, question.target, strict=True)
            ]
            for batch in batches
        ]

    def summed_loss(
        self, logits: Logits, examples: Sequence[Example], hardware: Hardware
    ) -> torch.Tensor:
        targets = hardware.put(np.array([example.target for example in examples]))
        spans = cross_entropy(logits.spans, targets[:, :2], reduction="sum")
        return spans / 2 + cross_entropy(logits.flags.mT, targets[:, 2:], reduction="sum")
