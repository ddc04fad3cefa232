"""The `predict` job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..atomic import check_output, write_output
from ..conversion.resolve import one_or_more, tables_of
from ..draws import digest
from ..errors import UsageError
from ..jobs import as_job
from ..models.hardware import is_leader
from ..places import PathLike, as_path, is_folder, work_folder
from ..runs.folder import find_runs, read_run
from ..tables.reading import Table
from .choices.predictions import predicted_choices
from .evaluate import no_run
from .folds import check_same_folds
from .loading import load_run
from .readers.histories import Protocol
from .readers.predictions import predicted_spans
from .readers.published import is_published


@dataclass(frozen=True)
class Predictions:
    path: Path
    dataset: str
    split: str
    provenance: str
    n: int
    runs: list[Path]
    #: Accuracy or F1, and the other measures, on the rows that have a label. Empty if none has.
    scores: dict[str, float]
    warnings: list[str]
    signature: str


@as_job()
def predict(
    run: PathLike | Sequence[PathLike],
    dataset: PathLike | None = None,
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
    folders = list(dict.fromkeys(f for each in one_or_more(run) for f in find_runs(each, workdir)))
    protocol = Protocol(rules, history, predicted_history, always_answer)
    setups = [None if is_published(folder) else read_run(folder).setup for folder in folders]
    check_same_folds({f: s for f, s in zip(folders, setups, strict=True) if s})
    if None in setups and dataset is None:
        raise no_run(folders[setups.index(None)])
    table = _table({n for s in setups if s for n in s.datasets}, dataset, split, workdir)
    for folder, setup in zip(folders, setups, strict=True):
        if setup:
            protocol.check(setup)
            table.of_kind(setup.kind)
        elif table.info.kind != "span":
            raise no_run(folder)
    learnt = {each.table.fingerprint for setup in setups if setup for each in setup.train}
    if table.info.fingerprint in learnt and not (dataset or split):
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
    )
    if table.info.kind == "span":
        made = predicted_spans(folders, load, table, place, format, protocol)
    else:
        made = predicted_choices(folders, load, table, place, format, top_k)
    info = table.info
    name = f"{info.dataset}-{info.split}-{digest(made.signature, top_k, format)[:8]}{made.ending}"
    path = place / name if is_folder(place) else place
    if is_leader():
        write_output(path, made.content, overwrite=overwrite or not out)
    facts = info.dataset, info.split, info.provenance, len(table.rows), folders
    return Predictions(path, *facts, made.scores, made.warnings, made.signature)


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
