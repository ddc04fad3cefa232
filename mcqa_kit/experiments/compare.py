"""The `compare` job."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data.custom.in_memory import (
    Dataset,
    Predicted,
    as_dataset_path,
    is_in_memory,
    is_path,
    predictions_file,
)
from ..data.resolve import tables_of
from ..engine.options import TrainOptions
from ..errors import UsageError
from ..files.paths import PathLike, runs_folder
from ..jobs import as_job
from ..runner.folder import find_run, is_run, read_run, runs_under
from ..runner.record import EvaluationRecord, Run
from ..runner.selection import sampled_rows
from ..tables.reading import Table
from .comparison import Comparison, System, compared

Side = Predicted | Sequence[Predicted]


@as_job()
def compare(
    a: Side,
    b: Side,
    *,
    dataset: Dataset | None = None,
    split: str | None = None,
    labels: str | None = None,
    workdir: PathLike | None = None,
) -> Comparison:
    """A - B with its interval and p-value. Each side is a run, a file, or several seeds of one.

    Several are a list, a folder or a pattern with `*`. Runs are compared where they were
    validated, unless `dataset` or `split` says otherwise. Files need `dataset`.
    Predictions may be in memory too, but a list of texts is taken as a list of paths.

    >>> import json, pathlib
    >>> for name in "AB":
    ...     _ = pathlib.Path(f"{name}.json").write_text(json.dumps({n: name for n in range(120)}))
    >>> result = compare("A.json", "B.json", dataset="sample")
    >>> result.both_right, result.only_a, result.only_b
    (0.0, 30.0, 49.0)
    """
    dataset = as_dataset_path(dataset, workdir)
    sides = [_members(side, workdir) for side in (a, b)]
    runs = {path: read_run(path) for side in sides for path in side if path.is_dir()}
    table = None
    if dataset or split or len(runs) < len({path for side in sides for path in side}):
        table = _table(
            list(runs.values()), [p for side in sides for p in side], dataset, split, workdir
        )
    evaluations = _evaluations(runs, table if dataset or split else None)
    used = {each.data.key: each for each in evaluations.values()}
    fingerprints = {key[0] for key in used} | ({table.info.fingerprint} if table else set())
    if len(used) > 1 or len(fingerprints) > 1:
        found = [each.data.signature for each in used.values()]
        found += [table.info.signature] if table else []
        raise UsageError(
            f"The sides were scored on different rows: {' and '.join(dict.fromkeys(found))}. Score "
            "both on one table with --dataset."
        )
    first, second = [
        System.of_files(side, table, labels)
        if table and side[0] not in runs
        else System.of_runs([(runs[path], evaluations[path]) for path in side])
        for side in sides
    ]
    return compared(first, second)


def _members(side: Side, workdir: PathLike | None) -> list[Path]:
    found: list[Path] = []
    members: Any = [side] if is_path(side) or is_in_memory(side) else side
    for each in members:
        path = find_run(each, workdir) if is_path(each) else predictions_file(each, workdir)
        places = [path]
        if "*" in path.name:
            inside = runs_folder(workdir)
            places = sorted(path.parent.glob(path.name)) or sorted(inside.glob(path.name))
        for place in (
            p for p in places if p.suffix not in (".unfinished", ".logs", ".lock", ".old")
        ):
            if is_run(place) or place.is_file():
                found.append(place)
            elif place.is_dir():
                found += runs_under(place) or sorted(p for p in place.glob("[!.]*") if p.is_file())
    if not found or len({path.is_dir() for path in found}) > 1:
        names = [folder.name for folder in runs_under(runs_folder(workdir))]
        near = difflib.get_close_matches(str(side), names, n=1, cutoff=0)
        cure = f"; runs are named like {near[0]}" if near else ""
        raise UsageError(
            f"{side} is neither finished runs nor files of predictions. Check the path{cure}."
        )
    return list(dict.fromkeys(found))


def _table(
    runs: list[Run],
    paths: list[Path],
    dataset: PathLike | None,
    split: str | None,
    workdir: PathLike | None,
) -> Table:
    if dataset is None:
        if not runs or len(runs[0].validation) > 1:
            raise UsageError("Say which dataset to compare on, with --dataset.")
        dataset, validated = runs[0].setup.datasets[0], runs[0].validation[0].data.table.split
        split = split or (None if validated == "validation" else validated)
    return tables_of(dataset, workdir).table_for_predictions(split, paths)


def _evaluations(runs: dict[Path, Run], table: Table | None) -> dict[Path, EvaluationRecord]:
    """Those that ended the runs or, if those differ or are of another table, ones of all of it."""
    if table is None:
        if any(len(run.validation) > 1 for run in runs.values()):
            raise UsageError("A run was trained on several datasets. Choose one with --dataset.")
        return {path: run.validation[0] for path, run in runs.items()}
    wanted = table.info.fingerprint
    own = {p: e for p, run in runs.items() for e in run.validation if e.data.key[0] == wanted}
    if len(own) == len(runs) and len({each.data.key for each in own.values()}) <= 1:
        return own
    from ..runner.evaluate_run import evaluation_on

    return {
        path: evaluation_on(path, sampled_rows(table, TrainOptions(), held=True), {})
        for path in runs
    }
