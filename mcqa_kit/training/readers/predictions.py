"""A reader's answers to a table, as the content of a file in an official format."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...layouts import layout_named
from ...places import is_folder
from ...runs.folder import is_run, read_trained_on
from ...scoring.predictions import written_predictions
from ...spans.dialogs import layout_of
from ...tables.reading import Table
from ..answers import Answers, parquet_bytes
from ..selection import Rows
from .histories import Protocol


def predicted_spans(
    folders: list[Path],
    load: Callable[[Path], Any],
    table: Table,
    place: Path,
    format: str | None,
    protocol: Protocol,
) -> Answers:
    if len(folders) > 1:
        raise UsageError(f"Readers cannot be averaged, and {len(folders)} were given. Name one.")
    ending = "" if is_folder(place) else place.suffix.lower()
    format = (format or ("parquet" if ending == ".parquet" else "")).lower()
    if not format and ending not in ("", ".json", ".jsonl"):
        raise UsageError(f"A reader writes no {ending} file. Let --out end in .json or .parquet.")
    layout = layout_named(format, "parquet, ") if format not in ("", "parquet") else None
    from .conversation import prediction_of
    from .model import answer_row

    (folder,), start = folders, time.perf_counter()
    model = load(folder)
    answered = model.answers(table, table.rows, protocol)
    found, scores, warnings = answered.found, {}, []
    signature = model.signature(table.info.signature, answered.marks)
    if table.labelled:
        seen = set(read_trained_on(folder)["text"]) if is_run(folder) else set()
        reading, _ = model.judge(answered, Rows(table, table.labelled, ""), seen, folder, start)
        scores = {name: value for name, value in reading.totals.items() if type(value) is float}
        warnings = reading.warnings
    elif answered.cut_rows:
        warnings = [f"{answered.cut_rows:,} questions were cut to fit the model."]
    if format == "parquet":
        rows = [answer_row(row, found[row["id"]]) for row in table.rows]
        content = parquet_bytes(rows, table.info, signature)
        return Answers(content, ".parquet", scores, warnings, signature)
    layout = layout or layout_named(layout_of(table.rows) or answered.rules.name)
    given = {row["id"]: prediction_of(row["context"], found[row["id"]]) for row in table.rows}
    written = written_predictions(table, given, layout)
    return Answers(written, layout.prediction_suffix, scores, warnings, signature)
