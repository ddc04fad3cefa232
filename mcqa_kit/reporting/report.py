"""The `report` job."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..answer_similarity.measure import find_metrics
from ..display.pages import page
from ..errors import UsageError
from ..findings.deltas import gather
from ..findings.results import Findings
from ..findings.transfers import transfer_tables
from ..jobs import as_job
from ..places import PathLike, as_path, runs_folder, work_folder
from ..plugins import Metric, MetricOptions
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import converters
from ..runs.folder import readable_runs
from .details import audited, disputed
from .files import check_free, files_folder, sole_writer, write_files
from .summary import summary
from .tables import main_table, table_files
from .transfer_cells import cells, notes, title


@as_job()
def report(
    *,
    out: PathLike | None = None,
    metrics: str | Sequence[str] = METRICS,
    embedding_model: str = EMBEDDING_MODEL,
    embedding_prefix: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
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
    options = MetricOptions(
        embedding_model, device, precision, trust_remote_code, engine, embedding_prefix
    )
    with sole_writer(path):
        findings = _of_work_folder(find_metrics(metrics), options, workdir)
        return write_report(findings, path)


def _of_work_folder(
    metrics: list[Metric], options: MetricOptions, workdir: PathLike | None
) -> Findings:
    stored = sorted(readable_runs(workdir), key=lambda each: each[0].finished)
    findings = gather([run for run, _ in stored], metrics, options, workdir)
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
    return findings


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
        folder=files_folder(path).name,
    )
    write_files(path, content.encode(), files)
    return findings
