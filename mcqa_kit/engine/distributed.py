"""The processes that share a job under `torchrun` or `accelerate launch`, or the only one."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from .hardware import Hardware, is_distributed

T = TypeVar("T")

_ELEMENTS_AT_ONCE = 2**25


class ProcessGroup:
    def __init__(self, hardware: Hardware) -> None:
        self.rank, self.count = 0, 1
        if is_distributed():
            from accelerate import PartialState

            self._state = PartialState(cpu=hardware.device.type == "cpu")
            self.rank, self.count = self._state.process_index, self._state.num_processes

    @property
    def is_main_process(self) -> bool:
        """The leader alone writes."""
        return self.rank == 0

    def shard(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part. Nothing is repeated to fill up, so each item is counted once."""
        return items[self.rank :: self.count]

    def all_gather(self, item: T) -> list[T]:
        """Every process's item, once all have come this far."""
        if self.count == 1:
            return [item]
        from accelerate.utils import gather_object

        return list(gather_object([item]))

    def all_reduce(self, loss: torch.Tensor, weights: Sequence[torch.Tensor]) -> None:
        """Sum the loss and the gradients in place.

        This is done after a step's last micro-batch, and not during it as DistributedDataParallel
        does,
        because each process has its own number of micro-batches, and may start over when memory
        runs out.
        """
        if self.count == 1:
            return
        waiting, size = [loss], 0
        for weight in weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            waiting.append(weight.grad)
            size += weight.numel()
            if weight is weights[-1] or size > _ELEMENTS_AT_ONCE:
                joined = parameters_to_vector(waiting)
                torch.distributed.all_reduce(joined)
                vector_to_parameters(joined, waiting)
                waiting, size = [], 0
