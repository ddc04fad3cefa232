"""Writes that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import StorageError, UsageError
from ..jobs import refuse_input


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the folder of `path`, and report the system's refusals as a StorageError."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}. Check the path, the free space and "
            "the permissions, or choose another folder."
        ) from error


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a hidden draft beside `path`, which takes its place if the block succeeds."""
    draft = _hidden_beside(path, "part")
    with writing(path):
        try:
            yield draft
            _flush(draft)
            draft.replace(path)
        finally:
            with suppress(OSError):
                draft.unlink()


def check_output(path: Path, *, overwrite: bool) -> None:
    refuse_input(path)
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists. Choose another file, or give --overwrite.")


def write_output(path: Path, content: bytes, *, overwrite: bool) -> None:
    """Write a file that the user named. One with other content is replaced only if asked."""
    check_output(path, overwrite=overwrite or (path.is_file() and path.read_bytes() == content))
    with new_file(path) as draft:
        draft.write_bytes(content)


@contextmanager
def new_folder(path: Path, *, replace: bool, inside: Path) -> Iterator[Path]:
    """As `new_file`, for a folder whose draft is made `inside` another on the same disk.

    One that holds files is replaced only with `replace`.
    """
    draft, former = _hidden_beside(inside / path.name, "part"), _hidden_beside(path, "old")
    with writing(path):
        draft.mkdir()
        try:
            yield draft
            for file in draft.rglob("*"):
                if file.is_file():
                    # safetensors writes for the owner alone. The folder shows the umask.
                    with suppress(PermissionError):
                        file.chmod(file.parent.stat().st_mode & 0o666)
                    _flush(file)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        if replace and path.exists():
            path.rename(former)
        try:
            if path.exists():
                path.rmdir()
            draft.rename(path)
        except OSError as error:
            raise StorageError(
                f"Something else wrote to {path} in the meantime, and it was left as it is. "
                f"The new result is whole in {draft}; rename that folder to keep it."
            ) from error
        shutil.rmtree(former, ignore_errors=True)


def _hidden_beside(path: Path, ending: str) -> Path:
    return path.parent / f".{path.name}.{uuid.uuid4().hex[:8]}.{ending}"


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())
