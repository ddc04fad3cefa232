"""The processes that share a job under `torchrun` or `accelerate launch`, or the only one.

They exchange Python objects on the CPU, so that no exchange waits for a GPU. A process that fails
sends its error in place of its next object, and the others raise it.
"""

import functools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from ..errors import McqaError, ModelError
from .hardware import Hardware, is_distributed

T = TypeVar("T")

# A process that has died is noticed at once. A living one may take hours over its part.
_PATIENCE = timedelta(days=1)


class _Failure(NamedTuple):
    error: BaseException


class ProcessGroup:
    def __init__(self, hardware: Hardware) -> None:
        self.rank, self.count = 0, 1
        if is_distributed():
            import torch

            if hardware.device.type == "cuda":
                torch.cuda.set_device(hardware.device)
            self.rank, self.count = _channel().rank(), _channel().size()

    @property
    def is_main_process(self) -> bool:
        """The main process alone writes."""
        return self.rank == 0

    def shard(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part. Nothing is repeated to fill up, so each item is counted once."""
        return items[self.rank :: self.count]

    def all_gather(self, item: T) -> list[T]:
        """Every process's item, once all have come this far."""
        return [item] if self.count == 1 else _all_gather(item)


@contextmanager
def failing_together() -> Iterator[None]:
    """An error in any process's block ends the block in all of them."""
    if not is_distributed():
        yield
        return
    _channel()
    try:
        yield
    except Exception as error:
        if not vars(error).get("is_shared"):
            told = f"Process {os.environ['RANK']} failed. {type(error).__name__}: {error}"
            with suppress(McqaError):
                _exchange(_Failure(error if isinstance(error, McqaError) else ModelError(told)))
            _shared(error)
        raise
    _all_gather(None)


@functools.cache
def _channel() -> Any:
    """It does not depend on the device, so that a refusal of the device can be shared too."""
    import torch
    from torch import distributed

    if not distributed.is_initialized():
        nccl = torch.cuda.is_available() and distributed.is_nccl_available()
        distributed.init_process_group("cpu:gloo,cuda:nccl" if nccl else "gloo")
    return distributed.new_group(backend="gloo", timeout=_PATIENCE)


def _all_gather(item: T) -> list[T]:
    items = _exchange(item)
    for each in items:
        if isinstance(each, _Failure):
            raise _shared(each.error)
    return items


def _exchange(item: object) -> list[Any]:
    from torch import distributed

    items = [None] * _channel().size()
    try:
        distributed.all_gather_object(items, item, _channel())
    except RuntimeError as error:
        lost = McqaError("Another process of this job has stopped. Its own output says why.")
        raise _shared(lost) from error
    return items


def _shared(error: BaseException) -> BaseException:
    vars(error)["is_shared"] = True
    return error
