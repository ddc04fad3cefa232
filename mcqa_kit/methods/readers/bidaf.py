"""BiDAF++ (Clark and Gardner, 2018; Choi et al., 2018), over a frozen transformer.

The transformer encodes question and context apart, as ELMo does in the original.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.functional import layer_norm, pad
from transformers import AutoModel

from ...engine.batching import rounded_up
from ...engine.hardware import Hardware
from ...engine.loading import text_config
from ...engine.options import TrainOptions
from ...engine.tokenization import Tokens
from .network import HistoryAnswerEmbedding, Reader, States
from .windows import CONTEXT, MARKS, PARTS

#: The width of one direction of a recurrent layer.
HIDDEN = 96
_WIDE = 2 * HIDDEN
#: Later turns share the last number's embedding.
_TURNS = 32


class Text(NamedTuple):
    """Texts that are padded at their ends."""

    #: Shaped [texts, places, width].
    embeddings: torch.Tensor
    #: For the context, each token's mark. For the question, the turn's number.
    features: torch.Tensor
    lengths: torch.Tensor

    @property
    def padding(self) -> torch.Tensor:
        return (
            torch.arange(self.features.shape[1], device=self.features.device)
            >= self.lengths[:, None]
        )

    def reversed(self, states: torch.Tensor) -> torch.Tensor:
        """Each text backwards, with its padding still at its end."""
        count, width = self.features.shape
        steps = torch.arange(width, device=states.device)
        places = torch.where(self.padding, steps, self.lengths[:, None] - 1 - steps)
        places = places + width * torch.arange(count, device=states.device)[:, None]
        return states.flatten(0, 1).index_select(0, places.flatten()).view(states.shape)

    def pooled(self, states: torch.Tensor) -> torch.Tensor:
        return states.masked_fill(self.padding[..., None], -torch.inf).max(1).values


class _BiLSTM(nn.Module):
    """Two directions that no padding reaches. A packed sequence would lose the fused kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.onwards, self.backwards = (nn.LSTM(width, HIDDEN, batch_first=True) for _ in range(2))

    def forward(self, states: torch.Tensor, text: Text) -> torch.Tensor:
        # Autocast runs cuDNN's LSTM in float16 even when it is set to bfloat16, where no loss
        # scaler keeps small gradients from vanishing.
        with nullcontext() if states.is_cpu else torch.autocast(states.device.type, enabled=False):
            states = states if states.is_cpu else states.float()
            backwards = text.reversed(self.backwards(text.reversed(states))[0])
            return torch.cat([self.onwards(states)[0], backwards], -1)


class _Trilinear(nn.Module):
    """w1·a + w2·b + w3·(a∘b), which starts as a scaled dot product."""

    def __init__(self) -> None:
        super().__init__()
        self.own, self.other = (nn.Parameter(torch.zeros(_WIDE)) for _ in range(2))
        self.product = nn.Parameter(torch.full((_WIDE,), _WIDE**-0.5))

    def forward(self, a: torch.Tensor, b: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
        scores = (a * self.product + self.other) @ b.mT + a @ self.own[:, None]
        return scores.masked_fill(hidden, -torch.inf)


class BidafLayers(nn.Module):
    width = 2 * _WIDE

    def __init__(self, embedded: int, dropout: float) -> None:
        super().__init__()
        self.drop = nn.Dropout(dropout)
        self.narrow = nn.Linear(embedded, _WIDE)
        self.marks, self.turns = HistoryAnswerEmbedding(_WIDE, 0.3), nn.Embedding(_TURNS, _WIDE)
        nn.init.zeros_(self.turns.weight)
        self.phrases, self.residual, self.start = (_BiLSTM(_WIDE) for _ in range(3))
        self.end = _BiLSTM(2 * _WIDE)
        self.between, self.within = _Trilinear(), _Trilinear()
        self.merge, self.merge_within = nn.Linear(4 * _WIDE, _WIDE), nn.Linear(3 * _WIDE, _WIDE)
        self.summary = nn.Linear(self.width + _WIDE, self.width)

    def forward(self, context: Text, question: Text) -> torch.Tensor:
        """The context's states. The one at place 0 sums up the whole window."""
        c = self._phrases(context, self.marks(context.features))
        q = self._phrases(question, self.turns(question.features.clamp(0, _TURNS - 1)))
        scores = self.between(c, q, question.padding[:, None])
        asked = scores.softmax(-1) @ q
        weights = scores.max(-1).values.masked_fill(context.padding, -torch.inf).softmax(-1)
        fused = self.merge(torch.cat([c, asked, c * asked, c * (weights[:, None] @ c)], -1)).relu()

        read = self.residual(self.drop(fused), context)
        itself = torch.eye(read.shape[1], dtype=torch.bool, device=read.device)
        attended = self.within(read, read, context.padding[:, None] | itself).softmax(-1) @ read
        added = self.merge_within(torch.cat([read, attended, read * attended], -1)).relu()
        fused = self.drop(fused + added)

        start = self.start(fused, context)
        states = torch.cat([start, self.end(torch.cat([start, fused], -1), context)], -1)
        pooled = torch.cat([context.pooled(states), question.pooled(q)], -1)
        return torch.cat([self.summary(self.drop(pooled)).tanh()[:, None], states[:, 1:]], 1)

    def _phrases(self, text: Text, features: torch.Tensor) -> torch.Tensor:
        states = self.drop(self.narrow(text.embeddings))
        states = states + features.to(states.dtype)
        phrases: torch.Tensor = states + self.phrases(states, text)
        return phrases


_DROPOUT = 0.2
# A recurrent layer wants many sequences at once, and few different lengths to prepare kernels for.
_MIN_TOKENS, _WIDTH_MULTIPLE = 6144, 32
_CACHE_BYTES = 2**30


class BidafReader(Reader):
    file, joint = "bidaf.safetensors", False
    fine_tunes = False

    def __init__(self, name: str, hardware: Hardware, options: TrainOptions) -> None:
        super().__init__(AutoModel, name, hardware, replace(options, dropout=None))
        self.model.requires_grad_(False)
        width = text_config(self.model.config).hidden_size
        width += self.model.get_input_embeddings().weight.shape[1]
        layers = BidafLayers(width, _DROPOUT if options.dropout is None else options.dropout)
        self.head = torch.nn.Linear(layers.width, 2)
        self._add_parts(name, layers=layers, head=self.head)
        self.trainable, self._layers = self.parts, []
        self.packs, self.max_tokens = False, max(self.max_tokens, _MIN_TOKENS)
        #: Many turns and all epochs share a context, whose embeddings never change.
        self._cache: dict[bytes, torch.Tensor] = {}
        self._room = _CACHE_BYTES

    def states(self, sequences: Sequence[Tokens]) -> States:
        contexts = [_alone(each, each[PARTS] == CONTEXT) for each in sequences]
        questions = [_alone(each, each[PARTS] > CONTEXT) for each in sequences]
        states = self.parts["layers"](
            self._text(self._cached(contexts), [each[MARKS] for each in contexts]),
            self._text(self._embedded(questions), [each[PARTS] for each in questions]),
        )
        summaries = np.arange(len(sequences)) * states.shape[1]
        return States(states.flatten(0, 1), summaries, summaries, summaries + 1)

    def _text(self, embeddings: list[torch.Tensor], features: list[Tokens]) -> Text:
        lengths = np.array(list(map(len, features)))
        width = rounded_up(lengths.max(), _WIDTH_MULTIPLE)
        table = np.zeros((len(features), width), np.int64)
        table[np.arange(width) < lengths[:, None]] = np.concatenate(features)
        padded = torch.stack([pad(each, (0, 0, 0, width - len(each))) for each in embeddings])
        return Text(padded, self.hardware.put(table), self.hardware.put(lengths))

    def _cached(self, texts: list[Tokens]) -> list[torch.Tensor]:
        keys = [text[0].tobytes() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._cache}
        # Alone, a context's rounding cannot depend on its first micro-batch, so a CPU resumes
        # exactly.
        together = [[t] for t in new.values()] if not self.hardware.is_gpu else []
        made = [e for group in together or [list(new.values())] for e in self._embedded(group)]
        found = dict(zip(new, made, strict=True))
        for key, embeddings in found.items():
            if embeddings.nbytes <= self._room:
                self._cache[key], self._room = embeddings, self._room - embeddings.nbytes
        return [found[key] if key in found else self._cache[key] for key in keys]

    @torch.no_grad()
    def _embedded(self, texts: list[Tokens]) -> list[torch.Tensor]:
        """The encoder's last states, beside its word embeddings instead of GloVe's."""
        if not texts:
            return []
        order = sorted(range(len(texts)), key=lambda number: -texts[number].shape[1])
        ordered = [texts[number] for number in order]
        inputs = self._batching.inputs(ordered)
        parts = self.model(**inputs)[0], self.model.get_input_embeddings()(inputs["input_ids"])
        joined = torch.cat([layer_norm(each.float(), each.shape[-1:]) for each in parts], -1)
        flat = joined.flatten(0, 1).to(self.hardware.dtype)
        starts = dict(zip(order, self._batching.starts(ordered).tolist(), strict=True))
        return [flat[starts[n] :][: text.shape[1]].clone() for n, text in enumerate(texts)]


def _alone(sequence: Tokens, part: Tokens) -> Tokens:
    """One of a window's texts, between the first and the last special token."""
    text = sequence[:, [0, *np.flatnonzero(part).tolist(), -1]]
    text[1] = 0
    return text
