"""What both readers share: the marks of earlier answers, the heads, and their file."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch.nn.functional import linear

from ...models.loading import loading_model
from ...train_options import MOST_HISTORY
from ..network import Network
from ..template import Tokens
from .targets import FLAGS, Logits
from .windows import CONTEXT, PARTS


class States(NamedTuple):
    #: Shaped [tokens, width].
    flat: torch.Tensor
    #: For each window, the place of the state that says "not here", of the one that gives the
    #: flags, and of its context's first.
    nulls: NDArray[Any]
    flags: NDArray[Any]
    contexts: NDArray[Any]


class Marks(torch.nn.Module):
    """An embedding for each earlier turn. A token in several answers gets their sum."""

    def __init__(self, width: int, spread: float) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(MOST_HISTORY, width) * spread)

    def forward(self, marks: torch.Tensor) -> torch.Tensor:
        bits = marks[..., None] >> torch.arange(MOST_HISTORY, device=marks.device) & 1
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
        self._learnt = torch.zeros(len(FLAGS), dtype=torch.bool)
        self._has_parts = Path(name, self.file).is_file()
        if self._has_parts:
            with loading_model(name):
                stored = load_file(Path(name, self.file))
                self._learnt = stored.pop("learnt")
                self.parts.load_state_dict(stored)
        self.parts.to(self.hardware.device)

    @property
    def is_whole(self) -> bool:
        return super().is_whole and self._has_parts

    @property
    def flags(self) -> list[str]:
        """Those whose heads have been trained. The others would answer at random."""
        return [flag for flag, learnt in zip(FLAGS, self._learnt, strict=True) if learnt]

    def learn(self, flags: Collection[str]) -> None:
        """The other heads are left as they are, and no longer asked, since their input moves."""
        self._learnt = torch.tensor([flag in flags for flag in FLAGS])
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
        save_file(self.parts.state_dict() | {"learnt": self._learnt}, Path(folder, self.file))
