"""sacrebleu's sentence BLEU with the effective order."""

import functools
import itertools
from collections.abc import Sequence

from mcqa_kit.plugins import Metric, MetricOptions, Scores

from ._words import Numbered, numbered_pairs

_ORDERS = range(1, 5)


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    import sacrebleu

    from mcqa_kit.spans.scripts import spaced

    bleu = sacrebleu.BLEU(effective_order=True)

    # Few different counts occur, so each is scored once.
    @functools.cache
    def of_counts(right: int, given: int, *matches: int) -> float:
        totals = [max(given - order + 1, 0) for order in _ORDERS]
        counts = list(matches), totals, given, right
        return float(bleu.compute_bleu(*counts, bleu.smooth_method, effective_order=True).score)

    def tokenize(word: str) -> list[str]:
        return str(bleu.tokenizer(spaced(word))).split()

    values: list[float] = []
    for right, given in numbered_pairs(references, candidates, tokenize):
        values += map(of_counts, map(len, right), map(len, given), *_matches(right, given))
    return Scores(values, f"sacrebleu-{sacrebleu.__version__},tok=13a,smooth=exp,effective-order")


def _matches(right: Numbered, given: Numbered) -> list[list[int]]:
    """For each order and pair, the candidate's n-grams that the reference has, clipped to its
    counts."""
    import numpy as np

    lengths = np.fromiter(map(len, right + given), np.int64)
    tokens = np.fromiter(itertools.chain(*right, *given), np.int64)
    texts, ends = np.arange(len(lengths)).repeat(lengths), lengths.cumsum().repeat(lengths)
    sides, pairs = np.divmod(texts, len(right))
    # Each n-gram is numbered within its pair. Only one that both texts have can grow into a match.
    starts, grams, matches = np.arange(len(tokens)), pairs, []
    for order in _ORDERS:
        longer = grams << 32 | tokens[starts + order - 1]
        distinct, grams = np.unique(longer, return_inverse=True)
        shared = (
            np.bincount(2 * grams + sides[starts], None, 2 * len(distinct)).reshape(-1, 2).min(1)
        )
        owners = np.empty(len(distinct), np.int64)
        owners[grams] = pairs[starts]
        matches.append(np.bincount(owners, shared, len(right)).astype(int).tolist())
        grows = (shared[grams] > 0) & (starts + order < ends[starts])
        starts, grams = starts[grows], grams[grows]
    return matches


METRIC = Metric("bleu", "BLEU", score)
