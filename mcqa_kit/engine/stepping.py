"""One step of the optimizer. On a GPU, nothing in it waits for the device."""

import logging
from typing import Any

import torch

from ..errors import ModelError
from .network import Network
from .objective import Objective, Step
from .processes import Processes

log = logging.getLogger(__name__)

_LARGEST_GRADIENT = 1.0


class Stepper:
    def __init__(self, network: Network, method: Objective, processes: Processes) -> None:
        self._network, self._method, self._processes = network, method, processes
        self.weights = {n: w for n, w in network.learner.named_parameters() if w.requires_grad}
        groups: dict[tuple[bool, float], list[torch.Tensor]] = {(True, 1): [], (False, 1): []}
        for name, weight in self.weights.items():
            groups.setdefault((weight.ndim > 1, network.pace(name)), []).append(weight)
        self._paces, decay = [pace for _, pace in groups], method.options.weight_decay
        self._optimizer = torch.optim.AdamW(
            [{"params": own, "weight_decay": decay * wide} for (wide, _), own in groups.items()],
            fused=True,
        )
        hardware = network.hardware
        self._scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.precision == "float16"
        )

    def take(self, step: Step, rate: float, seed: int) -> torch.Tensor:
        """The step's mean loss, on the device. It is NaN if the gradient has become useless."""
        weights = list(self.weights.values())
        loss = self.gradients(step, seed)
        self._processes.add_up(loss, weights)
        self._scaler.unscale_(self._optimizer)
        norm = torch.nn.utils.clip_grad_norm_(weights, _LARGEST_GRADIENT, foreach=True)
        for group, pace in zip(self._optimizer.param_groups, self._paces, strict=True):
            group["lr"] = rate * pace
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        # The scaler expects an overflow now and then, and skips that step.
        return loss if self._scaler.is_enabled() else loss + 0 * norm

    def gradients(self, step: Step, seed: int) -> torch.Tensor:
        """Add up this process's part of the step, in smaller passes if memory runs out."""
        by_size = sorted(step, key=lambda example: sum(s.shape[1] for s in example.sequences))
        own = list(self._processes.share(by_size))
        while True:
            self._network.hardware.seed(seed)
            try:
                return self._backward(own, len(step))
            except torch.OutOfMemoryError:
                pass
            # Outside the handler, the failed pass's tensors have been let go.
            self._optimizer.zero_grad()
            self._use_less_memory(own)

    def _backward(self, examples: Step, count: int) -> torch.Tensor:
        network, hardware = self._network, self._network.hardware
        total = torch.zeros((), device=hardware.device)
        groups = [example.sequences for example in examples]
        # One autocast around all passes casts each weight once.
        with hardware.autocast():
            for numbers in network.passes(groups):
                taken = [examples[number] for number in numbers]
                logits = network.logits([s for example in taken for s in example.sequences])
                with hardware.autocast(enabled=False):
                    loss = self._method.summed_loss(logits, taken, hardware) / count
                    torch.autograd.backward(self._scaler.scale(loss))
                total += loss.detach()
        return total

    def _use_less_memory(self, examples: Step) -> None:
        network = self._network
        if network.halve_budget([example.sequences for example in examples]):
            return
        if not network.recompute():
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
            "budget": self._network.budget,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.set_weights(state["weights"])
        self._optimizer.load_state_dict(state["optimizer"])
        self._scaler.load_state_dict(state["scaler"])
        self._network.budget = state["budget"]

    def set_weights(self, values: dict[str, torch.Tensor]) -> None:
        with torch.no_grad():
            for name, weight in self.weights.items():
                weight.copy_(values[name])
