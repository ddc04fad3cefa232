"""The commands that train and evaluate models, and their output."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..engine.options import TrainOptions
from ..plugins.method import Method, TrainableMethod
from .options import (
    DATASET_HELP,
    HARDWARE,
    LABELS,
    OUT,
    OVERWRITE,
    PREDICTIONS,
    RULES,
    RUN_DATASET,
    Command,
    Option,
    options_of,
)
from .text import DEMONSTRATION, number, paragraphs, provenance, signatures, slices, table

if TYPE_CHECKING:
    from ..evaluation.choices import ChoiceEvaluation, ChoiceTraining
    from ..evaluation.results import Evaluation, Preview
    from ..evaluation.spans import SpanEvaluation, SpanTraining
    from ..runner.listing import RunListing
    from ..runner.predict import Predictions


_SCORES = {
    "f1": "F1",
    "em": "exact match",
    "heq_q": "HEQ-Q",
    "heq_d": "HEQ-D",
    "unfiltered_f1": "F1 on all questions",
    "yesno": "yes/no accuracy",
    "followup": "follow-up accuracy",
    "unanswerable": "accuracy on unanswerable",
    "best_f1": "F1 at the best threshold",
    "best_em": "exact match at the best threshold",
    "human_f1": "human F1",
    "human_em": "human exact match",
}
_RANKING = {"map_at_3": "MAP@3", "mrr": "MRR", "calibration_error": "expected calibration error"}
_FURTHER = {
    "accuracy_norm": "Normalized by length: accuracy",
    "accuracy_mean_rotation": "Over all rotations of the choices: mean accuracy",
    "accuracy_all_rotations": "correct in every one",
    "position_bias": "position bias",
}


def _training(result: "ChoiceTraining | SpanTraining") -> str:
    epochs = "1 epoch" if result.epochs == 1 else f"{result.epochs:.3g} epochs"
    start = "Trained each fold on about" if result.out_of_fold else "Trained on"
    more = [
        f"{start} {result.train_rows:,} questions for {epochs}, in {result.train_seconds:,.0f} s."
    ]
    if result.kept_epoch and result.kept_epoch < result.epochs:
        more.append(f"The model is that of epoch {result.kept_epoch}.")
    more += [f"Out-of-fold predictions: {result.out_of_fold}"] * bool(result.out_of_fold)
    return _evaluation(result, more)


def _evaluation(
    result: "ChoiceEvaluation | SpanEvaluation | Preview", more: Sequence[str] = ()
) -> str:
    from ..evaluation.results import Preview
    from ..evaluation.spans import SpanEvaluation

    if isinstance(result, Preview):
        return result.prompt
    system = f"{result.method_title} on " * bool(result.method_title)
    subject = f"{system}{result.dataset} {result.split}{' (held out)' * result.held_out}"
    if isinstance(result, SpanEvaluation):
        scores, parts = _span_scores(subject, result), cast("list[Evaluation]", [result])
    else:
        scores, parts = _choice_scores(subject, result), [*(result.parts or [result])]
    marks = (
        line for each in parts for line in provenance(each.dataset, each.split, each.provenance)
    )
    return paragraphs(
        [scores],
        *slices(result, "F1" if isinstance(result, SpanEvaluation) else "accuracy"),
        [
            *result.warnings,
            *dict.fromkeys(marks),
            *[DEMONSTRATION] * (result.provenance == "sample"),
        ],
        [*more, *[f"Run: {result.run}"] * bool(result.run), *signatures(result)],
    )


def _choice_scores(subject: str, result: "ChoiceEvaluation") -> str:
    lines = [
        f"{subject}: accuracy {result.accuracy:.2f} on {result.n:,} questions, where chance is "
        f"{result.chance:.1f}."
    ]
    lines += ["That is the mean of:" for part in result.parts[:1] if part.run == result.run]
    for part in result.parts:
        fold = f", {part.run.name}" if part.run and part.run != result.run else ""
        lines.append(f"  {part.dataset}{fold}: {part.accuracy:.2f} on {part.n:,}")
    return "\n".join(
        filter(None, [*lines, _listed(result.metrics, _FURTHER), _listed(vars(result), _RANKING)])
    )


def _span_scores(subject: str, result: "SpanEvaluation") -> str:
    totals, asked = result.totals, len(result.ids)
    counted = f"{result.n:,}" + (f" of {asked:,}" if result.n < asked else "")
    rows = []
    for name, words in _SCORES.items():
        if totals.get(name) is not None:
            threshold = totals.get(f"{name}_threshold")
            rows.append(
                [words if threshold is None else f"{words}, {threshold:g}", number(totals[name])]
            )
    parts = [
        [name.replace("_", " "), f"{part['n']:,}", number(part["f1"]), number(part["em"])]
        for name, part in totals.get("parts", {}).items()
    ]
    headings = ["part", "questions", "F1", "exact match"]
    return paragraphs(
        [f"{subject}: F1 {number(result.f1)} on {counted} questions, by {result.rules}'s rules."],
        [table(["score", "value"], rows, numeric=["value"])],
        [table(headings, parts, numeric=headings[1:])] if parts else [],
    )


def _predictions(result: "Predictions") -> str:
    source = "1 run" if len(result.runs) == 1 else f"the mean of {len(result.runs)} runs"
    names = {name: _SCORES[name] for name in ("f1", "em", "heq_q", "heq_d")}
    lines = [
        f"Wrote {result.n:,} answers to {result.dataset} {result.split}, from {source}:",
        str(result.path),
        _listed(result.scores, names | {"accuracy": "Accuracy"} | _RANKING),
    ]
    notes = [*result.warnings, *provenance(result.dataset, result.split, result.provenance)]
    return paragraphs(filter(None, lines), notes, signatures(result))


def _listing(result: "RunListing") -> str:
    if not result.runs:
        return f"{result.folder} has no such finished run."
    names = ["method", "dataset", *result.differing]
    rows = [
        [
            *("-" if (value := each.settings.get(name)) is None else str(value) for name in names),
            f"{each.score:.2f}" + f" ({each.status})" * bool(each.status),
            *(f"{each.n:,}", each.name),
        ]
        for each in result.runs
    ]
    return table([*names, "score", "questions", "run"], rows, numeric=["score", "questions"])


def _listed(scores: Mapping[str, Any], names: Mapping[str, str]) -> str:
    found = [
        f"{words} {scores[key]:.2f}" for key, words in names.items() if scores.get(key) is not None
    ]
    return f"{', '.join(found)}." * bool(found)


def _trains(method: type[Method]) -> bool:
    return issubclass(method, TrainableMethod)


_READER = [
    replace(each, topic="Readers")
    for each in (
        RULES,
        Option("history", int, "The earlier turns that a reader sees; by default as in training."),
        Option("predicted_history", bool, "Show a reader its own earlier answers."),
        Option("always_answer", bool, "Do not let a reader abstain."),
    )
]
SLICING = [
    Option("by", str, "Slice by a column, a field of meta, length, or a similarity metric."),
    Option("exclude", Path, "Leave out the faulty rows that this file of `audit --out` names."),
    Option("findings", str, "With --exclude: comma-separated kinds, such as split_overlap."),
]
_TRAIN = [
    Option("method", str, "score or team; for spans, reader or bidaf; or a plug-in's name."),
    Option("dataset", list[str], f"{DATASET_HELP} Repeat it to mix; by default the only one."),
    *options_of(TrainOptions, without=["lr_search", "config", "preset"]),
    Option("out", Path, "The run's folder; by default a new one in the work folder."),
    Option("resume", bool, "Resume from the run's checkpoint, if it has one."),
    *(OVERWRITE, *options_of(TrainOptions, "config", "preset")),
]
_EVALUATE = [
    Option(
        "run",
        Path,
        "A run, several or folds, a published reader, or a --method's model.",
        positional=True,
    ),
    Option("method", str, "cloze, letters or generate, for a language model."),
    *(PREDICTIONS, RUN_DATASET, LABELS, *SLICING),
    Option("split", str, "By default the one that the run was validated on."),
    Option("no_answer_probabilities", Path, "SQuAD's {id: probability}, for the best threshold."),
    Option("out", Path, "With --method: the new run's folder."),
    Option("dry_run", bool, "With --method: print one prompt, and stop."),
    *(OVERWRITE, *_READER, *HARDWARE),
    Option("max_length", int, "With --method: the most tokens; for a language model 4,096."),
    Option("seed", int, "With --method: seeds the few-shot examples.", default=TrainOptions.seed),
    *options_of(TrainOptions, "eval_limit", "data_seed"),
]
_PREDICT = [
    Option("run", list[Path], "Runs to average, or one reader.", True, positional=True),
    RUN_DATASET,
    Option("split", str, "By default test, else validation."),
    Option("format", str, "parquet, jsonl, leaderboard or csv; for spans coqa, quac or squad2."),
    Option("top_k", int, "The letters in each line of the csv format.", default=3),
    *(OUT, OVERWRITE, *_READER, *HARDWARE),
]
_RUNS = [
    Option("dataset", str, "Only runs that were validated on these, comma-separated."),
    Option("method", str, "Only runs of these, comma-separated."),
    Option("where", list[str], "A condition such as lr=1e-4 or seed=1,2; may be repeated."),
    Option("sort", str, "finished, score, or a setting.", default="finished"),
]
COMMANDS = [
    Command("train", "Train a method, and evaluate it.", _training, _TRAIN, _trains),
    Command(
        "evaluate",
        "Score a run, a model or predictions on a labelled split.",
        _evaluation,
        _EVALUATE,
        lambda method: not _trains(method),
    ),
    Command("predict", "Write a run's answers and probabilities.", _predictions, _PREDICT),
    Command("runs", "List the work folder's runs, and how they differ.", _listing, _RUNS),
]
