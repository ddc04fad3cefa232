"""Runs a decoder on the trie of its sequences, so that each shared prefix is computed once.

The trie's nodes lie in one row, in depth-first order, and each attends to its ancestors. In that
order, the only earlier nodes that a run of nodes needs are the ancestors of its first one. So
attention works on small blocks, and a micro-batch hands on just one path's keys and values.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from ..hardware import Hardware

ATTENTION = "mcqa_kit_prefix_tree"
#: By transformers' `model_type`. tests/methods/test_language_models.py runs each of these.
ARCHITECTURES = ("gpt2", "llama", "qwen2", "qwen3", "mistral", "gpt_neox", "phi", "olmo2")
#: The queries in one call of attention. A CPU wants little masked work, and a GPU few launches.
_CPU_BLOCK, _GPU_BLOCK = 64, 1024
_FOR_ANY_SHAPE = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
Array = NDArray[np.int64]


def can_share_prefixes(model: Any, hardware: Hardware, max_length: int) -> bool:
    """Not with a sliding window, or where rotary positions depend on the longest sequence."""
    config = model.config
    rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type")
    return (
        hardware.engine == "auto"
        and type(model).__module__.startswith("transformers.models.")
        and config.model_type in ARCHITECTURES
        and rope not in ("dynamic", "longrope")
        and (getattr(config, "sliding_window", None) or max_length) >= max_length
    )


@contextmanager
def tree_attention(model: Any) -> Iterator[None]:
    former = model.config._attn_implementation
    model.set_attn_implementation(ATTENTION)
    try:
        yield
    finally:
        model.set_attn_implementation(former)


def common_prefix(first: NDArray[Any], second: NDArray[Any]) -> int:
    shorter = min(len(first), len(second))
    differing = np.flatnonzero(first[:shorter] != second[:shorter])
    return int(differing[0]) if len(differing) else shorter


class PrefixTree:
    def __init__(self, sequences: Sequence[Sequence[int] | NDArray[Any]]) -> None:
        arrays = [np.asarray(each, np.int64) for each in sequences]
        #: For each sequence, the node of each of its tokens.
        self.paths: list[Array] = [arrays[0]] * len(arrays)
        ids, depths, self.size = [], [], 0
        ends = np.empty(sum(map(len, arrays)), np.int64)
        previous = path = arrays[0][:0]
        for number in sorted(range(len(arrays)), key=lambda n: arrays[n].tobytes()):
            own = arrays[number]
            shared = common_prefix(own, previous)
            ends[path[shared:]] = self.size
            path = np.concatenate([path[:shared], self.size + np.arange(len(own) - shared)])
            ids.append(own[shared:])
            depths.append(np.arange(shared, len(own)))
            self.paths[number], previous, self.size = path, own, self.size + len(own) - shared
        ends[path] = self.size
        self.ids, self.depths = np.concatenate(ids), np.concatenate(depths)
        #: The descendants of node n are those from n + 1 up to, but not including, ends[n].
        self.ends = ends[: self.size]

    def states(
        self, base: Any, hardware: Hardware, max_tokens: int
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """The last hidden states of each micro-batch, after the number of its first node."""
        count = -(-self.size // max_tokens)
        bounds = [self.size * n // count for n in range(count + 1)]
        cache: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}
        ancestors = self.ids[:0]
        for start, stop in itertools.pairwise(bounds):
            nodes = np.concatenate([ancestors, np.arange(start, stop)])
            is_needed_later = self.ends[nodes] > stop
            kept = hardware.put(np.flatnonzero(is_needed_later)) if stop < self.size else None
            layout = _Layout(*self._blocks(nodes, start, stop, hardware), cache, kept)
            ids, positions = hardware.put(np.stack([self.ids[start:stop], self.depths[start:stop]]))
            # Without a mask, transformers would wait for the device to look for packed sequences.
            inputs = {"input_ids": ids[None], "position_ids": positions[None]}
            output = base(
                **inputs, attention_mask=torch.ones_like(ids)[None], use_cache=False, tree=layout
            )
            yield start, output[0][0]
            cache, ancestors = layout.next_cache, nodes[is_needed_later]

    def _blocks(
        self, nodes: Array, start: int, stop: int, hardware: Hardware
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        size, ends, keys, masks = (
            _GPU_BLOCK if hardware.is_gpu else _CPU_BLOCK,
            self.ends[nodes],
            [],
            [],
        )
        for first in range(start, stop, size):
            last = min(first + size, stop)
            keys.append(np.flatnonzero((nodes < last) & (ends > first)))
            lowest, beyond = hardware.put(np.stack([nodes[keys[-1]], ends[keys[-1]]]))
            queries = torch.arange(first, last, device=hardware.device)[:, None]
            hidden = (queries < lowest) | (queries >= beyond)
            masks.append(torch.where(hidden, -torch.inf, 0.0).to(hardware.dtype))
        return hardware.put(np.concatenate(keys)), masks


@dataclass
class _Layout:
    #: Each block's keys in turn, by their place among the cached nodes and then the own ones.
    keys: torch.Tensor
    #: For each block, shaped [queries, keys].
    masks: list[torch.Tensor]
    #: For each attention layer, the keys and values of the first node's ancestors.
    cache: dict[Any, tuple[torch.Tensor, torch.Tensor]]
    #: Those that the next micro-batch needs, if there is one.
    kept: torch.Tensor | None
    next_cache: dict[Any, tuple[torch.Tensor, torch.Tensor]] = field(default_factory=dict)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    tree: _Layout,
    scaling: float,
    dropout: float = 0.0,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    # Shaped [tokens, heads, depth], in which a token's rows are gathered in one copy.
    dtype = tree.masks[0].dtype
    queries, keys, values = (each[0].transpose(0, 1).to(dtype) for each in (query, key, value))
    if module in tree.cache:
        keys, values = (
            torch.cat(pair) for pair in zip(tree.cache[module], (keys, values), strict=True)
        )
    if tree.kept is not None:
        tree.next_cache[module] = keys.index_select(0, tree.kept), values.index_select(0, tree.kept)
    keys, values = keys.index_select(0, tree.keys), values.index_select(0, tree.keys)
    if on_gpu := queries.device.type != "cpu":
        # Its kernel that takes a mask and any shape has no grouped heads.
        group = queries.shape[1] // keys.shape[1]
        keys, values = keys.repeat_interleave(group, 1), values.repeat_interleave(group, 1)
    heights, widths = zip(*(mask.shape for mask in tree.masks), strict=True)
    blocks = queries.split(heights), keys.split(widths), values.split(widths)
    parts = []
    with sdpa_kernel(_FOR_ANY_SHAPE) if on_gpu else nullcontext():
        for mask, *inputs in zip(tree.masks, *blocks, strict=True):
            q, k, v = (each.transpose(0, 1)[None] for each in inputs)
            attended = scaled_dot_product_attention(
                q, k, v, mask, dropout, scale=scaling, enable_gqa=not on_gpu
            )
            parts.append(attended.transpose(1, 2))
    return torch.cat(parts, 1).to(value.dtype), None


AttentionInterface.register(ATTENTION, _attention)
