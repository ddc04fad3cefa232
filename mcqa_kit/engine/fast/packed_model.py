"""Makes an encoder take packed sequences, and compute only first tokens in its last layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

from ..batching import Padded, first_position, is_layerdrop
from ..hardware import Hardware
from ..tokenization import Tokens
from .checks import LIKE_BERT, allows
from .packing import Packing, Row
from .varlen import VarlenRow

NAME = "mcqa_kit_packed"


def _packed_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    *,
    packing: Row,
    scaling: float,
    dropout: float = 0.0,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    query, key = query.to(value.dtype), key.to(value.dtype)
    return packing.attend(module, query, key, value, scaling=scaling, dropout=dropout), None


AttentionInterface.register(NAME, _packed_attention)


class Packed(Padded):
    """The model sees one long row."""

    packs = True
    packing: Row

    @staticmethod
    def suits(model: Any, hardware: Hardware) -> bool:
        """LayerDrop could skip the last layer, in which `pool` picks the first tokens."""
        stated = model.config.to_dict()
        skips = any(value for name, value in stated.items() if is_layerdrop(name))
        return allows("sequence packing", model, hardware) and not (
            skips or stated.get("is_decoder")
        )

    def __init__(self, model: Any, hardware: Hardware) -> None:
        super().__init__(model, hardware)
        base, config = model.base_model, model.config
        self._plain_attention = config._attn_implementation
        model.set_attn_implementation(NAME)
        self._first_position = first_position(model)
        if config.model_type == "modernbert":
            for layer in base.layers:
                sliding = layer.attention_type == "sliding_attention"
                layer.attn.reach = config.local_attention // 2 if sliding else None
        elif config.model_type in LIKE_BERT:
            self._cast_once()

    def remove(self) -> None:
        self.model.set_attn_implementation(self._plain_attention)
        super().remove()

    def pool(self) -> None:
        """A hook near the model's end turns the row into states shaped [sequences, 1, width],
        which the stock head takes as it takes any batch."""
        base, config = self.model.base_model, self.model.config
        if config.model_type == "modernbert":
            self._hooks.append(base.final_norm.register_forward_hook(self._pooled))
            return
        # The head reads each sequence's first token, so the last layer computes no other.
        if config.model_type == "distilbert":
            last = base.transformer.layer[-1]
            attending, following = last.attention, last.sa_layer_norm
        else:
            last = base.encoder.layer[-1]
            attending, following = last.attention.self, last.attention.output
        attending.only_firsts = True
        self._hooks.append(following.register_forward_pre_hook(self._firsts))

    def starts(self, sequences: Sequence[Tokens]) -> NDArray[Any]:
        return np.cumsum([0, *(sequence.shape[1] for sequence in sequences[:-1])])

    def inputs(self, sequences: Sequence[Tokens]) -> dict[str, Any]:
        config = self.model.config
        layout = VarlenRow if self.hardware.is_gpu else Packing
        packing = self.packing = layout(sequences, config, self.hardware)
        given = {"input_ids": packing.ids, "position_ids": packing.positions + self._first_position}
        if config.model_type in LIKE_BERT:
            given["token_type_ids"] = packing.types * self.typed
        return given | {"packing": packing}

    def _firsts(self, _: object, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return tuple(each[0].index_select(0, self.packing.firsts)[:, None] for each in inputs)

    def _pooled(self, _: object, inputs: object, states: torch.Tensor) -> torch.Tensor:
        packing = self.packing
        if self.model.config.classifier_pooling == "cls":
            return self._firsts(None, (states,))[0]
        sums = states.new_zeros(len(packing.lengths) + 1, states.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, packing.owners[0], states[0].float())
        return sums[:-1].div(packing.lengths[:, None])[:, None]
