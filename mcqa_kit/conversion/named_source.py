"""From what a user gives `convert` or `validate` to the files that it stands for."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..convert_options import ConvertOptions
from ..errors import UsageError
from ..own.elsewhere import as_folder, from_hub, is_hub_id
from ..places import PathLike, as_path, tables_folder
from ..plugins.registry import find_converter, unknown_dataset
from .origin import Origin
from .own_files import OwnOrigin, checked_name


@contextmanager
def origin_of(
    dataset: Any,
    source: PathLike | None,
    name: str | None,
    split: str | None,
    options: ConvertOptions,
    workdir: PathLike | None,
) -> Iterator[Origin]:
    if name and source:
        raise UsageError("--from is for a known dataset. With --name, give your file first.")
    if not isinstance(dataset, str | os.PathLike):
        if not name:
            raise UsageError("Say what to call this data with name=.")
        with as_folder(dataset, split) as folder:
            one_table = not isinstance(dataset, Mapping)
            yield OwnOrigin(checked_name(name), folder, None, lasting=False, one_table=one_table)
        return
    path = as_path(dataset)
    on_hub = isinstance(dataset, str) and is_hub_id(dataset)
    if name:
        if not (on_hub or path.exists()):
            raise UsageError(f"{path} does not exist. Check the path.")
        name, subset = checked_name(name), options.subset
        yield OwnOrigin(name, from_hub(str(dataset), subset) if on_hub else path, subset)
    elif isinstance(dataset, str) and (converter := find_converter(dataset)):
        yield Origin(converter, as_path(source) if source else None)
    elif on_hub or path.exists():
        raise UsageError(f"{dataset} is no known dataset. Say what to call it with --name.")
    elif (tables_folder(workdir) / path).is_dir():
        raise UsageError(f"{path} is converted already. Give --to, or its file with --name.")
    else:
        raise unknown_dataset(str(dataset))
