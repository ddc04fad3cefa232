"""The `show` job."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..atomic import write_output
from ..comparing.choice_files import read_choices
from ..conversion.resolve import tables_of
from ..errors import UsageError
from ..jobs import as_job
from ..places import PathLike, as_path, work_folder
from ..scoring.predictions import read_predictions
from ..scoring.spans import evaluate_predictions, rules_of
from ..spans.dialogs import dialogs_of
from ..tables.reading import Table
from ..tables.schema import Row
from .latex import figure
from .pages import is_ours, page
from .turns import shown

_SUFFIXES = {"html": ".html", "latex": ".tex"}


@dataclass(frozen=True)
class Shown:
    path: Path
    #: How many dialogs or questions it shows, and how many the table has.
    shown: int
    total: int
    unit: str


@as_job()
def show(
    dataset: PathLike,
    *,
    split: str | None = None,
    predictions: PathLike | None = None,
    rules: str | None = None,
    labels: str | None = None,
    format: str | None = None,
    ids: str | Sequence[str] | None = None,
    limit: int = 500,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Shown:
    """Write a table's dialogs or questions as one HTML page, or one dialog as a LaTeX figure.

    `ids` picks dialogs or questions. Otherwise the first `limit` are shown.

    >>> show("sample_dialogs").path.name
    'sample_dialogs-validation.html'
    """
    format = (format or ("latex" if str(out).lower().endswith(".tex") else "html")).lower()
    if format not in _SUFFIXES or limit < 1:
        raise UsageError("--format is html or latex, and --limit is 1 or more.")
    table = tables_of(dataset, workdir).table_for_predictions(
        split, [as_path(predictions)] if predictions else []
    )
    info = table.info
    if format == "latex":
        table.of_kind("span")
    groups = dialogs_of(table.rows) if info.kind == "span" else [[row] for row in table.rows]
    picked = _picked(groups, [ids] if isinstance(ids, str) else ids or (), table)
    picked = picked[: 1 if format == "latex" and not ids else limit]
    path = work_folder(workdir) / "pages" / f"{info.dataset}-{info.split}{_SUFFIXES[format]}"
    path = as_path(out) if out else path
    result = Shown(
        path, len(picked), len(groups), "dialogs" if info.kind == "span" else "questions"
    )
    file = as_path(predictions) if predictions else None
    if info.kind == "span":
        content = _dialogs(table, picked, file, rules, format, result)
    else:
        rows, read = [row for (row,) in picked], file and read_choices(file, table, labels)
        content = page("questions", info=info, result=result, rows=rows, predicted=read)
    # Nobody edits a page, but a figure is edited for its paper.
    write_output(path, content.encode(), overwrite=overwrite or is_ours(path) or not out)
    return result


def _picked(groups: list[list[Row]], ids: Sequence[str], table: Table) -> list[list[Row]]:
    if not ids:
        return groups
    by_id = {
        row[column]: number
        for column in ("id", "dialog_id")
        for number, group in enumerate(groups)
        for row in group
        if column in row
    }
    if unknown := [key for key in ids if key not in by_id]:
        raise UsageError(
            f"{table.info.dataset} {table.info.split} has no id {unknown[0]!r}. Its ids look like "
            f"{table.rows[0]['id']!r}."
        )
    return [groups[number] for number in dict.fromkeys(by_id[key] for key in ids)]


def _dialogs(
    table: Table,
    dialogs: list[list[Row]],
    file: Path | None,
    rules: str | None,
    format: str,
    result: Shown,
) -> str:
    layout = rules_of(table, rules) if file else None
    matched = read_predictions(file, table) if file else None
    given = matched.by_id if matched else {}
    made = [shown(dialog, given, layout) for dialog in dialogs]
    if format == "latex":
        return "\n".join(figure(each, table.info.dataset, bool(file)) for each in made)
    scores = evaluate_predictions(table, file, rules, None, matched) if file else None
    return page("dialogs", info=table.info, result=result, dialogs=made, scores=scores)
