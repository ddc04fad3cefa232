"""Brings a dataset's official files, or else its Hub copy, into the cache."""

import logging
import os
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import filelock
import msgspec

from ..atomic import new_file, writing
from ..errors import DataError, DownloadError
from ..places import cache_folder
from ..plugins import Converter, Download, HubCopy
from .files import SourceFile, is_archive, members
from .hashes import has_hash, matches
from .locate import SplitSource, hub_split, locate
from .transfer import TransferError, Transfers

log = logging.getLogger(__name__)


class _LargeFile(msgspec.Struct):
    oid: str


class _HubFile(msgspec.Struct):
    """An entry of the Hub's listing of a repository."""

    path: str
    oid: str
    size: int = 0
    lfs: _LargeFile | None = None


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
        if hub is None or split not in hub.splits:
            return None
        folder = self._folder / "hub" / hub.revision
        shards = []
        for entry in self._hub_listing(hub, folder / "files.json", online):
            place = PurePosixPath(entry.path)
            if place.suffix != ".parquet" or hub_split(place) != split:
                continue
            download = Download(
                entry.path,
                (split,),
                (f"{_hub_address()}/datasets/{hub.repo}/resolve/{hub.revision}",),
                entry.size,
                sha256=entry.lfs.oid if entry.lfs else None,
                git_blob=entry.oid,
            )
            # Only the last part of a path that the server names is used, so it stays in the cache.
            shards.append(SourceFile(folder / split / place.name))
            if not self._have(download, shards[-1].path, online):
                return None
        return SplitSource(tuple(shards), hub=True) if shards else None

    def _hub_listing(self, hub: HubCopy, kept: Path, online: bool) -> list[_HubFile]:
        if not online:
            try:
                return msgspec.json.decode(kept.read_bytes(), type=list[_HubFile])
            except (OSError, msgspec.DecodeError):
                return []
        tree = f"{_hub_address()}/api/datasets/{hub.repo}/tree/{hub.revision}/{hub.folder}"
        url = f"{tree.rstrip('/')}?recursive=true"
        if url in self._faults:
            return []
        try:
            listing = msgspec.convert(self._transfers.json(url), list[_HubFile])
        except TransferError as error:
            self._faults[url] = str(error)
            return []
        except msgspec.ValidationError:
            self._faults[url] = "sent no list of files"
            return []
        listing.sort(key=lambda entry: entry.path)
        with new_file(kept) as draft:
            draft.write_bytes(msgspec.json.encode(listing))
        return listing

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


def _hub_address() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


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
