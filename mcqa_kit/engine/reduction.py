"""Sums the processes' gradients with DistributedDataParallel, during the backward pass."""

from collections.abc import Sequence
from functools import partial

import torch
from torch.nn.parallel import DistributedDataParallel

from .distributed import ProcessGroup


class _Weights(torch.nn.ParameterList):
    """DDP needs only the weights. Calling it makes it reduce in the next backward pass, as a
    forward pass outside `no_sync` does, whichever way a method runs its network."""

    def __call__(self) -> None:
        pass


class Reduction:
    """Each process has its own number of micro-batches, so only its last one synchronises."""

    def __init__(self, weights: Sequence[torch.Tensor], processes: ProcessGroup) -> None:
        self._weights, self._processes = weights, processes
        processes.all_gather("the model is loaded")
        self._ddp = DistributedDataParallel(_Weights(weights), gradient_as_bucket_view=True)
        #: While it is reducing, the weights that the backward pass has not reached.
        self._waiting: set[int] | None = None
        for number, weight in enumerate(weights):
            weight.register_post_accumulate_grad_hook(partial(self._reached, number))

    def begin(self) -> None:
        """Before the last micro-batch."""
        self._ddp()
        self._waiting = set(range(len(self._weights)))

    def finish(self, loss: torch.Tensor) -> set[int]:
        """Add zero for the weights that were not reached, whether they are unused or the
        micro-batch failed, since the other processes are waiting for them. Then sum the loss.

        Gives the weights that had no gradient in this process.
        """
        if self._waiting is None:
            self.begin()
        unused = {number for number, weight in enumerate(self._weights) if weight.grad is None}
        if rest := [self._weights[number] for number in self._waiting or ()]:
            torch.autograd.backward(rest, [each.new_zeros(()).expand_as(each) for each in rest])
        self._waiting = None
        torch.distributed.all_reduce(loss)
        return unused

    def agree(self, complete: bool, unused: set[int]) -> bool:
        """Whether all completed the step. As in one process, AdamW passes over an unused weight."""
        completes, unuseds = zip(*self._processes.all_gather((complete, unused)), strict=True)
        for number in set.intersection(*unuseds):
            self._weights[number].grad = None
        return all(completes)

    def _reached(self, number: int, weight: torch.Tensor) -> None:
        if self._waiting:
            self._waiting.discard(number)
