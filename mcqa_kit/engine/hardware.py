"""Chooses the device and the precision."""

import logging
import os
import shutil
import subprocess
import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from ..errors import UsageError
from .fast.internals import has_native_bfloat16_cpu, is_out_of_memory

if TYPE_CHECKING:
    import torch
    from numpy.typing import NDArray

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    device: "torch.device"
    #: That of the matrix products. Weights that are trained are always float32.
    precision: str
    #: `plain` turns every fast path off.
    engine: str = "auto"
    #: The model that is loaded for it will not be trained.
    only_predicts: bool = False

    @property
    def is_gpu(self) -> bool:
        return self.device.type != "cpu"

    @property
    def has_flash_attention(self) -> bool:
        import torch

        return (
            self.device.type == "cuda"
            and self.precision != "float32"
            and _has_bfloat16(self.device)
            and torch.backends.cuda.is_flash_attention_available()
        )

    def free_memory(self) -> int | None:
        """In bytes, with what torch holds for reuse. None where the system may swap."""
        import torch

        if self.device.type != "cuda":
            return None
        spare = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + spare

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
    of its time on getting it back. From here on, the process keeps up to 512 MiB for reuse."""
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

    kind, _, index = name.lower().partition(":")
    if kind in ("auto", "cuda") and is_distributed():
        index = os.environ.get("LOCAL_RANK", index)
    fault = _cuda_fault(index) if kind in ("auto", "cuda") else None
    # One process on a CPU could not share its gradients with the others' GPUs.
    if fault and (kind == "cuda" or is_distributed()):
        raise UsageError(f"{fault} Or give --device cpu.")
    if fault:
        _warn_once(f"{fault} This job runs on the CPU, which may take a hundred times as long.")
    counts = {
        "cuda": torch.cuda.device_count() if not fault and torch.cuda.is_available() else 0,
        # MPS is one device, which processes cannot share gradients on.
        "mps": int(torch.mps.is_available() and not is_distributed()),
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    if name == "auto":
        kind, index = present[0], index if counts["cuda"] else ""
    if kind == "cuda" and is_distributed() and 0 < counts["cuda"] <= int(index or 0):
        raise UsageError(
            f"This machine has more processes than GPUs, of which it has {counts['cuda']}. Start "
            "one process for each GPU."
        )
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        raise UsageError(f"There is no device {name!r} here. Use auto, {', '.join(present)}.")
    return torch.device(f"{kind}:{index}" if index and kind == "cuda" else kind)


def _cuda_fault(index: str) -> str | None:
    """Why a GPU that this machine has cannot be used. torch counts one without starting CUDA."""
    import torch

    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not (torch.cuda.device_count() or _driver_lists_a_gpu()):
        return None
    exists = index.isdecimal() and int(index) < torch.cuda.device_count()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # A GPU that this build has no kernels for fails only when one is launched.
            torch.ones(1, device=f"cuda:{index}" if exists else "cuda").item()
    # A build without CUDA raises an AssertionError.
    except (RuntimeError, AssertionError) as error:
        if is_out_of_memory(error):
            raise UsageError("The GPU's memory is full. Free it, or give --device cpu.") from error
        cause = str(error).partition("\n")[0].rstrip(". ")
        cure = "Install a build of torch that suits the GPU and its driver, or update the driver."
        return f"This machine has a GPU that torch {torch.__version__} cannot use: {cause}. {cure}"
    return None


def _driver_lists_a_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return bool(tool and b"GPU 0" in subprocess.run([tool, "-L"], capture_output=True).stdout)


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


def _has_bfloat16(device: "torch.device") -> bool:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and has_native_bfloat16_cpu()
