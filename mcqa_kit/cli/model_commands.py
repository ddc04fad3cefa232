"""The commands that train and evaluate models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import wording
from .options import (
    DATASET_HELP,
    Json,
    Labels,
    Overwrite,
    Predictions,
    Rules,
    Workdir,
    training_options,
)
from .running import run_job

History = Annotated[
    int | None, typer.Option(help="The earlier turns that a reader sees; by default as it learnt.")
]
PredictedHistory = Annotated[
    bool, typer.Option("--predicted-history", help="Show a reader its own earlier answers.")
]
AlwaysAnswer = Annotated[bool, typer.Option("--always-answer", help="Let no reader abstain.")]


@training_options(without=("lr_search",))
def train(
    method: Annotated[
        str | None, typer.Option(help="score or team; for spans, reader or bidaf.")
    ] = None,
    dataset: Annotated[
        list[str] | None,
        typer.Option(help=f"{DATASET_HELP} Repeat it to mix; by default the only one there."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; by default a new one in runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the run's checkpoint, if it has one.")
    ] = False,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Train Score, TEAM or a reader, and evaluate it."""
    run_job("train", wording.training, locals())


@training_options("eval_limit", "device", "precision", "engine", "trust_remote_code")
def evaluate(
    run: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="A run's folder, or a published reader.")
    ] = None,
    predictions: Predictions = None,
    dataset: Annotated[
        str | None, typer.Option(help=f"{DATASET_HELP} By default the run's own.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="By default the one that the run was validated on.")
    ] = None,
    rules: Rules = None,
    history: History = None,
    predicted_history: PredictedHistory = False,
    always_answer: AlwaysAnswer = False,
    labels: Labels = None,
    no_answer_probabilities: Annotated[
        Path | None, typer.Option(help="SQuAD's {id: probability}, to find the best threshold.")
    ] = None,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score a run, or predictions, on a labelled split."""
    run_job("evaluate", wording.evaluation, locals())


@training_options("device", "precision", "engine", "trust_remote_code")
def predict(
    run: Annotated[list[Path], typer.Argument(help="Runs to average, or one reader.")],
    dataset: Annotated[
        str | None, typer.Option(help=f"{DATASET_HELP} By default the run's own.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="By default test, else validation.")] = None,
    format: Annotated[
        str | None,
        typer.Option(
            help="parquet, jsonl, leaderboard or csv; else as --out ends. For a reader: coqa, "
            "quac, squad2 or parquet; else the dataset's own."
        ),
    ] = None,
    top_k: Annotated[int, typer.Option(help="The letters in each line of the csv format.")] = 3,
    rules: Rules = None,
    history: History = None,
    predicted_history: PredictedHistory = False,
    always_answer: AlwaysAnswer = False,
    out: Annotated[Path | None, typer.Option(help="By default in the work folder.")] = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a run's answers and probabilities."""
    run_job("predict", wording.predictions, locals())


COMMANDS = (train, evaluate, predict)
