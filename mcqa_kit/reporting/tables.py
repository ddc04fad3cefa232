"""The main table, as cells and in the formats of papers and spreadsheets."""

import re
from typing import Any

from ..cells import csv_bytes
from ..comparing.comparison import Comparison
from ..display.latex import escaped
from ..findings.results import Findings


def main_table(findings: Findings) -> list[list[str]]:
    """With its headings as the first line."""
    headings = ["dataset", *findings.headings.values(), "Score", "TEAM", "delta", "95% interval"]
    return [[*headings, "p (Holm)", "seeds"]] + [
        [
            each.label,
            *(f"{each.means[name]:.2f}" if each.means else "-" for name in findings.headings),
            _accuracy(each.comparison.b, each.mark("score")),
            _accuracy(each.comparison.a, each.mark("team")),
            *tested_cells(None if each.delta is None else each.comparison, each.p_holm),
            str(each.seeds),
        ]
        for each in findings.results
    ]


def _accuracy(value: float, mark: str) -> str:
    return f"{value:.2f} ({mark})" if mark else f"{value:.2f}"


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
