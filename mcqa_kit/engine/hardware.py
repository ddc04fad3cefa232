"""Chooses the device and the precision."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from ..errors import UsageError
from .fast.internals import has_native_bfloat16_cpu

if TYPE_CHECKING:
    import torch
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Hardware:
    device: "torch.device"
    #: That of the matrix products. Weights are always float32.
    precision: str
    #: `plain` turns every fast path off.
    engine: str = "auto"

    @property
    def signature(self) -> str:
        return computed_in(self.precision, self.engine)

    @property
    def dtype(self) -> "torch.dtype":
        import torch

        return cast(torch.dtype, getattr(torch, self.precision))

    def autocast(self, enabled: bool = True) -> AbstractContextManager[object]:
        import torch

        if self.precision == "float32":
            return nullcontext()
        return torch.autocast(self.device.type, self.dtype, enabled)

    def put(self, array: "NDArray[Any]") -> "torch.Tensor":
        """The array on the device, without waiting for the work that is queued there."""
        import torch

        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def seed(self, seed: int) -> None:
        """Seed the CPU's generator and this device's, and no other device's."""
        import torch

        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            with torch.cuda.device(self.device):
                torch.cuda.manual_seed(seed)
        elif self.device.type == "mps":
            torch.mps.manual_seed(seed)


def computed_in(precision: str, engine: str, release: str | None = None) -> str:
    """All that changes how a model's numbers are rounded, for a signature."""
    return precision + f",{engine}" * (engine != "auto") + f",mcqa-kit={release}" * bool(release)


def keep_freed_memory(hardware: Hardware) -> None:
    """glibc returns a micro-batch's memory to the system, and the next micro-batch spends an eighth
    of its time
    on getting it back. From here on, the process keeps up to 512 MiB for reuse."""
    import ctypes
    import platform

    if hardware.device.type == "cpu" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**29)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**25)


def is_distributed() -> bool:
    """Whether this is one of several processes under `torchrun` or `accelerate launch`."""
    return "RANK" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def is_main_process() -> bool:
    """Of several processes, only the first writes and prints."""
    return not is_distributed() or os.environ["RANK"] == "0"


def choose_hardware(
    device: str = "auto", precision: str = "auto", engine: str = "auto"
) -> Hardware:
    """CUDA, else MPS, else the CPU; bfloat16 only where the hardware has instructions for it."""
    if engine not in ("auto", "plain"):
        raise UsageError(f"There is no engine {engine!r}. Use auto or plain.")
    chosen = _device(device)
    native = _has_bfloat16(chosen)
    if precision == "auto":
        precision = "bfloat16" if native else "float16" if chosen.type == "cuda" else "float32"
    if precision not in ("float32", "bfloat16", "float16"):
        raise UsageError(
            f"There is no precision {precision!r}. Use auto, float32, bfloat16 or float16."
        )
    if precision == "float16" and chosen.type != "cuda":
        raise UsageError("float16 is for CUDA devices. Use --precision auto.")
    if precision == "bfloat16" and not native:
        raise UsageError(
            f"This {chosen.type} device has no bfloat16 instructions, and emulating them is many "
            "times slower than float32. Use --precision auto."
        )
    return Hardware(chosen, precision, engine)


def _device(name: str) -> "torch.device":
    import torch

    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = (present[0] if name == "auto" else name.lower()).partition(":")
    if kind == "cuda" and is_distributed():
        index = os.environ.get("LOCAL_RANK", index)
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise UsageError(f"There is no device {name!r} here. Use auto, {', '.join(present)}.")
    return torch.device(f"{kind}:{index}" if index and kind == "cuda" else kind)


def _has_bfloat16(device: "torch.device") -> bool:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and has_native_bfloat16_cpu()
