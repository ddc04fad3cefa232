"""Finds the file of each split in a user's folder, archive or Hub dataset."""

import codecs
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

from ...errors import DataError, DownloadError
from ...files import limits
from ...files.source import SourceFile
from ...tables.splits import SPLITS, split_mentioned
from ..locate import SHARD_NUMBER, SplitSource, files_under, without_predictions
from ..options import ConvertOptions
from .columns import names_a_prompt
from .records import ENDINGS

# What `datasets` keeps beside its data.
_BOOKKEEPING = re.compile(r"dataset_(info|infos|dict)\.json|state\.json|cache-.*")
_ABOUT = re.compile(r"(readme|licen[cs]e)\b.*|\._.*")
#: An archive's list of files is read again for each file that is opened.
_MEMBERS = 1000


def custom_splits(root: Path, subset: str | None) -> dict[str, SplitSource]:
    """A split is one file, its shards, or the files of one folder that is named for it."""
    found: dict[str, list[tuple[object, SourceFile]]] = defaultdict(list)
    places = _data_files(root, subset)
    if len(places) > _MEMBERS and sum(bool(file.member) for file in places) > _MEMBERS:
        raise DataError(f"{root} has over {_MEMBERS:,} data files in an archive. Unpack it first.")
    small = _has_a_record_in_each(list(places))
    for file, place in places.items():
        if small:
            folders = (part for part in (root.name, *place.parent.parts)[::-1] if part.isalpha())
            named = next(filter(None, map(split_mentioned, (*folders, place.name))), None)
            found[named or ""].append((place.suffix, file))
            continue
        # A folder counts only if its whole name is a split's, unlike driving_test or train_data.
        split = split_mentioned(place.parent.name) if place.parent.name.isalpha() else None
        if split and split_mentioned(place.name) in (None, split):
            found[split].append(((place.parent, place.suffix), file))
        elif split := split_mentioned(place.name):
            found[split].append(
                ((place.parent, re.sub(SHARD_NUMBER + "(-[0-9a-f]+)?", "", place.name)), file)
            )
    unnamed = found.pop("", []) or [(None, file) for file in places if len(places) == 1]
    if unnamed and not found:
        found[split_mentioned(root.name) or "train"] = unnamed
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


def _data_files(root: Path, subset: str | None) -> dict[SourceFile, PurePosixPath]:
    """Each with its place inside `root`."""
    depth = len(SourceFile(root).place.parts)
    places = {file: PurePosixPath(*file.place.parts[depth:]) for file in files_under(root)}
    wanted = rf"(?<![a-z0-9]){re.escape(subset.lower())}(?![a-z0-9])" if subset else ""
    return {
        file: place
        for file, place in places.items()
        if place.suffix in ENDINGS
        and not (_BOOKKEEPING.fullmatch(place.name) or _ABOUT.fullmatch(place.name))
        and re.search(wanted, str(place))
    }


def _has_a_record_in_each(files: list[SourceFile]) -> bool:
    """Whether each question or passage has a JSON file of its own, as in RACE."""

    def is_one_record(file: SourceFile) -> bool:
        with suppress(DataError, msgspec.DecodeError, RecursionError):
            if file.place.suffix in (".json", ".txt"):
                with file.open(as_input=False) as stream:
                    content = stream.read(limits.MIB).removeprefix(codecs.BOM_UTF8)
                names = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
                return names_a_prompt([*names], ConvertOptions()) or "questions" in names
        return False

    return len(files) > 1 and all(map(is_one_record, (*files[:2], files[-1])))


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
