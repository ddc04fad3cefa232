"""A pretrained model on its device: loading, micro-batches, inference, LoRA and saving."""

import gc
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoConfig,
    AutoTokenizer,
    GradientCheckpointingLayer,
)

from ..errors import ModelError
from ..progress import Advance
from .adapters import Adapter, Base
from .batching import Padded, default_max_tokens, first_position, is_layerdrop
from .fast.checks import agrees, allows
from .fast.compiling import CompiledLayers
from .fast.deberta import DebertaRectangles
from .fast.dropout import use_fast_dropout
from .fast.internals import is_out_of_memory, weights_only
from .fast.packed_model import Packed
from .fast.prefix_tree import can_share_prefixes
from .fast.prepacking import can_prepack, prepacked
from .fast.rectangles import Rectangles
from .fast.shared_prefixes import SharedPrefixes
from .fast.varlen import flash_works
from .hardware import Hardware, keep_freed_memory
from .loading import loading_model, silenced, text_config, token_limit
from .options import TrainOptions
from .tokenization import Tokens
from .weights import InFloat32, check_fit, holds_half, load_weights

log = logging.getLogger(__name__)


_NEW_PAD_TOKEN = "<|mcqa_kit_pad|>"


class Network(ABC):
    #: Whether the head reads one state of each sequence.
    pools = False
    #: Whether training changes the pretrained model.
    fine_tunes = True

    def __init__(
        self,
        kind: Any,
        name: str,
        hardware: Hardware,
        options: TrainOptions,
        **settings: Any,
    ) -> None:
        """`kind` is one of transformers' Auto classes, and `settings` change its config."""
        self.hardware, trust_remote_code = hardware, options.trust_remote_code
        keep_freed_memory(hardware)
        if hardware.is_gpu:
            # A study's last model is held by its own hooks, and still fills the device.
            gc.collect()
        with loading_model(name), weights_only():
            self.tokenizer = AutoTokenizer.from_pretrained(
                name, trust_remote_code=trust_remote_code
            )
            config = AutoConfig.from_pretrained(name, trust_remote_code=trust_remote_code)
            config.update(settings)
            if options.dropout is not None:
                _set_dropout(text_config(config), options.dropout)
            stored, options = self._find_base(name, config, options)
            source, pinned = (stored.name, stored.pinned(name)) if stored else (name, {})
            if self.fine_tunes and not hardware.only_predicts:
                check_fit(kind, source, config, hardware, options)
            #: `new_weights` are those that the checkpoint did not have, and that start at random.
            self.model, self.new_weights = load_weights(
                kind, source, config, hardware, options, **pinned
            )
        #: All that training may change.
        self.trainable: torch.nn.Module = self.model
        self._check_whole(name)
        self._set_padding()
        self.max_length = token_limit(
            config, self.tokenizer, options.max_length, first_position(self.model)
        )
        half = holds_half(config, hardware, options)
        with InFloat32() if half else nullcontext():
            self._choose_fast_paths(options.compile)
        if half and not options.quantize:
            self._check_half_precision()
        self.adapter: Adapter | None = None
        if stored:
            self._load_adapter(name, stored.rank)
        self._compiled: CompiledLayers | None = None
        self._layers = [
            m for m in self.model.modules() if isinstance(m, GradientCheckpointingLayer)
        ]
        self._gradient_checkpointing = False
        self.packs = self._batching.packs
        #: The most tokens in a micro-batch.
        self.max_tokens = default_max_tokens(hardware.device, self.packs)

    @property
    def is_complete(self) -> bool:
        """Whether all its weights were loaded, and none has started at random."""
        return not self.new_weights

    @abstractmethod
    def logits(self, sequences: Sequence[Tokens]) -> Any:
        """One micro-batch."""

    def lr_multiplier(self, weight: str) -> float:
        """What the learning rate is multiplied by for the weight of this name."""
        return 1

    def micro_batches(self, groups: Sequence[Sequence[Tokens]]) -> Iterator[list[int]]:
        """The numbers of the groups in each micro-batch. A group's sequences stay together."""
        return self._batching.micro_batches(groups, self.max_tokens)

    def halve_max_tokens(self, groups: Sequence[Sequence[Tokens]]) -> bool:
        """After memory has run out on these. False if their micro-batches can be no smaller."""
        sizes = list(map(self._batching.size, groups))
        if len(groups) < 2 or self.max_tokens < 2 * min(sizes):
            return False
        self.max_tokens = min(self.max_tokens, sum(sizes)) // 2
        log.info(
            f"Memory ran out, so work continues in micro-batches of {self.max_tokens:,} tokens."
        )
        return True

    def enable_gradient_checkpointing(self) -> bool:
        """Turn gradient checkpointing on. False if it is on already, or the model has none."""
        if self._gradient_checkpointing or not self._layers:
            return False
        if self._compiled:
            self._compiled.drop_graphs()
        for layer in self._layers:
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
        self._gradient_checkpointing = True
        return True

    def prepare_for_training(self, compile: bool) -> None:
        hardware = self.hardware
        if compile and hardware.is_gpu and self._layers:
            self._compile()
        elif compile:
            for layer in self._layers:
                layer.compile(dynamic=True)
        elif not hardware.is_gpu and allows("quick dropout", self.model, hardware):
            use_fast_dropout(self.trainable)

    def save(self, folder: Path) -> None:
        with silenced():
            if self.adapter and self.base:
                self.adapter.save(folder, self.base)
            else:
                self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)

    def _find_base(
        self, name: str, config: Any, options: TrainOptions
    ) -> tuple[Base | None, TrainOptions]:
        """The model beneath `name` if that is an adapter, and the options to load it with."""
        stored = Base.take_from(config)
        if stored and self.hardware.only_predicts:
            options = replace(options, save="adapter", quantize=stored.quantize)  # type: ignore[arg-type]
        elif stored:
            stored.check_continues(name, options)
        #: What the saved adapter refers to. None if the whole model is saved.
        self.base = (
            (stored or Base.of(name, config, options)) if options.save == "adapter" else None
        )
        return stored, options

    def _load_adapter(self, name: str, rank: int) -> None:
        adapter = Adapter(self.model, rank, self.new_weights)
        with loading_model(name):
            self.new_weights = adapter.load(name)
        if any(".lora_" in each for each in self.new_weights if "pooler" not in each):
            raise ModelError(f"The adapter in {name} is incomplete. Restore it.")
        if self.base:
            self.adapter = adapter
        else:
            adapter.merge()

    @torch.no_grad()
    def _check_half_precision(self) -> None:
        """An architecture may run a linear layer outside autocast, where it needs float32."""
        try:
            with self.hardware.autocast():
                self._small_outputs(self._batching)
        except Exception as error:
            if is_out_of_memory(error):
                raise
            log.info("This model does not run with half-precision weights, and is held in float32.")
            self.model.float()

    def _compile(self) -> None:
        def outputs() -> torch.Tensor:
            with self.hardware.autocast():
                return self._small_outputs(self._batching)

        # The last layer of a packed classifier has a row for each sequence, and little work.
        alike = self._layers[:-1] if self.packs and self.pools else self._layers
        if alike:
            self._compiled = CompiledLayers(self.model, alike)
            fixed = self.hardware.device.type == "cuda" and type(self._batching) is not Padded
            self._compiled.start(fixed and not self._gradient_checkpointing, outputs)

    @torch.no_grad()
    def _choose_fast_paths(self, compile: bool) -> None:
        """Each must be tested on this architecture, and give this model's own outputs."""
        model, hardware = self.model, self.hardware
        exact = replace(hardware, precision="float32")
        self._batching = Padded(model, exact)
        if Packed.suits(model, exact) and (
            not hardware.is_gpu or flash_works(model.config, hardware)
        ):
            self._try_layout("sequence packing", partial(Packed, model, exact))
        # A tree has another shape in every step, which compiled layers cannot take.
        if (
            self.pools
            and not compile
            and allows("prefix sharing", model, exact)
            and can_share_prefixes(model, exact, self.max_length)
        ):
            self._try_layout("prefix sharing", partial(SharedPrefixes, model, exact))
        if hardware.is_gpu and not self._batching.packs and allows("fixed shapes", model, exact):
            layout = DebertaRectangles if DebertaRectangles.suits(model.config) else Rectangles
            self._try_layout("fixed shapes", partial(layout, model, exact, self.max_length))
        self.prepacks = can_prepack(model, hardware, lambda: self._small_outputs(self._batching))
        self._batching.hardware = hardware

    def _try_layout(self, path: str, install: Callable[[], Padded]) -> None:
        plain, layout = self._small_outputs(self._batching), install()

        def fast() -> torch.Tensor:
            if self.pools:
                layout.pool()
            return self._small_outputs(layout)

        if agrees(path, plain, fast):
            self._batching = layout
        else:
            layout.remove()

    def _small_outputs(self, batching: Padded) -> torch.Tensor:
        """The logits of three short sequences or, without pooling, their tokens' last states."""
        words = self.model.get_input_embeddings().num_embeddings
        ids = np.setdiff1d(np.arange(32) * 37 % words, [self.tokenizer.pad_token_id])
        lengths = np.minimum([11, 7, 4], self.max_length)
        sequences = [np.stack([np.resize(ids[n:], n), np.arange(n) > n // 2]) for n in lengths]
        # Two of them start alike.
        sequences[1][0, :2] = sequences[0][0, :2]
        if self.pools:
            return batching.logits(sequences)
        states = self.model.base_model(**batching.inputs(sequences))[0].flatten(0, 1)
        starts = batching.starts(sequences)
        return torch.cat([states[at : at + n] for at, n in zip(starts, lengths, strict=True)])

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
        tokenizer = self.tokenizer
        if tokenizer.pad_token is None:
            spare = tokenizer.eos_token or tokenizer.unk_token or _NEW_PAD_TOKEN
            tokenizer.add_special_tokens({"pad_token": spare})
        if tokenizer.pad_token_id >= len(self.model.get_input_embeddings().weight):
            self.model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        for config in (self.model.config, text_config(self.model.config)):
            # A decoder reads the last token that is not padding, so it must know which that is.
            config.pad_token_id = tokenizer.pad_token_id
            if getattr(config, "use_cache", False):
                config.use_cache = False


def _set_dropout(config: Any, rate: float) -> None:
    for name, value in config.to_dict().items():
        if "drop" in name and isinstance(value, float) and not is_layerdrop(name):
            setattr(config, name, rate)


def last_layer(model: Any, outputs: int) -> torch.nn.Linear:
    inside = set(model.base_model.modules())
    return next(
        layer
        for layer in reversed(list(model.modules()))
        if isinstance(layer, torch.nn.Linear)
        and layer.out_features == outputs
        and layer not in inside
    )


def infer(network: Network, sequences: Sequence[Tokens], advance: Advance) -> list[Any]:
    """Each micro-batch's logits. The sequences come in the order of the network's micro-batches."""
    network.trainable.eval()
    groups = [[tokens] for tokens in sequences]
    parts, done, base = [], 0, network.model.base_model
    # Under inference_mode, autocast would cast the weights again for every pass.
    with (
        torch.no_grad(),
        network.hardware.autocast(),
        prepacked(base, network.hardware.dtype, network.max_tokens)
        if network.prepacks
        else nullcontext(),
    ):
        while done < len(sequences):
            try:
                for numbers in network.micro_batches(groups[done:]):
                    batch = sequences[done : done + len(numbers)]
                    parts.append(network.logits(batch))
                    done += len(batch)
                    advance(sum(tokens.shape[1] for tokens in batch))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if not network.halve_max_tokens(groups[done:]):
                    raise ModelError(
                        "The device ran out of memory on a single sequence. Use --device cpu."
                    ) from error
    return parts


@contextmanager
def adapters(network: Network, rank: int | None) -> Iterator[None]:
    """In the block, LoRA adapters train. They are then merged, unless they are saved alone."""
    if rank is not None and network.adapter is None:
        network.adapter = Adapter(network.model, rank, network.new_weights)
    yield
    if network.adapter and not network.base:
        network.adapter.merge()
        network.adapter = None
