"""Lays a micro-batch's sequences end to end, so that no layer works on padding.

On a CPU, attention alone needs rectangles. For it, the tokens are copied into a few blocks of like
lengths.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..batching import rounded_up
from ..hardware import Hardware
from ..tokenization import Tokens
from .dropout import fast_dropout

# Each new shape costs the matrix libraries a compilation or a search, so sizes are rounded up.
# A CPU's softmax is also several times slower on widths that do not fill its vectors.
_ROW_MULTIPLE, _WIDTH_MULTIPLE = 64, 16
#: How much narrower than its block a sequence may be, and the most scores that stay in the cache.
_NARROWEST, _MOST_SCORES = 0.75, 2**20


class Row(ABC):
    """One micro-batch, with filler up to `size` tokens."""

    def __init__(
        self, sequences: Sequence[Tokens], size: int, padding: int, hardware: Hardware
    ) -> None:
        lengths = np.array([sequence.shape[1] for sequence in sequences])
        starts, used = np.cumsum(lengths) - lengths, int(lengths.sum())
        row = np.zeros((4, size), np.int64)
        row[0], row[3] = padding, len(lengths)
        row[:2, :used] = np.concatenate(sequences, axis=1)[:2]
        row[2, :used] = np.arange(used) - np.repeat(starts, lengths)
        row[3, :used] = np.repeat(np.arange(len(lengths)), lengths)
        #: Each is shaped [1, size]. The filler at the end has a sequence number of its own.
        self.ids, self.types, self.positions, self.owners = hardware.put(row)[:, None]
        self.firsts, self.lengths = hardware.put(np.stack([starts, lengths]))

    @abstractmethod
    def attend(
        self, module: Any, *states: torch.Tensor, scaling: float, dropout: float
    ) -> torch.Tensor:
        """From queries, keys and values shaped [1, heads, size, depth], to each token's heads."""


class Block(NamedTuple):
    count: int  # type: ignore[assignment]
    width: int
    #: Zero for a token and minus infinity for padding, shaped [count, 1, 1, width].
    mask: torch.Tensor


class Route(NamedTuple):
    """For each row of a result: the row that it copies. The `holes` are zero instead."""

    sources: torch.Tensor
    holes: torch.Tensor

    def follow(self, rows: torch.Tensor) -> torch.Tensor:
        return rows.index_select(0, self.sources).index_fill_(0, self.holes, 0)


class _Move(torch.autograd.Function):
    """Each row goes to one place, so the gradient is a copy too, and not a slow scattered sum."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, there: Route, back: Route) -> torch.Tensor:
        context.back = back
        return there.follow(rows)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return context.back.follow(gradients[0]), None, None


_move: Callable[[torch.Tensor, Route, Route], torch.Tensor] = _Move.apply


class Packing(Row):
    """A CPU's layout. The sequences must come longest first."""

    def __init__(self, sequences: Sequence[Tokens], config: Any, hardware: Hardware) -> None:
        heads = self.heads = config.num_attention_heads
        lengths = np.array([sequence.shape[1] for sequence in sequences])
        starts = np.cumsum(lengths) - lengths
        self.size = rounded_up(int(lengths.sum()), _ROW_MULTIPLE)
        super().__init__(sequences, self.size, config.pad_token_id, hardware)
        self.blocks: list[Block] = []
        places = []
        for members, width in _blocks(lengths, heads):
            steps = np.arange(width)
            real = steps < lengths[members, None]
            mask = np.where(real, 0, -np.inf).astype(np.float32)[:, None, None]
            self.blocks.append(Block(len(real), width, hardware.put(mask).to(hardware.dtype)))
            rows = (starts[members, None] + steps)[:, None] * heads + np.arange(heads)[:, None]
            places.append(np.where(real[:, None], rows, -1).ravel())
        spread = np.concatenate(places)
        collect = np.full(self.size * heads, -1)
        collect[spread[spread >= 0]] = np.flatnonzero(spread >= 0)
        self._spread, self._collect = _route(spread, hardware), _route(collect, hardware)

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def attend(
        self, module: Any, *states: torch.Tensor, scaling: float, dropout: float
    ) -> torch.Tensor:
        query, key, value = states
        keys, values = self.spread(key), self.spread(value)
        only_firsts = getattr(module, "only_firsts", False)
        if only_firsts:
            firsts = query[0].transpose(0, 1).index_select(0, self.firsts)[:, :, None]
            queries = list(firsts.split([block.count for block in self.blocks]))
        else:
            queries = self.spread(query)
        reach, parts = getattr(module, "reach", None), []
        # The fused kernel takes no dropout, and is slower on short sequences without.
        for block, q, k, v in zip(self.blocks, queries, keys, values, strict=True):
            scores = torch.add(_within(block.mask, reach), q @ k.mT, alpha=scaling)
            parts.append(fast_dropout(scores.softmax(-1), dropout) @ v)
        if not only_firsts:
            return self.collect(parts)
        whole = value.new_zeros(self.size, self.heads, value.shape[-1])
        return whole.index_copy(0, self.firsts, torch.cat(parts)[:, :, 0])[None]

    def spread(self, states: torch.Tensor) -> list[torch.Tensor]:
        """From [1, heads, size, depth] to one [count, heads, width, depth] for each block."""
        rows = states.transpose(1, 2).reshape(self.size * self.heads, -1)
        moved = _move(rows, self._spread, self._collect)
        parts = moved.split([block.count * self.heads * block.width for block in self.blocks])
        return [
            part.view(block.count, self.heads, block.width, -1)
            for part, block in zip(parts, self.blocks, strict=True)
        ]

    def collect(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        """The way back, to [1, size, heads, depth]."""
        rows = torch.cat([part.flatten(0, 2) for part in parts])
        moved: torch.Tensor = _move(rows, self._collect, self._spread)
        return moved.view(1, self.size, self.heads, -1)


def _within(mask: torch.Tensor, reach: int | None) -> torch.Tensor:
    """Adds a sliding window. Padding may see itself, since a row without any key would be NaN."""
    if reach is None or mask.shape[-1] <= reach + 1:
        return mask
    steps = torch.arange(mask.shape[-1], device=mask.device)
    distance = (steps[:, None] - steps).abs()
    return mask.masked_fill(distance > reach, -torch.inf).masked_fill(distance == 0, 0)


def _blocks(lengths: NDArray[Any], heads: int) -> Iterator[tuple[slice, int]]:
    widths = [rounded_up(length, _WIDTH_MULTIPLE) for length in lengths.tolist()]
    first = 0
    for number, width in enumerate([*widths[1:], 0], 1):
        scores = (number - first + 1) * heads * widths[first] ** 2
        if width < _NARROWEST * widths[first] or scores > _MOST_SCORES:
            yield slice(first, number), widths[first]
            first = number


def _route(sources: NDArray[Any], hardware: Hardware) -> Route:
    return Route(hardware.put(np.maximum(sources, 0)), hardware.put(np.flatnonzero(sources < 0)))
