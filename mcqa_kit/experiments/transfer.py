"""The `transfer` job: a reader on each span dataset, with and without pretraining on another."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

from ..data.resolve import Datasets, distinct_tables, on_disk
from ..data.table_sets import Tables
from ..engine.hardware import is_distributed, is_main_process
from ..engine.options import TrainOptions
from ..errors import UsageError
from ..files.paths import PathLike, as_path
from ..jobs import as_job
from ..plugins.method import SpanMethod, TrainableMethod
from ..plugins.registry import DEFAULT_READER
from ..progress import tracking
from ..reporting.files import check_free, report_lock, report_path
from ..reporting.report import write_report
from ..runner.evaluate_run import evaluation_on, hardware_keywords
from ..runner.history import has_dialogs
from ..runner.options import MethodLike, SharedKeywords, configure, lists_keywords, with_file
from ..runner.record import Run, SpanRecord
from ..spans import DEFAULT_HISTORY
from .findings import Experiment, Findings
from .schedule import Job, failed_and_pending, job_for, run_jobs
from .transfer_tables import TransferLine, TransferTable, transfer_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Transfer(Experiment):
    #: One for each dataset.
    tables: list[TransferTable] = field(default_factory=list)

    @property
    def results(self) -> list[TransferLine]:
        return [line for table in self.tables for line in table.lines]

    def records(self) -> list[dict[str, Any]]:
        return [line.as_json() for line in self.results]

    def as_json(self) -> dict[str, Any]:
        return {"results": self.records()} | {k: v for k, v in vars(self).items() if k != "tables"}


@dataclass
class _DatasetRuns:
    """One dataset's runs with one seed."""

    tables: Tables
    #: Trained on it alone, one for each length of history. The first is the baseline.
    own: list[Job]
    #: The run from which a reader for dialogs starts.
    for_dialogs: Job
    has_dialogs: bool
    #: Those that started from other datasets, by the run that they started from.
    tuned: dict[Path, Job] = field(default_factory=dict)


class TransferKeywords(SharedKeywords, total=False):
    model: PathLike


@lists_keywords
@as_job()
def transfer(
    dataset: Datasets | None = None,
    *,
    method: MethodLike | None = None,
    history: int | str | Sequence[int] | None = None,
    seeds: int | None = None,
    dry_run: bool = False,
    **options: Unpack[TransferKeywords],
) -> Transfer:
    """Train a reader on each dataset, score it on each, and fine-tune it on each other one.

    `options` are those of `train`. `history` may list several lengths to compare, of
    which the first is the baseline and the one that transfers. Finished runs are used again.

    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> done = transfer("sample_dialogs", history=[0, 2], model=small, epochs=1)
    >>> [line.label for line in done.results]
    ['sample_dialogs, history 0', 'sample_dialogs, history 2']
    """
    out, workdir = options.pop("out", None), options.pop("workdir", None)
    overwrite = options.pop("overwrite", False)
    given = {
        "dataset": on_disk(dataset, workdir),
        "method": method,
        "history": history,
        "seeds": seeds,
    }
    stated = with_file({**options, **given}, {"datasets": "dataset"})
    named, count = stated.pop("method", DEFAULT_READER), stated.pop("seeds", 1)
    listed, histories = stated.pop("dataset", None), stated.pop("history", DEFAULT_HISTORY)
    ((reader, base),) = configure(stated, [named])
    if not (listed and isinstance(reader, SpanMethod) and isinstance(reader, TrainableMethod)):
        raise UsageError("Name span datasets, such as coqa quac squad2, and a reader to train.")
    datasets, lengths = distinct_tables(listed, workdir), _lengths(histories, reader)
    if base.folds or base.init or base.lr_search or not isinstance(count, int) or count < 1:
        raise UsageError("transfer takes --seeds of 1 or more, and no --folds, --init or search.")
    if out:
        check_free(as_path(out), overwrite)
    # Every table is made and every plan checked before the first long job.
    by_seed = [
        _homes(reader, datasets, lengths, replace(base, seed=base.seed + n), workdir)
        for n in range(count)
    ]
    plan = _described(reader.name, by_seed, base)
    if dry_run:
        return Transfer(plan=plan)
    log.info("\n".join(plan))
    for homes in by_seed:
        _work(homes, workdir)
    homes = [home for each in by_seed for home in each]
    first = [job.folder for job in _first_jobs(homes)]
    path = as_path(out) if out else report_path("transfer", first, workdir)
    # The long work is done before any other job has to wait.
    for each in by_seed:
        _scored(each, base)
    if not is_main_process():
        return Transfer(plan=plan)
    with report_lock(path):
        # A run that is found only now would have to be scored by processes that have left.
        for each in [] if is_distributed() else by_seed:
            _refresh(each, workdir)
        tables = transfer_tables([pair for each in by_seed for pair in _scored(each, base)])
        failures, pending = failed_and_pending([*_first_jobs(homes), *_tuned_jobs(homes)])
        findings = Findings(transfers=tables, failures=failures, pending=pending)
        written = write_report(findings, path).report if tables else None
    return Transfer(tables, plan=plan, failures=failures, pending=pending, report=written)


def _lengths(history: Any, reader: SpanMethod) -> list[int]:
    listed = history if isinstance(history, list | tuple) else str(history).split(",")
    checked = (configure({"history": str(each).strip()}, [reader])[0][0] for each in listed)
    return list(dict.fromkeys(vars(each)["history"] for each in checked)) or [DEFAULT_HISTORY]


def _homes(
    method: SpanMethod,
    datasets: list[Tables],
    lengths: list[int],
    options: TrainOptions,
    workdir: PathLike | None,
) -> list[_DatasetRuns]:
    def job(tables: Tables, history: int) -> Job:
        return job_for(replace(method, history=history), tables, options, workdir)

    plain = [job(tables, 0) for tables in datasets]
    dialogs = [has_dialogs(each.plan.train[0].table, method.rules) for each in plain]
    if not any(dialogs) and lengths not in ([DEFAULT_HISTORY], [0]):
        raise UsageError("SQuAD's questions are scored without history. Leave out --history.")
    homes = []
    for tables, alone, converses in zip(datasets, plain, dialogs, strict=True):
        own = [job(tables, length) for length in lengths] if converses else [alone]
        shuffled = not converses and any(dialogs) and lengths[0] > 0
        homes.append(
            _DatasetRuns(tables, own, job(tables, lengths[0]) if shuffled else own[0], converses)
        )
    return homes


def _first_jobs(homes: list[_DatasetRuns]) -> list[Job]:
    return list({job.folder: job for h in homes for job in (*h.own, h.for_dialogs)}.values())


def _described(method: str, by_seed: list[list[_DatasetRuns]], options: TrainOptions) -> list[str]:
    homes, seeds = by_seed[0], len(by_seed)
    first, tuned = len(_first_jobs(homes)) * seeds, len(homes) * (len(homes) - 1) * seeds
    return [
        f"Plan: {first} runs of {method} from {options.model}, and {tuned} that continue from "
        "those.",
        f"  datasets: {', '.join(home.tables.name for home in homes)}",
        f"  seeds: {', '.join(str(options.seed + n) for n in range(seeds))}",
    ]


def _work(homes: list[_DatasetRuns], workdir: PathLike | None) -> None:
    first = _first_jobs(homes)
    with tracking("The first runs", sum(job.work for job in first), "thousand tokens") as advance:
        run_jobs(first, advance)
    _plan_fine_tuning(homes, workdir)
    tuned = _tuned_jobs(homes)
    with tracking("Fine-tuning", sum(job.work for job in tuned), "thousand tokens") as advance:
        run_jobs(tuned, advance)


def _plan_fine_tuning(homes: list[_DatasetRuns], workdir: PathLike | None) -> None:
    """From each of the first runs that is finished."""
    for target, source in itertools.permutations(homes, 2):
        start, plan = (
            source.for_dialogs if target.has_dialogs else source.own[0],
            target.own[0].plan,
        )
        if start.run and start.folder not in target.tuned:
            options = replace(plan.options, init=str(start.folder.absolute()))
            target.tuned[start.folder] = job_for(plan.method, target.tables, options, workdir)


def _tuned_jobs(homes: list[_DatasetRuns]) -> list[Job]:
    return [job for home in homes for job in home.tuned.values()]


def _refresh(homes: list[_DatasetRuns], workdir: PathLike | None) -> None:
    for job in _first_jobs(homes):
        job.refresh()
    _plan_fine_tuning(homes, workdir)
    for job in _tuned_jobs(homes):
        job.refresh()


def _scored(homes: list[_DatasetRuns], options: TrainOptions) -> list[tuple[Run, SpanRecord]]:
    found = []
    for home in homes:
        found += [
            (job.run, job.run.validation[0]) for job in (*home.own, *home.tuned.values()) if job.run
        ]
        for job in (other.own[0] for other in homes if other is not home):
            if job.run:
                data = home.own[0].plan.validation[0]
                found.append((job.run, evaluation_on(job.folder, data, hardware_keywords(options))))
    return found
