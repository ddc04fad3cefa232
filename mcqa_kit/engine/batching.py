"""The two ways to hand sequences to one of transformers' models: packed, or padded."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..models.fast_paths import LIKE_BERT, allows
from ..models.hardware import Hardware
from ..models.loading import text_config
from . import attention
from .packing import Packing
from .template import Tokens


def first_position(model: Any) -> int:
    """RoBERTa and its kin count positions from after the padding token's id."""
    embeddings = getattr(model.base_model, "embeddings", None)
    padding = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    return 0 if padding is None else int(padding) + 1


def is_layerdrop(setting: str) -> bool:
    """Whether this setting of a config is the chance of skipping a whole layer."""
    return bool(re.search("layer_?drop|drop_?path", setting))


class Padded:
    """Works for any architecture."""

    packs = False

    def __init__(self, model: Any, hardware: Hardware) -> None:
        self.model, self.hardware = model, hardware
        config = self.config = text_config(model.config)
        self.typed = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"

    def starts(self, sequences: Sequence[Tokens]) -> NDArray[Any]:
        """Where each sequence starts among a pass's flattened states."""
        width = max(sequence.shape[1] for sequence in sequences)
        return np.arange(0, len(sequences) * width, width)

    def inputs(self, sequences: Sequence[Tokens]) -> dict[str, Any]:
        config, width = self.config, max(sequence.shape[1] for sequence in sequences)
        batch = np.zeros((3, len(sequences), width), np.int64)
        batch[0] = config.pad_token_id
        # XLNet reads the last position, whatever stands there.
        from_left = getattr(config, "summary_type", None) != "last"
        for number, sequence in enumerate(sequences):
            length = sequence.shape[1]
            filled = slice(length) if from_left else slice(width - length, width)
            batch[:2, number, filled] = sequence[:2]
            batch[2, number, filled] = 1
        ids, types, mask = self.hardware.put(batch)
        typed = {"token_type_ids": types} if self.typed and batch[1].any() else {}
        return {"input_ids": ids, "attention_mask": mask, **typed}


class Packed(Padded):
    """The model sees one long row."""

    packs = True
    packing: Packing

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
        self._plain_attention, self._hooks = config._attn_implementation, list[Any]()
        model.set_attn_implementation(attention.NAME)
        self._first_position = first_position(model)
        if config.model_type == "modernbert":
            for layer in base.layers:
                sliding = layer.attention_type == "sliding_attention"
                layer.attn.reach = config.local_attention // 2 if sliding else None
        elif config.model_type != "distilbert":
            for layer in base.encoder.layer:
                self._hooks.append(layer.attention.self.register_forward_pre_hook(self._cast_once))

    def remove(self) -> None:
        """Leave the model as it was."""
        self.model.set_attn_implementation(self._plain_attention)
        for hook in self._hooks:
            hook.remove()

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
        packing = Packing(sequences, config.num_attention_heads, config.pad_token_id, self.hardware)
        self.packing = packing
        given = {"input_ids": packing.ids, "position_ids": packing.positions + self._first_position}
        if config.model_type in LIKE_BERT:
            given["token_type_ids"] = packing.types * self.typed
        return given | {"packing": packing}

    def _cast_once(self, _: object, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        """Autocast would do it three times: for the queries, the keys and the values."""
        return inputs[0].to(self.hardware.dtype), *inputs[1:]

    def _firsts(self, _: object, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return tuple(each[0].index_select(0, self.packing.firsts)[:, None] for each in inputs)

    def _pooled(self, _: object, inputs: object, states: torch.Tensor) -> torch.Tensor:
        packing = self.packing
        if self.model.config.classifier_pooling == "cls":
            return self._firsts(None, (states,))[0]
        sums = states.new_zeros(len(packing.lengths) + 1, states.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, packing.owners[0], states[0].float())
        return sums[:-1].div(packing.lengths[:, None])[:, None]
