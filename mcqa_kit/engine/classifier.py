"""A pretrained model with a classification head, which gives logits for each sequence."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from ..progress import tracking
from .hardware import Hardware
from .loading import text_config
from .network import Network, infer, last_layer
from .objective import Step
from .options import TrainOptions
from .tokenization import ChoiceTokenizer, Tokens

#: In config.json: what is added to the logits of a head that has no bias.
_OFFSET = "mcqa_kit_logit_offset"


class Classifier(Network):
    pools = True

    def __init__(
        self, name: str, labels: Sequence[str], hardware: Hardware, options: TrainOptions
    ) -> None:
        super().__init__(
            AutoModelForSequenceClassification,
            name,
            hardware,
            options,
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            problem_type=None,
        )
        self.head = last_layer(self.model, len(labels))
        self.head.register_forward_hook(_in_float32)
        self._set_offset(getattr(self.model.config, _OFFSET, None))
        self.encode = ChoiceTokenizer(self.tokenizer, self.max_length).encode

    def reset_head(self, bias: Sequence[float]) -> None:
        """Start the last layer afresh, so that a checkpoint's own head favours neither method."""
        with torch.no_grad():
            spread = getattr(text_config(self.model.config), "initializer_range", 0.02)
            self.head.weight.normal_(std=spread)
            if self.head.bias is not None:
                self.head.bias.copy_(torch.tensor(bias))
        self._set_offset(list(bias) if self.head.bias is None and any(bias) else None)

    def _set_offset(self, offset: list[float] | None) -> None:
        """A decoder's head has no bias, so its starting bias stays beside it as a constant."""
        self._offset = offset and torch.tensor(offset, device=self.hardware.device)
        if offset or hasattr(self.model.config, _OFFSET):
            setattr(self.model.config, _OFFSET, offset)

    def logits(self, sequences: Sequence[Tokens]) -> torch.Tensor:
        """One micro-batch. Equal sequences go through the model once, unless the engine is
        plain."""
        plain = self.hardware.engine == "plain"
        keys = [number if plain else each.tobytes() for number, each in enumerate(sequences)]
        distinct = dict(sorted(zip(keys, sequences, strict=True), key=lambda each: -each[1].size))
        rows = {key: number for number, key in enumerate(distinct)}
        with self.hardware.autocast():
            logits = self._batching.logits([*distinct.values()])
        if isinstance(self._offset, torch.Tensor):
            logits = logits + self._offset
        return logits.index_select(0, self.hardware.put(np.array([rows[key] for key in keys])))

    def score(
        self,
        questions: Sequence[Sequence[Tokens]],
        to_scores: Callable[[torch.Tensor], torch.Tensor],
    ) -> list[list[float]]:
        """Equal sequences are scored once, which also makes them tie exactly."""
        questions = list(map(list, questions))
        distinct = {tokens.tobytes(): tokens for question in questions for tokens in question}
        keys = sorted(distinct, key=lambda key: self._batching.order(distinct[key]))
        sequences = [distinct[key] for key in keys]
        with tracking("Predicting", sum(each.shape[1] for each in sequences), "tokens") as advance:
            parts = list(map(to_scores, infer(self, sequences, advance)))
        scores = dict(zip(keys, torch.cat(parts).tolist(), strict=True))
        return [[scores[tokens.tobytes()] for tokens in question] for question in questions]


def by_example(logits: torch.Tensor, examples: Step, hardware: Hardware) -> torch.Tensor:
    """The logits shaped [examples, sequences, labels], padded with minus infinity."""
    counts = np.array([len(example.sequences) for example in examples])
    if counts.min() == counts.max():
        return logits.view(len(counts), -1, logits.shape[1])
    real = np.arange(counts.max()) < counts[:, None]
    rows = hardware.put(np.where(real, real.cumsum().reshape(real.shape) - 1, len(logits)).ravel())
    padded = torch.nn.functional.pad(logits, (0, 0, 0, 1), value=-torch.inf)
    return padded.index_select(0, rows).view(*real.shape, -1)


def _in_float32(
    layer: torch.nn.Linear, inputs: tuple[torch.Tensor], logits: torch.Tensor
) -> torch.Tensor:
    """bfloat16 has too few digits to tell near choices apart."""
    if logits.dtype == torch.float32:
        return logits
    with torch.autocast(logits.device.type, enabled=False):
        return layer.forward(inputs[0].float())
