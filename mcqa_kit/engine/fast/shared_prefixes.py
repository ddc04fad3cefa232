"""A decoder with a classification head computes a question once for all its choices."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ..batching import Padded
from ..hardware import Hardware
from ..tokenization import Tokens
from .prefix_tree import ATTENTION, PrefixTree, common_prefix


class SharedPrefixes(Padded):
    packs = True

    def __init__(self, model: Any, hardware: Hardware) -> None:
        super().__init__(model, hardware)
        self._plain_attention = model.config._attn_implementation
        model.set_attn_implementation(ATTENTION)

    def remove(self) -> None:
        self.model.set_attn_implementation(self._plain_attention)

    def order(self, sequence: Tokens) -> Any:
        return sequence[0].tobytes()

    def size(self, group: Sequence[Tokens]) -> int:
        return _added(group, group[0][:, :0])

    def micro_batches(
        self, groups: Sequence[Sequence[Tokens]], max_tokens: int
    ) -> Iterator[list[int]]:
        """Groups that start alike stay together, and a shared prefix counts once."""
        taken: list[int] = []
        size = 0
        for number in sorted(range(len(groups)), key=lambda n: self.order(groups[n][0])):
            own = groups[number]
            size += _added(own, groups[taken[-1]][-1]) if taken else self.size(own)
            if taken and size > max_tokens:
                yield taken
                taken, size = [], self.size(own)
            taken.append(number)
        if taken:
            yield taken

    def logits(self, sequences: Sequence[Tokens]) -> torch.Tensor:
        tree = PrefixTree([sequence[0] for sequence in sequences])
        ((_, states),) = tree.states(self.model.base_model, self.hardware, tree.size)
        # The stock head reads the last token that is not the padding token.
        padding = self.config.pad_token_id
        lasts = [
            path[np.flatnonzero(sequence[0] != padding).max(initial=0)]
            for path, sequence in zip(tree.paths, sequences, strict=True)
        ]
        logits: torch.Tensor = self.model.score(
            states.index_select(0, self.hardware.put(np.array(lasts)))
        )
        return logits


def _added(group: Sequence[Tokens], previous: Tokens) -> int:
    """At most so many tokens are new to a tree that has `previous`."""
    pairs = zip(group, [previous, *group], strict=False)
    return sum(own.shape[1] - common_prefix(own[0], before[0]) for own, before in pairs)
