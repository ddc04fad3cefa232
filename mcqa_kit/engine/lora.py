"""Low-rank adapters, which are merged into the model when its training ends."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from .network import Network


@contextmanager
def adapters(network: Network, rank: int | None) -> Iterator[None]:
    """In the block, only the adapters, the head and the weights that started at random train."""
    if rank is None:
        yield
        return
    from peft import LoraConfig, get_peft_model

    model = network.model
    new = [weight for name, weight in model.named_parameters() if name in network.new_weights]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    with warnings.catch_warnings():
        # peft sets this itself for GPT-2's transposed layers, and says so.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        adapted = get_peft_model(model.base_model, config)
    for weight in new:
        weight.requires_grad_(True)
    yield
    adapted.merge_and_unload()
    model.requires_grad_(True)
