"""The private parts of torch and transformers that loading a model relies on."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any


def has_native_bfloat16_cpu() -> bool:
    import torch

    features = torch.cpu.get_capabilities()
    # oneDNN also says yes where it would only emulate, so the instructions are asked for too.
    has_instructions = features.get("avx512_bf16") or features.get("amx_bf16")
    return bool(has_instructions and torch.ops.mkldnn._is_mkldnn_bf16_supported())


# MPS, cuBLAS, cuDNN, the CUDA runtime and the CPU's allocator raise a plain RuntimeError.
_OUT_OF_MEMORY = ("out of memory", "_ALLOC_FAILED", "can't allocate memory", "Invalid buffer size")


def is_out_of_memory(error: BaseException) -> bool:
    import torch

    worded = isinstance(error, RuntimeError) and any(each in str(error) for each in _OUT_OF_MEMORY)
    return worded or isinstance(error, torch.OutOfMemoryError)


def keep_quantized_layout(model: Any) -> None:
    """On some CPUs, bitsandbytes repacks a layer at its first prediction, after which it cannot be
    trained, and rounds differently."""
    for layer in model.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False


@contextmanager
def before_loading(prepare: Callable[[Any], None]) -> Iterator[None]:
    """`prepare` gets the model while it is empty, and each weight is then read in the type that it
    has there. A release of transformers without this step reads all in the type that was asked."""
    from unittest import mock

    from transformers import PreTrainedModel

    stock: Any = getattr(PreTrainedModel, "_get_dtype_plan", None)

    def plan(model: Any, *given: Any, **others: Any) -> Any:
        prepare(model)
        return stock(model, *given, **others)

    with mock.patch.object(PreTrainedModel, "_get_dtype_plan", plan, create=True):
        yield


@contextmanager
def weights_only() -> Iterator[dict[str, Any]]:
    """Yields the keywords for `from_pretrained`. In the block, transformers fetches no kernel, and
    does not ask the Hub to convert a checkpoint that has no safetensors file."""
    from importlib.util import find_spec
    from unittest import mock

    import torch
    from transformers.integrations import hub_kernels

    switches = {"USE_HUB_KERNELS": "NO", "DISABLE_SAFETENSORS_CONVERSION": "YES"}
    # A few architectures, such as YOSO, ask for their kernel whatever the switch says.
    refusal = ImportError("It asks for a kernel from the Hub, which is code, and is not fetched")
    with (
        mock.patch.dict(os.environ, switches),
        mock.patch.object(hub_kernels, "get_kernel", side_effect=refusal, create=True),
        # bitsandbytes fetches one as it is imported, and peft imports it wherever it is installed.
        mock.patch("kernels.get_kernel", side_effect=refusal)
        if find_spec("kernels")
        else nullcontext(),
        mock.patch.object(logging.getLogger("bitsandbytes.backends.cpu.ops"), "disabled", True),
    ):
        yield {
            # Updates of the size that fine-tuning makes vanish in half-precision weights.
            "dtype": torch.float32,
            "weights_only": True,
            "use_kernels": False,
            # A config.json may name a kernel on the Hub as its attention.
            "attn_implementation": None,
        }
