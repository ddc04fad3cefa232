"""Finds the file of each split in a user's folder, archive or Hub dataset."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from ...errors import DataError, DownloadError
from ...files.source import SourceFile
from ...tables.splits import SPLITS, split_mentioned
from ..locate import SHARD_NUMBER, SplitSource, files_under, without_predictions
from .records import ENDINGS

# What `datasets` keeps beside its data.
_BOOKKEEPING = re.compile(r"dataset_(info|infos|dict)\.json|state\.json|cache-.*")


def custom_splits(root: Path, subset: str | None) -> dict[str, SplitSource]:
    """A split is one file, its shards, or the files of one folder that is named for it."""
    found: dict[str, list[tuple[object, SourceFile]]] = defaultdict(list)
    depth = len(SourceFile(root).place.parts)
    for file in files_under(root):
        place = PurePosixPath(*file.place.parts[depth:])
        if place.suffix not in ENDINGS or _BOOKKEEPING.fullmatch(place.name):
            continue
        if subset and not re.search(
            rf"(?<![a-z0-9]){re.escape(subset.lower())}(?![a-z0-9])", str(place)
        ):
            continue
        # A folder counts only if its whole name is a split's, unlike driving_test or train_data.
        split = split_mentioned(place.parent.name) if place.parent.name.isalpha() else None
        if split and split_mentioned(place.name) in (None, split):
            found[split].append(((place.parent, place.suffix), file))
        elif split := split_mentioned(place.name):
            found[split].append(
                ((place.parent, re.sub(SHARD_NUMBER + "(-[0-9a-f]+)?", "", place.name)), file)
            )
    splits = {file: split for split, files in found.items() for _, file in files}
    kept = set(without_predictions(splits, SourceFile(root).place))
    found = {s: own for s, files in found.items() if (own := [f for f in files if f[1] in kept])}
    for split, files in found.items():
        if len(rivals := dict(files)) > 1:
            named = ", ".join(map(str, list(rivals.values())[:4]))
            raise DataError(
                f"Several files could be the {split} split: {named}. "
                "Convert one of them, or give a part of its path with --subset."
            )
    if not found:
        raise DataError(
            f"No file in {root} is named for a split{f' and for {subset}' * bool(subset)}. Name "
            "them train, validation and test, or convert one file."
        )
    return {s: SplitSource(tuple(file for _, file in found[s])) for s in SPLITS if s in found}


def is_hub_id(text: str) -> bool:
    path = Path(text)
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text) and not text.lower().endswith(
        (*ENDINGS, ".gz")
    )
    return bool(named) and not path.parent.exists()


def from_hub(repo: str, subset: str | None) -> Path:
    """The repository's data files. Its scripts are neither fetched nor run."""
    from ...files.http import TransferError, hub_snapshot

    part = f"*{subset}*" if subset else "*"
    try:
        return hub_snapshot(repo, [f"{part}{end}{gz}" for end in ENDINGS for gz in ("", ".gz")])
    except TransferError as error:
        raise DownloadError(
            f"{repo} is not a file here, and {error}. Check the path or the id, and the network."
        ) from error
