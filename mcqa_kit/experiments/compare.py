"""The `compare` job."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..data.custom.in_memory import Dataset, as_dataset_path
from ..errors import UsageError
from ..evaluation.exclusion import exclusion
from ..evaluation.power import sample_size
from ..evaluation.rows import check_rows_file
from ..evaluation.slices import sliced
from ..files.paths import PathLike, as_path
from ..jobs import as_job
from ..plugins.metric import EMBEDDING_MODEL, MetricOptions
from ..runner.members import (
    Member,
    Side,
    check_same_rows,
    members_on,
    paths_of,
    read_runs,
    table_for,
)
from .comparison import Comparison, System, compared

if TYPE_CHECKING:
    from ..diagnostics.audit.findings import Audit


@as_job()
def compare(
    a: Side,
    b: Side,
    *,
    dataset: Dataset | None = None,
    split: str | None = None,
    labels: str | None = None,
    ensemble: Literal["a", "b", "both"] | None = None,
    by: str | None = None,
    exclude: "PathLike | Audit | None" = None,
    findings: str | Sequence[str] | None = None,
    metrics: str | Sequence[str] | None = None,
    embedding_model: str = EMBEDDING_MODEL,
    embedding_prefix: str | None = None,
    detect: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Comparison:
    """A - B with its interval and p-value. Each side is a run, a file, or several seeds of one.

    Several are a list, a folder or a pattern with `*`. Runs are compared where they were
    validated, unless `dataset` or `split` says otherwise. Files need `dataset`.
    Predictions may be in memory too, but a list of texts is taken as a list of paths.

    `ensemble` averages a side's runs. `by` slices the rows by a field, and `exclude` leaves out
    those of an audit's `findings`. `metrics` tests whether those similarities explain the
    difference. `detect` plans for a difference of so many points, and `out` is a file for the
    questions on which the sides differ.

    >>> import json, pathlib
    >>> for name in "AB":
    ...     _ = pathlib.Path(f"{name}.json").write_text(json.dumps({n: name for n in range(120)}))
    >>> result = compare("A.json", "B.json", dataset="sample")
    >>> result.both_right, result.only_a, result.only_b
    (0.0, 30.0, 49.0)
    """
    if detect is not None and not 0 < detect <= 100:
        raise UsageError("--detect takes points of the score, above 0 and up to 100.")
    if ensemble and ensemble.lower() not in ("a", "b", "both"):
        raise UsageError(f"--ensemble takes a, b or both, and not {ensemble!r}.")
    if out:
        check_rows_file(as_path(out))
    sides = {"a": paths_of(a, workdir), "b": paths_of(b, workdir)}
    systems = _systems(sides, as_dataset_path(dataset, workdir), split, labels, ensemble, workdir)
    result = compared(*systems)
    if exclude or findings:
        excluded = exclusion(exclude, findings, result.answered.table.info)
        kept = [replace(each, answers=excluded.kept(each.answers)) for each in systems]
        result = excluded.noted(compared(kept[0], kept[1]), result.answered)
    options = MetricOptions(embedding_model, prefix=embedding_prefix)
    if metrics:
        measured = result.answered.similarities(metrics, options)
        marks = {name: each.signature for name, each in measured.items()}
        result = replace(result.explained(measured, "AB"), identity=result.identity | marks)
    if by:
        result = sliced(result, result.answered, by, options)
    if detect:
        first, second = result.answered.systems.values()
        planned = sample_size(first.scores, second.scores, first.groups, detect)
        result = replace(result, sample_size=planned)
    if out:
        count = result.answered.write_disputed(as_path(out), overwrite)
        result = replace(result, path=as_path(out), differing=count)
    return result


def _systems(
    sides: dict[str, list[Path]],
    dataset: PathLike | None,
    split: str | None,
    labels: str | None,
    ensemble: str | None,
    workdir: PathLike | None,
) -> tuple[System, System]:
    paths = [path for side in sides.values() for path in side]
    runs = {path: read_runs(path) for path in paths if path.is_dir()}
    files = [path for path in paths if path not in runs]
    table = table_for(runs, dataset, split, workdir, files) if dataset or split or files else None
    members = members_on(runs, table if dataset or split else None, workdir, {})
    check_same_rows([*members.values()], table)

    def system(name: str) -> System:
        side, averaged = sides[name], (ensemble or "").lower() in (name, "both")
        if table and side[0] in files:
            if averaged and side[1:]:
                raise UsageError("--ensemble averages runs, and not files. Name the runs.")
            return System.of_files(side, table, labels)
        own = [members[path] for path in side]
        return System.of_members([Member.ensemble(side[0], own)] if averaged else own)

    return system("a"), system("b")
