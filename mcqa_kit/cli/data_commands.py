"""The commands that make and measure tables."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..plugins.metric import EMBEDDING_MODEL
from . import wording
from .options import (
    ALL_METRICS,
    DATASET_HELP,
    EmbeddingModel,
    EmbeddingPrefix,
    Json,
    Metrics,
    Overwrite,
    ScoredSplit,
    Workdir,
    own_file_options,
    training_options,
)
from .running import run_job


def datasets(workdir: Workdir = None, json: Json = False) -> None:
    """List the datasets that can be converted."""
    run_job("datasets", wording.listing, locals())


@own_file_options
def convert(
    dataset: Annotated[
        str,
        typer.Argument(help="A dataset (see `mcqa-kit datasets`), or a file, folder or Hub id."),
    ],
    name: Annotated[str | None, typer.Option(help="What to call the dataset in your file.")] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", help="Its folder, archive or file; else MCQA_KIT_SOURCES, else a download."
        ),
    ] = None,
    split: Annotated[str | None, typer.Option(help="One split; by default all.")] = None,
    to: Annotated[
        str | None,
        typer.Option(help="jsonl, csv, team or lm_eval; for spans choice, coqa, quac, squad2."),
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Rewrite these in the dataset's format, or that of --to.")
    ] = None,
    history: Annotated[
        int | None, typer.Option(help="With --to: put this many turns before each question.")
    ] = None,
    shuffle: Annotated[
        bool,
        typer.Option("--shuffle", help="With --to: order SQuAD's questions as a random dialog."),
    ] = False,
    max_context: Annotated[
        int | None, typer.Option(help="With --to: leave out contexts of more words than this.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Fixes every draw of choices and of orders.")] = 0,
    repeats: Annotated[
        bool, typer.Option(help="Fill an expanded row up to four choices with repeated wrong ones.")
    ] = True,
    out: Annotated[
        Path | None, typer.Option(help="A folder, or a file for one split; else the work folder.")
    ] = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Convert a dataset into validated Parquet, or another format."""
    run_job("convert", wording.conversion, locals())


@training_options("device", "precision", "engine", "trust_remote_code")
def similarity(
    dataset: Annotated[list[str], typer.Option(help=f"{DATASET_HELP} May be repeated.")],
    split: ScoredSplit = None,
    metrics: Metrics = ALL_METRICS,
    model: EmbeddingModel = EMBEDDING_MODEL,
    prefix: EmbeddingPrefix = None,
    out: Annotated[Path | None, typer.Option(help="A .parquet file for each row's values.")] = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Measure how alike right and wrong answers are."""
    run_job("similarity", wording.similarity, locals())


COMMANDS = (datasets, convert, similarity)
