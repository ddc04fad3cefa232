"""Finds each split's files in a folder, an archive or a single file."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError, UsageError
from ..files.names import folded
from ..files.paths import holds_results
from ..files.source import COLUMNAR, SourceFile, is_archive, members
from ..plugins import Converter
from ..tables.splits import split_mentioned

log = logging.getLogger(__name__)

_WORD = re.compile(r"preds?|predictions?|predicted|submissions?")
#: Fields that only what `predict` writes, and lm-evaluation-harness's samples, have.
_OUTPUT_FIELDS = {"ranking", "probabilities"}, {"noanswerprobability"}, {"filteredresps"}
_FIELD = re.compile(r'"([\w -]+)"\s*:')


def without_predictions(files: dict[SourceFile, str], root: PurePosixPath) -> list[SourceFile]:
    """`files` has each one's split. Predictions are known by their name, or by their columns."""

    def is_named_so(file: SourceFile) -> bool:
        folders = file.place.parent.parts[len(root.parts) :]
        return any(map(_WORD.fullmatch, (*re.findall("[a-z]+", file.place.stem), *folders)))

    # A dataset may be about predictions, and may keep a model's answer beside each question.
    named = set() if all(map(is_named_so, files)) else set(filter(is_named_so, files))
    columns = {file: set(map(folded, _first_names(file))) for file in files}
    suspects = named | {file for file in files if any(map(_WORD.fullmatch, columns[file]))}
    supplied = {split for file, split in files.items() if file not in suspects}
    kept = []
    for file, split in files.items():
        if (
            file in named
            or any(fields <= columns[file] for fields in _OUTPUT_FIELDS)
            or (file in suspects and (split in supplied or len(columns[file]) <= 3))
        ):
            log.info(f"{file} is left out, as it holds predictions. To convert it, name it alone.")
        else:
            kept.append(file)
    return kept


def _first_names(file: SourceFile) -> list[str]:
    """A file that cannot be read is reported when it is converted."""
    with suppress(DataError, pa.ArrowException):
        if file.place.suffix == ".parquet":
            with file.open(as_input=False) as stream:
                return list(pq.read_schema(stream).names)
        if file.place.suffix not in COLUMNAR:
            with file.open(as_input=False) as stream:
                line = stream.readline(2**20).decode("utf-8-sig", "replace")
            if line.lstrip().startswith(("{", "[")):
                return _FIELD.findall(line)
            cells = [cell.strip('" \r\n') for cell in re.split(r"[,;\t|]", line)]
            # A first line with a sentence is a question, and not a header.
            return [] if any(cell.count(" ") > 2 for cell in cells) else cells
    return []


_DEEPEST_FOLDER = 4
SHARD_NUMBER = r"\d+-of-\d+|^\d+(?=\.)"


@dataclass(frozen=True)
class SplitSource:
    """One file, or the shards of one, and the labels where they stand apart."""

    data: tuple[SourceFile, ...]
    labels: SourceFile | None = None
    #: The Hub repository and revision, where the files were downloaded from there.
    hub: bool = False

    @property
    def paths(self) -> list[Path]:
        """The files on disk. An archive stands for its members."""
        files = (*self.data, self.labels) if self.labels else self.data
        return list(dict.fromkeys(file.path for file in files))


def labels_name(data: SourceFile) -> str:
    return f"{data.place.stem}-labels.lst"


def hub_split(place: PurePosixPath) -> str | None:
    """The split of a file in the Hub's layouts, which name it in the file or in its folder."""
    if place.suffix not in COLUMNAR:
        return None
    return split_mentioned(place.name) or split_mentioned(place.parent.name)


def locate(converter: Converter, root: Path, split: str | None = None) -> dict[str, SplitSource]:
    """The splits that `root` holds, or only `split`. A single file is that split by any name."""
    if not root.exists():
        raise UsageError(f"{root} does not exist. Check the path.")
    if root.is_dir() or is_archive(root):
        files = list(files_under(root))
        wanted = [split] if split else converter.files
        chosen = {name: _choose(converter, name, files) for name in wanted}
    else:
        file = SourceFile(root)
        files = [SourceFile(path) for path in root.parent.iterdir()]
        chosen = {split or _split_of(converter, file): (file,)}
    by_place = {file.place: file for file in files}
    return {
        name: SplitSource(data, by_place.get(data[0].place.with_name(labels_name(data[0]))))
        for name, data in chosen.items()
        if data
    }


def files_under(root: Path) -> Iterator[SourceFile]:
    if root.is_file():
        yield from members(root) if is_archive(root) else [SourceFile(root)]
        return
    for folder, folders, names in os.walk(root, followlinks=True):
        deep = len(Path(folder).relative_to(root).parts) >= _DEEPEST_FOLDER
        inner = (name for name in folders if not _is_skipped(Path(folder, name)))
        folders[:] = [] if deep else sorted(inner)
        for name in sorted(names):
            if not name.startswith("."):
                yield from files_under(Path(folder, name))


def _is_skipped(folder: Path) -> bool:
    """A work folder or a run may lie among the sources, and holds files named for splits."""
    return folder.name.startswith(".") or holds_results(folder)


def _has_name(file: SourceFile, name: str) -> bool:
    return file.place.name == name.lower().removesuffix(".gz")


def _split_of(converter: Converter, file: SourceFile) -> str:
    for split, names in converter.files.items():
        if any(_has_name(file, name) for name in names):
            return split
    if mentioned := hub_split(file.place) or split_mentioned(file.place.name):
        return mentioned
    raise UsageError(f"The name of {file} does not tell its split. Give it with --split.")


def _choose(converter: Converter, split: str, files: list[SourceFile]) -> tuple[SourceFile, ...]:
    # Two official archives may both hold a split. It comes from the one that is declared for it.
    others = {download.name for download in converter.downloads if split not in download.splits}
    for name in converter.files.get(split, ()):
        named = [file for file in files if _has_name(file, name)]
        if named := [file for file in named if file.path.name not in others] or named:
            if len(named) > 1 and len({file.content_hash() for file in named}) > 1:
                raise _ambiguous(converter, split, named)
            return (max(named, key=lambda file: file.member is not None),)
    return _hub_shards(converter, split, files)


def _hub_shards(
    converter: Converter, split: str, files: list[SourceFile]
) -> tuple[SourceFile, ...]:
    shards = [file for file in files if hub_split(file.place) == split]
    if converter.hub and converter.hub.folder:
        shards = [file for file in shards if converter.hub.folder in file.place.parts] or shards
    # `datasets` keeps the results of `map` and `filter` beside the data.
    shards = [file for file in shards if not file.place.name.startswith("cache-")]
    if shards:
        common = PurePosixPath(os.path.commonpath([file.place.parent for file in shards]))
        shards = without_predictions(dict.fromkeys(shards, split), common)
    if len({(file.place.parent, re.sub(SHARD_NUMBER, "", file.place.name)) for file in shards}) > 1:
        raise _ambiguous(converter, split, shards)
    return tuple(sorted(shards, key=lambda file: file.place))


def _ambiguous(converter: Converter, split: str, files: list[SourceFile]) -> DataError:
    return DataError(
        f"Several different files could be the {split} split of {converter.name}: "
        f"{', '.join(map(str, files))}. Name the right one, or its folder, with --from."
    )
