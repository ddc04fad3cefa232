"""The commands that describe and show a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from . import span_wording
from .options import DATASET_HELP, Json, Labels, Overwrite, Predictions, Rules, ScoredSplit, Workdir
from .running import run_job


def analyze(
    dataset: Annotated[list[str], typer.Option(help=f"{DATASET_HELP} May be repeated.")],
    split: ScoredSplit = None,
    rules: Rules = None,
    sample: Annotated[
        int | None, typer.Option(help="Each dataset's contexts in the sheet; by default 50.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(help="Write a sample to label, as .xlsx or .csv.")
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="Read a filled-in sheet.")] = None,
    data_seed: Annotated[int, typer.Option(help="Fixes the sample.")] = 0,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
) -> None:
    """Describe span datasets side by side."""
    run_job("analyze", span_wording.analysis, locals())


def show(
    dataset: Annotated[str, typer.Option(help=DATASET_HELP)],
    split: ScoredSplit = None,
    predictions: Predictions = None,
    rules: Rules = None,
    labels: Labels = None,
    format: Annotated[str | None, typer.Option(help="html, or latex for a figure.")] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", help="A dialog or question to show; may be repeated."),
    ] = None,
    limit: Annotated[int, typer.Option(help="The most dialogs or questions on the page.")] = 500,
    out: Annotated[Path | None, typer.Option(help="By default in the work folder.")] = None,
    overwrite: Overwrite = False,
    workdir: Workdir = None,
    json: Json = False,
) -> None:
    """Write dialogs or questions as a page or a figure."""
    run_job("show", span_wording.shown, locals())


COMMANDS = (analyze, show)
