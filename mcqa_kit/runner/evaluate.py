"""The `evaluate` job: for a run, a pretrained model, or a file of predictions."""

from typing import TYPE_CHECKING, Any, cast

from ..data.custom.in_memory import Dataset, Predicted, as_dataset_path, predictions_file
from ..data.resolve import tables_of
from ..engine.options import flag
from ..errors import UsageError
from ..evaluation.choices import ChoiceEvaluation, evaluate_choices
from ..evaluation.spans import SpanEvaluation, evaluate_predictions
from ..files.paths import PathLike, as_path
from ..jobs import as_job
from .options import HardwareKeywords

if TYPE_CHECKING:
    from .options import MethodLike


@as_job()
def evaluate(
    run: PathLike | None = None,
    dataset: Dataset | None = None,
    *,
    predictions: Predicted | None = None,
    method: "MethodLike | None" = None,
    split: str | None = None,
    rules: str | None = None,
    labels: str | None = None,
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
    if (run or method) and not (predictions or labels or no_answer_probabilities):
        # Scoring a file needs none of this, and is over before it has been imported.
        from .evaluate_run import evaluate_method, evaluate_run
        from .history import ReaderProtocol

        protocol = ReaderProtocol(rules, history, predicted_history, always_answer)
        loading = HardwareKeywords(
            device=device, precision=precision, engine=engine, trust_remote_code=trust_remote_code
        )
        if method is None:
            return evaluate_run(
                cast(PathLike, run), dataset, split, eval_limit, workdir, protocol, loading
            )
        given = options | loading | {"model": run, "eval_split": split, "eval_limit": eval_limit}
        return evaluate_method(method, dataset, given, protocol, out, overwrite, workdir)
    for_run = (
        run or method or eval_limit or history is not None or predicted_history or always_answer
    )
    if for_run or not (predictions and dataset):
        raise UsageError(
            "Give either a run, or --predictions and --dataset. --eval-limit, --history and "
            "--always-answer are for a run; --labels and --no-answer-probabilities are not."
        )
    table = tables_of(dataset, workdir).table_for_predictions(split, [predictions])
    if table.info.kind == "choice" and not (rules or no_answer_probabilities):
        return evaluate_choices(table, predictions, labels)[0]
    if labels and table.info.kind == "span":
        raise UsageError("--labels is for multiple choice. Leave it out.")
    chances = as_path(no_answer_probabilities) if no_answer_probabilities else None
    return evaluate_predictions(table, predictions, rules, chances)
