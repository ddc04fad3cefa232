"""Splits a step into micro-batches of bounded size, and pads each for the model."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .hardware import Hardware
from .loading import text_config
from .tokenization import Tokens

# A CPU is at its fastest on micro-batches that stay in its caches, and a GPU needs large ones. On a
# CPU, padded micro-batches are smaller, so that their sequences are nearer in length.
_TOKENS, _CUDA_TOKENS = {"cpu": (768, 3072), "mps": (4096, 4096)}, (16384, 16384)


def default_max_tokens(device: torch.device, packed: bool) -> int:
    return _TOKENS.get(device.type, _CUDA_TOKENS)[packed]


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def bucket(size: int, sizes: int = 4) -> int:
    """The next of a few `sizes` in each doubling. A GPU prepares kernels anew for every shape."""
    return rounded_up(size, max((1 << size.bit_length()) // (2 * sizes), 1))


def micro_batches(
    lengths: Sequence[Sequence[int]], max_tokens: int, packed: bool
) -> Iterator[list[int]]:
    """The numbers of the groups in each micro-batch, longest first, from each group's lengths."""
    if packed and (total := sum(map(sum, lengths))):
        # Equal micro-batches, so that no small one is left over.
        max_tokens = min(max_tokens, -(-total // -(-total // max_tokens)) + max(map(sum, lengths)))
    taken: list[int] = []
    size = 0
    for number in sorted(range(len(lengths)), key=lambda n: max(lengths[n]), reverse=True):
        own = lengths[number]
        more = sum(own) if packed else len(own) * max(lengths[taken[0]] if taken else own)
        if taken and size + more > max_tokens:
            yield taken
            taken, size, more = [], 0, sum(own) if packed else len(own) * max(own)
        taken.append(number)
        size += more
    if taken:
        yield taken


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
        self._hooks: list[Any] = []

    def remove(self) -> None:
        """Leave the model as it was."""
        for hook in self._hooks:
            hook.remove()

    def _cast_once(self) -> None:
        """In BERT's kin, autocast casts a layer's input for its queries, keys and values apart."""

        def cast(_: object, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
            return inputs[0].to(self.hardware.dtype), *inputs[1:]

        for layer in self.model.base_model.encoder.layer:
            self._hooks.append(layer.attention.self.register_forward_pre_hook(cast))

    def pool(self) -> None:
        """Called if the head reads one state of each sequence."""

    def order(self, sequence: Tokens) -> Any:
        """A key that sorts single sequences as `micro_batches` does."""
        return -sequence.shape[1]

    def size(self, group: Sequence[Tokens]) -> int:
        return len(group) * int(max(sequence.shape[1] for sequence in group))

    def micro_batches(
        self, groups: Sequence[Sequence[Tokens]], max_tokens: int
    ) -> Iterator[list[int]]:
        lengths = [[sequence.shape[1] for sequence in group] for group in groups]
        return micro_batches(lengths, max_tokens, self.packs)

    def logits(self, sequences: Sequence[Tokens]) -> torch.Tensor:
        """Those of a sequence classifier."""
        logits: torch.Tensor = self.model(**self.inputs(sequences)).logits[: len(sequences)]
        return logits

    def width(self, sequences: Sequence[Tokens]) -> int:
        return int(max(sequence.shape[1] for sequence in sequences))

    def starts(self, sequences: Sequence[Tokens]) -> NDArray[Any]:
        """Where each sequence starts among a micro-batch's flattened states."""
        width = self.width(sequences)
        return np.arange(0, len(sequences) * width, width)

    def inputs(self, sequences: Sequence[Tokens]) -> dict[str, Any]:
        config, width = self.config, self.width(sequences)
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
