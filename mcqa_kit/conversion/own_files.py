"""A user's own file as a dataset."""

import functools
import re
import shlex
from dataclasses import replace
from pathlib import Path

from ..errors import UsageError
from ..own.splits import own_splits
from ..plugins import Converter
from ..plugins.registry import find_converter
from ..sources.files import SourceFile
from ..sources.locate import SplitSource
from ..splits import split_mentioned
from .origin import Origin


def own_converter(name: str) -> Converter:
    return Converter(name=name, files={}, own=True)


class OwnOrigin(Origin):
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
        super().__init__(own_converter(name), path)
        self._subset, self.chosen, self._one_table = subset, lasting, one_table

    @property
    def is_whole_dataset(self) -> bool:
        return self.is_folder and not self._one_table

    @property
    def remembered(self) -> str | None:
        return super().remembered if self.chosen else None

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
        return own_splits(self.path, self._subset)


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
