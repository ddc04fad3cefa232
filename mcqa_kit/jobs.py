"""What every public function runs under. A job never writes over a file that it has read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from .errors import UsageError

_ALLOCATIONS = 500_000


@contextmanager
def infrequent_gc() -> Iterator[None]:
    """Tables are millions of small objects without cycles, which it would scan again and again, for
    up to half of a job's time. The caller's setting is given back."""
    former, *_ = gc.get_threshold()
    if not 0 < former < _ALLOCATIONS:
        yield
        return
    gc.set_threshold(_ALLOCATIONS)
    try:
        yield
    finally:
        gc.set_threshold(former)


_inputs: ContextVar[set[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def as_job() -> Iterator[None]:
    """A job that another one calls shares its inputs."""
    outer = _inputs.get()
    token = _inputs.set(set() if outer is None else outer)
    try:
        with infrequent_gc():
            yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    """A folder stands for all that it holds, and FOLDER/**/NAME for its files of that name."""
    if (inputs := _inputs.get()) is not None:
        inputs.add(path.resolve())


def refuse_input(out: Path) -> None:
    """Not even --overwrite replaces an input, under whatever name or link it is given."""
    inputs = _inputs.get() or set()
    if out.is_file() and (
        any({folder, folder / "**" / out.name} & inputs for folder in out.resolve().parents)
        or any(each.exists() and each.samefile(out) for each in inputs)
    ):
        raise UsageError(f"{out} is an input of this command. Write the result to another file.")
