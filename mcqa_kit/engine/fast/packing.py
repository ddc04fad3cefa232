"""Lays a micro-batch's sequences end to end, so that no layer works on padding.

Attention alone needs rectangles. For it, the tokens are copied into a few blocks of like lengths.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..hardware import Hardware
from ..tokenization import Tokens

# Each new shape costs the matrix libraries a compilation or a search, so sizes are rounded up.
# A CPU's softmax is also several times slower on widths that do not fill its vectors.
_ROW_MULTIPLE, _WIDTH_MULTIPLE = 64, 16
#: For each device: how much narrower than its block a sequence may be, and the most scores in a
#: block. A CPU wants its scores in the cache, and a GPU wants few launches.
_BLOCKS = {"cpu": (0.75, 2**20), "mps": (0.5, 2**26), "cuda": (0.4, 2**40)}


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


class Packing:
    """One micro-batch. Its sequences must come longest first."""

    def __init__(
        self, sequences: Sequence[Tokens], heads: int, padding: int, hardware: Hardware
    ) -> None:
        self.heads = heads
        lengths = np.array([sequence.shape[1] for sequence in sequences])
        starts, used = np.cumsum(lengths) - lengths, int(lengths.sum())
        self.size = rounded_up(used, _ROW_MULTIPLE)
        row = np.zeros((4, self.size), np.int64)
        row[0], row[3] = padding, len(lengths)
        row[:2, :used] = np.concatenate(sequences, axis=1)[:2]
        row[2, :used] = np.arange(used) - np.repeat(starts, lengths)
        row[3, :used] = np.repeat(np.arange(len(lengths)), lengths)
        #: Each is shaped [1, size]. The filler at the end has a sequence number of its own.
        self.ids, self.types, self.positions, self.owners = hardware.put(row)[:, None]
        self.firsts, self.lengths = hardware.put(np.stack([starts, lengths]))
        self.blocks: list[Block] = []
        places = []
        for members, width in _blocks(lengths, heads, hardware.device.type):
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


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _blocks(lengths: NDArray[Any], heads: int, device: str) -> Iterator[tuple[slice, int]]:
    narrowest, most_scores = _BLOCKS[device]
    widths = [rounded_up(length, _WIDTH_MULTIPLE) for length in lengths.tolist()]
    first = 0
    for number, width in enumerate([*widths[1:], 0], 1):
        scores = (number - first + 1) * heads * widths[first] ** 2
        if width < narrowest * widths[first] or scores > most_scores:
            yield slice(first, number), widths[first]
            first = number


def _route(sources: NDArray[Any], hardware: Hardware) -> Route:
    return Route(hardware.put(np.maximum(sources, 0)), hardware.put(np.flatnonzero(sources < 0)))
