"""Decides which stored tables a conversion may replace, and which it must remove."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ..convert_options import ConvertOptions
from ..errors import DataError, UsageError
from ..splits import SPLITS
from ..tables.info import TableInfo
from ..tables.reading import DamagedTable, NewerTable, info_if_unchanged, stated_info
from ..words import folded
from .origin import Origin
from .provenance import source_hashes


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


def is_from(origin: Origin, options: ConvertOptions, split: str, info: TableInfo) -> bool:
    if (info.converter, info.split) != (origin.converter.name, split):
        return False
    if _part(info.options) != _part(options.for_own_files):
        return False
    if not origin.converter.own or (info.origin and info.origin == origin.remembered):
        return True
    source = origin.find(split)
    hashes = [each.sha256 for each in source_hashes(source)] if source else []
    return hashes == [each.sha256 for each in info.sources]


def superseded(
    folder: Path,
    origin: Origin,
    options: ConvertOptions,
    splits: Collection[str],
    *,
    one_split: bool,
    overwrite: bool,
) -> list[Path]:
    """The dataset's other tables in `folder` that must go once `splits` are written there.

    A source with several splits stands for the whole dataset. A single file adds one split, and
    ends only those that came from the same source as the table that it replaces.
    """
    stored = stored_tables(folder, origin.converter.name)
    sources = {split: (info.origin, _part(info.options)) for split, info in stored.items()}
    ours = origin.remembered, _part(options.for_own_files)
    replaced = {source for split, source in sources.items() if split in splits and source[0]}
    whole, found = origin.is_whole_dataset and not one_split, []
    for split, source in ((s, each) for s, each in sources.items() if s not in splits):
        same_folder = origin.converter.own and origin.is_folder and ours[0] and source[0] == ours[0]
        clashes = same_folder and (whole or source != ours)
        if clashes and not overwrite:
            cause = "no longer has" if source == ours else "gave with another --subset or --sheet"
            raise UsageError(
                f"{origin.converter.name} has a {split} split that {origin.path} {cause}. Choose "
                "another --name, or give --overwrite to remove that split."
            )
        if overwrite and (clashes or whole or (not one_split and source in replaced - {ours})):
            found.append(folder / f"{split}.parquet")
    return found


def stored_tables(folder: Path, dataset: str) -> dict[str, TableInfo]:
    """By split, the tables in the folder that were converted under this name."""
    found = {}
    for split in SPLITS:
        try:
            info = stated_info(folder / f"{split}.parquet")
        except NewerTable:
            raise
        except DataError:
            continue
        if info and info.dataset == dataset:
            found[split] = info
    return found


def _part(options: dict[str, Any]) -> tuple[str, ...]:
    """Which part of its source a table holds."""
    return tuple(folded(options.get(name, "")) for name in ("subset", "sheet"))
