"""Hashes files. One that cannot be read is a DataError, here and for every other reader."""

import hashlib
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DataError


def sha256(path: Path) -> str:
    with reading_file(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def git_blob_id(path: Path) -> str:
    with reading_file(path), path.open("rb") as stream:
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
        return hashlib.file_digest(stream, lambda: start).hexdigest()


@contextmanager
def reading_file(file: object) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise DataError(f"{file} cannot be read: permission denied. Allow reading it.") from error
    # zipfile raises RuntimeError for a password or an unknown compression.
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as e:
        cause = str(e).partition("\n")[0].rstrip(":")
        raise DataError(
            f"{file} cannot be read ({cause}). It may be damaged or cut short: get it again."
        ) from e
