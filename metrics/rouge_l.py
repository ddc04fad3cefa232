"""rouge-score's ROUGE-L F-measure without stemming, with the letters of every script counted."""

from collections.abc import Sequence
from importlib.metadata import version

from mcqa_kit.plugins import Metric, MetricOptions, Scores

from ._words import numbered_pairs


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    import regex
    from rapidfuzz.distance import LCSseq
    from rouge_score.tokenize import tokenize

    from mcqa_kit.spans.scripts import spaced

    word = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")

    def words(text: str) -> list[str]:
        return list(tokenize(text, None) if text.isascii() else word.findall(spaced(text).lower()))

    values: list[float] = []
    for right, given in numbered_pairs(references, candidates, words):
        found = zip(map(LCSseq.similarity, right, given), right, given, strict=True)
        values += [200 * shared / (len(a) + len(b)) if shared else 0.0 for shared, a, b in found]
    return Scores(values, f"rouge-score-{version('rouge-score')},f-measure,no-stemming")


METRIC = Metric("rouge_l", "ROUGE-L", score)
