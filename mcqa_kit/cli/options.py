"""Options that several commands share."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..convert_options import ConvertOptions
from ..plugins.metric import METRICS
from ..train_options import TrainOptions, flag

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Workdir = Annotated[
    Path | None,
    typer.Option(help="The folder of tables and runs; else MCQA_KIT_WORKDIR, else ./mcqa_work."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
Metrics = Annotated[str, typer.Option(help="The measures of similarity, parted by commas.")]
EmbeddingModel = Annotated[str, typer.Option(help="The model of the embedding metric.")]
EmbeddingPrefix = Annotated[
    str | None,
    typer.Option(help="What goes before each embedded text, such as 'query: ' for e5."),
]
ScoredSplit = Annotated[
    str | None, typer.Option(help="By default validation, else the only labelled split.")
]
Predictions = Annotated[
    Path | None, typer.Option(help="A file of ids and answers, or in a dataset's format.")
]
Labels = Annotated[
    str | None, typer.Option(help="How predicted choices are written: letters, 0, 1 or text.")
]
Rules = Annotated[
    str | None, typer.Option(help="Score by coqa, quac or squad2; by default the dataset's own.")
]
ALL_METRICS = ",".join(METRICS)
DATASET_HELP = "A dataset's name, a table, a folder of tables, or a file."

Command = Callable[..., None]


def training_options(*names: str, without: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Give a command's `**options` these fields of TrainOptions, or all of them."""
    return _options_from(TrainOptions, names, without)


def own_file_options(command: Command) -> Command:
    return _options_from(ConvertOptions, (), ())(command)


def _options_from(
    source: Any, names: Sequence[str], without: Sequence[str]
) -> Callable[[Command], Command]:
    def parameter(field: "dataclasses.Field[Any]") -> inspect.Parameter:
        # What is not typed stays None, so that a file or a preset can give it.
        shown = str(field.default) if field.default else False
        option = typer.Option(flag(field.name), help=field.metadata["help"], show_default=shown)
        kind: Any = field.type
        return inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, option],
        )

    def extend(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        fields = [
            f for f in dataclasses.fields(source) if f.name in names or (f.metadata and not names)
        ]
        taken = {*without, *(each.name for each in own)}
        parameters = [*own, *(parameter(each) for each in fields if each.name not in taken)]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return extend
