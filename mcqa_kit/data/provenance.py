"""What a table was made from: which files, which code, and whether the files are official."""

from pathlib import Path

from ..files.hashing import digest, git_blob_id, sha256, source_code
from ..files.source import is_archive
from ..plugins import Converter, Download
from ..tables.info import Provenance, Source
from .locate import SplitSource


def has_hash(download: Download) -> bool:
    return bool(download.sha256 or download.git_blob)


def matches(path: Path, download: Download) -> bool:
    if download.sha256:
        return sha256(path) == download.sha256
    return git_blob_id(path) == download.git_blob


def source_hashes(source: SplitSource) -> list[Source]:
    return [Source(path.name, sha256(path)) for path in source.paths]


#: For each way of reading: a name for the rows that the core now makes from a given source. Change
#: it when those rows change, and stored tables are converted again. Moving code changes none.
REVISIONS = {"choice": "0.1.0", "span": "span-1", "custom": "custom-2", "derived": "derived-1"}


def code_hash(converter: Converter) -> str:
    if converter.own:
        return digest(REVISIONS["custom"], REVISIONS["choice"], REVISIONS["span"])
    if converter.read is None:
        return digest(REVISIONS["span"])
    # `read` may come from another module than these facts, which shape the rows too.
    facts = converter.several_answers, converter.header, converter.bare_columns
    return digest(REVISIONS["choice"], source_code(converter.read), facts)


def judge(
    converter: Converter, split: str, source: SplitSource, rows: int
) -> tuple[Provenance, str | None]:
    """The table's provenance and, for an unofficial one, how it differs."""
    if converter.own:
        return "own", None
    if converter.bundled and all(p.is_relative_to(converter.bundled) for p in source.paths):
        return "sample", None
    known = [d for d in converter.downloads if has_hash(d)]
    if all(any(matches(path, d) for d in known if split in d.splits) for path in source.paths):
        return "official", None
    if rows != converter.rows.get(split, rows):
        return "unofficial", f"has {rows:,} rows, and the official one {converter.rows[split]:,}"
    if source.hub:
        return "hub", None
    # A file of the official one's type, under any name, is either that file or a changed one.
    types = {
        Path(d.name).suffix for d in known if split in d.splits and not is_archive(Path(d.name))
    }
    names = {d.name for d in known if split in d.splits}
    for path in source.paths:
        if path.name in names or path.suffix.lower() in types:
            return "unofficial", f"comes from a {path.name} whose hash is not the one on record"
    return "unverified", None
