"""Speeds a CPU's linear layers up while their weights stand still.

oneDNN wants weights in a layout of its own, and torch reorders them for every product. Here that is
done once, with the operators that torch's compiler uses for the same end.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..hardware import Hardware
from .checks import agrees, allows

_ROWS_IN_A_CHECK = 64


def can_prepack(model: Any, hardware: Hardware, outputs: Callable[[], torch.Tensor]) -> bool:
    """`outputs` runs the model on a small input, in float32 and without gradients."""
    if not (
        allows("prepacked weights", model, hardware)
        and not hardware.is_gpu
        and hardware.precision != "float16"
        and torch.backends.mkldnn.is_available()
    ):
        return False

    def fast() -> torch.Tensor:
        with prepacked(model.base_model, torch.float32, _ROWS_IN_A_CHECK):
            return outputs()

    return agrees("prepacked weights", outputs(), fast)


@contextmanager
def prepacked(model: torch.nn.Module, dtype: torch.dtype, rows: int) -> Iterator[None]:
    """Only for inference. `rows` is the usual number of tokens in a micro-batch."""
    changed: list[torch.nn.Module] = []
    try:
        fused = set()
        for module in model.modules():
            # BERT's layers widen the states with one product and a GELU, which oneDNN joins.
            if type(getattr(module, "intermediate_act_fn", None)).__name__ == "GELUActivation" and (
                type(dense := module.dense) is torch.nn.Linear
            ):
                vars(module)["forward"] = _linear(dense, dtype, rows, "gelu")
                fused.add(dense)
            elif type(module) is torch.nn.Linear and module not in fused:
                vars(module)["forward"] = _linear(module, dtype, rows, "none")
            else:
                continue
            changed.append(module)
        yield
    finally:
        for module in changed:
            del module.forward


def _linear(
    layer: torch.nn.Linear, dtype: torch.dtype, rows: int, activation: str
) -> Callable[..., torch.Tensor]:
    weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), rows)
    bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(states: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(
            states.to(dtype), weight, bias, activation, [], "none"
        )
        return product

    return forward
