"""A pretrained model with a head that gives logits for each sequence."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from ..models.hardware import Hardware
from ..models.loading import text_config
from .network import Network, last_layer
from .template import Tokens

#: In config.json: what is added to the logits of a head that has no bias.
_OFFSET = "mcqa_kit_logit_offset"


class Classifier(Network):
    pools = True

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
        self._set_offset(getattr(self.model.config, _OFFSET, None))

    def renew_head(self, bias: Sequence[float]) -> None:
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
        """One pass. Equal sequences go through the model once, unless the engine is plain."""
        plain = self.hardware.engine == "plain"
        keys = [number if plain else each.tobytes() for number, each in enumerate(sequences)]
        distinct = dict(sorted(zip(keys, sequences, strict=True), key=lambda each: -each[1].size))
        rows = {key: number for number, key in enumerate(distinct)}
        with self.hardware.autocast():
            logits: torch.Tensor = self.model(**self._batching.inputs([*distinct.values()])).logits
        if isinstance(self._offset, torch.Tensor):
            logits = logits + self._offset
        return logits.index_select(0, self.hardware.put(np.array([rows[key] for key in keys])))


def _in_float32(
    layer: torch.nn.Linear, inputs: tuple[torch.Tensor], logits: torch.Tensor
) -> torch.Tensor:
    """bfloat16 has too few digits to tell near choices apart."""
    if logits.dtype == torch.float32:
        return logits
    with torch.autocast(logits.device.type, enabled=False):
        return layer.forward(inputs[0].float())
