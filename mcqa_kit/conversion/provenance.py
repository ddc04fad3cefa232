"""What a table was made from: which files, which code, and whether the files are official."""

import inspect
from pathlib import Path

from ..checksums import sha256
from ..draws import digest
from ..plugins import Converter
from ..sources.files import is_archive
from ..sources.hashes import has_hash, matches
from ..sources.locate import SplitSource
from ..tables.info import Provenance, Source
from ..version import __version__

_TARGET_CODE = ("references.py", "search.py", "tokens.py")


def source_hashes(source: SplitSource) -> list[Source]:
    return [Source(path.name, sha256(path)) for path in source.paths]


def code_hash(converter: Converter) -> str:
    """Changes with the converter's module, the private modules beside it, and the release."""
    if converter.read is None or converter.own:
        core = Path(__file__).parents[1]
        files = [
            *core.glob("layouts/*.py"),
            *core.glob("own/*.py"),
            *(core / "spans" / name for name in _TARGET_CODE),
        ]
        return digest(__version__, [path.read_bytes() for path in sorted(files)])
    module = inspect.getmodule(converter.read)
    file = Path(getattr(module, "__file__", None) or "")
    shared = sorted(file.parent.glob("_*.py")) if getattr(module, "__package__", "") else []
    code = [path.read_bytes() for path in (file, *shared) if path.is_file()]
    # `read` may come from another module than these facts, which shape the rows too.
    facts = converter.several_answers, converter.header, converter.bare_columns
    return digest(__version__, code, facts)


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
