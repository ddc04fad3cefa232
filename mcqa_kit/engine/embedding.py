"""Embeds texts with sentence-transformers, in micro-batches that have next to no padding."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from ..progress import tracking
from .fast.internals import weights_only
from .hardware import Hardware, keep_freed_memory
from .loading import loading_model

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SMALL_INPUT = ["A short text.", "Another text, which has a few more words."]


def embed(
    texts: Sequence[str],
    name: str,
    hardware: Hardware,
    trust_remote_code: bool = False,
    prefix: str | None = None,
) -> "NDArray[Any]":
    """One vector of length 1 for each text. The order of the texts changes none of them.

    `prefix` goes before each text, instead of the model's own default prompt.
    """
    import torch

    from .batching import default_max_tokens, micro_batches
    from .fast.prepacking import can_prepack, prepacked

    with loading_model(name), weights_only() as loading:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(
            name,
            device=str(hardware.device),
            trust_remote_code=trust_remote_code,
            model_kwargs=loading,
        )

    def encode(batch: list[str]) -> torch.Tensor:
        vectors: torch.Tensor = model.encode(
            batch,
            prompt=prefix,
            batch_size=len(batch),
            convert_to_tensor=True,
            show_progress_bar=False,
        )
        return torch.nn.functional.normalize(vectors.float())

    encoder = model.transformers_model
    prepacks = encoder is not None and can_prepack(encoder, hardware, lambda: encode(_SMALL_INPUT))
    keep_freed_memory(hardware)
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ordered = [texts[number] for number in order]
    counter = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    most, max_tokens = model.max_seq_length, default_max_tokens(hardware.device, packed=False)
    lengths = [
        [max(min(sum(each.attention_mask), most), 1)] for each in counter.encode_batch(ordered)
    ]
    numbers, parts = [], []
    with (
        tracking("Embedding", sum(map(sum, lengths)), "tokens") as advance,
        hardware.autocast(),
        prepacked(encoder, hardware.dtype, max_tokens) if prepacks else nullcontext(),
    ):
        for taken in micro_batches(lengths, max_tokens, packed=False):
            parts.append(encode([ordered[number] for number in taken]))
            numbers += [order[number] for number in taken]
            advance(sum(lengths[number][0] for number in taken))
    return torch.cat(parts).cpu()[torch.tensor(numbers).argsort()].numpy()
