"""A pretrained model on its device: loading, passes of bounded size, and saving."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GradientCheckpointingLayer,
)

from ..errors import ModelError
from ..models.hardware import Hardware, keep_freed_memory
from ..models.loading import loading_model, quietly, token_limit
from ..models.passes import passes, usual_budget
from .batching import Packed, Padded, first_position
from .dropout import quicken_dropout
from .template import Tokens

log = logging.getLogger(__name__)


class Network(ABC):
    def __init__(
        self,
        kind: Any,
        name: str,
        hardware: Hardware,
        trust_remote_code: bool,
        dropout: float | None,
        **settings: Any,
    ) -> None:
        """`kind` is one of transformers' Auto classes, and `settings` change its config."""
        self.hardware = hardware
        keep_freed_memory(hardware)
        with loading_model(name):
            self.tokenizer = AutoTokenizer.from_pretrained(
                name, trust_remote_code=trust_remote_code
            )
            stated = AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code).to_dict()
            rates = [k for k, v in stated.items() if "drop" in k and isinstance(v, float)]
            self.model, report = kind.from_pretrained(
                name,
                # Updates of the size that fine-tuning makes vanish in half-precision weights.
                dtype=torch.float32,
                use_safetensors=True,
                ignore_mismatched_sizes=True,
                trust_remote_code=trust_remote_code,
                output_loading_info=True,
                **dict.fromkeys(() if dropout is None else rates, dropout) | settings,
            )
        #: All that training may change.
        self.learner: torch.nn.Module = self.model
        #: The weights that the checkpoint did not have, and that start at random.
        self.new_weights = {*report["missing_keys"], *(key[0] for key in report["mismatched_keys"])}
        self._check_whole(name)
        self._set_padding()
        try:
            self.model.to(hardware.device)
        except torch.OutOfMemoryError as error:
            raise ModelError(
                f"{name} does not fit on the device. Choose a smaller model."
            ) from error
        self._batching = (Packed if Packed.suits(self.model) else Padded)(self.model, hardware)
        self._layers = [
            m for m in self.model.modules() if isinstance(m, GradientCheckpointingLayer)
        ]
        self._recomputes = False
        self.packs = self._batching.packs
        #: The most tokens in a pass.
        self.budget = usual_budget(hardware.device, self.packs)

    @property
    def is_whole(self) -> bool:
        """Whether all its weights were loaded, and none has started at random."""
        return not self.new_weights

    def limit(self, wanted: int) -> int:
        return token_limit(self.model.config, self.tokenizer, wanted, first_position(self.model))

    @abstractmethod
    def logits(self, sequences: Sequence[Tokens]) -> Any:
        """One pass."""

    def pace(self, weight: str) -> float:
        """What the learning rate is multiplied by for the weight of this name."""
        return 1

    def passes(self, groups: Sequence[Sequence[Tokens]]) -> Iterator[list[int]]:
        """The numbers of the groups in each pass. A group's sequences stay together."""
        lengths = [[sequence.shape[1] for sequence in group] for group in groups]
        return passes(lengths, self.budget, self.packs)

    def halve_budget(self, groups: Sequence[Sequence[Tokens]]) -> bool:
        """After memory has run out on these. False if their passes can be no smaller."""
        sizes = [len(group) * max(sequence.shape[1] for sequence in group) for group in groups]
        if len(groups) < 2 or self.budget < 2 * min(sizes):
            return False
        self.budget = min(self.budget, sum(sizes)) // 2
        log.info(f"Memory ran out, so work goes on in passes of {self.budget:,} tokens.")
        return True

    def recompute(self) -> bool:
        """Turn gradient checkpointing on. False if it is on already, or the model has none."""
        if self._recomputes or not self._layers:
            return False
        for layer in self._layers:
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
        self._recomputes = True
        return True

    def tune_for_training(self, compile: bool) -> None:
        if compile:
            # Layers are alike, so one compilation serves nearly all of them.
            for layer in self._layers:
                layer.compile(dynamic=True)
        elif self.hardware.device.type == "cpu":
            quicken_dropout(self.learner)

    def save(self, folder: Path) -> None:
        with quietly():
            self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def _check_whole(self, name: str) -> None:
        """transformers loads a checkpoint that lacks its weights or vocabulary without an error."""
        prefix = f"{self.model.base_model_prefix}." * (self.model.base_model is not self.model)
        lost = sorted(
            key for key in self.new_weights if key.startswith(prefix) and "pooler" not in key
        )
        if lost:
            raise ModelError(
                f"The model {name} lacks {len(lost)} of its weights, such as {lost[0]}, or they "
                "do not fit its config.json. Get it again."
            )
        if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
            raise ModelError(f"The model {name} has no vocabulary. Save its tokenizer beside it.")

    def _set_padding(self) -> None:
        tokenizer, config = self.tokenizer, self.model.config
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token
        # A decoder reads the last token that is not padding, so it must know which that is.
        config.pad_token_id = tokenizer.pad_token_id
        if getattr(config, "use_cache", False):
            config.use_cache = False


def last_layer(model: Any, outputs: int) -> torch.nn.Linear:
    inside = set(model.base_model.modules())
    return next(
        layer
        for layer in reversed(list(model.modules()))
        if isinstance(layer, torch.nn.Linear)
        and layer.out_features == outputs
        and layer not in inside
    )
