"""What every public function runs under. A job never writes over a file that it has read."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from .errors import UsageError
from .garbage import collecting_seldom

_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def as_job() -> Iterator[None]:
    """A job that another one calls shares its inputs."""
    outer = _inputs.get()
    token = _inputs.set(set() if outer is None else outer)
    try:
        with collecting_seldom():
            yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    """A folder stands for all that it holds."""
    if (inputs := _inputs.get()) is not None:
        inputs.add(path.resolve())


def refuse_input(out: Path) -> None:
    """Not even --overwrite replaces an input, under whatever name or link it is given."""
    inputs = _inputs.get() or set()
    if out.is_file() and (
        inputs.intersection(out.resolve().parents)
        or any(each.exists() and each.samefile(out) for each in inputs)
    ):
        raise UsageError(f"{out} is an input of this command. Write the result to another file.")
