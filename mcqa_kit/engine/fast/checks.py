"""Which architectures each fast path is tested on, and its check against the plain model."""

import logging
from collections.abc import Callable
from typing import Any

import torch

from ..hardware import Hardware
from .internals import is_out_of_memory

log = logging.getLogger(__name__)

LIKE_BERT = ("bert", "roberta", "xlm-roberta", "camembert", "electra")
_ENCODERS = (*LIKE_BERT, "distilbert", "modernbert")
_DECODERS = ("llama", "qwen3", "gpt2")
_ALL = (*_ENCODERS, "mpnet", "deberta-v2", *_DECODERS)
#: By transformers' `model_type`. tests/engine/test_on_device.py runs each of these.
ARCHITECTURES = {
    "sequence packing": _ENCODERS,
    "prefix sharing": _DECODERS,
    "fixed shapes": _ALL,
    "half-precision weights": _ALL,
    "prepacked weights": _ALL,
    "quick dropout": _ALL,
    "sparse embedding updates": _ALL,
}
#: In float32 and in half precision, as a share of the largest output.
_TOLERANCE, HALF_TOLERANCE = 1e-3, 5e-2


def allows(path: str, model: Any, hardware: Hardware) -> bool:
    """A model's own code may keep a known `model_type`, and still compute something else."""
    stock = type(model).__module__.startswith("transformers.models.")
    known = stock and model.config.model_type in ARCHITECTURES[path]
    # A quantized layer does not compute in float32, so no check could tell a fault from rounding.
    return hardware.engine == "auto" and known and not getattr(model, "is_quantized", False)


def agrees(
    path: str, plain: torch.Tensor, fast: Callable[[], torch.Tensor], tolerance: float = _TOLERANCE
) -> bool:
    """Whether the fast path gives the plain model's outputs on a small input."""
    try:
        found = fast()
        same = found.shape == plain.shape and torch.allclose(
            found,
            plain,
            rtol=0,
            atol=tolerance * float(plain.abs().nan_to_num(0).max()),
            equal_nan=True,
        )
    # A release of transformers may have changed anything that the path relies on.
    except Exception as error:
        if is_out_of_memory(error):
            raise
        same = False
    if not same:
        log.warning(f"This model runs without {path}, which would change its outputs.")
    return same
