"""One step of the optimizer. On a GPU, nothing in it waits for the device."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..errors import ModelError
from .distributed import ProcessGroup
from .fast.internals import is_out_of_memory
from .network import Network
from .objective import Objective, Step
from .options import TrainOptions
from .reduction import Reduction
from .weights import cure

log = logging.getLogger(__name__)


_MAX_GRAD_NORM = 1.0
#: The scale starts at 2**16, and is halved by each overflow.
_MIN_LOSS_SCALE = 2**-8


class TrainingStep:
    def __init__(
        self, network: Network, method: Objective, options: TrainOptions, processes: ProcessGroup
    ) -> None:
        self._network, self._method, self._processes = network, method, processes
        self.weights = {n: w for n, w in network.trainable.named_parameters() if w.requires_grad}
        groups: dict[tuple[bool, float], list[torch.Tensor]] = {(True, 1): [], (False, 1): []}
        for name, weight in self.weights.items():
            groups.setdefault((weight.ndim > 1, network.lr_multiplier(name)), []).append(weight)
        self._multipliers, decay = [multiplier for _, multiplier in groups], options.weight_decay
        self._optimizer = torch.optim.AdamW(
            [{"params": own, "weight_decay": decay * wide} for (wide, _), own in groups.items()],
            fused=True,
        )
        hardware = network.hardware
        self._scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.precision == "float16"
        )
        # The scale is made at its first use, and a process may have no examples in the first step.
        self._scaler.scale(torch.zeros((), device=hardware.device))
        self._cure = cure(options)
        self._reduction = None
        if processes.count > 1:
            with self._needing_memory():
                self._reduction = Reduction(list(self.weights.values()), processes)

    def run(self, step: Step, lr: float, seed: int) -> torch.Tensor:
        """The step's mean loss, on the device. It is NaN if the gradient has become useless."""
        loss = self.gradients(step, seed)
        for group, multiplier in zip(self._optimizer.param_groups, self._multipliers, strict=True):
            group["lr"] = lr * multiplier
        with self._needing_memory():
            self._scaler.unscale_(self._optimizer)
            weights = list(self.weights.values())
            norm = torch.nn.utils.clip_grad_norm_(weights, _MAX_GRAD_NORM)
            self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        # The scaler expects an overflow now and then, and skips that step.
        return loss if self._scaler.is_enabled() else loss + 0 * norm

    def reserve_memory(self) -> None:
        """AdamW would make its moments at the end of the first step, when smaller micro-batches
        can no longer help."""
        with self._needing_memory():
            for weight in self.weights.values():
                self._optimizer.state[weight] = self._optimizer.state[weight] or {
                    "step": weight.new_zeros(()),
                    "exp_avg": torch.zeros_like(weight),
                    "exp_avg_sq": torch.zeros_like(weight),
                }

    def updates(self) -> int:
        """The steps so far that the loss scaler has not skipped. This waits for the device."""
        return int(torch.stack([each["step"] for each in self._optimizer.state.values()]).max())

    def always_overflows(self) -> bool:
        """Whether no loss scale has helped. In float16, this waits for the device."""
        return bool(self._scaler.get_scale() < _MIN_LOSS_SCALE)

    def gradients(self, step: Step, seed: int) -> torch.Tensor:
        """Accumulate the step's gradient, in smaller micro-batches if memory runs out."""
        # Sequences may be put together as they are read, which is then done once.
        step = [example._replace(sequences=list(example.sequences)) for example in step]
        by_size = sorted(step, key=lambda example: sum(s.shape[1] for s in example.sequences))
        own, reduction = list(self._processes.shard(by_size)), self._reduction
        while True:
            self._network.hardware.seed(seed)
            loss, complete = torch.zeros((), device=self._network.hardware.device), False
            try:
                complete = self._accumulate(own, len(step), loss)
            finally:
                # Whatever went wrong here, the other processes must not be left waiting.
                unused = reduction.finish(loss) if reduction else set()
            if not complete:
                self._use_less_memory(own)
            if reduction.agree(complete, unused) if reduction else complete:
                return loss
            self._optimizer.zero_grad()

    def _accumulate(self, examples: Step, count: int, total: torch.Tensor) -> bool:
        """Adds the loss to `total`. False if memory ran out, whose tensors are then let go."""
        network, hardware = self._network, self._network.hardware
        batches = list(network.micro_batches([example.sequences for example in examples]))
        try:
            # One autocast around all micro-batches casts each weight once.
            with hardware.autocast():
                for numbers in batches:
                    if self._reduction and numbers is batches[-1]:
                        self._reduction.begin()
                    total += self._backward([examples[number] for number in numbers], count)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return False
        return True

    def _backward(self, examples: Step, count: int) -> torch.Tensor:
        network, hardware = self._network, self._network.hardware
        logits = network.logits([s for example in examples for s in example.sequences])
        with hardware.autocast(enabled=False):
            losses = self._method.losses(logits, examples, hardware)
            if losses.shape != (len(examples),):
                # A mean would weigh each example by the size of its micro-batch.
                raise ModelError("The method's loss must be one value for each example.")
            loss = losses.sum() / count
            # DDP takes the mean over the processes, where their sum is wanted.
            weighed = loss * self._processes.count if self._reduction else loss
            torch.autograd.backward(self._scaler.scale(weighed))
        return loss.detach()

    @contextmanager
    def _needing_memory(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(f"The device has no memory for the optimizer. {self._cure}") from error

    def _use_less_memory(self, examples: Step) -> None:
        network = self._network
        if network.halve_max_tokens([example.sequences for example in examples]):
            return
        if not network.enable_gradient_checkpointing():
            raise ModelError(
                f"The device ran out of memory on a single question. {self._cure} A lower "
                "--max-length also helps."
            )
        log.warning("Memory ran out on a single question, so gradient checkpointing is now on.")

    def state(self) -> dict[str, Any]:
        return {
            "weights": {name: weight.detach() for name, weight in self.weights.items()},
            "optimizer": self._optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
            "max_tokens": self._network.max_tokens,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.set_weights(state["weights"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._scaler.load_state_dict(state["scaler"])
        self._network.max_tokens = state["max_tokens"]

    def set_weights(self, values: dict[str, torch.Tensor]) -> None:
        with torch.no_grad():
            for name, weight in self.weights.items():
                weight.copy_(values[name])
