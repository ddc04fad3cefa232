"""The `mcqa-kit` command."""

import gc
from typing import Annotated

import typer

from ..garbage import collecting_seldom
from ..version import __version__
from . import check_commands, data_commands, model_commands, span_commands, study_commands

app = typer.Typer(
    help="Convert question-answering datasets, train Score, TEAM and readers, and compare them.",
    no_args_is_help=True,
    # rich takes longer to import than all else that --help needs.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *data_commands.COMMANDS,
    *check_commands.COMMANDS,
    *model_commands.COMMANDS,
    *study_commands.COMMANDS,
    *span_commands.COMMANDS,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mcqa-kit {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    with collecting_seldom():
        try:
            app(prog_name="mcqa-kit")
        finally:
            # Otherwise the interpreter's exit scans all objects once more.
            gc.freeze()
