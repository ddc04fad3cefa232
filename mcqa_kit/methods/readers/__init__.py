"""The extractive readers: a fine-tuned transformer, and BiDAF++ over a frozen one."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal

from ...engine.objective import Step
from ...plugins import (
    Example,
    Hardware,
    Output,
    ReaderInput,
    SpanMethod,
    SpanPrediction,
    TrainableMethod,
    TrainOptions,
    option,
)
from ...plugins.method import SpanLabel
from ...progress import Advance

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from .network import Reader
    from .targets import Logits

log = logging.getLogger(__name__)


class ExtractiveMethod(SpanMethod, TrainableMethod):
    unsupported: ClassVar[tuple[str, ...]] = ("preset",)

    overlap: int = option(128, "The tokens that a reader's windows share (the doc stride).", ge=0)
    #: None sets "no answer" against the best span alone, as published checkpoints expect.
    no_answer: Literal["marginal"] | None = "marginal"

    def build_examples(
        self, network: "Reader", questions: Sequence[tuple[ReaderInput, SpanLabel]]
    ) -> Output[Example]:
        from .targets import FLAGS, make_targets

        labels = [label for _, label in questions]
        encoded = network.encode([turn for turn, _ in questions])
        network.train_flags([flag for flag in FLAGS if any(getattr(x, flag) for x in labels)])
        if moved := sum(
            label.span is not None and not windows.passage.holds(label.span)
            for label, windows in zip(labels, encoded, strict=True)
        ):
            log.info(f"{moved:,} targets are not on token boundaries, and are moved to them.")
        examples = list(map(make_targets, encoded, labels))
        return Output(examples, sum(windows.truncated for windows in encoded))

    def steps(self, batches: list[Step], generator: "Generator") -> list[Step]:
        """Each window is one term of the loss."""
        return [
            [
                Example([sequence], target)
                for question in batch
                for sequence, target in zip(question.sequences, question.target, strict=True)
            ]
            for batch in batches
        ]

    def losses(self, logits: "Logits", examples: Step, hardware: Hardware) -> "Tensor":
        from .targets import span_losses

        return span_losses(logits, examples, hardware)

    def predict_spans(
        self, network: "Reader", turns: Sequence[ReaderInput], always_answer: bool, advance: Advance
    ) -> Output[SpanPrediction]:
        from .decoding import predict_spans

        encoded = network.encode(turns)
        found = predict_spans(network, encoded, always_answer, advance, self.no_answer is not None)
        return Output(found, sum(windows.truncated for windows in encoded))


class TransformerMethod(ExtractiveMethod):
    name, title = "reader", "Reader"

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> "Reader":
        from .network import TransformerReader

        return TransformerReader(model, hardware, options).with_windows(self.overlap, self.history)


class BidafMethod(ExtractiveMethod):
    name, title = "bidaf", "BiDAF++"
    defaults: ClassVar = {"lr": 1e-3}
    unsupported = ("preset", "lora", "quantize", "save", "gradient_checkpointing", "compile")
    fine_tunes_encoder = False

    def load(self, model: str, hardware: Hardware, options: TrainOptions) -> "Reader":
        from .bidaf import BidafReader

        return BidafReader(model, hardware, options).with_windows(self.overlap, self.history)
