"""sacrebleu's sentence BLEU with the effective order."""

from collections import Counter
from collections.abc import Sequence

from mcqa_kit.plugins import Metric, MetricOptions, Scores

_ORDERS = range(1, 5)


def score(references: Sequence[str], candidates: Sequence[str], options: MetricOptions) -> Scores:
    import sacrebleu

    from mcqa_kit.spans.scripts import spaced

    bleu = sacrebleu.BLEU(effective_order=True)
    words = {
        text: bleu.tokenizer(spaced(text).rstrip()).split() for text in {*references, *candidates}
    }
    # Few different counts occur, so each is scored once.
    by_counts: dict[tuple[int, ...], float] = {}
    values = []
    for reference, candidate in zip(references, candidates, strict=True):
        right, given = words[reference], words[candidate]
        matches = _matches(right, given)
        counts = (*matches, len(given), len(right))
        if counts not in by_counts:
            totals = [max(len(given) - order + 1, 0) for order in _ORDERS]
            by_counts[counts] = bleu.compute_bleu(
                matches, totals, len(given), len(right), bleu.smooth_method, effective_order=True
            ).score
        values.append(by_counts[counts])
    return Scores(values, f"sacrebleu-{sacrebleu.__version__},tok=13a,smooth=exp,effective-order")


def _matches(right: list[str], given: list[str]) -> list[int]:
    """For each order, the candidate's n-grams that the reference has, clipped to its counts."""
    matches = [0] * len(_ORDERS)
    for order in _ORDERS:
        ours, theirs = _ngrams(given, order), _ngrams(right, order)
        unique = set(ours)
        if len(unique) == len(ours):
            found = len(unique.intersection(theirs))
        else:
            found = (Counter(ours) & Counter(theirs)).total()
        if not found:
            break
        matches[order - 1] = found
    return matches


def _ngrams(words: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*[words[start:] for start in range(order)], strict=False))


METRIC = Metric("bleu", "BLEU", score)
