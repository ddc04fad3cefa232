"""Stands in for a GPU with torch's meta device, whose tensors have shapes and no values.

It runs the code that a GPU would, and counts what that code asks of the device. It times nothing.
Autocast and the choice of fused kernels do not exist on that device, and follow CUDA's rules here.
"""

import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest import mock

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry
from transformers import PreTrainedModel

from mcqa_kit.engine.hardware import Hardware

aten = torch.ops.aten
META = torch.device("meta")
_HALF = {functional.linear, functional.scaled_dot_product_attention, torch.bmm, torch.addmm}
_HALF |= {torch.matmul, torch.Tensor.matmul, torch.Tensor.__matmul__}
_FULL = {functional.layer_norm, functional.softmax, torch.Tensor.softmax, torch.Tensor.pow}
_ATTENTION = (aten._flash_attention_forward, aten._scaled_dot_product_efficient_attention)
_VARIABLE_LENGTH = (aten._flash_attention_forward, aten._flash_attention_backward)
#: The size of the result depends on values, which the host has to wait for.
_WAITING = (aten.nonzero, aten.masked_select, aten._unique2, aten.equal)
_NO_KERNEL = (aten._unsafe_view, aten.empty, aten.empty_like, aten.new_empty, aten.empty_strided)


@dataclass
class Counts:
    #: Those that launch a kernel, by name. Views are counted apart.
    operators: Counter[str] = field(default_factory=Counter)
    views: int = 0
    attention_shapes: set[Any] = field(default_factory=set)
    waits: list[str] = field(default_factory=list)
    #: Of the matrix products and of attention on rectangles.
    flops: int = 0
    peak_bytes: int = 0


class _Device(TorchDispatchMode):
    def __init__(self, memory: float) -> None:
        super().__init__()
        self.counts, self.memory, self.used = Counts(), memory, 0
        #: Outside the passes, meta tensors also stand for the host's, such as an empty model's.
        self.in_pass = False
        self._known: weakref.WeakSet[Any] = weakref.WeakSet()

    def __torch_dispatch__(self, op: Any, types: Any, given: Any = (), others: Any = None) -> Any:
        others, counts, packet = others or {}, self.counts, op.overloadpacket
        tensors = [each for each in tree_leaves((given, others)) if isinstance(each, torch.Tensor)]
        on_device = any(each.is_meta for each in tensors)
        on_host = any(each.is_cpu and each.ndim for each in tensors)
        if on_device and packet is aten._local_scalar_dense:
            counts.waits.append("a value is read")
            return False if given[0].dtype == torch.bool else 1
        if packet is aten._to_copy and others.get("device", given[0].device) != given[0].device:
            if on_device or not others.get("non_blocking"):
                counts.waits.append("a blocking copy")
            if on_device:
                return torch.zeros(given[0].shape, dtype=others.get("dtype", given[0].dtype))
        elif on_device and packet is aten.copy_ and on_host:
            counts.waits.append("a blocking copy")
        elif on_device and on_host:
            raise AssertionError(f"{op} got a tensor that is not on the device")
        elif on_device and packet in _WAITING:
            raise AssertionError(f"{op} waits for the device")
        if packet in _ATTENTION:
            sizes = (each.shape if torch.is_tensor(each) else each for each in given[:7])
            counts.attention_shapes.add(tuple(sizes))
        # The optimizer's meta kernel would loop over the weights, and changes no shape.
        result = None if packet is aten._fused_adamw_ else op(*given, **others)
        made = [each for each in tree_leaves(result) if torch.is_tensor(each) and each.is_meta]
        if (on_device or made) and (op.is_view or packet in _NO_KERNEL):
            counts.views += 1
        elif on_device or made:
            counts.operators[packet.__name__] += 1
        if packet in flop_registry and packet not in _VARIABLE_LENGTH:
            counts.flops += flop_registry[packet](*given, **others, out_val=result)
        for each in made:
            self._allocate(each.untyped_storage())
        return result

    def _allocate(self, storage: Any) -> None:
        if storage in self._known:
            return
        if self.in_pass and self.used + storage.nbytes() > self.memory:
            raise torch.OutOfMemoryError
        self._known.add(storage)
        self.used += storage.nbytes()
        self.counts.peak_bytes = max(self.counts.peak_bytes, self.used)
        weakref.finalize(storage, self._free, storage.nbytes())

    def _free(self, size: int) -> None:
        self.used -= size


class _Cuda(TorchFunctionMode):
    def __init__(self, device: _Device) -> None:
        super().__init__()
        self.device, self._casting, self._casts = device, list[bool](), dict[Any, Any]()

    @contextmanager
    def autocast(self, device: str, dtype: Any = None, enabled: bool = True) -> Iterator[None]:
        self._casting.append(enabled)
        self.device.in_pass = True
        try:
            yield
        finally:
            self._casting.pop()
            if not self._casting:
                self._casts.clear()
                self.device.in_pass = False

    def __torch_function__(self, f: Any, types: Any, given: Any = (), others: Any = None) -> Any:
        others = others or {}
        if f in (torch.autograd.backward, torch.Tensor.backward) and torch.is_tensor(
            loss := tree_leaves(given[0])[0]
        ):
            # Gradient checkpointing runs layers again in there, with autocast as it was.
            with self, self.autocast("meta"):
                return torch.autograd.graph._engine_run_backward(
                    (loss,), (torch.ones_like(loss),), False, False, (), True, True
                )
        if not (given and torch.is_tensor(given[0]) and given[0].is_meta):
            return f(*given, **others)
        if self._casting[-1:] == [True] and (f in _HALF or f in _FULL):
            dtype = torch.bfloat16 if f in _HALF else torch.float32
            given = [self._cast(each, dtype) for each in given]
            others = {name: self._cast(each, dtype) for name, each in others.items()}
        if f is torch.lstm and self._casting[-1:] == [True]:
            raise AssertionError("autocast would run this LSTM in float16")
        return _KERNELS.get(f, f)(*given, **others)

    def _cast(self, value: Any, dtype: torch.dtype) -> Any:
        if not (torch.is_tensor(value) and value.is_floating_point()) or value.dtype == dtype:
            return value
        if not (value.is_leaf and value.requires_grad):
            return value.to(dtype)
        if value not in self._casts:
            self._casts[value] = value.to(dtype)
        return self._casts[value]


def _attention(
    query: Any, key: Any, value: Any, attn_mask: Any = None, dropout_p: float = 0.0, **others: Any
) -> Any:
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.where(attn_mask, query.new_zeros(()), -torch.inf)
    if attn_mask is not None:
        attn_mask = attn_mask.expand(*query.shape[:-1], key.shape[-2])
    return aten._scaled_dot_product_efficient_attention(
        query, key, value, attn_mask, True, dropout_p, bool(others.get("is_causal"))
    )[0]


def _dropout(states: Any, p: float, training: bool, inplace: bool) -> Any:
    return torch.native_dropout(states, p, True)[0] if training and p else states


def _lstm(states: Any, start: Any, weights: Any, *others: Any) -> Any:
    """cuDNN runs all time steps in one call, where the meta device would loop over them."""
    return functional.linear(states, weights[0][: start[0].shape[-1]]), *start


_KERNELS: dict[Any, Callable[..., Any]] = {
    functional.scaled_dot_product_attention: _attention,
    functional.dropout: _dropout,
    torch.lstm: _lstm,
    torch.Tensor.tolist: lambda tensor: tensor.cpu().tolist(),
}


@dataclass(frozen=True)
class MetaGpu(Hardware):
    #: Whether it is an Ampere or later.
    flash: bool = True
    cuda: Any = None

    @property
    def has_flash_attention(self) -> bool:
        return self.flash and self.precision != "float32"

    def put(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array).to(META, non_blocking=True)

    def free_memory(self) -> int | None:
        device = self.cuda.device
        return None if device.memory == torch.inf else int(device.memory)

    @contextmanager
    def counting(self) -> Iterator[Counts]:
        self.cuda.device.counts = Counts()
        yield self.cuda.device.counts
        self.cuda.device.counts = Counts()


@contextmanager
def meta_gpu(flash: bool = True, memory: float = torch.inf) -> Iterator[MetaGpu]:
    """In the block, a model needs only its config, and a fast path only has to run."""
    cuda = _Cuda(device := _Device(memory))

    def from_pretrained(kind: Any, name: str, *, config: Any, **others: Any) -> Any:
        with META:
            model = kind._from_config(config, dtype=torch.float32)
        model._get_dtype_plan(torch.float32)
        return model, {"missing_keys": [], "mismatched_keys": []}

    def runs(path: str, plain: Any, fast: Callable[[], Any], *tolerance: float) -> bool:
        return bool(fast().shape == plain.shape)

    with ExitStack() as stack:
        for patch in (
            mock.patch.object(PreTrainedModel, "from_pretrained", classmethod(from_pretrained)),
            mock.patch("mcqa_kit.engine.network.agrees", runs),
            mock.patch("mcqa_kit.engine.fast.varlen.agrees", lambda *given: True),
            mock.patch("torch.optim.adam._device_dtype_check_for_fused"),
            mock.patch("torch.nn.utils.clip_grad._has_foreach_support"),
            mock.patch("torch.autocast", cuda.autocast),
            device,
            cuda,
        ):
            stack.enter_context(patch)
        yield MetaGpu(META, "bfloat16", flash=flash, cuda=cuda)
