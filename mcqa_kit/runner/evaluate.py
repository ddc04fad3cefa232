"""The `evaluate` job: for a run, a pretrained model, or a file of predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..data.custom.in_memory import Dataset, Predicted, as_dataset_path, predictions_file
from ..data.resolve import tables_of
from ..engine.options import flag
from ..errors import UsageError
from ..evaluation.choices import ChoiceEvaluation, evaluate_choices
from ..evaluation.results import Preview
from ..evaluation.spans import SpanEvaluation, evaluate_predictions
from ..files.paths import PathLike, as_path
from ..jobs import as_job
from ..plugins import MetricOptions
from ..tables.reading import Table
from .options import HardwareKeywords

if TYPE_CHECKING:
    from ..diagnostics.audit.findings import Audit
    from .options import MethodLike


@as_job()
def evaluate(
    run: PathLike | Sequence[PathLike] | None = None,
    dataset: Dataset | None = None,
    *,
    predictions: Predicted | None = None,
    method: "MethodLike | None" = None,
    split: str | None = None,
    rules: str | None = None,
    labels: str | None = None,
    by: str | None = None,
    exclude: "PathLike | Audit | None" = None,
    findings: str | Sequence[str] | None = None,
    no_answer_probabilities: PathLike | None = None,
    eval_limit: int | None = None,
    history: int | None = None,
    predicted_history: bool = False,
    always_answer: bool = False,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
    **options: Any,
) -> ChoiceEvaluation | SpanEvaluation:
    """Score a run, a `method` that needs no training, or a file of `predictions`, on a split.

    A run is by default scored on the whole split, or hold-out, that it was validated on, and the
    rows' scores are added to its folder. With `method`, `run` names a pretrained model, `options`
    are the method's, and the result is a new run. Predictions on a span dataset may be in the
    format of CoQA, QuAC or SQuAD, and are scored by the dataset's own rules. The dataset and the
    predictions may also be a DataFrame, a `datasets.Dataset` or a list.

    Several runs, as a list, a folder or a pattern, are scored as an ensemble. A folder of folds
    gives its out-of-fold answers on its own table. `by` slices the rows by a field, and `exclude`
    leaves out those of an audit's `findings`.

    A reader, or a published question-answering checkpoint, is scored on any span dataset. It sees
    the gold answers of the last `history` turns or, with `predicted_history`, its own.

    >>> import pathlib
    >>> _ = pathlib.Path("mine.json").write_text('{"ferry_1": "at six"}')
    >>> result = evaluate(dataset="sample_dialogs", predictions="mine.json")
    >>> result.values["f1"][0], result.missing
    (100.0, 12)
    """
    dataset = as_dataset_path(dataset, workdir)
    predictions = None if predictions is None else predictions_file(predictions, workdir)
    if method is None and (extra := [*options, *["out"] * bool(out)]):
        raise UsageError(f"{flag(extra[0])} needs --method. Give that, or leave it out.")
    loading = HardwareKeywords(
        device=device, precision=precision, engine=engine, trust_remote_code=trust_remote_code
    )
    for_run = (
        run or method or eval_limit or history is not None or predicted_history or always_answer
    )
    result: ChoiceEvaluation | SpanEvaluation
    if (run or method) and not (predictions or labels or no_answer_probabilities):
        # Scoring a file needs none of this, and is over before it has been imported.
        from .evaluate_run import evaluate_method, evaluate_run
        from .history import ReaderProtocol
        from .members import evaluate_together, is_several
        from .results import RunTable

        protocol = ReaderProtocol(rules, history, predicted_history, always_answer)
        if method is not None:
            given = (
                options | loading | {"model": run, "eval_split": split, "eval_limit": eval_limit}
            )
            result = evaluate_method(method, dataset, given, protocol, out, overwrite, workdir)
        elif is_several(named := cast(PathLike, run), workdir):
            if protocol != ReaderProtocol():
                raise UsageError("A reader's options are for one run. Name one fold.")
            result = evaluate_together(named, dataset, split, eval_limit, workdir, loading)
        else:
            result = evaluate_run(named, dataset, split, eval_limit, workdir, protocol, loading)
        if isinstance(result, Preview):
            return result
        if isinstance(source := result.source, RunTable):
            result = replace(result, source=replace(source, dataset=dataset, workdir=workdir))
    elif for_run or not (predictions and dataset):
        raise UsageError(
            "Give either a run, or --predictions and --dataset. --eval-limit, --history and "
            "--always-answer are for a run; --labels and --no-answer-probabilities are not."
        )
    else:
        table = tables_of(dataset, workdir).table_for_predictions(split, [predictions])
        result = _of_file(table, predictions, rules, labels, no_answer_probabilities)
    if exclude or findings:
        from ..evaluation.exclusion import exclusion

        excluded = exclusion(exclude, findings, result.answered.table.info)
        result = excluded.applied(cast(ChoiceEvaluation, result))
    if by:
        from ..evaluation.slices import sliced

        result = sliced(result, result.answered, by, MetricOptions(**loading))
    return result


def _of_file(
    table: Table, file: Path, rules: str | None, labels: str | None, chances: PathLike | None
) -> ChoiceEvaluation | SpanEvaluation:
    if table.info.kind == "choice" and not (rules or chances):
        return evaluate_choices(table, file, labels)
    if labels and table.info.kind == "span":
        raise UsageError("--labels is for multiple choice. Leave it out.")
    return evaluate_predictions(table, file, rules, as_path(chances) if chances else None)
