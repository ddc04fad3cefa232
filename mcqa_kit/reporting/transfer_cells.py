"""The tables of transfer as cells, and what they show in sentences."""

from collections.abc import Iterator

from ..findings.results import LEVEL
from ..findings.transfers import Line, TransferTable
from ..runs.evaluations import MOSTLY_SILENT
from ..stats.intervals import Estimate
from .tables import tested_cells

_HEADINGS = {"f1": "F1", "em": "EM", "heq_q": "HEQ-Q", "heq_d": "HEQ-D"}


def title(table: TransferTable) -> str:
    info, first = table.data.table, table.lines[0]
    drawn = f" [{table.data.drawn}]" * bool(table.data.drawn)
    return f"{info.dataset} {info.split} ({info.provenance}){drawn}, {first.n:,} questions"


def cells(table: TransferTable) -> list[list[str]]:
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


def sentences(tables: list[TransferTable]) -> Iterator[str]:
    for table in tables:
        tested = [line for line in table.lines if line.p_holm is not None]
        by_label = {line.label: line for line in table.lines}
        for baseline in dict.fromkeys(line.baseline or "" for line in tested):
            own = [line for line in tested if line.baseline == baseline]
            parts = [
                f"{words}: {'; '.join(map(_named, found))}."
                for words in ("Better", "Worse", "Not told apart")
                if (found := [line for line in own if _verdict(line) == words])
            ]
            start = f"On {table.data.table.dataset}, beside {_named(by_label[baseline])}."
            yield " ".join([start, *parts])
    if any(line.seeds == 1 for table in tables for line in table.lines):
        yield "With one seed, an interval leaves out the variation between seeds. Use --seeds 3."


def notes(tables: list[TransferTable]) -> list[str]:
    """Each warning once, with the lines that it is about."""
    about: dict[str, list[str]] = {}
    for line in (line for table in tables for line in table.lines):
        for warning in line.warnings:
            about.setdefault(warning, []).append(f"“{line.label}” on {line.dataset}")
    return [f"{warning} ({'; '.join(lines)})" for warning, lines in about.items()]


def _named(line: Line) -> str:
    return f"“{line.label}”" + ", which hardly ever answers" * (line.abstained > MOSTLY_SILENT)


def _verdict(line: Line) -> str:
    if line.comparison is None or line.p_holm is None or line.p_holm >= LEVEL:
        return "Not told apart"
    return "Better" if line.comparison.delta > 0 else "Worse"


def _estimate(value: Estimate) -> str:
    bounds = "" if value.ci_low is None else f" ({value.ci_low:.1f} to {value.ci_high:.1f})"
    return f"{value.mean:.1f}{bounds}"
