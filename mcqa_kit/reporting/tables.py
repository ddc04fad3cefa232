"""A report's tables: as cells, and in the formats of papers and spreadsheets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..evaluation.intervals import ALPHA

if TYPE_CHECKING:
    from ..evaluation.similarity_tests import DistractorTest, SimilarityTest, Slope
    from ..evaluation.slices import Slice
    from ..experiments.comparison import Comparison
    from ..experiments.findings import Findings, StudyResult
    from ..experiments.transfer_tables import TransferLine, TransferTable

import re
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from ..evaluation.intervals import Estimate
from ..files.cells import csv_bytes
from ..runner.record import MAX_ABSTENTION
from .latex import escaped

ONE_SEED = "With one seed, an interval leaves out the variance between seeds. Use --seeds 3."
SLOPES = (
    "The slope is the change of the delta, in points, for 10 points more of a question's answer "
    "similarity."
)
DISTRACTORS = (
    "Of a system's wrong answers, the share that is the distractor most like the correct answer: "
    "against chance, and against the other system on the questions that both get wrong."
)
#: A score gets one star for each of these levels at which it differs from the baseline.
_MARKED = (ALPHA, 0.01)


class Cell(str):
    """A cell's plain text, with what a paper prints for it."""

    latex: str


def score_cell(text: str, by_seed: Sequence[float], best: float, p: float | None) -> Cell:
    """The mean and the standard deviation over seeds. `p` is that of the difference from the
    baseline. Scores that print alike are bold alike."""
    mean, cell = f"{fmean(by_seed):.1f}", Cell(text)
    number = rf"\mathbf{{{mean}}}" if mean == f"{best:.1f}" else mean
    spread = rf" \pm {stdev(by_seed):.1f}" if len(by_seed) > 1 else ""
    stars = "*" * sum(p is not None and p < level for level in _MARKED)
    # The marks take no width, so that the digits of a column stay aligned.
    cell.latex = f"${number}{spread}$" + rf"\rlap{{$^{{{stars}}}$}}" * bool(stars)
    return cell


def arm_cells(section: Sequence[StudyResult], result: StudyResult) -> list[Cell]:
    """The baseline's and the method's. The best is that of the line's section."""
    best, cells = max(arm.mean for each in section for arm in each.arms), []
    for arm, p in zip(result.arms, (None, result.p_holm), strict=True):
        text = f"{arm.mean:.2f}" + f" ({arm.status})" * bool(arm.status)
        cells.append(cell := score_cell(text, arm.by_seed, best, p))
        cell.latex = r"$^{\dagger}$" * bool(arm.status) + cell.latex
    return cells


def _lines(findings: Findings) -> list[tuple[list[StudyResult], StudyResult]]:
    return [(section, each) for section in findings.sections for each in section]


def main_table(findings: Findings) -> list[list[str]]:
    """With its headings as the first line. A method heads its column if all lines have it."""
    if not findings.results:
        return []
    titles = [{each.arms[side].title for each in findings.results} for side in (0, 1)]
    headings = ["dataset", *findings.headings.values()]
    for own, role in zip(titles, ("baseline", "method"), strict=True):
        headings += own if len(own) == 1 else (role, findings.results[0].metric)
    lines = [[*headings, "delta", "95% interval", "p (Holm)", "seeds", "detectable"]]
    for section, each in _lines(findings):
        line = [each.label]
        line += [f"{each.means[name]:.2f}" if each.means else "-" for name in findings.headings]
        for own, arm, cell in zip(titles, each.arms, arm_cells(section, each), strict=True):
            line += [cell] if len(own) == 1 else [arm.title, cell]
        tested = None if each.delta is None else each.comparison
        detectable = f"{tested.detectable:.1f}" if tested and tested.detectable else "-"
        lines.append([*line, *tested_cells(tested, each.p_holm), str(each.seeds), detectable])
    return lines


def scores_table(findings: Findings) -> list[list[str]]:
    """The scores alone, for one column of a paper. The longer side runs down."""
    columns: dict[tuple[str, tuple[float, ...]], dict[str, Cell]] = {}
    for section, each in _lines(findings):
        # A method that lacks a seed meets another mean of the baseline.
        own = columns.setdefault((each.label, tuple(each.arms[0].by_seed)), {})
        own |= zip((arm.title for arm in each.arms), arm_cells(section, each), strict=True)
    titles = dict.fromkeys(title for own in columns.values() for title in own)
    # Where all lines are on one dataset, it is named once.
    names, first = [label for label, _ in columns], findings.results[0].dataset
    shared = all(name.startswith(f"{first} (") for name in names)
    lines = [[first * shared, *titles]]
    for name, own in zip(names, columns.values(), strict=True):
        lines += [
            [name[len(first) + 2 : -1] if shared else name, *(own.get(t, "-") for t in titles)]
        ]
    return (
        lines if len(titles) <= max(len(columns), 2) else [[*x] for x in zip(*lines, strict=True)]
    )


def effect_cells(test: SimilarityTest) -> list[str]:
    return [f"{test.estimate:+.2f}", interval(test.ci_low, test.ci_high), p_text(test.p_holm)]


def slope_cells(slopes: Sequence[Slope], headings: Mapping[str, str]) -> list[list[str]]:
    head = ["similarity", "questions", "slope", "95% interval", "p (Holm)"]
    return [head] + [[headings[s.metric], f"{s.n:,}", *effect_cells(s)] for s in slopes]


def distractor_cells(
    tests: Sequence[DistractorTest], headings: Mapping[str, str]
) -> list[list[str]]:
    head = ["similarity", "system", "against", "questions", "share, %", "expected, %"]
    return [[*head, "excess", "95% interval", "p (Holm)"]] + [
        [
            *(headings[t.metric], t.system, t.against, f"{t.n:,}"),
            *(f"{t.share:.1f}", f"{t.expected:.1f}", *effect_cells(t)),
        ]
        for t in dict.fromkeys(tests)
    ]


def named_slopes(findings: Findings) -> list[tuple[str, str, Slope]]:
    """Each with the data and the difference that it is of. The pooled ones come first."""
    several = len({each.model for each in findings.pooled_slopes}) > 1
    pooled: list[tuple[str, str, Slope]] = [
        (f"{s.datasets} datasets pooled" + f" ({s.model})" * several, s.difference, s)
        for s in findings.pooled_slopes
    ]
    lines = (each for _, each in _lines(findings))
    return pooled + [(e.label, e.difference, s) for e in lines for s in e.comparison.slopes]


def slopes_table(findings: Findings) -> list[list[str]]:
    named = named_slopes(findings)
    head, *lines = slope_cells([slope for *_, slope in named], findings.headings)
    rows = [[*own[:2], *line] for own, line in zip(named, lines, strict=True)]
    return [["dataset", "delta", *head], *rows] if rows else []


def slice_cells(field: str, score: str, slices: Sequence[Slice]) -> list[list[str]]:
    lines = []
    for each in slices:
        own = vars(each)
        values = {score: own["score"]} if "score" in own else {"A": own["a"], "B": own["b"]}
        line = {"questions": f"{each.n:,}"}
        line |= {name: f"{value:.2f}" for name, value in values.items()}
        line |= {"A - B": f"{own['delta']:+.2f}"} if "delta" in own else {}
        line["95% interval"] = interval(each.ci_low, each.ci_high, "+" * ("delta" in own))
        # What is no slice of a field stands alone, and has no correction.
        if field or "delta" in own:
            line["p (Holm)" if field else "p"] = p_text(each.p_holm or each.p)
        lines.append([" ".join(each.name.split())[:60], *line.values()])
    return [[field, *line], *lines]


def interval(low: float | None, high: float | None, sign: str = "+") -> str:
    return "-" if low is None else f"{low:{sign}.2f} to {high:{sign}.2f}"


def p_text(p: float | None) -> str:
    return "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def tested_cells(tested: Comparison | None, p: float | None) -> list[str]:
    """The delta, its interval and its p-value."""
    delta = "-" if tested is None else f"{tested.delta:+.2f}"
    if tested is None or p is None:
        return [delta, "-", "-"]
    return [delta, interval(tested.ci_low, tested.ci_high), p_text(p)]


def _latex(cell: str) -> str:
    if isinstance(cell, Cell):
        return cell.latex
    if re.fullmatch(r"[-+<]?[\d.]+( to [-+]?[\d.]+)?", cell):
        return " to ".join(f"${each}$" for each in cell.split(" to "))
    return "--" if cell == "-" else escaped(cell)


def tabular(table: list[list[str]]) -> str:
    header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in table)
    columns = "l" + "r" * (len(table[0]) - 1)
    lines = [r"% It needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*lines, header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def table_files(name: str, table: list[list[str]], lines: list[dict[str, Any]]) -> dict[str, bytes]:
    """`lines` has the same table's records."""
    head, *rows = table
    markdown = [head, ["---", *["---:"] * (len(head) - 1)]] + [
        [re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", " ".join(cell.split())) for cell in row]
        for row in rows
    ]
    # Unrounded, and with the signature, for further work.
    records = [{k: v for k, v in r.items() if not isinstance(v, list | dict)} for r in lines]
    columns = list(dict.fromkeys(key for record in records for key in record))
    cells = [["" if r.get(key) is None else str(r[key]) for key in columns] for r in records]
    return {
        f"{name}.md": "".join(f"| {' | '.join(row)} |\n" for row in markdown).encode(),
        f"{name}.tex": tabular(table).encode(),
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
    best = max(line.f1 for line in table.lines)
    several = len({line.baseline for line in table.lines} - {None}) > 1
    names += ["no answer", "delta", "95% interval", "p (Holm)", "seeds", *["against"] * several]
    return [["trained on", *names]] + [
        [
            line.label,
            score_cell(_estimate(line.scores["f1"]), line.f1_by_seed, best, line.p_holm),
            *(_estimate(value) for name, value in line.scores.items() if name != "f1"),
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
