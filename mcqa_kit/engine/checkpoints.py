"""Saves a run's state now and then, so that it can continue after any interruption."""

import logging
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ..errors import DataError
from ..files.atomic import new_file
from .options import TrainOptions

log = logging.getLogger(__name__)


def saved_in(folder: Path) -> list[Path]:
    """Oldest first. A checkpoint has this name only once it is whole."""
    return sorted(folder.glob("step-*.pt"))


class Checkpoints:
    def __init__(self, folder: Path, options: TrainOptions) -> None:
        self._folder, self._options = folder, options
        self._last = time.monotonic()
        #: Whether a signal has asked the run to save and stop.
        self.interrupted = False
        self._at_once = False

    def newest(self) -> dict[str, Any] | None:
        saved = saved_in(self._folder)
        for path in reversed(saved):
            try:
                return dict(torch.load(path, "cpu", weights_only=True))
            except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
                log.warning(f"{path} is damaged, and is skipped.")
        if saved:
            raise DataError(
                f"No checkpoint in {self._folder} can be read. Start again with --overwrite."
            )
        return None

    def is_due(self, step: int) -> bool:
        every = self._options.checkpoint_steps
        late = time.monotonic() - self._last > 60 * self._options.checkpoint_minutes
        return self.interrupted or (step % every == 0 if every else late)

    def save(self, step: int, state: dict[str, Any]) -> None:
        path = self._folder / f"step-{step:09}.pt"
        with new_file(path) as draft:
            try:
                torch.save(state, draft)
            except RuntimeError as error:
                raise OSError("the checkpoint could not be written whole") from error
        earlier = [each for each in saved_in(self._folder) if each < path]
        for old in earlier[: max(len(earlier) + 1 - self._options.keep_checkpoints, 0)]:
            old.unlink()
        self._last = time.monotonic()

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """Ctrl-C, or a scheduler's SIGTERM, waits for the step's end. A second Ctrl-C does not.

        A second SIGTERM does, since Slurm sends one to each process and torchrun passes its own on.
        """
        if threading.current_thread() is not threading.main_thread():
            yield
            return

        def note(number: int, frame: object) -> None:
            again, self.interrupted = self.interrupted, True
            if number == signal.SIGINT if again else self._at_once:
                raise KeyboardInterrupt

        former = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in former.items():
                signal.signal(number, handler)

    @contextmanager
    def stopping_at_once(self) -> Iterator[None]:
        """In a block that changes no weight, a signal need not wait."""
        self._at_once = True
        try:
            if self.interrupted:
                raise KeyboardInterrupt
            yield
        finally:
            self._at_once = False
