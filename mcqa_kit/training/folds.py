"""Cross-validation: a run for each fold, and every row's answer from the run that lacked it."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..atomic import new_file
from ..models.hardware import is_leader
from ..runs.evaluations import folds_signature
from ..runs.folder import read_scores
from ..runs.record import Run
from .choices.judging import measures
from .choices.results import Training, accuracy_of
from .readers.results import SpanTraining, span_training_of

OUT_OF_FOLD = "out_of_fold.parquet"


def pooled(folder: Path, runs: list[Run]) -> Training | SpanTraining:
    """The scores are over all rows together, and `parts` has each fold's."""
    held = [(fold, each) for fold, run in enumerate(runs, 1) for each in run.validation]
    rows = [
        {"dataset": evaluation.data.table.dataset, "fold": fold} | row
        for fold, evaluation in held
        for row in read_scores(evaluation)
    ]
    if is_leader():
        with new_file(folder / OUT_OF_FOLD) as draft, draft.open("wb") as file:
            pq.write_table(pa.Table.from_pylist(rows), file)
    if runs[0].setup.kind == "span":
        return span_training_of(folder, runs, folder / OUT_OF_FOLD)
    names = [f"{each.data.table.dataset}, fold {fold}" for fold, each in held]
    result = accuracy_of(folder, [each for _, each in held], names)
    chance = sum(each.chance * each.n for _, each in held) / result.n
    facts: dict[str, Any] = vars(result) | measures(rows) | {"chance": chance}
    facts["signature"] = folds_signature(runs[0].validation)
    return Training(
        **facts,
        train_seconds=sum(run.train_seconds for run in runs),
        train_questions=sum(run.train_questions for run in runs),
        kept_epoch=None,
        out_of_fold=folder / OUT_OF_FOLD,
    )
