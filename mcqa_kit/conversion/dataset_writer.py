"""Writes a dataset's tables, all or none."""

import logging
from contextlib import ExitStack
from pathlib import Path

from ..atomic import new_file
from ..convert_options import ConvertOptions
from ..errors import UsageError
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
    inputs = [path for source in sources.values() if source for path in source.paths]
    with ExitStack() as drafts:
        for split, source in sources.items():
            if source is None:
                continue
            path = targets[split]
            if path.exists() and any(path.samefile(file) for file in inputs):
                raise UsageError(f"{path} is the source itself. Choose another place with --out.")
            info = write_split(drafts.enter_context(new_file(path)), origin, feed, split, source)
            tables.append(ConvertedTable.of(path, info))
    if missing := [split for split, source in sources.items() if source is None]:
        for table in tables:
            log.info(f"Wrote {table.path} ({table.rows:,} rows).")
        raise origin.failure(missing)
    return tables
