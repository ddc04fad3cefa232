"""The `report` job."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..answer_similarity.measure import find_metrics
from ..atomic import write_output
from ..display.pages import is_ours, page
from ..draws import digest
from ..errors import UsageError
from ..findings.deltas import gather
from ..findings.results import Findings
from ..findings.transfers import transfer_tables
from ..garbage import collecting_seldom
from ..places import PathLike, as_path, runs_folder, work_folder
from ..plugins import MetricOptions
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import converters
from ..runs.folder import readable_runs
from .details import audited, disputed
from .summary import summary
from .tables import main_table, table_files
from .transfer_cells import cells, notes, title


@collecting_seldom()
def report(
    *,
    out: PathLike | None = None,
    metrics: str | Sequence[str] = METRICS,
    embedding_model: str = EMBEDDING_MODEL,
    device: str = "auto",
    precision: str = "auto",
    trust_remote_code: bool = False,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Findings:
    """Write one HTML file on the work folder's readers, and its Score and TEAM runs that pair up.

    Its tables and plots are also written as files, in a folder beside it.

    >>> import mcqa_kit
    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> for method in ("score", "team"):
    ...     _ = mcqa_kit.train(method, "sample", model=small, epochs=1, limit=8, eval_limit=8)
    >>> report(metrics="bleu").path.name
    'report.html'
    """
    path = as_path(out) if out else work_folder(workdir) / "reports" / "report.html"
    check_free(path, overwrite or not out)
    stored = sorted(readable_runs(workdir), key=lambda each: each[0].finished)
    options = MetricOptions(embedding_model, device, precision, trust_remote_code)
    findings = gather([run for run, _ in stored], find_metrics(metrics), options, workdir)
    readings = [
        (run, each)
        for run, evaluations in stored
        if run.setup.kind == "span" and not run.setup.options["folds"]
        for each in evaluations
        if each.is_usual
    ]
    findings = replace(findings, transfers=transfer_tables(readings))
    if not findings.tables:
        raise UsageError(
            f"{runs_folder(workdir)} has no readers, and no Score and TEAM runs with the same "
            "settings. Make them with `mcqa-kit study DATASET` or `mcqa-kit transfer DATASET`."
        )
    return write_report(findings, path)


def report_path(job: str, runs: Sequence[Path], workdir: PathLike | None) -> Path:
    """The same for the same runs."""
    key = digest(sorted(each.name for each in runs))[:8]
    return work_folder(workdir) / "reports" / f"{job}-{key}.html"


def check_free(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".html":
        raise UsageError(f"A report is one HTML file. Let {path} end in .html.")
    taken = [place for place in (path, _files_folder(path)) if place.exists()]
    if taken and not (overwrite or is_ours(path)):
        raise UsageError(f"{taken[0]} exists. Choose another --out, or give --overwrite.")


def write_report(findings: Findings, path: Path) -> Findings:
    findings = replace(findings, summary=summary(findings), report=path)
    results, drawn, files, transfers = findings.results, [], {}, []
    if results:
        from .plots import plots

        drawn = list(plots(findings))
        files = table_files("table", main_table(findings), findings.records())
    for number, table in enumerate(findings.transfers, 1):
        transfers.append({"title": title(table), "cells": cells(table), "notes": notes([table])})
        lines = [line.as_json() for line in table.lines]
        files |= table_files(f"transfer-{number}-{table.data.table.dataset}", cells(table), lines)
    for plot in drawn:
        files |= {f"{plot.name}.svg": plot.svg, f"{plot.name}.pdf": plot.pdf}
    cited = [
        converters.by_name.get(each.dataset.removesuffix("_choice")) for each in findings.tables
    ]
    content = page(
        "report",
        findings=findings,
        table=main_table(findings),
        plots=[(plot, base64.b64encode(plot.svg).decode()) for plot in drawn],
        transfers=transfers,
        audits=[audited(each) for each in results],
        disputed=disputed(results),
        cited=list({each.name: each for each in cited if each}.values()),
        folder=_files_folder(path).name,
    )
    for name, data in files.items():
        write_output(_files_folder(path) / name, data, overwrite=True)
    write_output(path, content.encode(), overwrite=True)
    return findings


def _files_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}-files")
