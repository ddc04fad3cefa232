"""The `show` job: a table's dialogs or questions, with predictions, as a page or a figure."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..data.custom.in_memory import Dataset, Predicted, predictions_file
from ..data.resolve import tables_of
from ..errors import UsageError
from ..evaluation.choice_files import read_choices
from ..evaluation.spans import evaluate_predictions, rules_of, said, score_rows
from ..files.atomic import write_output
from ..files.paths import PathLike, as_path, work_folder
from ..jobs import as_job
from ..plugins.method import Span
from ..spans.dialogs import Dialog, dialogs_of
from ..spans.formats.layout import Layout, Prediction
from ..spans.predictions import read_predictions
from ..spans.references import evidence, main_reference
from ..tables.reading import Table
from ..tables.schema import Row
from .files import is_ours, page
from .latex import figure


@dataclass(frozen=True)
class ShownPrediction:
    text: str
    flag: str | None
    f1: float
    #: False for a question that the dataset's rules leave out of the total.
    counts: bool


@dataclass(frozen=True)
class Piece:
    text: str
    #: For each of "answer", "rationale" and "prediction", the turns that cover this piece.
    marks: dict[str, list[int]]
    #: The turns whose answer ends here.
    ends: list[int]


@dataclass(frozen=True)
class ShownDialog:
    rows: Dialog
    pieces: list[Piece]
    predictions: list[ShownPrediction | None]


def shown(dialog: Dialog, given: Mapping[str, Prediction], layout: Layout | None) -> ShownDialog:
    """Turns are numbered from 1. Without `layout`, there are no predictions to score."""
    context = dialog[0]["context"]
    spans: dict[str, dict[int, Span]] = {"answer": {}, "rationale": {}, "prediction": {}}
    for number, row in enumerate(dialog, 1):
        main = main_reference(row) if row["answer_type"] else None
        if main and main["rationale"] and (span := evidence(main)):
            spans["rationale"][number] = span
        if row["span_start"] is not None:
            spans["answer"][number] = row["span_start"], row["span_end"]
        if row["id"] in given and layout and (span := _place(row, given[row["id"]], layout)):
            spans["prediction"][number] = span
    cuts = {0, len(context), *(n for kind in spans.values() for s in kind.values() for n in s)}
    pieces = [
        Piece(
            context[start:end],
            {
                kind: [number for number, (a, b) in marked.items() if a <= start and end <= b]
                for kind, marked in spans.items()
            },
            [number for number, (_, last) in spans["answer"].items() if last == end],
        )
        for start, end in itertools.pairwise(sorted(cuts))
    ]
    predictions = [
        _prediction(row, given.get(row["id"]), layout) if layout else None for row in dialog
    ]
    return ShownDialog(dialog, pieces, predictions)


def _place(row: Row, given: Prediction, layout: Layout) -> Span | None:
    """Predictions have no offsets, so the occurrence nearest to the right answer is taken."""
    context, text, near = row["context"], given.text, row["span_start"] or 0
    if not text or not text.strip() or (layout.name == "coqa" and given.yesno in ("y", "n")):
        return None
    places = {context.find(text, near), context.rfind(text, 0, near + len(text))} - {-1}
    start = min(places, key=lambda place: abs(place - near), default=None)
    return None if start is None else (start, start + len(text))


def _prediction(row: Row, given: Prediction | None, layout: Layout) -> ShownPrediction | None:
    if given is None or row["answer_type"] is None:
        return None
    values = score_rows([row], [given], layout).values
    flag = {"y": "yes", "n": "no"}.get(given.yesno or "") if layout.name == "quac" else None
    (f1,) = values.get("unfiltered_f1", values["f1"])
    text = "" if given.text is None else said(given, layout)
    return ShownPrediction(text, flag, f1 or 0.0, values["f1"] != [None])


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
    dataset: Dataset,
    *,
    split: str | None = None,
    predictions: Predicted | None = None,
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
    file = None if predictions is None else predictions_file(predictions, workdir)
    table = tables_of(dataset, workdir).table_for_predictions(split, [file] if file else [])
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
