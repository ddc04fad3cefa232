"""Writes a dataset's tables, all or none."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from ..atomic import new_file
from ..convert_options import ConvertOptions
from ..errors import DataError, UsageError
from ..tables.info import TableInfo
from ..tables.reading import DamagedTable, NewerTable, info_if_unchanged
from .feeds import Feed
from .origin import Origin
from .results import ConvertedTable
from .split_writer import write_split

log = logging.getLogger(__name__)


def convert_splits(
    origin: Origin, targets: dict[str, Path], options: ConvertOptions
) -> list[ConvertedTable]:
    """Write all the tables, or none if a source is faulty. One that is not found stops no other."""
    sources = {split: origin.find(split) for split in targets}
    found = [split for split, source in sources.items() if source]
    if not found:
        raise origin.failure(list(targets))
    tables, feed = [], Feed(origin, options, found[0])
    with ExitStack() as drafts:
        for split, source in sources.items():
            if source is None:
                continue
            path = targets[split]
            if path.exists() and any(path.samefile(file) for file in source.paths):
                raise UsageError(f"{path} is the source itself. Choose another place with --out.")
            info = write_split(drafts.enter_context(new_file(path)), origin, feed, split, source)
            tables.append(ConvertedTable.of(path, info))
    if missing := [split for split, source in sources.items() if source is None]:
        for table in tables:
            log.info(f"Wrote {table.path} ({table.rows:,} rows).")
        raise origin.failure(missing)
    return tables


def refuse_to_lose(path: Path, is_ours: Callable[[TableInfo], bool], in_work_folder: bool) -> None:
    """Only what this same conversion made earlier is replaced unasked."""
    if not path.exists():
        return
    try:
        info = info_if_unchanged(path)
        replaceable = info is not None and is_ours(info)
    except NewerTable:
        raise
    except DataError as error:
        replaceable = in_work_folder and isinstance(error, DamagedTable)
    if not replaceable:
        raise UsageError(
            f"{path} was made from something else, or was edited since. Move it, or give "
            "--overwrite to replace it."
        )
