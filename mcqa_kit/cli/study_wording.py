"""The results of `compare`, `study`, `transfer` and `report` as the text that a person reads."""

from typing import TYPE_CHECKING

from .text import FOR_REAL_DATA, paragraphs, provenance, table

if TYPE_CHECKING:
    from ..comparing.comparison import Comparison
    from ..findings.results import Experiment, Findings
    from ..findings.transfers import TransferTable
    from ..studies.transfer import Transfer


def comparison(result: "Comparison") -> str:
    headline = f"A - B = {result.delta:+.2f}"
    if result.p is not None:
        headline += (
            f", 95% interval {result.ci_low:+.2f} to {result.ci_high:+.2f}, p = {result.p:.3g} "
            f"({result.test})"
        )
    sides = [
        f"{name}: {mean:.2f}"
        + f", the mean of {', '.join(f'{v:.2f}' for v in each)}" * (len(each) > 1)
        for name, mean, each in (
            ("A", result.a, result.a_by_seed),
            ("B", result.b, result.b_by_seed),
        )
    ]
    counts = (
        f"Of {result.n:,} questions in {result.groups:,} groups, both are right on "
        f"{result.both_right:,.0f}, only A on {result.only_a:,.0f}, only B on "
        f"{result.only_b:,.0f}, and neither on {result.both_wrong:,.0f}."
    )
    rows = [
        [name, *("-" if v is None else str(v) for v in pair)]
        for name, pair in result.differences.items()
    ]
    return paragraphs(
        [f"{headline}.", *sides, counts],
        [table(["differs in", "A", "B"], rows, ())] if rows else [],
        [*result.warnings, f"Signature: {result.signature}"],
    )


def findings(result: "Findings") -> str:
    from ..reporting.tables import main_table

    if not result.results:
        return _transfers(result.transfers, result)
    notes = [
        line
        for each in result.results
        for line in (
            *provenance(each.dataset, each.data.split, each.data.provenance),
            *(
                f"{each.label}, {w}"
                for w in each.comparison.warnings
                if w.startswith(("TEAM:", "Score:"))
            ),
        )
    ]
    headings, *rows = main_table(result)
    demonstration = any(each.data.provenance == "sample" for each in result.results)
    return paragraphs(
        [f"Signature: {each.comparison.signature}" for each in result.results],
        [*dict.fromkeys(notes), *_troubles(result)],
        [*result.summary, *[FOR_REAL_DATA] * demonstration],
        [table(headings, rows, headings[1:])],
        *map(_transfer_table, result.transfers),
        [f"Report: {result.report}"],
    )


def transfer(result: "Transfer") -> str:
    return _transfers(result.tables, result)


def _transfers(tables: list["TransferTable"], result: "Experiment") -> str:
    from ..reporting.transfer_cells import notes, sentences

    if not tables:
        return paragraphs(result.plan, _troubles(result))
    return paragraphs(
        notes(tables),
        _troubles(result),
        sentences(tables),
        *map(_transfer_table, tables),
        [f"Report, with each line's signature: {result.report}"],
    )


def _transfer_table(shown: "TransferTable") -> list[str]:
    from ..reporting.transfer_cells import cells, title

    headings, *rows = cells(shown)
    return [f"Scored on {title(shown)}:", table(headings, rows, headings[1:])]


def _troubles(result: "Experiment") -> list[str]:
    failed = [f"Failed: {each}" for each in result.failures]
    return failed + [f"Still in another process: {each}" for each in result.pending]
