"""The commands that check and describe a dataset, and their output."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine.options import TrainOptions
from .options import (
    ANY_SPLIT,
    CUSTOM_FILE,
    DATASET,
    DATASETS,
    EMBEDDER,
    HARDWARE,
    LABELS,
    METRIC_NAMES,
    OVERWRITE,
    PREFIX,
    RULES,
    SCORED_SPLIT,
    Command,
    Option,
    options_of,
)
from .text import DEMONSTRATION, number, paragraphs, provenance, signatures, table

if TYPE_CHECKING:
    from ..diagnostics.analyze.job import Analysis, DatasetAnalysis
    from ..diagnostics.audit.findings import Audit, Finding
    from ..diagnostics.similarity import DatasetSimilarity, Similarity
    from ..diagnostics.validate import Problem, Validation


_IDS_SHOWN = 5


def _validation(result: "Validation") -> str:
    faults = sum(each.count for each in result.errors)
    return paragraphs(
        [f"Valid rows: {result.rows:,}. Errors: {faults:,}."],
        *map(_problem, result.errors),
        [f"Warning: {each.message}" for each in result.warnings],
    )


def _problem(problem: "Problem") -> list[str]:
    if not problem.rows:
        return [f"Error: {problem.message}"]
    lines = [f"Error: {problem.rows[0]}: {problem.message}"]
    if problem.count > 1:
        file = problem.rows[0].rpartition(", ")[0]
        others = "; ".join(place.removeprefix(f"{file}, ") for place in problem.rows[1:])
        more = problem.count - len(problem.rows)
        lines.append(f"  Likewise {others}{f'; and {more:,} more' * bool(more)}.")
    return lines


def _audit(result: "Audit") -> str:
    splits = list(dict.fromkeys(each.split for each in result.baselines))
    cells: dict[str, list[str]] = {}
    for each in result.baselines:
        interval = f"{each.accuracy:.1f} ({each.ci_low:.1f} to {each.ci_high:.1f})"
        cells.setdefault(each.name, [each.name]).append(interval)
    chances = {each.split: f"{each.chance:.1f}" for each in result.baselines}
    rows = [["chance", *chances.values()], *cells.values()]
    sizes = ", ".join(f"{split} {count:,}" for split, count in result.splits.items())
    return paragraphs(
        [f"Findings in {result.dataset} ({sizes} rows): {len(result.findings) or 'none'}."],
        *map(_finding, result.findings),
        [table(["heuristic baseline (95% interval)", *splits], rows, splits)] if splits else [],
        [*result.notes, *signatures(result)],
    )


def _finding(finding: "Finding") -> list[str]:
    ids = ", ".join(finding.rows[:_IDS_SHOWN]) + ", …" * (finding.count > _IDS_SHOWN)
    return [f"{finding.split}, {finding.message}", f"  Ids: {ids}", f"  {finding.advice}"]


_MEASURES = {
    "unanswerable": "unanswerable, %",
    "yes_no": "yes/no, %",
    "sentence_coverage": "sentences touched, %",
    "max_f1": "best span F1: any reference",
    "max_official_f1": "best span F1: official scorer",
    "max_first_f1": "best span F1: first answer",
    "max_first_f1_in_rationale": "best span F1: first answer, in its rationale",
}


_LABELLED = {
    "unanswerable": "% of unanswerable questions",
    "dialog": "% of turns",
    "abstractive": "% of answers",
}


def _analysis(result: "Analysis") -> str:
    results = result.results
    names = [f"{each.dataset} {each.split}" for each in results]
    rows = [
        ["questions", *(f"{each.questions:,}" for each in results)],
        ["dialogs", *(f"{each.dialogs:,}" for each in results)],
        ["turns: mean (least to most)", *map(_lengths, results)],
        *(
            [words, *(number(getattr(r, name)) for r in results)]
            for name, words in _MEASURES.items()
        ),
    ]
    estimates = [
        [kind, *(f"{each.abstractive_estimates[kind]:.1f}" for each in results)]
        for kind in results[0].abstractive_estimates
    ]
    return paragraphs(
        [table(["", *names], rows, numeric=names)],
        [table(["abstractive, % of answers (estimated by rules)", *names], estimates, names)],
        *(
            [_labelled(column, results, names)]
            for column in _LABELLED
            if any(column in r.labelled for r in results)
        ),
        [line for r in results for line in provenance(r.dataset, r.split, r.provenance)],
        signatures(*results),
        [f"Fill in {result.sheet}, and read it back with --labels."] if result.sheet else [],
    )


def _labelled(column: str, results: list["DatasetAnalysis"], names: list[str]) -> str:
    found = [each.labelled.get(column, {}) for each in results]
    categories = list(next(filter(None, found)))
    rows = [
        [
            name,
            *(
                f"{s.share:.1f} ({s.ci_low:.1f} to {s.ci_high:.1f})" if (s := f.get(name)) else "-"
                for f in found
            ),
        ]
        for name in categories
    ]
    sizes = (f"{s.of:,} in {s.contexts:,}" if (s := f.get(categories[0])) else "-" for f in found)
    heading = f"{column}, as labelled: {_LABELLED[column]} (95% interval)"
    return table([heading, *names], [*rows, ["questions in contexts", *sizes]], names)


def _lengths(result: "DatasetAnalysis") -> str:
    return "{mean:.1f} ({min} to {max})".format(**result.dialog_length)


def _similarity(result: "Similarity") -> str:
    results = result.results
    trained = next((each.runs for each in results if each.runs), None)
    headings = ["dataset", *result.headings.values()]
    headings += [*(side[0].title for side in trained.sides), "delta"] if trained else []
    rows = [
        [each.dataset, *(f"{each.means[name]:.2f}" for name in result.headings)]
        + (_accuracies(each) if trained else [])
        for each in results
    ]
    return paragraphs(
        [table(headings, rows, numeric=headings[1:])],
        [line for each in results for line in _notes(each)],
        [DEMONSTRATION] * any(each.provenance == "sample" for each in results),
        signatures(*results),
    )


def _accuracies(result: "DatasetSimilarity") -> list[str]:
    from ..runner.pairing import status_of

    if result.runs is None:
        return ["-"] * 3
    cells = [
        f"{mean:.2f}" + f" ({status})" * bool(status)
        for mean, status in zip(
            result.runs.accuracies, map(status_of, result.runs.sides), strict=True
        )
    ]
    return [*cells, "-" if result.delta is None else f"{result.delta:+.2f}"]


def _notes(result: "DatasetSimilarity") -> Iterator[str]:
    name, runs = result.dataset, result.runs
    yield from provenance(name, result.split, result.provenance)
    if runs is None:
        cure = f"Make them with: {result.command}"
        cure = cure if result.command else "It has no other labelled split to train on."
        yield f"{name} {result.split} has no pair of runs to give a delta. {cure}"
        return
    baseline, other = runs.sides
    data, seeds = other[0].data, "one seed" if len(other) == 1 else f"{len(other)} seeds"
    part = f" of {data.table.rows:,}" if data.sampling else ""
    yield (
        f"{name}: accuracy on {data.rows:,} {result.split} questions{part}, where chance is "
        f"{other[0].chance:.1f}. The delta is {other[0].title} - {baseline[0].title}, from {seeds}."
    )
    if result.evaluated_means:
        means = ", ".join(f"{metric} {mean:.2f}" for metric, mean in result.evaluated_means.items())
        yield f"{name}: the table's similarity is over all questions. Over those, it is {means}."
    yield from (str(notice.about(name)) for notice in runs.left_out)
    if runs.others:
        yield f"{name}: one of {runs.others + 1} settings with runs; `report` shows all."
    yield from dict.fromkeys(
        str(notice.about(f"{name}, {record.title}"))
        for record in (*baseline, *other)
        for notice in record.notices
    )


_VALIDATE = [
    Option("path", str, "A table, your own file or folder, or a dataset.", True, positional=True),
    Option("source", Path, "A known dataset's folder, archive or file.", flag="--from"),
    *(ANY_SPLIT, *CUSTOM_FILE),
]
_AUDIT = [
    *(DATASET, ANY_SPLIT, *options_of(TrainOptions, "model", "max_length")),
    Option("strict", bool, "Exit with status 1 on any finding."),
    Option("systems", list[str], "Runs, folds or predictions, to find wrong labels with."),
    Option("by", str, "With --systems: the field that holds a row's subject."),
    Option("sheet", Path, "With --systems: the review sheet; by default in the work folder."),
    *(LABELS, Option("out", Path, "A .json file of the findings, for --exclude."), OVERWRITE),
]
_SIMILARITY = [
    *(DATASETS, SCORED_SPLIT, METRIC_NAMES),
    *(replace(EMBEDDER, name="model"), replace(PREFIX, name="prefix")),
    *(Option("out", Path, "A .parquet file for each row's values."), OVERWRITE, *HARDWARE),
]
_ANALYZE = [
    *(DATASETS, SCORED_SPLIT, RULES),
    Option("sample", int, "Each dataset's contexts in the sheet.", default=50),
    Option("sheet", Path, "Write a sample to label, as .xlsx or .csv."),
    Option("labels", Path, "Read a filled-in sheet."),
    *(Option("data_seed", int, "Seeds the sample."), OVERWRITE),
]
COMMANDS = [
    Command("validate", "List every error that would stop a conversion.", _validation, _VALIDATE),
    Command("audit", "Find duplicates, leaks, shortcuts and wrong labels.", _audit, _AUDIT),
    Command("similarity", "Measure how alike the choices are.", _similarity, _SIMILARITY),
    Command("analyze", "Describe span datasets side by side.", _analysis, _ANALYZE),
]
