"""The sentences that open a report. They claim no more than the statistics allow."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from ..evaluation.intervals import ALPHA
from ..files.names import enumerated
from .tables import ONE_SEED, named_slopes, transfer_sentences

if TYPE_CHECKING:
    from ..experiments.findings import Findings, StudyResult

from collections.abc import Iterator, Sequence

from ..evaluation.correlation import MIN_DATASETS


def finding(findings: Findings) -> list[str]:
    """The two sentences that a report opens with."""
    if findings.results:
        first, second = _on_deltas(findings.results), _on_slopes(findings)
    else:
        first, second = _on_transfer(findings)
    if any(table.provenance == "sample" for table in findings.tables):
        first = f"in this demonstration on a model-written sample, {first}"
    return [f"{each[0].upper()}{each[1:]}." for each in (first, second)]


def _on_deltas(results: list[StudyResult]) -> str:
    if not (tested := [each for each in results if each.p_holm is not None]):
        return "no difference can be tested, since runs have collapsed or the rows are one group"
    clear = [each for each in tested if (each.p_holm or 0) < ALPHA]
    doubts = ["other seeds could change that"] * any(each.has_one_seed for each in tested)
    weak = any(arm.status for each in tested for arm in each.arms)
    doubts += ["some runs are not significantly above chance"] * weak
    but = f", but {enumerated(doubts)}" if doubts else ""
    if len(tested) == 1:
        own, (baseline, other) = tested[0].comparison, tested[0].arms
        return (
            f"on {tested[0].label}, {other.title} scores {other.mean:.1f} and {baseline.title} "
            f"{baseline.mean:.1f}, and the difference of {own.delta:+.1f} points (95% interval "
            f"{own.ci_low:+.1f} to {own.ci_high:+.1f}) is {'' if clear else 'not '}significant{but}"
        )
    if not clear:
        deltas = [each.comparison.delta for each in tested]
        return (
            f"none of the {len(tested)} differences, which run from {min(deltas):+.1f} to "
            f"{max(deltas):+.1f} points, is significant{but}"
        )
    verdicts: dict[tuple[str, str], list[StudyResult]] = defaultdict(list)
    for each in clear:
        side = "ahead of" if each.comparison.delta > 0 else "behind"
        verdicts[each.arms[1].title, f"{side} {each.arms[0].title}"].append(each)
    told = (
        f"{method} is {side} in {len(own)}"
        if own[1:]
        else f"{method} is {abs(own[0].comparison.delta):.1f} points {side}"
        + f" on {own[0].label}" * (len({each.label for each in results}) > 1)
        for (method, side), own in verdicts.items()
    )
    verb = "is" if len(clear) == 1 else "are"
    return f"of {len(tested)} differences, {len(clear)} {verb} significant: {'; '.join(told)}{but}"


def _on_slopes(findings: Findings) -> str:
    if not findings.headings:
        return "answer similarity is not measured, since it does not apply to span datasets"
    if not (named := named_slopes(findings)):
        return "whether the difference goes with answer similarity cannot be tested on these rows"
    clear = [each for each in named if each[2].p_holm < ALPHA]
    # A pooled slope speaks for more than any single one.
    data, difference, slope = min(clear or named, key=lambda e: (e[2].datasets == 1, e[2].p))
    told = (
        f"on {data}, {difference} changes by {slope.estimate:+.1f} points for 10 points of "
        f"{findings.headings[slope.metric]} (95% interval {slope.ci_low:+.1f} to "
        f"{slope.ci_high:+.1f})"
    )
    count = f" in {len(clear) or 'any'} of {len(named)} tests, after Holm's correction"
    verdict = "goes" if clear else "is not shown to go"
    example = f": {told}" if clear or len(named) == 1 else ""
    return f"the difference {verdict} with answer similarity{count * (len(named) > 1)}{example}"


def _on_transfer(findings: Findings) -> tuple[str, str]:
    best = (max(table.lines, key=lambda line: line.f1) for table in findings.transfers)
    leaders = enumerated(f"on {e.dataset} from “{e.label}” ({e.f1:.1f})" for e in best)
    tested = [
        line.comparison.delta if line.p_holm < ALPHA else 0
        for table in findings.transfers
        for line in table.lines
        if line.comparison and line.p_holm is not None
    ]
    counts = (
        "against a reader that was trained on the dataset alone, the others are significantly "
        f"better in {sum(d > 0 for d in tested)} of {len(tested)} tests, and worse in "
        f"{sum(d < 0 for d in tested)}"
    )
    return f"the highest F1 comes {leaders}", counts if tested else "no difference can be tested"


def summary(findings: Findings) -> list[str]:
    choices = [*_verdicts(findings.results), *_similarity(findings)] if findings.results else []
    return list(
        dict.fromkeys([*_caveats(findings), *choices, *transfer_sentences(findings.transfers)])
    )


def _named(results: Sequence[StudyResult], with_delta: bool = False) -> str:
    def name(result: StudyResult) -> str:
        label, delta = result.label, f"{result.comparison.delta:+.1f}"
        return f"{label} ({delta})" if label == result.dataset else f"{label[:-1]}: {delta})"

    return enumerated(dict.fromkeys(name(each) if with_delta else each.label for each in results))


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


def _distractors(findings: Findings) -> Iterator[str]:
    tests = {(r.label, t) for r in findings.results for t in r.comparison.distractors}
    verdicts: dict[str, dict[str, None]] = defaultdict(dict)
    for result in findings.results:
        for test in (each for each in result.comparison.distractors if each.p_holm < ALPHA):
            more = "more" if test.estimate > 0 else "less"
            words = f"{test.system} picks it {more} often than {test.against}"
            verdicts[words][f"{findings.headings[test.metric]} on {result.label}"] = None
    start = "Among the wrong answers, the one that is most like the correct answer"
    if verdicts:
        told = (
            f"{words} " + (f"by {enumerated(own)}" if len(own) < 3 else f"in {len(own)} tests")
            for words, own in verdicts.items()
        )
        yield f"{start} stands out, after Holm's correction: {'; '.join(told)}."
    elif tests:
        yield f"{start} stands out in none of {len(tests)} tests, after Holm's correction."


def _similarity(findings: Findings) -> Iterator[str]:
    yield from _distractors(findings)
    if not findings.correlations and findings.headings:
        yield (
            "The correlation of datasets' mean similarity with their delta is not tested, since "
            f"that needs {MIN_DATASETS} or more datasets."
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
