"""The sentences that open a report. They claim no more than the statistics allow."""

from collections.abc import Iterator, Sequence

from ..findings.results import LEVEL, Findings, Result
from ..stats.ranks import FEWEST
from .transfer_cells import sentences


def summary(findings: Findings) -> list[str]:
    choices = [*_verdicts(findings.results), *_similarity(findings)] if findings.results else []
    return list(dict.fromkeys([*_caveats(findings), *choices, *sentences(findings.transfers)]))


def _named(results: Sequence[Result], with_delta: bool = False) -> str:
    names = [each.label + f" ({each.comparison.delta:+.1f})" * with_delta for each in results]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _caveats(findings: Findings) -> Iterator[str]:
    if any(table.provenance == "sample" for table in findings.tables):
        yield "This is a demonstration on a model-written sample, and says nothing about real data."
    if missing := len(findings.failures) + len(findings.pending):
        yield f"The study is incomplete: {missing} of its runs have failed or not yet finished."
    for result in findings.results:
        yield from (f"On {result.label}, {sentence}" for sentence in result.pair.left_out)


def _verdicts(results: list[Result]) -> Iterator[str]:
    tested = [each for each in results if each.p_holm is not None]
    clear = [each for each in tested if (each.p_holm or 0) < LEVEL]
    corrected = f", after Holm's correction for {len(tested)} tests" * (len(tested) > 1)
    level = f"at p < {LEVEL}{corrected}"
    for ahead, behind, sign in (("TEAM", "Score", 1), ("Score", "TEAM", -1)):
        won = [each for each in clear if each.comparison.delta * sign > 0]
        if sure := [each for each in won if each.seeds > 1]:
            yield f"{ahead} is better than {behind} on {_named(sure, True)}, {level}."
        if single := [each for each in won if each.seeds == 1]:
            yield (
                f"The one {ahead} run is ahead of the one {behind} run on {_named(single, True)}, "
                f"{level}. Other seeds could reverse that."
            )
    if unclear := [each for each in tested if (each.p_holm or 0) >= LEVEL]:
        yield (
            f"On {_named(unclear, True)}, TEAM - Score cannot be told from zero{corrected}. That "
            "does not show that the methods are equal: see the intervals."
        )
    if any(each.seeds == 1 for each in tested):
        yield "With one seed, an interval leaves out the variation between seeds. Use --seeds 3."
    if collapsed := [each for each in results if each.delta is None]:
        yield f"On {_named(collapsed)}, a run has collapsed, so there is no delta."
    weak = [r for r in results if r.delta is not None and (r.mark("score") or r.mark("team"))]
    if weak:
        yield (
            f"On {_named(weak)}, some runs are not clearly above chance, so the delta there says "
            "little about the methods."
        )


def _similarity(findings: Findings) -> Iterator[str]:
    if not findings.correlations:
        yield (
            f"Whether similarity goes with the delta across datasets is not tested: that needs "
            f"{FEWEST} or more with one model."
        )
    for model in dict.fromkeys(each.model for each in findings.correlations):
        own = [each for each in findings.correlations if each.model == model]
        values = "; ".join(
            f"{findings.headings[c.metric]} {c.rho:+.2f} ({c.ci_low:+.2f} to {c.ci_high:+.2f})"
            for c in own
        )
        apart = any(each.ci_low > 0 or each.ci_high < 0 for each in own)
        verdict = (
            "An interval that leaves out zero suggests a link, but not a cause, and is not "
            "corrected for the number of similarities."
            if apart
            else "Every interval holds zero, so no link is shown."
        )
        yield (
            f"Across {own[0].n} datasets with {model}, the delta's rank correlation is: "
            f"{values}. {verdict}"
        )
