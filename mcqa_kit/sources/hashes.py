"""Whether a file is the one that a dataset's facts describe."""

from pathlib import Path

from ..checksums import git_blob_id, sha256
from ..plugins import Download


def has_hash(download: Download) -> bool:
    return bool(download.sha256 or download.git_blob)


def matches(path: Path, download: Download) -> bool:
    if download.sha256:
        return sha256(path) == download.sha256
    return git_blob_id(path) == download.git_blob
