"""Lays a language model out for a CPU for good, since it only predicts."""

import ctypes
import mmap
import sys
from typing import Any

import torch
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from ..batching import rounded_up


def freeze_for_cpu(model: Any, dtype: torch.dtype, rows: int) -> None:
    """Every linear layer gets prepacked weights, and lets its own go. This cannot be undone."""
    head = model.get_output_embeddings()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is NewGELUActivation:
                setattr(parent, name, torch.nn.GELU("tanh"))
            elif child is head and head.weight.dtype == dtype:
                # It is mostly the embeddings' own weight, which a packed copy would double.
                continue
            elif type(child) in (torch.nn.Linear, Conv1D):
                weight = child.weight.detach()
                weight = weight.T.contiguous() if type(child) is Conv1D else weight
                if child is head and dtype != weight.dtype:
                    # The softmax is the same, and GPT-2's logits near -100 keep their digits.
                    weight = weight - weight.mean(0)
                setattr(parent, name, _Prepacked(weight, child.bias, dtype, rows))
                if child is not head:
                    _discard(child.weight)


def _discard(weight: torch.Tensor) -> None:
    """A weight that is mapped from its file would stay in memory until all the others are freed."""
    if sys.platform == "linux":
        page, start = mmap.PAGESIZE, weight.data_ptr()
        first, last = rounded_up(start, page), (start + weight.nbytes) // page * page
        size = ctypes.c_size_t(max(last - first, 0))
        ctypes.CDLL(None).madvise(ctypes.c_void_p(first), size, mmap.MADV_DONTNEED)


class _Prepacked(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: Any, dtype: torch.dtype, rows: int) -> None:
        super().__init__()
        self._dtype, self._bias = dtype, None if bias is None else bias.detach().to(dtype).clone()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), rows)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            states.to(self._dtype), self._packed, self._bias, "none", [], ""
        )
        return product
