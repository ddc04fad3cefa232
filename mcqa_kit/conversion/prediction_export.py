"""Rewrites predictions on a span table in one of the three formats."""

from pathlib import Path

from ..atomic import write_output
from ..errors import UsageError
from ..layouts import LAYOUTS
from ..layouts.layout import Layout
from ..places import is_folder
from ..scoring.predictions import read_predictions, written_predictions
from ..spans.dialogs import layout_of
from ..tables.reading import Table
from .results import Conversion


def export_predictions(
    table: Table, file: Path, to: Layout | None, out: Path | None, folder: Path, overwrite: bool
) -> Conversion:
    info, gold = table.of_kind("span").info, layout_of(table.rows) or ""
    layout = to or LAYOUTS.get(gold)
    if layout is None:
        raise UsageError(f"{table.path} does not tell its layout. Name one with --to.")
    matched = read_predictions(file, table)
    name = f"{file.stem}-{info.dataset}-{info.split}-{layout.name}{layout.prediction_suffix}"
    path = (out or folder) / name if out is None or is_folder(out) else out
    content = written_predictions(table, matched.by_id, layout)
    write_output(path, content, overwrite=overwrite or not out)
    notes = matched.notes
    if layout.name == "squad2" and gold == "quac":
        notes = [*notes, "SQuAD's format cannot hold the yes/no and follow-up flags."]
    if layout.name == "squad2" and gold != "squad2":
        empty = sum(given.text == "" for given in matched.by_id.values())
        notes += [f"{empty:,} empty answers now read as no answer."] * bool(empty)
    return Conversion(info.dataset, path=path, notes=notes)
