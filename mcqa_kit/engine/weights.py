"""Loads a model's weights in the precision that they need, and says whether they will fit."""

import copy
import logging
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..errors import ModelError, UsageError
from .fast.checks import ARCHITECTURES
from .fast.internals import before_loading, is_out_of_memory, keep_quantized_layout, weights_only
from .hardware import Hardware
from .options import TrainOptions

log = logging.getLogger(__name__)

_GIB = 2**30
#: A float32 weight, its gradient and AdamW's two moments.
_TRAINED_BYTES = 16
#: With its share of the scales.
_QUANTIZED_BYTES = 0.53


def holds_half(config: Any, hardware: Hardware, options: TrainOptions) -> bool:
    """Whether the linear layers are frozen, and so can be held in the precision that autocast
    would cast them to. Embeddings, norms and the head stay in float32, so no output changes."""
    if hardware.precision == "float32" or hardware.engine == "plain":
        return False
    if hardware.is_gpu:
        return hardware.only_predicts or bool(options.lora)
    # On a CPU, adapters are merged into the weights as they were stored.
    known = config.model_type in ARCHITECTURES["half-precision weights"]
    return options.save == "adapter" or (hardware.only_predicts and known)


def frozen_layers(model: Any) -> Iterator[torch.nn.Linear]:
    """A pooler is left out, since many checkpoints lack it and it is then trained."""
    for name, layer in model.base_model.named_modules():
        if type(layer) is torch.nn.Linear and "pooler" not in name:
            yield layer


def load_weights(
    kind: Any, name: str, config: Any, hardware: Hardware, options: TrainOptions, **others: Any
) -> tuple[Any, set[str]]:
    """The model on its device, and the names of the weights that the checkpoint did not have."""
    half = holds_half(config, hardware, options)

    def prepare(model: Any) -> None:
        for layer in frozen_layers(model) if half else ():
            layer.to(hardware.dtype)

    if options.quantize:
        others["quantization_config"] = _four_bits(_empty(kind, config, options), hardware)
    if options.quantize or (half and hardware.is_gpu):
        others["device_map"] = {"": hardware.device}
    try:
        with weights_only() as loading, before_loading(prepare):
            model, report = kind.from_pretrained(
                name,
                config=config,
                ignore_mismatched_sizes=True,
                trust_remote_code=options.trust_remote_code,
                output_loading_info=True,
                **loading | others,
            )
        if "device_map" not in others:
            model.to(hardware.device)
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise ModelError(f"{name} does not fit on the device. {cure(options)}") from error
    keep_quantized_layout(model)
    return model, {*report["missing_keys"], *(key[0] for key in report["mismatched_keys"])}


def check_fit(kind: Any, name: str, config: Any, hardware: Hardware, options: TrainOptions) -> None:
    """Before any weight is read. Activations are left out, since micro-batches adapt to them."""
    if (free := hardware.free_memory()) is None:
        return
    model = _empty(kind, config, options)
    needed = float(_TRAINED_BYTES * model.num_parameters())
    if options.lora:
        layers = list(frozen_layers(model))
        linear = sum(layer.weight.numel() for layer in layers)
        adapters = options.lora * sum(sum(layer.weight.shape) for layer in layers)
        each = 2 if holds_half(config, hardware, options) else 4
        needed = linear * (_QUANTIZED_BYTES if options.quantize else each)
        needed += 4 * (model.num_parameters() - linear) + _TRAINED_BYTES * adapters
    else:
        # The optimizer may keep off the embeddings of the tokens that do not occur.
        needed -= (_TRAINED_BYTES - 4) * model.get_input_embeddings().weight.numel()
    told = (
        f"Its weights, gradients and optimizer need at least {needed / _GIB:.1f} GiB, and "
        f"{hardware.device} has {free / _GIB:.1f} GiB free."
    )
    if needed > free:
        raise ModelError(f"{name} will not fit. {told} {cure(options)}")
    log.info(f"{name} fits. {told} The rest is for activations.")


def cure(options: TrainOptions) -> str:
    if options.quantize:
        return "Choose a smaller model."
    return f"Train with {'--quantize 4bit' if options.lora else '--lora 16'}, or a smaller model."


def _empty(kind: Any, config: Any, options: TrainOptions) -> Any:
    with torch.device("meta"), weights_only():
        return kind.from_config(
            copy.deepcopy(config),
            trust_remote_code=options.trust_remote_code,
            attn_implementation=None,
        )


def _four_bits(model: Any, hardware: Hardware) -> Any:
    """QLoRA's NF4 with double quantization (Dettmers et al., 2023)."""
    from transformers import BitsAndBytesConfig

    if find_spec("bitsandbytes") is None:
        raise UsageError('4-bit weights need bitsandbytes. Run `pip install "mcqa-kit[4bit]"`.')
    frozen = set(frozen_layers(model))
    if not frozen:
        raise UsageError("This model has no linear layers to quantize. Leave out --quantize.")
    return BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
        llm_int8_skip_modules=[
            name
            for name, layer in model.named_modules()
            if isinstance(layer, torch.nn.Linear) and layer not in frozen
        ],
    )


class InFloat32(TorchFunctionMode):
    """Runs half-precision linear layers in float32, one at a time, for the checks at loading."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, given: Any = (), others: Any = None
    ) -> Any:
        if function is torch.nn.functional.linear:
            given = [each if each is None else each.float() for each in given]
        return function(*given, **others or {})
