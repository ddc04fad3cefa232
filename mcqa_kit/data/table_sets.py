"""A dataset's tables, which are converted on first use and kept current."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import DataError, DownloadError, UsageError
from ..files.source import reading_file
from ..jobs import note_input
from ..plugins import Converter
from ..plugins.registry import find_converter
from ..tables.info import TableInfo
from ..tables.reading import Table, open_table, stated_info
from ..tables.splits import SPLITS, split_named
from .locate import SplitSource
from .options import ConvertOptions
from .origin import CustomOrigin, Origin, custom_converter
from .provenance import code_hash, source_hashes
from .writing import convert_splits

log = logging.getLogger(__name__)


class Tables:
    """The tables of one dataset, as the files `SPLIT.parquet` in one folder."""

    def __init__(self, name: str, folder: Path | None, named: Table | None = None) -> None:
        self.name = name
        #: How a command names this dataset.
        self.spec = str((folder or Path()).absolute())
        self._folder = folder
        #: The split whose own file the user named.
        self.named = named.info.split if named else None
        self._opened = {named.info.split: named} if named else {}

    def splits(self) -> list[str]:
        return [s for s in SPLITS if s in self._opened or self._stored(s)]

    def is_labelled(self, split: str) -> bool:
        return bool(self.table(split).labelled_positions)

    def labelled_splits(self) -> list[str]:
        return [split for split in self.splits() if self.is_labelled(split)]

    def table(self, split: str) -> Table:
        split = split_named(split)
        if split not in self._opened:
            self._opened[split] = self._open(split)
            self._protect_other_splits()
        return self._opened[split]

    def _protect_other_splits(self) -> None:
        """No result may replace a table of this dataset, or the source of one."""
        for path in filter(None, map(self._stored, SPLITS)):
            note_input(path)
            with suppress(DataError):
                if (info := stated_info(path)) and info.origin and (origin := Path(info.origin)):
                    for source in info.sources:
                        note_input(origin / "**" / source.name if origin.is_dir() else origin)

    def table_to_score(self, split: str | None) -> Table:
        """The split that was asked for, else `validation`, else the only labelled one."""
        split = split or self.named
        if split is None and "validation" not in self.splits():
            labelled = self.labelled_splits() or self.splits()
            if len(labelled) > 1:
                raise UsageError(
                    f"{self.name} has no validation split. Choose {' or '.join(labelled)} with "
                    "--split."
                )
            split = labelled[0]
        return self.table(split or "validation")

    def table_for_predictions(self, split: str | None, files: Sequence[Path]) -> Table:
        """Row numbers fit every split, and `predict` takes the test split unless it is told."""
        table = self.table_to_score(split)
        numbered = (
            table.info.kind == "choice" and table.take([0], "source_id")[0]["source_id"] == "0"
        )
        bare = [file for file in files if numbered and _has_bare_ids(file)]
        if bare and not (split or self.named) and "test" in self.splits():
            raise UsageError(f"The ids in {bare[0]} could be of any split. Say which with --split.")
        return table

    def _stored(self, split: str) -> Path | None:
        path = self._folder / f"{split}.parquet" if self._folder else None
        return path if path and path.is_file() else None

    def _open(self, split: str) -> Table:
        if path := self._stored(split):
            return as_it_is(open_table(path))
        raise UsageError(f"{self.spec} has no {split} split. It has {', '.join(self.splits())}.")


def _has_bare_ids(file: Path) -> bool:
    """What `predict` writes as rows, and lm-evaluation-harness's samples, tell their table."""
    if file.suffix.lower() == ".parquet" or not file.is_file():
        return False
    with reading_file(file), file.open("rb") as lines:
        first = lines.readline(2**24)
    return b'"ranking"' not in first and b'"filtered_resps"' not in first


class CustomTables(Tables):
    """The tables in the work folder that were converted from a user's own files."""

    def __init__(self, name: str, folder: Path) -> None:
        super().__init__(name, folder)
        self.spec = name

    def _open(self, split: str) -> Table:
        if path := self._stored(split):
            table = open_table(path)
            converter = converter_of(table.info)
            return current(table, converter) if converter else table
        return super()._open(split)


class ConvertedTables(Tables):
    """The tables of a dataset that has a converter, in the work folder."""

    def __init__(self, converter: Converter, folder: Path) -> None:
        super().__init__(converter.name, folder)
        self.spec = converter.name
        self._converter, self._home = converter, folder

    def splits(self) -> list[str]:
        stored = super().splits()
        if set(stored) >= set(self._converter.files):
            return stored
        origin = self._first_use()[0]
        # A single file that was chosen as one split is no source of the others.
        try:
            offered = [] if stored and not origin.is_folder else origin.splits()
        except DataError:
            if not stored:
                raise
            offered = []
        return [split for split in SPLITS if split in stored or split in offered]

    def is_labelled(self, split: str) -> bool:
        if self._stored(split):
            return super().is_labelled(split)
        return split not in self._converter.hidden

    def _open(self, split: str) -> Table:
        if path := self._stored(split):
            return current(open_table(path), self._converter)
        origin, options = self._first_use()
        if origin.chosen and not origin.is_folder:
            raise UsageError(
                f"{self.name} was converted from {origin.path}, which gives no {split} split. Run "
                f"`mcqa-kit convert {shlex.quote(self.name)} --split {split}`, with --from if you "
                "have its file."
            )
        path = self._home / f"{split}.parquet"
        (made,) = convert_splits(origin, {split: path}, options)
        log.info(f"Converted {self.name} {split}: {made.rows:,} rows.")
        return open_table(path)

    def _first_use(self) -> tuple[Origin, ConvertOptions]:
        """A new split is made as the stored ones were, so that they belong together."""
        for split in super().splits():
            info = stated_info(self._home / f"{split}.parquet")
            if info and info.converter == self.name:
                chosen = Path(info.origin) if info.chosen and info.origin else None
                return Origin(self._converter, chosen), ConvertOptions(**info.options)
        return Origin(self._converter), ConvertOptions()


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
    except DataError as error:
        if source is None or _source_differs(info, source):
            raise
        log.warning(
            f"{table.path} is used as it is, since this release refuses its source. {error}"
        )
        return table
    return open_table(table.path)


def _source_differs(info: TableInfo, source: SplitSource) -> bool:
    return [each.sha256 for each in source_hashes(source)] != [each.sha256 for each in info.sources]


def converter_of(info: TableInfo) -> Converter | None:
    if info.converter and info.provenance == "own" and info.chosen:
        return custom_converter(info.converter)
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
    if source and _source_differs(info, source):
        return f"its source in {origin.path} differs from the one that it was made from"
    return None if info.code == code_hash(converter) else "its converter has changed"


def _origin_now(info: TableInfo, converter: Converter) -> Origin:
    former = Path(info.origin) if info.origin else None
    if converter.own and former:
        return CustomOrigin(converter.name, former, info.options.get("subset"))
    origin = Origin(converter, former if info.chosen else None)
    # A table from a sources folder is not swapped for a download when the setting is dropped.
    origin.path = origin.path or former
    return origin
