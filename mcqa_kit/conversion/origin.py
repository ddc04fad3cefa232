"""Where one dataset's source files come from."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DataError, McqaError, UsageError
from ..places import sources_folder
from ..plugins import Converter
from ..sources.files import is_archive
from ..sources.locate import SplitSource, locate
from ..words import folded

if TYPE_CHECKING:
    from ..sources.download import Downloader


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
    def remembered(self) -> str | None:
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
        from ..sources.download import Downloader

        return Downloader(self.converter)


def _in_sources_folder(converter: Converter) -> Path | None:
    root = sources_folder()
    if root is None:
        return None
    if not root.is_dir():
        raise UsageError(f"MCQA_KIT_SOURCES is {root}, which is no folder. Correct or unset it.")
    folders = {folded(path.name): path for path in sorted(root.iterdir()) if path.is_dir()}
    names = map(folded, (converter.name, *converter.aliases))
    return next((folders[name] for name in names if name in folders), None)
