"""The hashes of files."""

import functools
import hashlib
from pathlib import Path

from .jobs import note_input
from .unreadable import reading_file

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
