"""A pretrained model with a head that gives logits for each sequence."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from ..models.hardware import Hardware
from .network import Network, last_layer
from .template import Tokens


class Classifier(Network):
    def __init__(
        self,
        name: str,
        labels: Sequence[str],
        hardware: Hardware,
        trust_remote_code: bool = False,
        dropout: float | None = None,
    ) -> None:
        super().__init__(
            AutoModelForSequenceClassification,
            name,
            hardware,
            trust_remote_code,
            dropout,
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            problem_type=None,
        )
        self.head = last_layer(self.model, len(labels))
        self.head.register_forward_hook(_in_float32)
        self._batching.pool()

    def renew_head(self, bias: Sequence[float]) -> None:
        """Start the last layer afresh, so that a checkpoint's own head favours neither method."""
        with torch.no_grad():
            self.head.weight.normal_(std=getattr(self.model.config, "initializer_range", 0.02))
            if self.head.bias is not None:
                self.head.bias.copy_(torch.tensor(bias))

    def logits(self, sequences: Sequence[Tokens]) -> torch.Tensor:
        """One pass. Equal sequences go through the model once."""
        keys = [sequence.tobytes() for sequence in sequences]
        distinct = dict(sorted(zip(keys, sequences, strict=True), key=lambda each: -len(each[0])))
        rows = {key: number for number, key in enumerate(distinct)}
        with self.hardware.autocast():
            logits: torch.Tensor = self.model(**self._batching.inputs([*distinct.values()])).logits
        return logits.index_select(0, self.hardware.put(np.array([rows[key] for key in keys])))


def _in_float32(
    layer: torch.nn.Linear, inputs: tuple[torch.Tensor], logits: torch.Tensor
) -> torch.Tensor:
    """bfloat16 has too few digits to tell near choices apart."""
    if logits.dtype == torch.float32:
        return logits
    with torch.autocast(logits.device.type, enabled=False):
        return layer.forward(inputs[0].float())
