"""Brings a dataset's official files, or else its Hub copy, into the cache."""

import logging
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

import filelock

from ..errors import DataError, DownloadError
from ..files.atomic import new_file, writing
from ..files.http import TransferError, Transfers, hub_snapshot
from ..files.paths import cache_folder
from ..files.source import SourceFile, is_archive, members
from ..plugins import Converter, Download
from .locate import SplitSource, hub_split, locate
from .provenance import has_hash, matches

log = logging.getLogger(__name__)


class Downloader:
    """Fetches the splits of one dataset, and remembers what failed."""

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._folder = cache_folder() / "downloads" / converter.name
        self._transfers = Transfers()
        self._faults: dict[str, str] = {}

    def fetch(self, split: str) -> SplitSource | None:
        """A split's files: from the cache if either source is there, else from the network."""
        for online in (False, True):
            if source := self._official(split, online) or self._hub_copy(split, online):
                return source
        return None

    def failure(self, splits: Iterable[str]) -> DownloadError:
        """The error for splits that could not be fetched: what was tried, and what to do."""
        name, missing = self._converter.name, list(splits)
        lines = [f"Could not download {name} ({', '.join(missing)})."]
        lines += [f"  {url} {fault}." for url, fault in self._faults.items()]
        wanted = [d for d in self._converter.downloads if set(d.splits) & set(missing)]
        if wanted:
            lines.append(f"Get these files by other means and put them in {self._folder}:")
            lines += [f"  {d.name}" + (f", from {d.urls[0]}" if d.urls else "") for d in wanted]
        command = f"mcqa-kit convert {shlex.quote(name)} --from FOLDER"
        lines.append(f"If you have its files, run `{command}`.")
        return DownloadError("\n".join([*lines, self._converter.note]).rstrip())

    def _official(self, split: str, online: bool) -> SplitSource | None:
        downloads = [d for d in self._converter.downloads if split in d.splits]
        if not downloads or not all(
            self._have(d, self._folder / d.name, online) for d in downloads
        ):
            return None
        return locate(self._converter, self._folder / downloads[0].name, split).get(split)

    def _hub_copy(self, split: str, online: bool) -> SplitSource | None:
        hub = self._converter.hub
        if (
            hub is None
            or split not in hub.splits
            or (name := f"The Hub's {hub.repo}") in self._faults
        ):
            return None
        inside = f"{hub.folder}/" * bool(hub.folder)
        try:
            root = hub_snapshot(hub.repo, [f"{inside}*{split}*.parquet"], hub.revision, online)
        except TransferError as error:
            if online:
                self._faults[name] = str(error)
            return None
        files = map(SourceFile, sorted((root / hub.folder).rglob("*.parquet")))
        shards = tuple(file for file in files if hub_split(file.place) == split)
        # A download that was interrupted leaves some of the shards in the cache.
        counts = {int(n) for file in shards for n in re.findall(r"\d-of-(\d+)", file.place.name)}
        return SplitSource(shards, hub=True) if shards and counts <= {len(shards)} else None

    def _have(self, download: Download, path: Path, online: bool) -> bool:
        """Whether a sound copy is at `path`, after fetching it if that is allowed."""
        if _is_sound(path, download):
            return True
        if not online or not download.urls:
            if path.exists():
                self._faults[str(path)] = "is in the cache but has the wrong hash"
            return False
        with writing(path), filelock.FileLock(path.with_name(f".{path.name}.lock")):
            # Another process may have fetched it while this one waited.
            return _is_sound(path, download) or any(
                self._try(url, download, path) for url in download.urls if url not in self._faults
            )

    def _try(self, url: str, download: Download, path: Path) -> bool:
        try:
            with new_file(path) as draft:
                self._transfers.save(url, draft, f"Downloading {path.name}", download.size)
                if not _is_sound(draft, download):
                    raise TransferError("sent a damaged file, or one with the wrong hash")
        except TransferError as error:
            self._faults[url] = str(error)
            return False
        log.info(f"Downloaded {url}")
        return True


def _must_match(download: Download) -> bool:
    return download.firm and has_hash(download)


def _is_sound(path: Path, download: Download) -> bool:
    if not path.is_file():
        return False
    if _must_match(download):
        return matches(path, download)
    try:
        # With no hash to hold it to, an archive must at least open.
        return not is_archive(Path(download.name)) or bool(members(path))
    except DataError:
        return False
