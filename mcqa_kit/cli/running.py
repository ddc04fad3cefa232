"""Runs one job for a command: its progress, its result or error, and its exit status."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import msgspec
import typer

import mcqa_kit

from ..errors import McqaError, UsageError
from ..models.hardware import is_leader
from ..progress import Advance, show_with


def run_job(job: str, words: Callable[[Any], str], given: dict[str, Any]) -> None:
    """Call the public function `job` with a command's arguments, which have the same names."""
    arguments = given | {k: v for k, v in given.get("options", {}).items() if v is not None}
    as_json, _ = arguments.pop("json"), arguments.pop("options", None)
    _report_to_stderr()
    try:
        # Whatever a library or a plug-in prints must not end up in the result.
        with redirect_stdout(sys.stderr):
            result = getattr(mcqa_kit, job)(**arguments)
    except (McqaError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        if as_json and is_leader():
            typer.echo(_json({"error": str(error)}))
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
    except KeyboardInterrupt:
        how = " with --resume" * ("resume" in arguments)
        typer.echo(f"Interrupted. What was finished is kept; run the command again{how}.", err=True)
        raise typer.Exit(130) from None
    if is_leader():
        typer.echo(
            _json(getattr(result, "as_json", lambda: result)()) if as_json else words(result)
        )
    if getattr(result, "failed", False):
        raise typer.Exit(1)


def _json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=str)


def _report_to_stderr() -> None:
    log = logging.getLogger("mcqa_kit")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO if is_leader() else logging.ERROR)
    if is_leader() and sys.stderr.isatty():
        show_with(_bar)


@contextmanager
def _bar(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    from tqdm import tqdm

    scaled = unit != "steps"
    with tqdm(desc=title, total=total, unit=f" {unit}", unit_scale=scaled, leave=False) as bar:
        yield bar.update
