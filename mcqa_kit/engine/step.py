"""One step of the optimizer. On a GPU, nothing in it waits for the device."""

import logging
from typing import Any

import torch

from ..errors import ModelError
from .distributed import ProcessGroup
from .network import Network
from .objective import Objective, Step
from .options import TrainOptions

log = logging.getLogger(__name__)


_MAX_GRAD_NORM = 1.0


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

    def run(self, step: Step, lr: float, seed: int) -> torch.Tensor:
        """The step's mean loss, on the device. It is NaN if the gradient has become useless."""
        weights = list(self.weights.values())
        loss = self.gradients(step, seed)
        self._processes.all_reduce(loss, weights)
        self._scaler.unscale_(self._optimizer)
        norm = torch.nn.utils.clip_grad_norm_(weights, _MAX_GRAD_NORM, foreach=True)
        for group, multiplier in zip(self._optimizer.param_groups, self._multipliers, strict=True):
            group["lr"] = lr * multiplier
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        # The scaler expects an overflow now and then, and skips that step.
        return loss if self._scaler.is_enabled() else loss + 0 * norm

    def gradients(self, step: Step, seed: int) -> torch.Tensor:
        """Add up this process's part of the step, in smaller micro-batches if memory runs out."""
        by_size = sorted(step, key=lambda example: sum(s.shape[1] for s in example.sequences))
        own = list(self._processes.shard(by_size))
        while True:
            self._network.hardware.seed(seed)
            try:
                return self._backward(own, len(step))
            except torch.OutOfMemoryError:
                pass
            # Outside the handler, the failed micro-batch's tensors have been let go.
            self._optimizer.zero_grad()
            self._use_less_memory(own)

    def _backward(self, examples: Step, count: int) -> torch.Tensor:
        network, hardware = self._network, self._network.hardware
        total = torch.zeros((), device=hardware.device)
        groups = [example.sequences for example in examples]
        # One autocast around all micro-batches casts each weight once.
        with hardware.autocast():
            for numbers in network.micro_batches(groups):
                taken = [examples[number] for number in numbers]
                logits = network.logits([s for example in taken for s in example.sequences])
                with hardware.autocast(enabled=False):
                    losses = self._method.losses(logits, taken, hardware)
                    if losses.shape != (len(taken),):
                        # A mean would weigh each example by the size of its micro-batch.
                        raise ModelError("The method's loss must be one value for each example.")
                    loss = losses.sum() / count
                    torch.autograd.backward(self._scaler.scale(loss))
                total += loss.detach()
        return total

    def _use_less_memory(self, examples: Step) -> None:
        network = self._network
        if network.halve_max_tokens([example.sequences for example in examples]):
            return
        if not network.enable_gradient_checkpointing():
            raise ModelError(
                "The device ran out of memory on a single question. Lower --max-length, give "
                "--lora 16, or choose a smaller model."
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
