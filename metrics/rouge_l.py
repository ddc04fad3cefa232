"""rouge-score's ROUGE-L F-measure without stemming, with the letters of every script counted."""

from collections.abc import Sequence
from importlib.metadata import version

from mcqa_kit.plugins import Metric, MetricOptions, Scores


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    import regex
    from rapidfuzz.distance import LCSseq
    from rouge_score.tokenize import tokenize

    from mcqa_kit.spans.scripts import spaced

    word = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
    numbers: dict[str, int] = {}

    def numbered(text: str) -> list[int]:
        words = tokenize(text, None) if text.isascii() else word.findall(spaced(text).lower())
        return [numbers.setdefault(each, len(numbers)) for each in words]

    tokens = {text: numbered(text) for text in {*references, *candidates}}
    values = []
    for reference, candidate in zip(references, candidates, strict=True):
        right, given = tokens[reference], tokens[candidate]
        shared = LCSseq.similarity(right, given)
        values.append(200 * shared / (len(right) + len(given)) if shared else 0.0)
    return Scores(values, f"rouge-score-{version('rouge-score')},f-measure,no-stemming")


METRIC = Metric("rouge_l", "ROUGE-L", score)
