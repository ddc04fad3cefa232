"""The `predict` job."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..data.custom.in_memory import Dataset, as_dataset_path
from ..data.resolve import one_or_more, tables_of
from ..engine.hardware import is_main_process
from ..errors import UsageError
from ..evaluation.answers import Answers
from ..evaluation.choices import accuracy_of, compute_metrics
from ..evaluation.ranking import averaged, scores_alike, to_prediction
from ..evaluation.rows import AnsweredRows
from ..evaluation.spans import tokenization
from ..evaluation.submissions import FORMATS, Predicted, check_format, parquet_bytes
from ..files.atomic import check_output, write_output
from ..files.hashing import digest
from ..files.paths import PathLike, as_path, is_folder, work_folder
from ..jobs import as_job
from ..notices import Notice, count_notice, notice_if
from ..results import Result, Signature
from ..spans.dialogs import layout_of
from ..spans.formats import layout_named
from ..spans.predictions import written_predictions
from ..tables.reading import Table
from .evaluate_run import not_a_run
from .folder import find_runs, is_run, read_run, read_trained_on, text_hash
from .history import ReaderProtocol
from .loading import is_published, load_run
from .members import check_same_folds
from .model import counted
from .reader_model import answer_row, prediction_of
from .selection import Rows

if TYPE_CHECKING:
    import pandas as pd


class _File(NamedTuple):
    content: bytes
    ending: str
    scores: dict[str, float]
    notices: list[Notice]
    identity: Signature
    answered: AnsweredRows | None = None


def _predict_choices(
    folders: list[Path],
    load: Callable[[Path], Any],
    table: Table,
    place: Path,
    format: str | None,
    top_k: int,
) -> _File:
    by_ending = {ending: name for name, (ending, _) in FORMATS.items()}
    told = "parquet" if is_folder(place) else by_ending.get(place.suffix.lower(), place.suffix)
    format, info, rows = (format or told).lower(), table.info, table.rows
    check_format(format, info, rows)
    if top_k < 1:
        raise UsageError("--top-k counts from 1.")
    each_run, notices, parts, seeds = [], [], [], []
    labelled = [text_hash(row) for row in table.labelled]
    for folder in folders:
        model = load(folder)
        setup, output = model.setup, model.scores(rows, table, folder)
        seen = sum(map(set(read_trained_on(folder)["text"]).__contains__, labelled))
        marked = any(each.collapsed for each in read_run(folder).validation)
        found = [
            *count_notice("truncated", output.truncated, total=len(rows)),
            *count_notice("seen_in_training", seen, total=len(rows)),
            *count_notice("invalid_answers", counted(output.details, "invalid"), total=len(rows)),
            *count_notice(
                "dropped_shots", counted(output.details, "dropped_shots"), total=len(rows)
            ),
            *notice_if(info.fingerprint in setup.picked_on, "selected_here"),
            *notice_if(marked and scores_alike(output.values), "collapsed"),
        ]
        notices += [notice.about(folder.name) for notice in found]
        scored = model.task_settings(table) | {"scored-in": model.computed_in}
        parts.append(Signature(setup.signature_fields | scored))
        seeds.append(setup.options["data_seed"])
        made = model.predictions(rows, output)
        if len(folders) > 1 and made[0]["probabilities"] is None:
            raise UsageError(f"{folder} gives no probabilities to average. Predict with it alone.")
        each_run.append(output.values)
        del model
    if len(folders) > 1:
        by_row = zip(rows, *each_run, strict=True)
        made = [to_prediction(row, averaged(scores), seeds[0]) for row, *scores in by_row]
    for row, result in zip(rows, made, strict=True):
        chosen = result["prediction"]
        result["answer"] = None if chosen is None else row["choices"][chosen]
    identity = Signature({"data": info.signature}, parts)
    ending, write = FORMATS[format]
    content = write(Predicted(info, made, top_k, str(identity)))
    known = [row for row in made if row["label"] is not None]
    answered = AnsweredRows(table, {"": Answers.of([made], accuracy_of)})
    metrics = compute_metrics(known) if known else {}
    return _File(content, ending, metrics, notices, identity, answered)


def _predict_spans(
    folders: list[Path],
    load: Callable[[Path], Any],
    table: Table,
    place: Path,
    format: str | None,
    protocol: ReaderProtocol,
) -> _File:
    if len(folders) > 1:
        raise UsageError(f"Readers cannot be averaged, and {len(folders)} were given. Name one.")
    ending = "" if is_folder(place) else place.suffix.lower()
    format = (format or ("parquet" if ending == ".parquet" else "")).lower()
    if not format and ending not in ("", ".json", ".jsonl"):
        raise UsageError(f"A reader writes no {ending} file. Let --out end in .json or .parquet.")
    layout = layout_named(format, "parquet, ") if format not in ("", "parquet") else None

    (folder,), start = folders, time.perf_counter()
    model = load(folder)
    answered = model.answers(table, table.rows, protocol, folder if is_run(folder) else None)
    found, scores = answered.found, {}
    notices = count_notice("truncated", answered.truncated, total=len(table.rows))
    data = {"data": f"{table.info.signature},{model.computed_in}"}
    protocol_fields = answered.protocol | tokenization(table.rows) | model.task_settings(table)
    identity = Signature(data | protocol_fields | model.setup.signature_fields)
    if table.labelled:
        seen = set(read_trained_on(folder)["text"]) if is_run(folder) else set()
        record, _ = model.score(answered, Rows(table, table.labelled), seen, folder, start)
        scores = {name: value for name, value in record.totals.items() if type(value) is float}
        notices = record.notices
    if format == "parquet":
        rows = [
            answer_row(row, found[row["id"]]) | answered.details.get(row["id"], {})
            for row in table.rows
        ]
        content = parquet_bytes(rows, table.info, str(identity))
        return _File(content, ".parquet", scores, notices, identity)
    layout = layout or layout_named(layout_of(table.rows) or answered.rules.name)
    given = {row["id"]: prediction_of(row["context"], found[row["id"]]) for row in table.rows}
    written = written_predictions(table, given, layout)
    return _File(written, layout.prediction_suffix, scores, notices, identity)


@dataclass(frozen=True)
class Predictions(Result):
    path: Path
    dataset: str
    split: str
    provenance: str
    n: int
    runs: list[Path]
    #: Accuracy or F1, and the other metrics, on the rows that have a label. Empty if none has.
    scores: dict[str, float]
    answered: AnsweredRows | None = field(default=None, repr=False, compare=False)

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """Each question with its answer and confidence and, if it has a label, its similarities."""
        if self.answered is None:
            raise UsageError("by_row() is for multiple choice. Predict with format='parquet'.")
        return self.answered.frame(metrics)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_json().items() if name != "answered"}


@as_job()
def predict(
    run: PathLike | Sequence[PathLike],
    dataset: Dataset | None = None,
    *,
    split: str | None = None,
    format: str | None = None,
    top_k: int = 3,
    history: int | None = None,
    predicted_history: bool = False,
    always_answer: bool = False,
    rules: str | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    workdir: PathLike | None = None,
) -> Predictions:
    """Write a run's answers and probabilities for every row. Several runs are averaged.

    `format` is `parquet`, `jsonl`, `leaderboard` or `csv`; by default that which `out` ends in.
    A reader writes the dataset's official format, or `coqa`, `quac`, `squad2` or `parquet`.

    >>> import mcqa_kit
    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> run = mcqa_kit.train("team", "sample", model=small, epochs=1, limit=8, eval_limit=8).run
    >>> predict(run, out="submission.csv").path.read_text().splitlines()[0]
    'id,prediction'
    """
    dataset = as_dataset_path(dataset, workdir)
    folders = list(dict.fromkeys(f for each in one_or_more(run) for f in find_runs(each, workdir)))
    protocol = ReaderProtocol(rules, history, predicted_history, always_answer)
    setups = [None if is_published(folder) else read_run(folder).setup for folder in folders]
    check_same_folds({f: s for f, s in zip(folders, setups, strict=True) if s})
    if None in setups and dataset is None:
        raise not_a_run(folders[setups.index(None)])
    table = _table({n for s in setups if s for n in s.datasets}, dataset, split, workdir)
    for folder, setup in zip(folders, setups, strict=True):
        if setup:
            protocol.check(setup)
            table.of_kind(setup.kind)
        elif table.info.kind != "span":
            raise not_a_run(folder)
    trained_on = {each.table.fingerprint for setup in setups if setup for each in setup.train}
    if table.info.fingerprint in trained_on and not (dataset or split):
        raise UsageError(
            f"{table.info.dataset} has only the split that was trained on. Name the questions to "
            f"answer with --dataset, or give --split {table.info.split}."
        )
    place = as_path(out) if out else work_folder(workdir) / "predictions"
    if out and place.is_file():
        check_output(place, overwrite=overwrite)
    load = partial(
        load_run,
        device=device,
        precision=precision,
        engine=engine,
        trust_remote_code=trust_remote_code,
        workdir=workdir,
    )
    if table.info.kind == "span":
        made = _predict_spans(folders, load, table, place, format, protocol)
    else:
        made = _predict_choices(folders, load, table, place, format, top_k)
    info = table.info
    name = (
        f"{info.dataset}-{info.split}-{digest(str(made.identity), top_k, format)[:8]}{made.ending}"
    )
    path = place / name if is_folder(place) else place
    if is_main_process():
        write_output(path, made.content, overwrite=overwrite or not out)
    facts = info.dataset, info.split, info.provenance, len(table.rows), folders
    told = made.scores, made.answered
    return Predictions(path, *facts, *told, identity=made.identity, notices=made.notices)


def _table(
    trained_on: set[str], dataset: PathLike | None, split: str | None, workdir: PathLike | None
) -> Table:
    if dataset is None and len(trained_on) > 1:
        raise UsageError(
            f"Say which of {', '.join(sorted(trained_on))} to predict, with --dataset."
        )
    tables = tables_of(dataset or trained_on.pop(), workdir)
    if split is None and not (dataset and tables.named) and "test" in tables.splits():
        split = "test"
    return tables.table_to_score(split)
