"""The readers' heads and history embeddings, and the transformer that `reader` fine-tunes."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch.nn.functional import linear
from transformers import AutoModelForQuestionAnswering

from ...engine.hardware import Hardware
from ...engine.loading import loading_model
from ...engine.network import Network, last_layer
from ...engine.options import TrainOptions
from ...engine.tokenization import Tokens
from ...errors import ModelError
from ...spans import MAX_HISTORY
from .targets import FLAGS, Logits
from .windows import CONTEXT, MARKS, PARTS, WindowTokenizer


class States(NamedTuple):
    #: Shaped [tokens, width].
    flat: torch.Tensor
    #: For each window, the place of the state that says "not here", of the one that gives the
    #: flags, and of its context's first.
    nulls: NDArray[Any]
    flags: NDArray[Any]
    contexts: NDArray[Any]


class HistoryAnswerEmbedding(torch.nn.Module):
    """An embedding for each earlier turn. A token in several answers gets their sum."""

    def __init__(self, width: int, spread: float) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(MAX_HISTORY, width) * spread)

    def forward(self, marks: torch.Tensor) -> torch.Tensor:
        bits = marks[..., None] >> torch.arange(MAX_HISTORY, device=marks.device) & 1
        return bits.float() @ self.weight


class Reader(Network):
    #: The file, beside the model's own, for the weights that transformers knows nothing of.
    file: ClassVar[str]
    #: Whether question and context go through the encoder together.
    joint: ClassVar[bool]
    #: The layer that gives start and end.
    head: torch.nn.Linear

    def _add_parts(self, name: str, **parts: torch.nn.Module) -> None:
        flags = {flag: torch.nn.Linear(self.head.in_features, 3) for flag in FLAGS}
        self.parts = torch.nn.ModuleDict(parts | flags)
        self._trained = torch.zeros(len(FLAGS), dtype=torch.bool)
        self._has_parts = Path(name, self.file).is_file()
        if self._has_parts:
            with loading_model(name):
                stored = load_file(Path(name, self.file))
                self._trained = stored.pop("learnt")
                self.parts.load_state_dict(stored)
        self.parts.to(self.hardware.device)

    def with_windows(self, overlap: int, history: int | None) -> Self:
        if self.model.config.is_encoder_decoder and (history or not self.joint):
            raise ModelError(
                f"{self.model.name_or_path} is an encoder with a decoder, which only `reader` with "
                "--history 0 can use. Choose an encoder such as BERT, RoBERTa or DeBERTa."
            )
        self.encode = WindowTokenizer(self.tokenizer, self.max_length, overlap, self.joint).encode
        return self

    @property
    def is_complete(self) -> bool:
        return super().is_complete and self._has_parts

    @property
    def flags(self) -> list[str]:
        """Those whose heads have been trained. The others would answer at random."""
        return [flag for flag, learned in zip(FLAGS, self._trained, strict=True) if learned]

    def train_flags(self, flags: Collection[str]) -> None:
        """The other heads are left as they are, and no longer asked, since their input moves."""
        self._trained = torch.tensor([flag in flags for flag in FLAGS])
        for flag in FLAGS:
            self.parts[flag].requires_grad_(flag in flags)

    @abstractmethod
    def states(self, sequences: Sequence[Tokens]) -> States: ...

    def logits(self, sequences: Sequence[Tokens]) -> Logits:
        """The sequences must come longest first."""
        with self.hardware.autocast():
            states = self.states(sequences)
        counts = np.array([(sequence[PARTS] == CONTEXT).sum() for sequence in sequences])
        steps = np.arange(-1, counts.max())
        real = steps < counts[:, None]
        rows = np.where(real & (steps >= 0), states.contexts[:, None] + steps, 0)
        rows[:, 0] = states.nulls
        places, padding = self.hardware.put(rows), self.hardware.put(~real)
        # bfloat16 has too few digits to tell near tokens apart.
        with self.hardware.autocast(enabled=False):
            flat = states.flat.float()
            bounds = linear(flat, self.head.weight, self.head.bias)
            spans = bounds.index_select(0, places.flatten()).view(*rows.shape, 2)
            summaries = flat.index_select(0, self.hardware.put(states.flags))
            flags = torch.stack([self.parts[flag](summaries) for flag in FLAGS], 1)
        return Logits(spans.masked_fill(padding[..., None], -torch.inf), flags)

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_file(self.parts.state_dict() | {"learnt": self._trained}, Path(folder, self.file))


_NEW_LR_MULTIPLIER = 10


class TransformerReader(Reader):
    file, joint = "reader.safetensors", True

    def __init__(self, name: str, hardware: Hardware, options: TrainOptions) -> None:
        super().__init__(AutoModelForQuestionAnswering, name, hardware, options, num_labels=2)
        self.head = last_layer(self.model, 2)
        self._head_inputs: list[torch.Tensor] = []
        self.head.register_forward_pre_hook(lambda _, given: self._head_inputs.append(given[0]))
        words = self.model.get_input_embeddings().weight.detach()
        # As strong as a word, so that a mark is noticed from the start.
        self._add_parts(name, marks=HistoryAnswerEmbedding(words.shape[1], float(words.std())))
        self.trainable = torch.nn.ModuleDict({"model": self.model, "parts": self.parts})

    def lr_multiplier(self, weight: str) -> float:
        """The marks and flags start from nothing, and a rate for fine-tuning hardly moves them."""
        return _NEW_LR_MULTIPLIER if weight.startswith("parts.") else 1

    def states(self, sequences: Sequence[Tokens]) -> States:
        inputs, starts = self._batching.inputs(sequences), self._batching.starts(sequences)
        if any(sequence[MARKS].any() for sequence in sequences):
            ids = inputs.pop("input_ids")
            marks = np.zeros(ids.numel(), np.int64)
            for start, sequence in zip(starts, sequences, strict=True):
                marks[start : start + sequence.shape[1]] = sequence[MARKS]
            added = self.parts["marks"](self.hardware.put(marks).view(ids.shape))
            inputs["inputs_embeds"] = self.model.get_input_embeddings()(ids) + added
        self._head_inputs.clear()
        self.model(**inputs)
        leads = [(sequence[PARTS] == CONTEXT).argmax() for sequence in sequences]
        # A question's first word nearly settles whether it asks for yes or no.
        return States(self._head_inputs.pop().flatten(0, 1), starts, starts + 1, starts + leads)
