"""Fills the HTML templates, and writes a report's page with its folder of tables and plots."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import jinja2

from ..errors import UsageError
from ..files.atomic import write_output, writing
from ..files.hashing import digest
from ..files.paths import PathLike, work_folder
from ..plugins.registry import metrics

_GENERATOR = b'<meta name="generator" content="mcqa-kit">'


@functools.cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("mcqa_kit.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _GENERATOR in file.read(500)


def page(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html").render(**values)


#: The folder's first file, by which it is known even if its page was never written.
_MARK = ".mcqa-kit"


def report_path(job: str, runs: Sequence[Path], workdir: PathLike | None) -> Path:
    """The same for the same runs."""
    key = digest(sorted(each.name for each in runs))[:8]
    return work_folder(workdir) / "reports" / f"{job}-{key}.html"


def files_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}-files")


def check_free(page: Path, overwrite: bool) -> None:
    if page.suffix.lower() != ".html":
        raise UsageError(f"A report is one HTML file. Let {page} end in .html.")
    folder = files_folder(page)
    foreign = folder.is_file() or (any(folder.glob("*")) and not (folder / _MARK).exists())
    if (page.exists() or foreign) and not (overwrite or is_ours(page)):
        taken = page if page.exists() else folder
        raise UsageError(f"{taken} exists. Choose another --out, or give --overwrite.")


@contextmanager
def report_lock(page: Path) -> Iterator[None]:
    """A job looks at the runs in this block, so the last one to write has seen the most."""
    lock = filelock.FileLock(page.with_name(f".{page.name}.lock"))
    with writing(page):
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def write_files(page: Path, content: bytes, files: dict[str, bytes]) -> None:
    """An earlier report's tables and plots go. Files of other names are the user's, and stay."""
    folder, names = files_folder(page), "|".join(map(re.escape, metrics.by_name))
    ours = re.compile(
        rf"(table|transfer-\d+-[\w.-]+)\.(md|tex|csv)|(scores|slopes)\.tex"
        rf"|(delta|(delta|\d+-bands)-({names})|\d+-learning|curve-\d+)\.(svg|pdf)"
    )
    with writing(folder / _MARK):
        (folder / _MARK).touch()
        for old in folder.iterdir():
            if ours.fullmatch(old.name) and old.name not in files:
                old.unlink()
    for name, data in files.items():
        write_output(folder / name, data, overwrite=True)
    write_output(page, content, overwrite=True)
