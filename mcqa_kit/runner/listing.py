"""The `runs` job: what a work folder holds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import UsageError
from ..files.paths import PathLike, runs_folder
from ..jobs import as_job
from ..results import Tabular
from .folder import readable_runs
from .pairing import status_of
from .record import EvaluationRecord, Run

_ALWAYS_SHOWN = ("method", "dataset")
#: Settings that usually follow from another one.
_FOLLOWS = {"table": "dataset", "train_table": "trained_on", "revision": "model"}


@dataclass(frozen=True)
class ListedRun:
    """A run on one of the datasets that it was validated on."""

    #: Within the work folder's `runs`, which is how other commands take it.
    name: str
    run: Path
    finished: str
    #: Accuracy, or F1 for spans.
    score: float
    n: int
    #: "collapsed", "near chance" or empty.
    status: str
    settings: dict[str, Any]
    signature: str

    def as_json(self) -> dict[str, Any]:
        return {name: self.settings[name] for name in _ALWAYS_SHOWN} | vars(self)


@dataclass(frozen=True)
class RunListing(Tabular):
    runs: list[ListedRun]
    #: The settings in which the listed runs differ.
    differing: list[str]
    folder: Path

    def records(self) -> list[dict[str, Any]]:
        return [
            each.as_json() | {name: each.settings.get(name) for name in self.differing}
            for each in self.runs
        ]


@as_job()
def runs(
    *,
    dataset: str | None = None,
    method: str | None = None,
    where: Mapping[str, Any] | Sequence[str] | str = (),
    sort: str = "finished",
    workdir: PathLike | None = None,
) -> RunListing:
    """List the work folder's finished runs, with their scores and the settings that differ.

    `where` holds conditions such as "lr=1e-4", or "seed=1,2" for either value. `sort` is
    `finished`, `score` with the best first, or a setting.

    >>> runs(method="team", where={"seed": 99}).runs
    []
    """
    folder = runs_folder(workdir)
    listed = [_listed(r, each, folder) for r, _ in readable_runs(workdir) for each in r.validation]
    conditions = [(k, v) for k, v in (("dataset", dataset), ("method", method)) if v]
    conditions += _conditions(where)
    known = dict.fromkeys(name for each in listed for name in each.settings)
    sort = _spelled(sort)
    for name in [name for name, _ in conditions] + [sort] * (sort not in ("finished", "score")):
        if listed and name not in known:
            raise UsageError(f"No run has the setting {name!r}. They have {', '.join(known)}.")
    kept = [e for e in listed if all(_matches(e.settings.get(k), v) for k, v in conditions)]
    kept.sort(key=lambda each: each.finished)
    kept.sort(key=lambda e: _key(-e.score if sort == "score" else e.settings.get(sort)))
    return RunListing(kept, _differing(kept), folder)


def _listed(run: Run, record: EvaluationRecord, folder: Path) -> ListedRun:
    setup, data = run.setup, record.data
    settings: dict[str, Any] = {"method": setup.method, "dataset": data.table.dataset}
    settings |= {"split": data.table.split}
    settings |= (
        {"trained_on": setup.trained_on, "train_rows": run.train_rows} if setup.train else {}
    )
    settings |= setup.settings | setup.method_settings | record.protocol
    settings |= {name: setup.options[name] for name in ("holdout", "folds", "fold")}
    if "model" in settings:
        revision = settings["model"].removeprefix(setup.model_name).lstrip("@")
        settings |= {"model": setup.model_name, "revision": revision}
    settings |= {"table": data.table.fingerprint[:8]}
    settings |= {"train_table": "+".join(each.table.fingerprint[:8] for each in setup.train)}
    name = record.run.relative_to(folder).as_posix()
    facts = run.finished, record.score, record.n, status_of([record])
    return ListedRun(
        name, record.run, *facts, {_spelled(k): v for k, v in settings.items()}, record.signature
    )


def _differing(listed: list[ListedRun]) -> list[str]:
    """What follows from a setting that is shown is left out, such as one method's own options."""

    def varies(name: str, given: str | None) -> bool:
        found = {(each.settings.get(given or ""), str(each.settings.get(name))) for each in listed}
        return len(found) > len({value for value, _ in found})

    def tells(name: str) -> bool:
        if name in _FOLLOWS:
            return varies(name, _FOLLOWS[name])
        values = {str(each.settings[name]) for each in listed if name in each.settings}
        return len(values) > 1 or varies(name, "method")

    names = dict.fromkeys(name for each in listed for name in each.settings)
    return [name for name in names if name not in _ALWAYS_SHOWN and tells(name)]


def _conditions(where: Mapping[str, Any] | Sequence[str] | str) -> list[tuple[str, Any]]:
    if isinstance(where, Mapping):
        return [(_spelled(name), value) for name, value in where.items()]
    parts = [each.partition("=") for each in ([where] if isinstance(where, str) else where)]
    if bare := [name for name, equals, _ in parts if not equals]:
        raise UsageError(f"--where takes SETTING=VALUE, such as lr=1e-4, and not {bare[0]!r}.")
    return [(_spelled(name), value) for name, _, value in parts]


def _spelled(name: str) -> str:
    return name.strip("- ").lower().replace("-", "_")


def _matches(value: Any, wanted: Any) -> bool:
    """A model also goes by the last part of its name."""
    offered = wanted if isinstance(wanted, list | tuple) else str(wanted).split(",")
    return not {_key(value), _key(str(value).rpartition("/")[2])}.isdisjoint(map(_key, offered))


def _key(value: Any) -> tuple[int, float | str]:
    """Numbers are equal however they are written, and sort before texts."""
    with suppress(ValueError):
        return 0, float(str(value))
    return 1, str(value).strip().casefold()
