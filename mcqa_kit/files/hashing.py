"""Hashes of files, and seeded draws that depend on their key alone.

A draw is a hash and not a generator's stream, so no other row, Python version or library version
can change it.
"""

import functools
import hashlib
import inspect
from collections.abc import Sequence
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
        # It was defined in a notebook.
        members = vars(plugin).values() if isinstance(plugin, type) else [plugin]
        return [_bytecode(each.__code__) for each in members if inspect.isfunction(each)]
    shared = sorted(file.parent.glob("_*.py")) if getattr(module, "__package__", "") else []
    return [path.read_bytes() for path in (file, *shared)]


def _bytecode(code: CodeType) -> bytes:
    constants = (_bytecode(c) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.co_code + repr((code.co_names, *constants)).encode()
