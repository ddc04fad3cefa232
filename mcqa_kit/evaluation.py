"""The `evaluate` job, for a run or for a file of predictions."""

from typing import TYPE_CHECKING

from .conversion.resolve import tables_of
from .errors import UsageError
from .jobs import as_job
from .places import PathLike, as_path
from .scoring.spans import SpanEvaluation, evaluate_predictions

if TYPE_CHECKING:
    from .comparing.choice_predictions import ChoiceEvaluation
    from .training.choices.results import Accuracy


@as_job()
def evaluate(
    run: PathLike | None = None,
    dataset: PathLike | None = None,
    *,
    predictions: PathLike | None = None,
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
    workdir: PathLike | None = None,
) -> "Accuracy | ChoiceEvaluation | SpanEvaluation":
    """Score a run, or a file of `predictions`, on a labelled split.

    A run is by default scored on the whole split, or hold-out, that it was validated on, and the
    rows' scores are added to its folder. Predictions on a span dataset may be in the format of
    CoQA, QuAC or SQuAD, and are scored by the dataset's own rules.

    A reader, or a published question-answering checkpoint, is scored on any span dataset. It sees
    the gold answers of the last `history` turns or, with `predicted_history`, its own.

    >>> import pathlib
    >>> _ = pathlib.Path("mine.json").write_text('{"ferry_1": "at six"}')
    >>> result = evaluate(dataset="sample_dialogs", predictions="mine.json")
    >>> result.values["f1"][0], result.missing
    (100.0, 12)
    """
    if run and not (predictions or labels or no_answer_probabilities):
        from .training.evaluate import evaluate_run
        from .training.readers.histories import Protocol

        protocol = Protocol(rules, history, predicted_history, always_answer)
        loading = {
            "device": device,
            "precision": precision,
            "engine": engine,
            "trust_remote_code": trust_remote_code,
        }
        return evaluate_run(run, dataset, split, eval_limit, workdir, protocol, **loading)
    for_run = eval_limit or history is not None or predicted_history or always_answer
    if run or for_run or not (predictions and dataset):
        raise UsageError(
            "Give either a run, or --predictions and --dataset. --eval-limit, --history and "
            "--always-answer are for a run; --labels and --no-answer-probabilities are not."
        )
    table = tables_of(dataset, workdir).table_for_predictions(split, [as_path(predictions)])
    if table.info.kind == "choice" and not (rules or no_answer_probabilities):
        from .comparing.choice_predictions import evaluate_choices

        return evaluate_choices(table, as_path(predictions), labels)[0]
    if labels and table.info.kind == "span":
        raise UsageError("--labels is for multiple choice. Leave it out.")
    chances = as_path(no_answer_probabilities) if no_answer_probabilities else None
    return evaluate_predictions(table, as_path(predictions), rules, chances)
