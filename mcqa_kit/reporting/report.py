"""Writes a report: its page, and the tables and plots beside it."""

from __future__ import annotations

import sys
from collections import defaultdict
from typing import TYPE_CHECKING

from ..files.names import enumerated
from ..plugins.registry import methods
from .tables import transfer_cells, transfer_notes, transfer_title

if TYPE_CHECKING:
    from ..experiments.findings import Findings, StudyResult

import base64
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..diagnostics.audit.findings import Audit
from ..diagnostics.audit.job import audit_tables
from ..errors import McqaError
from ..runner.folder import MODEL
from .files import files_folder, page, write_files
from .paper import as_plain, bibtex, converter_of, methods_prose, paper_files
from .summary import finding, summary
from .tables import DISTRACTORS, SLOPES, distractor_cells, main_table, slopes_table, table_files

_LONGEST_TEXT = 2000


def audited(result: StudyResult) -> Audit | None:
    """The split that was scored, beside the one that was trained on."""
    run, found = result.pair.main, result.tables
    if found is None or result.data.kind != "choice":
        return None
    try:
        splits = dict.fromkeys([*(each.table.split for each in run.setup.train), result.data.split])
        tables = {split: found.table(split) for split in splits}
    except McqaError:
        return None
    model = str(run.validation[0].run / MODEL) if run.setup.train else run.setup.model_path
    limit = run.setup.settings.get("max_length", sys.maxsize)
    return audit_tables(tables, model or "", limit, strict=False, only=result.data.split)


def disputed(results: list[StudyResult]) -> dict[str, Any]:
    """The questions on which the methods' answers differ. Each context stands once."""
    contexts: dict[str, int] = {}
    questions: list[tuple[float, list[Any]]] = []
    for line, result in enumerate(results):
        if result.table is None or result.data.kind != "choice":
            continue
        rows = result.comparison.answered
        other, baseline = rows.systems.values()
        gaps = abs(other.scores.mean(0) - baseline.scores.mean(0)).round(6)
        for number in rows.disputed():
            row, picks = (
                rows.questions[number],
                (s.predictions[:, number] for s in (baseline, other)),
            )
            context = contexts.setdefault(_short(row["context"]), len(contexts))
            texts = [_short(row["question"]), list(map(_short, row["choices"]))]
            shown = [line, row["id"], context, *texts, row["label"], *(p.tolist() for p in picks)]
            questions.append((gaps[number], shown))
    questions.sort(key=lambda each: -each[0])
    return {
        "labels": [each.label for each in results],
        "titles": [[arm.title for arm in each.arms] for each in results],
        "contexts": list(contexts),
        "questions": [shown for _, shown in questions],
    }


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def write_report(findings: Findings, path: Path) -> Findings:
    prose = methods_prose(findings)
    findings = replace(
        findings,
        finding=finding(findings),
        summary=summary(findings),
        methods=as_plain(prose),
        report=path,
    )
    results, drawn, files, transfers, wide = findings.results, [], {}, [], {}
    if results:
        from .plots import plots

        drawn = list(plots(findings))
        files = table_files("table", main_table(findings), findings.records())
    for number, table in enumerate(findings.transfers, 1):
        transfers.append(
            {
                "title": transfer_title(table),
                "cells": transfer_cells(table),
                "notes": transfer_notes([table]),
            }
        )
        lines = [line.as_json() for line in table.lines]
        name = f"transfer-{number}-{table.data.table.dataset}"
        files |= table_files(name, transfer_cells(table), lines)
        wide[name] = transfer_title(table)
    files |= paper_files(findings, drawn, wide)
    for plot in drawn:
        files |= {f"{plot.name}.svg": plot.svg, f"{plot.name}.pdf": plot.pdf}
    cited = map(converter_of, findings.tables)
    content = page(
        "report",
        findings=findings,
        table=main_table(findings),
        plots=[(plot, base64.b64encode(plot.svg).decode()) for plot in drawn],
        transfers=transfers,
        audits=[audited(section[0]) for section in findings.sections],
        titles=enumerated({a.title: 0 for each in results for a in each.arms[::-1]} or [""]),
        disputed=disputed(results),
        cited=list({each.name: each for each in cited if each}.values()),
        methods=_citations(results),
        slopes=slopes_table(findings),
        distractors=[
            distractor_cells([t for e in own for t in e.comparison.distractors], findings.headings)
            for own in findings.sections
        ],
        notes={"slopes": SLOPES, "distractors": DISTRACTORS},
        bibtex=bibtex(prose),
        folder=files_folder(path).name,
    )
    write_files(path, content.encode(), files)
    return findings


def _citations(results: list[StudyResult]) -> dict[str, str]:
    """For each paper, the methods that it stands for."""
    cited: dict[str, dict[str, None]] = defaultdict(dict)
    for arm in (arm for result in results for arm in result.arms):
        if citation := getattr(methods.by_name.get(arm.name), "citation", ""):
            cited[citation][arm.title] = None
    return {citation: enumerated(titles) for citation, titles in cited.items()}
