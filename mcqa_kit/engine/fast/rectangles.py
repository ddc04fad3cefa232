"""A GPU's layout without packing: one padded rectangle, in a few fixed sizes."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface

from ..batching import Padded, bucket, rounded_up
from ..hardware import Hardware
from ..tokenization import Tokens
from .checks import LIKE_BERT

NAME = "mcqa_kit_rectangle"
_WIDTH_MULTIPLE = 8


def _mask(*given: Any, **settings: Any) -> torch.Tensor | None:
    """transformers reads the mask to see whether it can do without, and so waits for the GPU."""
    # Padding is on the right, where causal attention never looks.
    if settings.get("allow_is_causal_skip") and settings.get("local_size") is None:
        return None
    settings |= {"allow_is_causal_skip": False, "allow_is_bidirectional_skip": False}
    mask: torch.Tensor = AttentionMaskInterface()["sdpa"](*given, **settings)
    return mask


AttentionInterface.register(NAME, AttentionInterface()["sdpa"])
AttentionMaskInterface.register(NAME, _mask)


class Rectangles(Padded):
    #: The widths in each doubling.
    widths = 4

    def __init__(self, model: Any, hardware: Hardware, max_length: int) -> None:
        super().__init__(model, hardware)
        self._max_length, self._plain_attention = max_length, model.config._attn_implementation
        if self._plain_attention == "sdpa":
            model.set_attn_implementation(NAME)
        if model.config.model_type in LIKE_BERT:
            self._cast_once()

    def remove(self) -> None:
        super().remove()
        if self._plain_attention == "sdpa":
            self.model.set_attn_implementation("sdpa")

    def width(self, sequences: Sequence[Tokens]) -> int:
        longest = super().width(sequences)
        return max(
            min(rounded_up(bucket(longest, self.widths), _WIDTH_MULTIPLE), self._max_length),
            longest,
        )

    def inputs(self, sequences: Sequence[Tokens]) -> dict[str, Any]:
        fillers = bucket(len(sequences)) - len(sequences)
        return super().inputs([*sequences, *[sequences[-1]] * fillers])
