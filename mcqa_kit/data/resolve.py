"""From what a user calls a dataset to its tables."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ..errors import McqaError, UsageError
from ..files.hashing import digest
from ..files.paths import PathLike, as_path, tables_folder, work_folder
from ..jobs import as_job
from ..plugins.registry import find_converter, unknown_dataset
from ..tables.reading import is_table, open_table, stated_info
from ..tables.schema import arrow_schema
from ..tables.splits import SPLITS
from .custom.in_memory import Dataset as Dataset
from .custom.in_memory import is_in_memory, is_path, stored_dataset
from .derived import SUFFIX, TO_CHOICE, ChoiceTables
from .options import ConvertOptions
from .origin import CustomOrigin, name_of
from .table_sets import ConvertedTables, CustomTables, Tables, as_it_is
from .writing import convert_splits

if TYPE_CHECKING:
    import datasets

log = logging.getLogger(__name__)

#: One dataset or several. A list of dicts is one.
Datasets = Dataset | Sequence[Dataset]


def tables_of(dataset: Dataset, workdir: PathLike | None) -> Tables:
    """Take a name, a table, a folder of tables, a file or data. A name wins over a path."""
    spec = os.fspath(dataset if is_path(dataset) else stored_dataset(dataset, workdir))
    if isinstance(dataset, str) and (named := _named(spec, workdir)):
        return named
    path = as_path(spec)
    if path.is_dir() and any(is_table(path / f"{split}.parquet") for split in SPLITS):
        return Tables(path.resolve().name, path)
    if path.exists():
        return _of_file(path, workdir)
    if len(path.parts) > 1 or path.suffix:
        raise UsageError(f"{path} does not exist. Check the path.")
    raise unknown_dataset(spec)


def distinct_tables(named: Datasets, workdir: PathLike | None) -> list[Tables]:
    """A dataset that is named in two ways counts once."""
    found = (tables_of(each, workdir) for each in one_or_more(named))
    return list({tables.spec: tables for tables in found}.values())


def on_disk(named: Datasets | None, workdir: PathLike | None) -> list[PathLike] | None:
    """Names and paths alone, which unlike a DataFrame can be tested for truth and compared."""
    if named is None or (isinstance(named, str | list | tuple) and not named):
        return None
    return [e if is_path(e) else stored_dataset(e, workdir) for e in one_or_more(named)]


@overload
def one_or_more(dataset: PathLike | Sequence[PathLike]) -> list[PathLike]: ...
@overload
def one_or_more(dataset: Datasets) -> list[Dataset]: ...
def one_or_more(dataset: Any) -> list[Any]:
    if is_path(dataset) or is_in_memory(dataset):
        return [dataset]
    listed = list({each if is_path(each) else id(each): each for each in dataset}.values())
    if not listed:
        raise UsageError("No dataset was given. `mcqa-kit datasets` lists them.")
    return listed


def _named(name: str, workdir: PathLike | None) -> Tables | None:
    if converter := find_converter(name):
        return ConvertedTables(converter, tables_folder(workdir) / converter.name)
    if Path(name).name != name:
        return None
    stored = CustomTables(name, tables_folder(workdir) / name)
    if not name.endswith(SUFFIX):
        return stored if stored.splits() else None
    parent = name.removesuffix(SUFFIX)
    for split in stored.splits()[:1]:
        info = stated_info(tables_folder(workdir) / name / f"{split}.parquet")
        if info is None or info.converter != TO_CHOICE:
            return stored
        parent = info.origin or parent
    try:
        return ChoiceTables(tables_of(parent, workdir), tables_folder(workdir))
    except McqaError:
        return stored if stored.splits() else None


def _of_file(path: Path, workdir: PathLike | None) -> Tables:
    if is_table(path):
        table = as_it_is(open_table(path))
        among_splits = path.name == f"{table.info.split}.parquet"
        tables = Tables(table.info.dataset, path.parent if among_splits else None, table)
    else:
        origin = CustomOrigin(name_of(path), path, None)
        name, key = origin.converter.name, digest(str(path.resolve()))[:8]
        folder = work_folder(workdir) / "files" / f"{name}-{key}"
        targets = {split: folder / f"{split}.parquet" for split in origin.splits()}
        for gone in (split for split in SPLITS if split not in targets):
            (folder / f"{gone}.parquet").unlink(missing_ok=True)
        if new := {split: target for split, target in targets.items() if not target.exists()}:
            first, *_ = convert_splits(origin, new, ConvertOptions())
            if first.reading:
                log.info(f"{path} is read like this:\n{first.how_read}")
        tables = CustomTables(name, folder)
        tables.named = None if origin.is_folder else next(iter(targets))
    tables.spec = str(path.absolute())
    return tables


@as_job()
def load(
    dataset: Dataset, split: str | None = None, *, workdir: PathLike | None = None
) -> "datasets.Dataset":
    """One split as a `datasets.Dataset`, converted first if need be. By default, validation.

    >>> questions = load("sample", "validation")
    >>> len(questions), len(questions[0]["choices"])
    (120, 3)
    """
    import datasets

    table = tables_of(dataset, workdir).table_to_score(split)
    return datasets.Dataset(
        table.columns().cast(arrow_schema(table.info.kind)),
        info=datasets.DatasetInfo(description=table.info.signature),
        split=datasets.NamedSplit(table.info.split),
        fingerprint=table.info.fingerprint[:16],
    )
