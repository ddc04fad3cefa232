"""Compiles a model's layers on a GPU. Layers are alike, so one compilation serves them all."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.fx.experimental import _config

from .checks import HALF_TOLERANCE, agrees

# CUDA graphs warm up in the first call, are recorded in the second and replayed from the third.
_CALLS = 3


class CompiledLayers:
    """Only training runs them. Prediction is short, and would need another compilation."""

    def __init__(self, model: Any, layers: Sequence[torch.nn.Module]) -> None:
        self._model, self._plain = model, [layer.forward for layer in layers]
        self._weights = [w for layer in layers for w in layer.parameters() if w.requires_grad]
        self._running: Sequence[Callable[..., Any]] = self._plain
        self._gradients: torch.Tensor | None = None
        for number, layer in enumerate(layers):
            vars(layer)["forward"] = partial(self._forward, number)
        model.base_model.register_forward_pre_hook(self._before_micro_batch)

    def start(self, graphs: bool, outputs: Callable[[], torch.Tensor]) -> None:
        """Take CUDA graphs, else compiled layers, else neither: the first that gives the plain
        gradients. `outputs` runs the model on a small input."""
        plain = self._checked_gradients(outputs, 1)
        for graphed in (True, False) if graphs else (False,):
            self._compile(graphed)
            path = "CUDA graphs" if graphed else "compiled layers"
            if agrees(
                path, plain, lambda: self._checked_gradients(outputs, _CALLS), HALF_TOLERANCE
            ):
                break
        else:
            self._running = self._plain
        self._model.zero_grad()

    def drop_graphs(self) -> None:
        """Gradient checkpointing runs a layer again, which would overwrite a graph's outputs."""
        if self._gradients is not None:
            self._compile(graphed=False)

    def _compile(self, graphed: bool) -> None:
        mode = "reduce-overhead" if graphed else None
        self._running = [torch.compile(each, dynamic=True, mode=mode) for each in self._plain]
        size = sum(weight.numel() for weight in self._weights)
        self._gradients = self._weights[0].new_empty(size) if graphed else None

    def _forward(self, number: int, *given: Any, **others: Any) -> Any:
        return (self._running if torch.is_grad_enabled() else self._plain)[number](*given, **others)

    def _before_micro_batch(self, *_: object) -> None:
        if self._gradients is None or not torch.is_grad_enabled():
            return
        torch.compiler.cudagraph_mark_step_begin()
        # Autograd would keep a graph's own output as the gradient, which the next replay rewrites.
        if self._weights[0].grad is None:
            parts = self._gradients.zero_().split([weight.numel() for weight in self._weights])
            for weight, part in zip(self._weights, parts, strict=True):
                weight.grad = part.view_as(weight)

    def _checked_gradients(self, outputs: Callable[[], torch.Tensor], calls: int) -> torch.Tensor:
        """Each weight's gradient norm, accumulated without dropout. Dropout only has to run."""
        for training in (True, False):
            self._model.train(training).zero_grad()
            # Otherwise sizes that happen to be equal in the small input are compiled as one.
            with _config.patch(use_duck_shape=False):  # type: ignore[attr-defined]
                for _ in range(calls):
                    torch.autograd.backward(outputs().float().sin().mean() / calls)
        return torch.stack([each.grad.norm() for each in self._weights if each.grad is not None])
