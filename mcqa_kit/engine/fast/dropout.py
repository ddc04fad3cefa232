"""Dropout for the CPU, where torch's own draws one double for each element and takes as long as
the matrix products."""

import numpy as np
import torch

_LEVELS = 2**16


def fast_dropout(states: torch.Tensor, share: float) -> torch.Tensor:
    """The draws follow from torch's generator, so seeds and recomputation work as usual."""
    if not share:
        return states
    count, threshold = states.numel(), min(round(share * _LEVELS), _LEVELS - 1)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = np.asarray(generator.random_raw(-(-count // 4))).view(np.uint16)[:count]
    kept = torch.from_numpy((draws >= threshold).view(np.uint8)).view(states.shape)
    return states * kept.to(states.dtype).mul_(_LEVELS / (_LEVELS - threshold))


class _Dropout(torch.nn.Dropout):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return fast_dropout(input, self.p if self.training else 0)


def use_fast_dropout(model: torch.nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is torch.nn.Dropout:
                setattr(parent, name, _Dropout(child.p))
