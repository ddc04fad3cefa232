"""`bidaf`: BiDAF++ over a frozen encoder, which reads question and context apart, as ELMo does."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import layer_norm, pad
from transformers import AutoModel

from ...models.hardware import Hardware
from ...models.loading import text_config
from ..packing import rounded_up
from ..template import Tokens
from .bidaf_layers import BidafLayers, Text
from .reader import Reader, States
from .windows import CONTEXT, MARKS, PARTS

_DROPOUT = 0.2
# A recurrent layer wants many sequences at once, and few different lengths to prepare kernels for.
_LEAST_BUDGET, _WIDTH_MULTIPLE = 6144, 32
_KEPT_BYTES = 2**30


class BidafReader(Reader):
    file, joint = "bidaf.safetensors", False

    def __init__(
        self,
        name: str,
        hardware: Hardware,
        trust_remote_code: bool = False,
        dropout: float | None = None,
    ) -> None:
        super().__init__(AutoModel, name, hardware, trust_remote_code, None)
        self.model.requires_grad_(False)
        width = text_config(self.model.config).hidden_size
        width += self.model.get_input_embeddings().weight.shape[1]
        layers = BidafLayers(width, _DROPOUT if dropout is None else dropout)
        self.head = torch.nn.Linear(layers.width, 2)
        self._add_parts(name, layers=layers, head=self.head)
        self.learner, self._layers = self.parts, []
        self.packs, self.budget = False, max(self.budget, _LEAST_BUDGET)
        #: Many turns and all epochs share a context, whose embeddings never change.
        self._kept: dict[bytes, torch.Tensor] = {}
        self._room = _KEPT_BYTES

    def states(self, sequences: Sequence[Tokens]) -> States:
        contexts = [_alone(each, each[PARTS] == CONTEXT) for each in sequences]
        questions = [_alone(each, each[PARTS] > CONTEXT) for each in sequences]
        states = self.parts["layers"](
            self._text(self._remembered(contexts), [each[MARKS] for each in contexts]),
            self._text(self._embedded(questions), [each[PARTS] for each in questions]),
        )
        summaries = np.arange(len(sequences)) * states.shape[1]
        return States(states.flatten(0, 1), summaries, summaries, summaries + 1)

    def _text(self, embeddings: list[torch.Tensor], notes: list[Tokens]) -> Text:
        lengths = np.array(list(map(len, notes)))
        width = rounded_up(lengths.max(), _WIDTH_MULTIPLE)
        table = np.zeros((len(notes), width), np.int64)
        table[np.arange(width) < lengths[:, None]] = np.concatenate(notes)
        padded = torch.stack([pad(each, (0, 0, 0, width - len(each))) for each in embeddings])
        return Text(padded, self.hardware.put(table), self.hardware.put(lengths))

    def _remembered(self, texts: list[Tokens]) -> list[torch.Tensor]:
        keys = [text[0].tobytes() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._kept}
        # Alone, a context's rounding cannot depend on its first pass, so a CPU resumes exactly.
        together = [[t] for t in new.values()] if self.hardware.device.type == "cpu" else []
        made = [e for group in together or [list(new.values())] for e in self._embedded(group)]
        found = dict(zip(new, made, strict=True))
        for key, embeddings in found.items():
            if embeddings.nbytes <= self._room:
                self._kept[key], self._room = embeddings, self._room - embeddings.nbytes
        return [found[key] if key in found else self._kept[key] for key in keys]

    @torch.no_grad()
    def _embedded(self, texts: list[Tokens]) -> list[torch.Tensor]:
        """The encoder's last states, beside its word embeddings in the place of GloVe's."""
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
