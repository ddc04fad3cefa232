"""Hashes of files, and seeded draws that depend on their key alone.

A draw is a hash and not a generator's stream, so no other row, Python version or library version
can change it.
"""

import functools
import hashlib
import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import CodeType
from typing import Any, TypeVar

from ..jobs import note_input
from .source import reading_file

T = TypeVar("T")


def digest(*key: object) -> str:
    """Sixteen hex digits that stand for the key, and that sort in random order."""
    # Not at the top, since the engine must import on a machine that lacks it.
    import msgspec

    return hashlib.blake2b(msgspec.json.encode(key, order="sorted"), digest_size=8).hexdigest()


def shuffled(items: Sequence[T], *key: object) -> list[T]:
    order = sorted(range(len(items)), key=lambda position: digest(*key, position))
    return [items[position] for position in order]


_LARGE = 2**26


def sha256(path: Path) -> str:
    """A large file, such as a model's weights, is read once for as long as it is unchanged."""
    note_input(path)
    with reading_file(path):
        now = path.stat()
        state = now.st_dev, now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns
        return (_sha256 if now.st_size >= _LARGE else _sha256.__wrapped__)(path, state)


@functools.cache
def _sha256(path: Path, state: object) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def git_blob_id(path: Path) -> str:
    with reading_file(path), path.open("rb") as stream:
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
        return hashlib.file_digest(stream, lambda: start).hexdigest()


def source_code(plugin: Any) -> list[bytes]:
    """The module of a plug-in's function or class, and the private modules beside it."""
    module = inspect.getmodule(plugin)
    file = Path(getattr(module, "__file__", None) or "")
    if not file.is_file():
        return [_definition(plugin, plugin.__module__, set()).encode()]
    shared = sorted(file.parent.glob("_*.py")) if getattr(module, "__package__", "") else []
    return [path.read_bytes() for path in (file, *shared)]


def _definition(value: Any, notebook: str, seen: set[int]) -> str:
    """What was defined in a notebook has no file. It is its code and the values that this uses."""

    def of_all(values: Iterable[Any]) -> list[str]:
        return [_definition(each, notebook, seen) for each in values]

    value = getattr(value, "fget", None) or getattr(value, "__func__", value)
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if isinstance(value, CodeType):
        return repr((value.co_code, value.co_names, of_all(value.co_consts)))
    if isinstance(value, set | frozenset):
        return repr(sorted(of_all(value)))
    if isinstance(value, list | tuple | dict):
        return repr(of_all(value.items() if isinstance(value, dict) else value))
    if hasattr(value, "tolist") and not isinstance(value, type):
        return repr(value.tolist())
    if getattr(value, "__module__", "") not in (notebook, None) or id(value) in seen:
        return str(getattr(value, "__name__", type(value).__name__))
    seen.add(id(value))
    if inspect.isfunction(value):
        used = [value.__globals__.get(name) for name in _names(value.__code__)]
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return repr(of_all([value.__code__, value.__defaults__, used, cells]))
    members = {
        name: each
        for name, each in getattr(value, "__dict__", {}).items()
        if not name.startswith("__")
    }
    return repr(of_all([members, type(value)]))


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]
