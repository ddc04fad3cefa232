"""The folder beside a run that holds its checkpoints until it is finished."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from ..atomic import new_file, writing
from ..errors import UsageError
from .record import Setup, differences

_IDENTITY = "settings.json"


class RunIsBusy(UsageError):
    """Another process is training this run."""


def unfinished_folder(run: Path) -> Path:
    return run.with_name(f"{run.name}.unfinished")


def has_checkpoints(run: Path) -> bool:
    return any(unfinished_folder(run).glob("step-*.pt"))


def check_same(folder: Path, former: dict[str, Any], setup: Setup) -> None:
    found = differences(former, setup.identity)
    changed = [f"{name} ({then}, now {now})" for name, (then, now) in sorted(found.items())]
    if changed:
        raise UsageError(
            f"{folder} was made with other settings: {'; '.join(changed)}. Give the same ones, or "
            "--overwrite in the place of --resume."
        )


@contextmanager
def locked(run: Path) -> Iterator[None]:
    """The lock goes with the process, so a run that was killed is free again."""
    lock = filelock.FileLock(run.with_name(f".{run.name}.lock"), blocking=False)
    with writing(run):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise RunIsBusy(
                f"Another process is training {run}. Wait for it, or give --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def unfinished(run: Path, setup: Setup, *, resume: bool, overwrite: bool) -> Iterator[None]:
    """Prepare the folder. It is removed afterwards, unless a failure leaves checkpoints in it."""
    folder = unfinished_folder(run)
    identity = folder / _IDENTITY
    if any(folder.glob("[!.]*")) and not identity.is_file():
        raise UsageError(f"{folder} is needed for checkpoints, and holds something else. Move it.")
    if has_checkpoints(run) and resume:
        check_same(folder, json.loads(identity.read_bytes()), setup)
        for draft in folder.glob(".*.part"):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
    elif has_checkpoints(run) and not overwrite:
        raise UsageError(
            f"{folder} holds an interrupted run. Give --resume to go on, or --overwrite to "
            "start again."
        )
    else:
        shutil.rmtree(folder, ignore_errors=True)
        with new_file(identity) as draft:
            draft.write_text(json.dumps(setup.identity, indent=2))
    try:
        yield
    except BaseException:
        if not has_checkpoints(run) and not any(folder.glob(".*.part/run.json")):
            shutil.rmtree(folder, ignore_errors=True)
        raise
    shutil.rmtree(folder, ignore_errors=True)
