"""`reader`: a fine-tuned transformer, which transformers loads as a question-answering model."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForQuestionAnswering

from ...models.hardware import Hardware
from ..network import last_layer
from ..template import Tokens
from .reader import Marks, Reader, States
from .windows import CONTEXT, MARKS, PARTS

_NEW_PACE = 10


class TransformerReader(Reader):
    file, joint = "reader.safetensors", True

    def __init__(
        self,
        name: str,
        hardware: Hardware,
        trust_remote_code: bool = False,
        dropout: float | None = None,
    ) -> None:
        super().__init__(
            AutoModelForQuestionAnswering, name, hardware, trust_remote_code, dropout, num_labels=2
        )
        self.head = last_layer(self.model, 2)
        self._head_inputs: list[torch.Tensor] = []
        self.head.register_forward_pre_hook(lambda _, given: self._head_inputs.append(given[0]))
        words = self.model.get_input_embeddings().weight.detach()
        # As strong as a word, so that a mark is noticed from the start.
        self._add_parts(name, marks=Marks(words.shape[1], float(words.std())))
        self.learner = torch.nn.ModuleDict({"model": self.model, "parts": self.parts})

    def pace(self, weight: str) -> float:
        """The marks and flags start from nothing, and a rate for fine-tuning hardly moves them."""
        return _NEW_PACE if weight.startswith("parts.") else 1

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
