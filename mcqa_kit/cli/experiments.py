"""The commands that compare systems and report on them, and their output."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine.options import TrainOptions
from ..plugins.method import Method, SpanMethod, TrainableMethod
from ..plugins.registry import DEFAULT_METHODS, DEFAULT_READER
from .models import SLICING
from .options import (
    DATASET_HELP,
    EMBEDDER,
    HARDWARE,
    LABELS,
    METRIC_NAMES,
    OVERWRITE,
    PREFIX,
    RUN_DATASET,
    Command,
    Option,
    options_of,
)
from .text import FOR_REAL_DATA, cells, paragraphs, provenance, signatures, slices, table

if TYPE_CHECKING:
    from ..experiments.comparison import Comparison
    from ..experiments.findings import Experiment, Findings
    from ..experiments.transfer import Transfer
    from ..experiments.transfer_tables import TransferTable

#: With fewer, a plan's figures can be off by a large factor.
_FEW_SEEDS = 10


def _comparison(result: "Comparison") -> str:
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
        _power(result),
        *slices(result, ""),
        *_similarity_tests(result),
        [table(["differs in", "A", "B"], rows, ())] if rows else [],
        [f"Wrote the {result.differing:,} questions on which they differ to {result.path}"]
        if result.path
        else [],
        [*result.warnings, *signatures(result)],
    )


def _power(result: "Comparison") -> Iterator[str]:
    if result.detectable is None:
        yield "There are too few groups, or too few seeds, to detect any difference."
    else:
        yield (
            f"The smallest difference that this test detects four times in five is "
            f"{result.detectable:.1f} points."
        )
    if (size := result.sample_size) is None:
        return
    seeds = max(len(result.a_by_seed), len(result.b_by_seed))
    yield f"To detect {size.points:g} {'point' if size.points == 1 else 'points'}:"
    if seeds == 1:
        yield "  With one run on each side, nothing tells how much seeds add. Run 3 or more."
    elif size.seeds:
        yield f"  On these {result.n:,} questions, it takes {size.seeds:,} seeds."
    else:
        yield f"  On these {result.n:,} questions, more seeds cannot help."
    start = f"  With {seeds} seeds," if seeds > 1 else "  For these two runs,"
    if size.questions:
        yield f"{start} it takes about {_roughly(size.questions)} questions."
    else:
        yield f"{start} more questions cannot help."
    for each in size.designs:
        yield f"  With {each.seeds:,} seeds, it takes about {_roughly(each.questions)} questions."
    if 1 < seeds < _FEW_SEEDS:
        yield f"  The variance between seeds rests on {seeds} values, so these figures are rough."


def _roughly(count: int) -> str:
    """Rounded up to two digits."""
    unit = 10 ** max(len(str(count)) - 2, 0)
    return f"{-(-count // unit) * unit:,}"


def _similarity_tests(result: "Comparison") -> Iterator[list[str]]:
    if not (names := {name: name for name in result.answered.measured}):
        return
    from ..reporting.tables import DISTRACTORS, SLOPES, distractor_cells, slope_cells

    if result.slopes:
        yield [SLOPES, cells(slope_cells(result.slopes, names))]
    if result.distractors:
        yield [DISTRACTORS, cells(distractor_cells(result.distractors, names))]
    cause = "a run has collapsed" if result.collapsed else "it hardly varies between the questions"
    tested = {each.metric for each in result.slopes}
    yield [f"There is no slope on {name}, since {cause}." for name in names if name not in tested]


def _findings(result: "Findings") -> str:
    from ..reporting.tables import main_table

    if not result.results:
        return _transfers(result.transfers, result)
    notes = [
        line
        for each in result.results
        for line in (
            *provenance(each.dataset, each.data.split, each.data.provenance),
            *(f"{each.label}, {notice}" for notice in each.comparison.notices if notice.subjects),
        )
    ]
    demonstration = any(each.data.provenance == "sample" for each in result.results)
    return paragraphs(
        [cells(main_table(result))],
        *map(_transfer_table, result.transfers),
        result.finding,
        [*result.summary, *[FOR_REAL_DATA] * demonstration],
        [*dict.fromkeys(notes), *_troubles(result)],
        [*signatures(*(each.comparison for each in result.results)), f"Report: {result.report}"],
    )


def _transfer(result: "Transfer") -> str:
    return _transfers(result.tables, result)


def _transfers(tables: list["TransferTable"], result: "Experiment") -> str:
    from ..reporting.tables import transfer_notes, transfer_sentences

    if not tables:
        return paragraphs(result.plan, _troubles(result))
    return paragraphs(
        *map(_transfer_table, tables),
        transfer_sentences(tables),
        [*transfer_notes(tables), *_troubles(result)],
        [f"Report, with each line's signature: {result.report}"],
    )


def _transfer_table(shown: "TransferTable") -> list[str]:
    from ..reporting.tables import transfer_cells, transfer_title

    return [f"Evaluated on {transfer_title(shown)}:", cells(transfer_cells(shown))]


def _troubles(result: "Experiment") -> list[str]:
    failed = [f"Failed: {each}" for each in result.failures]
    return failed + [f"Still in another process: {each}" for each in result.pending]


def _reads_spans(method: type[Method]) -> bool:
    return issubclass(method, SpanMethod) and issubclass(method, TrainableMethod)


_METHODS = Option("methods", str, "Comma-separated methods. The first is the baseline.")
_SEEDS = Option("seeds", int, "The number of seeds; by default 1. Use 3 or more to publish.")
_DRY_RUN = Option("dry_run", bool, "Show the plan, and stop.")
_REPORT = [
    Option("out", Path, "The report's .html file; by default in the work folder."),
    OVERWRITE,
]
_STUDY = [
    Option("dataset", list[str], f"{DATASET_HELP} Try `sample`.", positional=True),
    replace(_METHODS, default=",".join(DEFAULT_METHODS)),
    Option("model", list[str], "The model to fine-tune; may be repeated."),
    Option("language_model", list[str], "A language model to evaluate too; may be repeated."),
    Option("limit", str, "Train on this many questions; several, as 500,2000, draw a curve."),
    *(_SEEDS, *options_of(TrainOptions, without=["model", "init", "folds", "fold", "limit"])),
    *(METRIC_NAMES, EMBEDDER, PREFIX, _DRY_RUN, *_REPORT),
]
_COMPARE = [
    Option("a", str, "A run, a folder or 'pattern*' of seeds, or predictions.", True, True),
    Option("b", str, "The same, for the other side.", True, positional=True),
    *(RUN_DATASET, Option("split", str, "By default the one that was validated on."), LABELS),
    *(Option("ensemble", str, "Average the runs of side a, of b, or of both."), *SLICING),
    Option(
        "metrics", str, "Test whether these similarities, such as bleu, explain the difference."
    ),
    *(EMBEDDER, PREFIX),
    Option("detect", float, "Plan the seeds and questions that detect this many points."),
    Option("out", Path, "A .csv, .jsonl or .parquet file for the questions on which they differ."),
    OVERWRITE,
]
_TRANSFER = [
    Option("dataset", list[str], "Span datasets, such as coqa quac squad2.", positional=True),
    Option("method", str, "reader or bidaf.", default=DEFAULT_READER),
    Option("history", str, "The earlier turns in dialogs: 2, or several such as 0,2,3."),
    *options_of(TrainOptions, without=["init", "folds", "fold", "lr_search", "preset"]),
    *(_SEEDS, _DRY_RUN, *_REPORT),
]
COMMANDS = [
    Command(
        "study",
        "Run several methods alike, test their deltas, and write a report.",
        _findings,
        _STUDY,
        lambda method: True,
    ),
    Command("compare", "Test the difference between two systems.", _comparison, _COMPARE),
    Command(
        "transfer",
        "Train a reader on each span dataset, and try it on the others.",
        _transfer,
        _TRANSFER,
        _reads_spans,
    ),
    Command(
        "report",
        "Write one page on the work folder's paired runs and readers.",
        _findings,
        [_METHODS, METRIC_NAMES, EMBEDDER, PREFIX, *_REPORT, *HARDWARE],
    ),
]
