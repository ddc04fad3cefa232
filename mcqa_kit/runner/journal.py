"""Keeps a method's finished work in a file, so that an interrupted evaluation can resume."""

import json
import threading
from collections import UserDict
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files.atomic import writing


class Journal(UserDict[str, Any]):
    """Each process appends to a file of its own, and reads those of all."""

    def __init__(self, folder: Path, key: str, rank: int) -> None:
        super().__init__()
        self._path, self._pattern = folder / f"{key}-{rank}.journal", f"{key}-*.journal"
        self._lock = threading.Lock()
        for path in folder.glob(self._pattern):
            for line in path.read_bytes().splitlines():
                # A process that was killed may have left half a line.
                with suppress(ValueError):
                    self.data |= json.loads(line)

    def __setitem__(self, key: str, value: Any) -> None:
        with self._lock, writing(self._path), self._path.open("a") as file:
            file.write(f"\n{json.dumps({key: value})}")
        self.data[key] = value

    def remove(self) -> None:
        for path in self._path.parent.glob(self._pattern):
            path.unlink(missing_ok=True)
