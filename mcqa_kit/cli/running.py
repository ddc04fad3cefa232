"""Runs one job for a command: its progress, its result or error, and its exit status."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

import msgspec
import typer

import mcqa_kit

from ..engine.distributed import failing_together
from ..engine.hardware import is_main_process
from ..errors import McqaError, UsageError
from ..progress import Advance, show_with
from ..results import to_json
from .options import Command

_SHARED_BY_PROCESSES = ("train", "evaluate", "predict", "study", "transfer")


def run_job(command: Command, **given: Any) -> None:
    """Call the command's public function with the options that were typed."""
    as_json = given.pop("json")
    arguments = {name: value for name, value in given.items() if value is not None}
    _report_to_stderr()
    try:
        # Whatever a library or a plug-in prints must not end up in the result.
        with (
            redirect_stdout(sys.stderr),
            failing_together() if command.name in _SHARED_BY_PROCESSES else nullcontext(),
        ):
            result = getattr(mcqa_kit, command.name)(**arguments)
    except (McqaError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        if as_json and is_main_process():
            typer.echo(_json({"error": str(error)}))
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    except KeyboardInterrupt:
        how = " with --resume" * ("resume" in given)
        typer.echo(f"Interrupted. What was finished is kept; run the command again{how}.", err=True)
        raise typer.Exit(130) from None
    if is_main_process():
        typer.echo(_json(result) if as_json else command.show(result))
    if getattr(result, "failed", False):
        raise typer.Exit(1)


def _json(value: Any) -> bytes:
    return msgspec.json.encode(to_json(value), enc_hook=str)


def _report_to_stderr() -> None:
    log = logging.getLogger("mcqa_kit")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO if is_main_process() else logging.ERROR)
    if is_main_process() and sys.stderr.isatty():
        show_with(_bar)


@contextmanager
def _bar(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    from tqdm import tqdm

    scaled = unit != "steps"
    with tqdm(desc=title, total=total, unit=f" {unit}", unit_scale=scaled, leave=False) as bar:

        def advance(amount: int) -> None:
            if not bar.n:
                # What came before the first progress says nothing about the rest.
                bar.unpause()
            bar.update(amount)

        yield advance
