"""The commands that compare systems, and report on them."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..plugins.metric import EMBEDDING_MODEL
from . import study_wording
from .options import (
    ALL_METRICS,
    DATASET_HELP,
    EmbeddingModel,
    EmbeddingPrefix,
    Json,
    Labels,
    Metrics,
    Overwrite,
    Workdir,
    training_options,
)
from .running import run_job

Report = Annotated[Path | None, typer.Option(help="The report; by default in the work folder.")]
Seeds = Annotated[int | None, typer.Option(help="How many; by default 1, and 3 is wise.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan, and stop.")]


def compare(
    a: Annotated[
        str, typer.Argument(help="A run, a folder or 'pattern*' of seeds, or predictions.")
    ],
    b: Annotated[str, typer.Argument(help="The same, for the other side.")],
    dataset: Annotated[
        str | None, typer.Option(help=f"{DATASET_HELP} By default the runs' own.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="By default the validated one.")] = None,
    labels: Labels = None,
    workdir: Workdir = None,
    json: Json = False,
) -> None:
    """Test the difference between two systems."""
    run_job("compare", study_wording.comparison, locals())


@training_options(without=("init", "folds", "fold", "history", "overlap", "rules"))
def study(
    dataset: Annotated[
        list[str] | None, typer.Argument(help=f"{DATASET_HELP} Try `sample`.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="A Hub name or a folder; may be repeated.")
    ] = None,
    seeds: Seeds = None,
    metrics: Annotated[str | None, typer.Option(help=f"By default {ALL_METRICS}.")] = None,
    embedding_model: Annotated[
        str | None, typer.Option(help="That of the embedding metric.")
    ] = None,
    embedding_prefix: EmbeddingPrefix = None,
    dry_run: DryRun = False,
    out: Report = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Train both methods, test their delta, and write the report."""
    run_job("study", study_wording.findings, locals())


@training_options(
    without=(
        "init",
        "folds",
        "fold",
        "lr_search",
        "preset",
        "team_bias",
        "team_batches",
        "team_rank",
    )
)
def transfer(
    dataset: Annotated[
        list[str] | None, typer.Argument(help="Span datasets, such as coqa quac squad2.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="reader, the default, or bidaf.")] = None,
    history: Annotated[
        str | None, typer.Option(help="The earlier turns in dialogs: 2, or several such as 0,2,3.")
    ] = None,
    seeds: Seeds = None,
    dry_run: DryRun = False,
    out: Report = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a reader on each span dataset, and try it on the others."""
    run_job("transfer", study_wording.transfer, locals())


@training_options("device", "precision", "engine", "trust_remote_code")
def report(
    out: Report = None,
    metrics: Metrics = ALL_METRICS,
    embedding_model: EmbeddingModel = EMBEDDING_MODEL,
    embedding_prefix: EmbeddingPrefix = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Write one page on the work folder's paired runs and readers."""
    run_job("report", study_wording.findings, locals())


COMMANDS = (compare, study, transfer, report)
