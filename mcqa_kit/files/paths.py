"""Where tables, runs, source files and downloads live."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    # Path.expanduser raises for a slip such as ~Downloads, which is simply a path not found.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_folder(out: Path) -> bool:
    """Whether a user who names this place for a result means a folder."""
    return out.is_dir() or not out.suffix[1:].isalpha()


def work_folder(workdir: PathLike | None) -> Path:
    return as_path(workdir or os.environ.get("MCQA_KIT_WORKDIR") or "mcqa_work")


def tables_folder(workdir: PathLike | None) -> Path:
    return work_folder(workdir) / "tables"


def runs_folder(workdir: PathLike | None) -> Path:
    return work_folder(workdir) / "runs"


def holds_results(folder: Path) -> bool:
    """Whether this is a work folder, or the folder of a run."""
    marks = ("trained_on.parquet", "tables/*/*.parquet", "files/*-????????/*.parquet")
    return folder.suffix == ".unfinished" or any(any(folder.glob(mark)) for mark in marks)


def sources_folder() -> Path | None:
    folder = os.environ.get("MCQA_KIT_SOURCES")
    return as_path(folder) if folder else None


def cache_folder() -> Path:
    import platformdirs

    folder = os.environ.get("MCQA_KIT_CACHE")
    return as_path(folder) if folder else platformdirs.user_cache_path("mcqa-kit")


#: How deep a table's or a run's folder lies in a project: mcqa_work/tables/NAME.
_DEPTH = 3


def relative_to_folder(place: str | None, folder: Path) -> str | None:
    """The way from a table's or a run's folder to a file that it names by an absolute path."""
    if not (place and Path(place).is_absolute()) or Path(place).drive != folder.resolve().drive:
        return None
    return Path(os.path.relpath(Path(place).resolve(), folder.resolve())).as_posix()


def relocated(place: str, relative: str | None, folder: Path) -> str:
    """Where a file that was at `place` is now, if its project has been copied or moved since.

    `relative` is what `relative_to_folder` gave. A file that the copy lacks is still looked for
    there if a table was made from it, since the original's changes must not reach the copy.
    """
    former, folder = Path(place), folder.resolve()
    if not former.is_absolute():
        return place
    if relative is None:
        return str(_in_copy(former, folder) or place)
    now = Path(os.path.normpath(folder / relative))
    in_project = folder.parent.name == "tables" and Path(relative).parts.count("..") <= _DEPTH
    return str(now) if now != former.resolve() and (in_project or now.exists()) else place


def _in_copy(former: Path, folder: Path) -> Path | None:
    """Release 0.1.0 stored no relative path, so the original is known by this folder's twin."""
    for project in folder.parents[_DEPTH - 1 : _DEPTH]:
        for original in former.parents:
            now = project / former.relative_to(original)
            if (original / folder.relative_to(project)).exists() and now.exists():
                return now
    return None
