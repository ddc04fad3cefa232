"""The cosine of two texts' sentence embeddings."""

from collections.abc import Sequence
from importlib.metadata import version

from mcqa_kit.plugins import (
    Hardware,
    Metric,
    MetricOptions,
    Scores,
    choose_hardware,
    embed,
    model_revision,
    remembered,
)


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    hardware = choose_hardware(options.device, options.precision)
    signature = f"{options.model}@{model_revision(options.model)[:8]},{hardware.precision}"
    key = signature, hardware.device.type, version("sentence-transformers"), references, candidates
    return Scores(
        remembered(key, lambda: _cosines(references, candidates, options, hardware)), signature
    )


def _cosines(
    references: Sequence[str], candidates: Sequence[str], options: MetricOptions, hardware: Hardware
) -> list[float]:
    texts = list({*references, *candidates})
    vectors = embed(texts, options.model, hardware, options.trust_remote_code)
    vector = dict(zip(texts, vectors, strict=True))
    return [100 * float(vector[a] @ vector[b]) for a, b in zip(references, candidates, strict=True)]


METRIC = Metric("embedding", "Embedding", score)
