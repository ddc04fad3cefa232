"""BiDAF++ (Clark and Gardner, 2018; Choi et al., 2018), on top of contextual embeddings."""

from typing import NamedTuple

import torch
from torch import nn

from .reader import Marks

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
    notes: torch.Tensor
    lengths: torch.Tensor

    @property
    def padding(self) -> torch.Tensor:
        return torch.arange(self.notes.shape[1], device=self.notes.device) >= self.lengths[:, None]

    def mirrored(self, states: torch.Tensor) -> torch.Tensor:
        """Each text backwards, with its padding still at its end."""
        count, width = self.notes.shape
        steps = torch.arange(width, device=states.device)
        places = torch.where(self.padding, steps, self.lengths[:, None] - 1 - steps)
        places = places + width * torch.arange(count, device=states.device)[:, None]
        return states.flatten(0, 1).index_select(0, places.flatten()).view(states.shape)

    def pooled(self, states: torch.Tensor) -> torch.Tensor:
        return states.masked_fill(self.padding[..., None], -torch.inf).max(1).values


class _Recurrent(nn.Module):
    """Two directions that no padding reaches. A packed sequence would lose the fused kernels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.onwards, self.backwards = (nn.LSTM(width, HIDDEN, batch_first=True) for _ in range(2))

    def forward(self, states: torch.Tensor, text: Text) -> torch.Tensor:
        backwards = text.mirrored(self.backwards(text.mirrored(states))[0])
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
        self.marks, self.turns = Marks(_WIDE, 0.3), nn.Embedding(_TURNS, _WIDE)
        nn.init.zeros_(self.turns.weight)
        self.phrases, self.residual, self.start = (_Recurrent(_WIDE) for _ in range(3))
        self.end = _Recurrent(2 * _WIDE)
        self.between, self.within = _Trilinear(), _Trilinear()
        self.merge, self.merge_within = nn.Linear(4 * _WIDE, _WIDE), nn.Linear(3 * _WIDE, _WIDE)
        self.summary = nn.Linear(self.width + _WIDE, self.width)

    def forward(self, context: Text, question: Text) -> torch.Tensor:
        """The context's states. The one at place 0 sums up the whole window."""
        c = self._phrases(context, self.marks(context.notes))
        q = self._phrases(question, self.turns(question.notes.clamp(0, _TURNS - 1)))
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

    def _phrases(self, text: Text, notes: torch.Tensor) -> torch.Tensor:
        states = self.drop(self.narrow(text.embeddings))
        states = states + notes.to(states.dtype)
        phrases: torch.Tensor = states + self.phrases(states, text)
        return phrases
