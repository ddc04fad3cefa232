"""A GPU's layout for packed sequences. FlashAttention reads the row in place, without gathers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention

from ..batching import bucket, rounded_up
from ..hardware import Hardware
from ..tokenization import Tokens
from .checks import HALF_TOLERANCE, agrees
from .packing import Row

_MIN_TOKENS, _FILLERS, _USUAL_LONGEST = 64, 8, 512


class VarlenRow(Row):
    """Filler brings the number of tokens and the number of sequences to a few fixed sizes.

    The kernel leaves a token outside all sequences uninitialised, so the filler forms sequences
    too. None of them is empty.
    """

    def __init__(self, sequences: Sequence[Tokens], config: Any, hardware: Hardware) -> None:
        lengths = np.array([sequence.shape[1] for sequence in sequences])
        used = int(lengths.sum())
        fillers = rounded_up(len(lengths), _FILLERS) + _FILLERS - len(lengths)
        size = bucket(max(used + fillers, _MIN_TOKENS))
        super().__init__(sequences, size, config.pad_token_id, hardware)
        lengths = np.concatenate([lengths, (size - used + np.arange(fillers)) // fillers])
        self.bounds = hardware.put(np.cumsum([0, *lengths], dtype=np.int32))
        #: Any upper bound will do, and a constant one keeps the kernel's arguments the same.
        self.longest = rounded_up(int(lengths.max()), _USUAL_LONGEST)

    def attend(
        self, module: Any, *states: torch.Tensor, scaling: float, dropout: float
    ) -> torch.Tensor:
        query, key, value = (each.transpose(1, 2).squeeze(0) for each in states)
        # FlashAttention has no float32, which is what a model is checked in when it loads.
        kernel = _plain if value.dtype == torch.float32 else _flash
        reach = getattr(module, "reach", None)
        return kernel(query, key, value, self.bounds, self.longest, scaling, dropout, reach)


def _flash(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    bounds: torch.Tensor,
    longest: int,
    scaling: float,
    dropout: float,
    reach: int | None,
) -> torch.Tensor:
    """The operator behind torch's `varlen_attn`, which itself takes no dropout."""
    attended: torch.Tensor = torch.ops.aten._flash_attention_forward(
        *(query, key, value, bounds, bounds, longest, longest, dropout, False, False),
        scale=scaling,
        window_size_left=reach,
        window_size_right=reach,
    )[0]
    return attended


def _plain(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    bounds: torch.Tensor,
    longest: int,
    scaling: float,
    dropout: float,
    reach: int | None,
) -> torch.Tensor:
    steps = torch.arange(len(query), device=query.device)
    owners = (steps[:, None] >= bounds).sum(1)
    near = (steps[:, None] - steps).abs() <= (longest if reach is None else reach)
    q, k, v = (each.transpose(0, 1)[None] for each in (query, key, value))
    seen = near & (owners[:, None] == owners)
    return scaled_dot_product_attention(q, k, v, seen, dropout, scale=scaling)[0].transpose(0, 1)


@torch.enable_grad()
def flash_works(config: Any, hardware: Hardware) -> bool:
    """Whether this device's kernel gives plain attention's outputs and gradients."""
    heads = config.num_attention_heads
    depth = config.hidden_size // heads
    if not hardware.has_flash_attention or depth % 8 or depth > 128:
        return False
    bounds = np.array([0, 150, 187, 191, 192], np.int32)
    drawn = np.random.default_rng(0).standard_normal((4, bounds[-1], heads, depth), np.float32)
    *given, direction = hardware.put(drawn).to(hardware.dtype)

    def outputs(kernel: Any, dtype: torch.dtype) -> torch.Tensor:
        states, parts = [each.to(dtype, copy=True).requires_grad_() for each in given], []
        for reach in (None, 8):
            found = kernel(*states, hardware.put(bounds), _USUAL_LONGEST, depth**-0.5, 0.0, reach)
            parts += [found, *torch.autograd.grad(found, states, direction.to(dtype))]
        return torch.stack(parts).detach().float()

    plain = outputs(_plain, torch.float32)
    return agrees("FlashAttention", plain, lambda: outputs(_flash, hardware.dtype), HALF_TOLERANCE)
