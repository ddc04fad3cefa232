"""Runs a model without gradients, in smaller passes if memory runs out."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch

from ..errors import ModelError
from ..models.prepacking import prepacked
from ..progress import Advance
from .network import Network
from .template import Tokens


def infer(network: Network, sequences: Sequence[Tokens], advance: Advance) -> list[Any]:
    """Each pass's logits. The sequences come longest first, which is the passes' order too."""
    network.learner.eval()
    groups = [[tokens] for tokens in sequences]
    parts, done, base = [], 0, network.model.base_model
    # Under inference_mode, autocast would cast the weights again for every pass.
    with (
        torch.no_grad(),
        network.hardware.autocast(),
        prepacked(base, network.hardware.dtype, network.budget)
        if network.prepacks
        else nullcontext(),
    ):
        while done < len(sequences):
            try:
                for numbers in network.passes(groups[done:]):
                    batch = sequences[done : done + len(numbers)]
                    parts.append(network.logits(batch))
                    done += len(batch)
                    advance(sum(tokens.shape[1] for tokens in batch))
            except torch.OutOfMemoryError as error:
                if not network.halve_budget(groups[done:]):
                    raise ModelError(
                        "The device ran out of memory on a single sequence. Use --device cpu."
                    ) from error
    return parts


def not_finite() -> ModelError:
    return ModelError(
        "The model's scores are NaN or infinite, so its training diverged. Train it with a "
        "lower --lr, or with --precision float32."
    )
