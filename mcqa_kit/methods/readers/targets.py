"""What each window is to predict, and the readers' loss."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from ...engine.hardware import Hardware
from ...engine.objective import Example
from ...plugins.method import SpanLabel
from .windows import Windows

#: Each flag's classes.
FLAGS = {"yesno": "ynx", "followup": "ynm"}
#: torch's loss passes over this class.
IGNORE_INDEX = -100


class Logits(NamedTuple):
    #: Shaped [windows, places, 2], for start and end. Place 0 says "not in this window", and the
    #: context's tokens follow it.
    spans: torch.Tensor
    #: Shaped [windows, flags, classes].
    flags: torch.Tensor


def make_targets(windows: Windows, gold: SpanLabel) -> Example:
    """A question, with the start, the end and the flags of each of its windows.

    Start and end are each trained where they lie, so a target may be longer than any window.
    """
    passage, targets = windows.passage, []
    covered = gold.span and passage.covering(gold.span)
    flags = [
        classes.index(flag) if (flag := getattr(gold, name)) else IGNORE_INDEX
        for name, classes in FLAGS.items()
    ]
    for held in windows.ranges:
        if covered:
            tokens = passage.non_space[list(covered)].tolist()
            bounds = [1 + token - held.start if token in held else 0 for token in tokens]
        else:
            bounds = [IGNORE_INDEX if gold.answerable else 0] * 2
        # The flags are read where the answer starts, or else in the first window.
        tells = bounds[0] if covered else held.start == 0
        targets.append((*bounds, *(flags if tells else [IGNORE_INDEX] * len(flags))))
    return Example(windows.sequences, targets)


def span_losses(logits: Logits, examples: Sequence[Example], hardware: Hardware) -> torch.Tensor:
    """For each window, the mean loss of start and end, plus that of each flag."""
    targets = hardware.put(np.array([example.target for example in examples]))
    spans = cross_entropy(logits.spans, targets[:, :2], reduction="none")
    flags = cross_entropy(logits.flags.mT, targets[:, 2:], reduction="none")
    return spans.mean(1) + flags.sum(1)
