"""Where a dataset's source files come from: a download, a sources folder, or a user's own data."""

import functools
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import DataError, McqaError, UsageError
from ..files.names import folded
from ..files.paths import PathLike, as_path, sources_folder, tables_folder
from ..files.source import SourceFile, is_archive
from ..plugins import Converter
from ..plugins.registry import find_converter, unknown_dataset
from ..tables.splits import split_mentioned
from .custom.in_memory import as_folder
from .custom.splits import custom_splits, from_hub, is_hub_id
from .locate import SplitSource, locate
from .options import ConvertOptions

if TYPE_CHECKING:
    from .download import Downloader


class Origin:
    """The path that the user chose, else the bundled data, the sources folder or a download."""

    def __init__(self, converter: Converter, chosen: Path | None = None) -> None:
        self.converter = converter
        self.chosen = chosen is not None
        self.path = chosen or converter.bundled or _in_sources_folder(converter)

    @property
    def is_folder(self) -> bool:
        """Whether it can give several splits."""
        path = self.path
        return path is None or path.is_dir() or (path.exists() and is_archive(path))

    @property
    def is_whole_dataset(self) -> bool:
        """Whether the splits that it gives are all that the dataset has."""
        return self.is_folder

    @property
    def location(self) -> str | None:
        """Where a table looks for its source later."""
        return str(self.path.resolve()) if self.path else None

    def splits(self) -> list[str]:
        """The splits that may be asked for."""
        if self.path is None:
            return list(self.converter.files)
        if found := list(locate(self.converter, self.path)):
            return found
        names = [names[0] for names in self.converter.files.values()]
        raise DataError(
            f"{self.path} holds no file of {self.converter.name}. Its files are called "
            f"{', '.join(names)}; name a file that is called otherwise with --from and --split."
        )

    def find(self, split: str) -> SplitSource | None:
        if self.path is None:
            return self._downloader.fetch(split)
        return locate(self.converter, self.path, split).get(split)

    def failure(self, splits: list[str]) -> McqaError:
        """The error for splits that `find` did not find."""
        name, files = self.converter.name, self.converter.files
        if absent := [split for split in splits if split not in files]:
            return UsageError(f"{name} has no {absent[0]} split. It has {', '.join(files)}.")
        if self.path is None:
            return self._downloader.failure(splits)
        return UsageError(
            f"{self.path} has no {splits[0]} split of {name}. Put {files[splits[0]][0]} there, or "
            f"choose from {', '.join(self.splits())}."
        )

    @functools.cached_property
    def _downloader(self) -> "Downloader":
        from .download import Downloader

        return Downloader(self.converter)


def _in_sources_folder(converter: Converter) -> Path | None:
    root = sources_folder()
    if root is None:
        return None
    if not root.is_dir():
        raise UsageError(f"MCQA_KIT_SOURCES is {root}, which is not a folder. Correct or unset it.")
    folders = {folded(path.name): path for path in sorted(root.iterdir()) if path.is_dir()}
    names = map(folded, (converter.name, *converter.aliases))
    return next((folders[name] for name in names if name in folders), None)


def custom_converter(name: str) -> Converter:
    return Converter(name=name, files={}, own=True)


class CustomOrigin(Origin):
    """A user's file, which is any split that it is asked for, or a folder or archive of splits."""

    path: Path

    def __init__(
        self,
        name: str,
        path: Path,
        subset: str | None,
        *,
        lasting: bool = True,
        one_table: bool = False,
    ) -> None:
        """Data in memory is not `lasting`, and its folder may stand for just `one_table`."""
        super().__init__(custom_converter(name), path)
        self._subset, self.chosen, self._one_table = subset, lasting, one_table

    @property
    def is_whole_dataset(self) -> bool:
        return self.is_folder and not self._one_table

    @property
    def location(self) -> str | None:
        return super().location if self.chosen else None

    def splits(self) -> list[str]:
        return list(self._sources) if self.is_folder else [split_of(self.path)]

    def find(self, split: str) -> SplitSource | None:
        if not self.is_folder:
            return SplitSource((SourceFile(self.path),))
        source = self._sources.get(split)
        if source and not self.chosen:
            return SplitSource((replace(source.data[0], unit="row", title=f"The {split} data"),))
        return source

    def failure(self, splits: list[str]) -> UsageError:
        return UsageError(
            f"{self.path} has no {splits[0]} split. It has {', '.join(self.splits())}."
        )

    @functools.cached_property
    def _sources(self) -> dict[str, SplitSource]:
        return custom_splits(self.path, self._subset)


def checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UsageError(f"--name cannot be {name!r}. Use letters, digits, _, - and dots.")
    if taken := find_converter(name):
        raise UsageError(
            f"{taken.name} is the name of a known dataset. Choose another --name or, if this is "
            f"its file, run `mcqa-kit convert {shlex.quote(taken.name)} --from FILE`."
        )
    return name


def name_of(file: Path) -> str:
    """A folder has no ending to drop: quiz.v1 and quiz.v2 are two names."""
    name = file.resolve().name if file.is_dir() else Path(file.name.removesuffix(".gz")).stem
    return re.sub(r"[^\w.-]+", "_", name)[:100]


def split_of(file: Path) -> str:
    return split_mentioned(file.name) or "train"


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
            yield CustomOrigin(checked_name(name), folder, None, lasting=False, one_table=one_table)
        return
    path = as_path(dataset)
    on_hub = isinstance(dataset, str) and is_hub_id(dataset)
    if name:
        if not (on_hub or path.exists()):
            raise UsageError(f"{path} does not exist. Check the path.")
        name, subset = checked_name(name), options.subset
        yield CustomOrigin(name, from_hub(str(dataset), subset) if on_hub else path, subset)
    elif isinstance(dataset, str) and (converter := find_converter(dataset)):
        yield Origin(converter, as_path(source) if source else None)
    elif on_hub or path.exists():
        raise UsageError(f"{dataset} is not a known dataset. Say what to call it with --name.")
    elif (tables_folder(workdir) / path).is_dir():
        raise UsageError(f"{path} is converted already. Give --to, or its file with --name.")
    else:
        raise unknown_dataset(str(dataset))
