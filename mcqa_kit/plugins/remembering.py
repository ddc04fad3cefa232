"""Keeps a metric's costly values in the cache folder."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from ..atomic import new_file
from ..draws import digest
from ..errors import StorageError
from ..places import cache_folder
from ..version import __version__


def remembered(key: object, compute: Callable[[], list[float]]) -> list[float]:
    """`key` holds all that the values depend on. A damaged or unwritable cache only costs time."""
    path = cache_folder() / "values" / f"{digest(__version__, key)}.json"
    with suppress(OSError, msgspec.DecodeError):
        check, values = msgspec.json.decode(path.read_bytes(), type=tuple[str, list[float]])
        if check == digest(values):
            return values
    values = compute()
    with suppress(StorageError), new_file(path) as draft:
        draft.write_bytes(msgspec.json.encode((digest(values), values)))
    return values
