"""A report's tables: as cells, and in the formats of papers and spreadsheets."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..evaluation.intervals import ALPHA

if TYPE_CHECKING:
    from ..experiments.comparison import Comparison
    from ..experiments.findings import Arm, Findings
    from ..experiments.transfer_tables import TransferLine, TransferTable

import re
from collections.abc import Iterator
from typing import Any

from ..evaluation.intervals import Estimate
from ..files.cells import csv_bytes
from ..runner.record import MAX_ABSTENTION
from .latex import escaped

ONE_SEED = "With one seed, an interval leaves out the variance between seeds. Use --seeds 3."


def main_table(findings: Findings) -> list[list[str]]:
    """With its headings as the first line. A method heads its column if all lines have it."""

    def columns(side: int, role: str) -> tuple[list[str], Callable[[Arm], list[str]]]:
        titles = {each.arms[side].title for each in findings.results}
        if len(titles) == 1:
            return [*titles], lambda arm: [_score(arm)]
        return [role, findings.results[0].metric], lambda arm: [arm.title, _score(arm)]

    if not findings.results:
        return []
    (first, baseline), (second, other) = columns(0, "baseline"), columns(1, "method")
    headings = ["dataset", *findings.headings.values(), *first, *second]
    return [[*headings, "delta", "95% interval", "p (Holm)", "seeds"]] + [
        [
            each.label,
            *(f"{each.means[name]:.2f}" if each.means else "-" for name in findings.headings),
            *baseline(each.arms[0]),
            *other(each.arms[1]),
            *tested_cells(None if each.delta is None else each.comparison, each.p_holm),
            str(each.seeds),
        ]
        for section in findings.sections
        for each in section
    ]


def _score(arm: Arm) -> str:
    return f"{arm.mean:.2f}" + f" ({arm.status})" * bool(arm.status)


def tested_cells(tested: Comparison | None, p: float | None) -> list[str]:
    """The delta, its interval and its p-value."""
    delta = "-" if tested is None else f"{tested.delta:+.2f}"
    if tested is None or p is None:
        return [delta, "-", "-"]
    return [
        delta,
        f"{tested.ci_low:+.2f} to {tested.ci_high:+.2f}",
        "<0.001" if p < 0.001 else f"{p:.3f}",
    ]


def table_files(name: str, table: list[list[str]], lines: list[dict[str, Any]]) -> dict[str, bytes]:
    """`lines` has the same table's records."""
    head, *rows = table
    markdown = [head, ["---", *["---:"] * (len(head) - 1)]] + [
        [re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", " ".join(cell.split())) for cell in row]
        for row in rows
    ]
    header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in (head, *rows))
    latex = [
        r"% It needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{l{'r' * (len(head) - 1)}}}",
    ]
    latex += [r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
    # Unrounded, and with the signature, for further work.
    records = [{k: v for k, v in r.items() if not isinstance(v, list | dict)} for r in lines]
    columns = list(dict.fromkeys(key for record in records for key in record))
    cells = [["" if r.get(key) is None else str(r[key]) for key in columns] for r in records]
    return {
        f"{name}.md": "".join(f"| {' | '.join(row)} |\n" for row in markdown).encode(),
        f"{name}.tex": "\n".join(latex).encode(),
        f"{name}.csv": csv_bytes([columns, *cells], "utf-8-sig"),
    }


_HEADINGS = {"f1": "F1", "em": "EM", "heq_q": "HEQ-Q", "heq_d": "HEQ-D"}


def transfer_title(table: TransferTable) -> str:
    info, first = table.data.table, table.lines[0]
    drawn = f" [{table.data.sampled}]" * bool(table.data.sampled)
    return f"{info.dataset} {info.split} ({info.provenance}){drawn}, {first.n:,} questions"


def transfer_cells(table: TransferTable) -> list[list[str]]:
    """With its headings as the first line."""
    names = [_HEADINGS[name] for name in table.lines[0].scores]
    several = len({line.baseline for line in table.lines} - {None}) > 1
    names += ["no answer", "delta", "95% interval", "p (Holm)", "seeds", *["against"] * several]
    return [["trained on", *names]] + [
        [
            line.label,
            *map(_estimate, line.scores.values()),
            f"{line.abstained:.0f}%",
            *tested_cells(line.comparison, line.p_holm),
            str(line.seeds),
            *[line.baseline or "-"] * several,
        ]
        for line in table.lines
    ]


def transfer_sentences(tables: list[TransferTable]) -> Iterator[str]:
    for table in tables:
        tested = [line for line in table.lines if line.p_holm is not None]
        by_label = {line.label: line for line in table.lines}
        for baseline in dict.fromkeys(line.baseline or "" for line in tested):
            own = [line for line in tested if line.baseline == baseline]
            parts = [
                f"{words}: {'; '.join(map(_named, found))}."
                for words in ("Better", "Worse", "Not significantly different")
                if (found := [line for line in own if _verdict(line) == words])
            ]
            start = f"On {table.data.table.dataset}, compared with {_named(by_label[baseline])}."
            yield " ".join([start, *parts])
    if any(line.seeds == 1 for table in tables for line in table.lines):
        yield ONE_SEED


def transfer_notes(tables: list[TransferTable]) -> list[str]:
    """Each warning once, with the lines that it is about."""
    about: dict[str, list[str]] = {}
    for line in (line for table in tables for line in table.lines):
        for warning in line.warnings:
            about.setdefault(warning, []).append(f"“{line.label}” on {line.dataset}")
    return [f"{warning} ({'; '.join(lines)})" for warning, lines in about.items()]


def _named(line: TransferLine) -> str:
    return f"“{line.label}”" + ", which hardly ever answers" * (line.abstained > MAX_ABSTENTION)


def _verdict(line: TransferLine) -> str:
    if line.comparison is None or line.p_holm is None or line.p_holm >= ALPHA:
        return "Not significantly different"
    return "Better" if line.comparison.delta > 0 else "Worse"


def _estimate(value: Estimate) -> str:
    bounds = "" if value.ci_low is None else f" ({value.ci_low:.1f} to {value.ci_high:.1f})"
    return f"{value.mean:.1f}{bounds}"
