"""Keeps the optimizer off the embeddings of tokens that the training rows do not have.

Those rows never get a gradient, so all that AdamW does to them is to multiply them by its weight
decay, step after step. That product is applied once, and the result is the same.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn.functional import embedding

from ..hardware import Hardware
from ..tokenization import Tokens, used_ids
from .checks import allows


class UsedEmbeddings(torch.nn.Module):
    def __init__(self, whole: torch.Tensor, used: torch.Tensor) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(whole[used])
        #: What the other rows have shrunk by so far.
        self.decay = 1.0
        self._whole, self._used = whole, used
        self._rows = torch.full((len(whole),), -1, device=whole.device)
        self._rows[used] = torch.arange(len(used), device=whole.device)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        rows = self._rows[ids]
        if self.training:
            return embedding(rows, self.weight)
        others = embedding(ids, self._whole) * self.decay
        return torch.where(rows[..., None] < 0, others, embedding(rows.clamp(min=0), self.weight))

    def write_back(self) -> None:
        self._whole.mul_(self.decay)[self._used] = self.weight.detach()


@contextmanager
def used_embeddings_only(
    model: Any, hardware: Hardware, groups: Iterable[Sequence[Tokens]]
) -> Iterator[UsedEmbeddings | None]:
    """Yields None where the table is frozen, shared, or more than a plain table."""
    table = model.get_input_embeddings()
    plain = type(table) is torch.nn.Embedding and table.weight.requires_grad
    weights = model.named_parameters(remove_duplicate=False)
    shared = sum(weight is table.weight for _, weight in weights) > 1
    if shared or not (plain and allows("sparse embedding updates", model, hardware)):
        yield None
        return
    seen = np.zeros(table.num_embeddings, bool)
    seen[model.config.pad_token_id] = True
    for ids in used_ids(groups):
        seen[ids] = True
    used = torch.from_numpy(np.flatnonzero(seen)).to(table.weight.device)
    rows = UsedEmbeddings(table.weight.detach(), used)
    model.set_input_embeddings(rows)
    try:
        yield rows
    finally:
        rows.write_back()
        model.set_input_embeddings(table)
