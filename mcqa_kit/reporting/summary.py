"""The sentences that open a report. They claim no more than the statistics allow."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from ..evaluation.intervals import ALPHA
from ..files.names import enumerated
from .tables import ONE_SEED, transfer_sentences

if TYPE_CHECKING:
    from ..experiments.findings import Findings, StudyResult

from collections.abc import Iterator, Sequence

from ..evaluation.correlation import MIN_DATASETS


def summary(findings: Findings) -> list[str]:
    choices = [*_verdicts(findings.results), *_similarity(findings)] if findings.results else []
    return list(
        dict.fromkeys([*_caveats(findings), *choices, *transfer_sentences(findings.transfers)])
    )


def _named(results: Sequence[StudyResult], with_delta: bool = False) -> str:
    names = (each.label + f" ({each.comparison.delta:+.1f})" * with_delta for each in results)
    return enumerated(dict.fromkeys(names))


def _caveats(findings: Findings) -> Iterator[str]:
    if any(table.provenance == "sample" for table in findings.tables):
        yield "This is a demonstration on a model-written sample, and says nothing about real data."
    if missing := len(findings.failures) + len(findings.pending):
        yield f"The study is incomplete: {missing} of its runs failed or are unfinished."
    if findings.unpaired:
        yield (
            f"The runs of {enumerated(findings.unpaired)} are left out, as no other method has "
            "runs "
            "with the same rows, settings and seeds."
        )
    for result in findings.results:
        yield from (f"On {result.label}, {notice}" for notice in result.pair.notices)


def _verdicts(results: list[StudyResult]) -> Iterator[str]:
    tested = [each for each in results if each.p_holm is not None]
    corrected = f", after Holm's correction for {len(tested)} tests" * (len(tested) > 1)
    level = f"at p < {ALPHA}{corrected}"
    verdicts: dict[tuple[str, str, bool], list[StudyResult]] = defaultdict(list)
    unclear: dict[str, list[StudyResult]] = defaultdict(list)
    for each in tested:
        behind, ahead = sorted(each.arms, key=lambda arm: arm.mean)
        if (each.p_holm or 0) < ALPHA:
            verdicts[ahead.title, behind.title, each.has_one_seed].append(each)
        else:
            unclear[each.difference].append(each)
    for (winner, loser, one_seed), own in verdicts.items():
        yield (
            f"The one {winner} run is ahead of the one {loser} run on {_named(own, True)}, "
            f"{level}. "
            "Other seeds could reverse that."
            if one_seed
            else f"{winner} is better than {loser} on {_named(own, True)}, {level}."
        )
    for difference, own in unclear.items():
        yield (
            f"On {_named(own, True)}, {difference} is not significant{corrected}. That does not "
            "show that the methods are equal: see the intervals."
        )
    if any(each.has_one_seed for each in tested):
        yield ONE_SEED
    if collapsed := [each for each in results if each.delta is None]:
        yield f"On {_named(collapsed)}, a run has collapsed, so there is no delta."
    weak = [r for r in results if r.delta is not None and any(arm.status for arm in r.arms)]
    if weak:
        yield (
            f"On {_named(weak)}, some runs are not significantly above chance, so the delta there "
            "says little about the methods."
        )


def _similarity(findings: Findings) -> Iterator[str]:
    if not findings.correlations and findings.headings:
        yield (
            f"The correlation of similarity with the delta is not tested, since that needs "
            f"{MIN_DATASETS} or more datasets."
        )
    for model, difference in dict.fromkeys((c.model, c.difference) for c in findings.correlations):
        own = [c for c in findings.correlations if (c.model, c.difference) == (model, difference)]
        values = "; ".join(
            f"{findings.headings[c.metric]} {c.rho:+.2f} ({c.ci_low:+.2f} to {c.ci_high:+.2f})"
            for c in own
        )
        apart = any(each.ci_low > 0 or each.ci_high < 0 for each in own)
        verdict = (
            "An interval that excludes zero suggests a link, but not a cause, and is not "
            "corrected for the number of similarities."
            if apart
            else "Every interval includes zero, so no link is shown."
        )
        yield (
            f"Across {own[0].n} datasets with {model}, the rank correlation of {difference} with "
            "similarity is: "
            f"{values}. {verdict}"
        )
