"""Embeds texts with sentence-transformers, in passes that have next to no padding."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..progress import tracking
from .hardware import Hardware, keep_freed_memory
from .loading import loading_model

if TYPE_CHECKING:
    from numpy.typing import NDArray


def embed(
    texts: Sequence[str], name: str, hardware: Hardware, trust_remote_code: bool = False
) -> "NDArray[Any]":
    """One vector of length 1 for each text. The order of the texts changes none of them."""
    import torch

    from .passes import passes, usual_budget
    from .prepacking import prepacked

    with loading_model(name):
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(
            name,
            device=str(hardware.device),
            trust_remote_code=trust_remote_code,
            model_kwargs={"dtype": torch.float32, "use_safetensors": True},
        )
    keep_freed_memory(hardware)
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ordered = [texts[number] for number in order]
    counter = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    most, budget = model.max_seq_length, usual_budget(hardware.device, packed=False)
    lengths = [
        [max(min(sum(each.attention_mask), most), 1)] for each in counter.encode_batch(ordered)
    ]
    numbers, parts = [], []
    with (
        tracking("Embedding", sum(map(sum, lengths)), "tokens") as advance,
        hardware.autocast(),
        prepacked(model, hardware, budget),
    ):
        for taken in passes(lengths, budget, packed=False):
            batch = [ordered[number] for number in taken]
            vectors = model.encode(
                batch, batch_size=len(batch), convert_to_tensor=True, show_progress_bar=False
            )
            parts.append(torch.nn.functional.normalize(vectors.float()))
            numbers += [order[number] for number in taken]
            advance(sum(lengths[number][0] for number in taken))
    return torch.cat(parts).cpu()[torch.tensor(numbers).argsort()].numpy()
