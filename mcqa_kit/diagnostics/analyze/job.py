"""The `analyze` job."""

from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ...data.resolve import Datasets, one_or_more, tables_of
from ...errors import UsageError
from ...evaluation.spans import rules_of
from ...files.hashing import sha256
from ...files.paths import PathLike, as_path
from ...jobs import as_job
from ...results import Result, Signature, Tabular
from ...spans.dialogs import dialogs_of
from ...tables.info import distinct_names
from ...tables.reading import Table
from ...version import __version__
from .sheet import Share, read_sheet, shares, write_sheet
from .statistics import abstractive_kinds, dialog_lengths, sentence_coverage, upper_bounds

_USUAL_SAMPLE = 50


@dataclass(frozen=True)
class DatasetAnalysis(Result):
    """Shares and scores run from 0 to 100."""

    dataset: str
    split: str
    provenance: str
    questions: int
    dialogs: int
    dialog_length: dict[str, float]
    unanswerable: float
    yes_no: float
    sentence_coverage: float
    #: The best span against whichever reference suits it best.
    max_f1: float | None
    #: The best that one span, or yes, no or no answer, gets from the dataset's own scorer.
    max_official_f1: float | None
    #: The best span against the first answer alone, and the same inside its rationale.
    max_first_f1: float | None
    max_first_f1_in_rationale: float | None
    #: Estimated by rules, as shares of all answers.
    abstractive_estimates: dict[str, float]
    #: From a filled-in sheet: for each of its columns, each category's share.
    labelled: dict[str, dict[str, Share]]


@dataclass(frozen=True)
class Analysis(Tabular):
    results: list[DatasetAnalysis]
    sheet: Path | None

    def records(self) -> list[dict[str, Any]]:
        return [each.as_json() for each in self.results]

    def as_json(self) -> dict[str, Any]:
        return (self.results[0].as_json() if len(self.results) == 1 else {}) | vars(self)


@as_job()
def analyze(
    dataset: Datasets,
    *,
    split: str | None = None,
    rules: str | None = None,
    sample: int | None = None,
    sheet: PathLike | None = None,
    labels: PathLike | None = None,
    data_seed: int = 0,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Analysis:
    """Describe one span dataset, or several side by side.

    `sheet` is an .xlsx or .csv file to write, with `sample` contexts of each dataset to label.
    `labels` is such a file after it has been filled in.

    >>> (result,) = analyze("sample_dialogs").results
    >>> result.questions, round(result.yes_no, 1)
    (13, 23.1)
    """
    if sample is not None and (sample < 1 or not sheet):
        raise UsageError("--sample is the number of contexts in a sheet. Name that with --sheet.")
    if sheet and labels:
        raise UsageError("--sheet writes a blank sheet, and --labels reads a filled one. Give one.")
    tables = [
        tables_of(d, workdir).table_to_score(split).of_kind("span") for d in one_or_more(dataset)
    ]
    for table in tables:
        if not table.labelled:
            info = table.info
            raise UsageError(f"{info.dataset} {info.split} has no answers. Choose another --split.")
    filled = read_sheet(as_path(labels), tables) if labels else None
    if sheet:
        write_sheet(tables, sample or _USUAL_SAMPLE, data_seed, as_path(sheet), overwrite)
    names = distinct_names([table.info for table in tables])
    results = [replace(_measured(t, rules), dataset=n) for t, n in zip(tables, names, strict=True)]
    if labels and filled:
        path = as_path(labels)
        results = [
            replace(
                result,
                labelled=shares(path, filled, table),
                identity=result.identity | {"labels": sha256(path)[:8]},
            )
            for result, table in zip(results, tables, strict=True)
        ]
    return Analysis(results, as_path(sheet) if sheet else None)


def _measured(table: Table, rules: str | None) -> DatasetAnalysis:
    info, rows, layout = table.info, table.labelled, rules_of(table, rules)
    dialogs = dialogs_of(rows)
    return DatasetAnalysis(
        info.dataset,
        info.split,
        info.provenance,
        questions=len(rows),
        dialogs=len(dialogs),
        dialog_length=dialog_lengths(dialogs),
        unanswerable=100 * fmean(row["answer_type"] == "unanswerable" for row in rows),
        yes_no=100 * fmean(row["answer_type"] in ("yes", "no") for row in rows),
        sentence_coverage=fmean(map(sentence_coverage, dialogs)),
        **upper_bounds(rows, layout),
        abstractive_estimates=abstractive_kinds(rows),
        labelled={},
        identity=Signature({"data": info.signature, "rules": layout.name, "mcqa-kit": __version__}),
    )
