"""The `mcqa-kit` command."""

import gc
import inspect
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..engine.options import flag
from ..jobs import infrequent_gc
from ..version import __version__
from . import data, diagnostics, experiments, models
from .options import TOPICS, Option
from .running import run_job

_JOBS = {
    "Prepare data": data.COMMANDS,
    "Check a dataset": diagnostics.COMMANDS,
    "Train and use a model": models.COMMANDS,
    "Compare systems": experiments.COMMANDS,
}
_COMMANDS = {each.name: each for group in _JOBS.values() for each in group}
_TAKES_MANY = "--systems"


def _parameter(option: Option) -> inspect.Parameter:
    shown = option.help + f" [default: {option.default}]" * bool(option.default)
    info = (
        typer.Argument(help=shown)
        if option.positional
        else typer.Option(
            option.flag or flag(option.name), help=shown, rich_help_panel=option.topic
        )
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if option.required else None,
        annotation=Annotated[option.type | None, info],
    )


class _ByTopic(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A shell expands `--systems runs/*` into many words, of which Click would take one."""
        spread: list[str] = []
        listing = False
        for word in args:
            if word.startswith("-"):
                listing = word == _TAKES_MANY
            elif listing and spread[-1] != _TAKES_MANY:
                spread.append(_TAKES_MANY)
            spread.append(word)
        return super().parse_args(ctx, spread)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = {name: [] for name in ("Arguments", "Options", *TOPICS)}
        for parameter in self.get_params(ctx):
            main = "Options" if parameter.param_type_name == "option" else "Arguments"
            topic = getattr(parameter, "rich_help_panel", None) or main
            sections.setdefault(topic, []).append(parameter.get_help_record(ctx))
        for topic, records in sections.items():
            if records:
                with formatter.section(topic):
                    formatter.write_dl(records)


class _ByJob(TyperGroup):
    """Builds a command only when it is asked for."""

    def __init__(self, **settings: Any) -> None:
        settings["commands"] = {name: TyperCommand(name) for name in _COMMANDS}
        super().__init__(**settings)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            return None
        command = _COMMANDS[cmd_name]

        def run(**given: Any) -> None:
            run_job(command, **given)

        vars(run)["__signature__"] = inspect.Signature(list(map(_parameter, command.all_options())))
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(cmd_name, cls=_ByTopic, help=command.help)(run)
        return typer.main.get_command(single)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(f"{each.name:10}", each.help) for each in commands])


app = typer.Typer(
    cls=_ByJob,
    help="Convert question-answering datasets, train Score, TEAM and readers, and compare them.",
    no_args_is_help=True,
    # rich takes longer to import than all else that --help needs.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    with infrequent_gc():
        try:
            app(prog_name="mcqa-kit")
        finally:
            # Otherwise the interpreter's exit scans all objects once more.
            gc.freeze()
