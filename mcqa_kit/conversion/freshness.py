"""Keeps a work folder's table in step with its source and its converter."""

import logging
from pathlib import Path

from ..convert_options import ConvertOptions
from ..errors import DataError, DownloadError
from ..plugins import Converter
from ..plugins.registry import find_converter
from ..sources.locate import SplitSource
from ..tables.info import TableInfo
from ..tables.reading import Table, open_table
from .dataset_writer import convert_splits
from .origin import Origin
from .own_files import OwnOrigin, own_converter
from .provenance import code_hash, source_hashes

log = logging.getLogger(__name__)


def current(table: Table, converter: Converter) -> Table:
    """The table, converted again with its own options if what it was made from has changed."""
    info = table.info
    if info.converter != converter.name:
        return table
    origin = _origin_now(info, converter)
    source = _source_in(origin, info.split)
    change = _change(info, converter, origin, source)
    if origin.path and source is None:
        log.warning(
            f"{table.path} is used as it is: its source is not in {origin.path}, so it "
            f"cannot be checked{f', though {change}' if change else ''}."
        )
        return table
    if change is None:
        return table
    log.warning(f"Converting {info.dataset} {info.split} again, as {change}.")
    try:
        convert_splits(origin, {info.split: table.path}, ConvertOptions(**info.options))
    except DownloadError:
        log.warning(f"Its source cannot be downloaded now, so {table.path} is used as it is.")
        return table
    return open_table(table.path)


def converter_of(info: TableInfo) -> Converter | None:
    if info.converter and info.provenance == "own" and info.chosen:
        return own_converter(info.converter)
    return find_converter(info.converter or "")


def as_it_is(table: Table) -> Table:
    """A table that was named by its path is never rewritten, but the user hears if it is stale."""
    info = table.info
    if converter := converter_of(info):
        origin = _origin_now(info, converter)
        if change := _change(info, converter, origin, _source_in(origin, info.split)):
            log.warning(f"{table.path} is used as it is, though {change}. Convert it again.")
    return table


def _source_in(origin: Origin, split: str) -> SplitSource | None:
    try:
        return origin.find(split) if origin.path and origin.path.exists() else None
    except DataError:
        return None


def _change(
    info: TableInfo, converter: Converter, origin: Origin, source: SplitSource | None
) -> str | None:
    if source and [s.sha256 for s in source_hashes(source)] != [s.sha256 for s in info.sources]:
        return f"its source in {origin.path} differs from the one that it was made from"
    return None if info.code == code_hash(converter) else "its converter has changed"


def _origin_now(info: TableInfo, converter: Converter) -> Origin:
    former = Path(info.origin) if info.origin else None
    if converter.own and former:
        return OwnOrigin(converter.name, former, info.options.get("subset"))
    origin = Origin(converter, former if info.chosen else None)
    # A table from a sources folder is not swapped for a download when the setting is dropped.
    origin.path = origin.path or former
    return origin
