"""The cosine of two texts' sentence embeddings."""

from collections.abc import Sequence
from importlib.metadata import version
from urllib.parse import quote

from mcqa_kit.plugins import (
    Metric,
    MetricOptions,
    Scores,
    cached_values,
    check_revision,
    choose_hardware,
    embed,
    model_revision,
)


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    hardware = choose_hardware(options.device, options.precision, options.engine)
    revision = model_revision(options.model)
    signature = f"{options.model}@{revision[:8]},{hardware.signature}"
    signature += "" if options.prefix is None else f",prefix={quote(options.prefix, ':')}"

    def cosines() -> list[float]:
        texts = list({*references, *candidates})
        vectors = embed(texts, options.model, hardware, options.trust_remote_code, options.prefix)
        check_revision(options.model, revision)
        vector = dict(zip(texts, vectors, strict=True))
        pairs = zip(references, candidates, strict=True)
        return [100 * float(vector[a] @ vector[b]) for a, b in pairs]

    key = signature, hardware.device.type, version("sentence-transformers"), references, candidates
    return Scores(cached_values(key, cosines), signature)


METRIC = Metric("embedding", "Embedding", score)
