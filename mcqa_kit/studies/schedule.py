"""Works through a study's runs. Any number of processes may do so on one work folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..conversion.table_sets import Tables
from ..errors import DataError, ModelError, StorageError
from ..models.hardware import launched
from ..places import PathLike, runs_folder
from ..progress import Advance
from ..runs.folder import is_run, read_run
from ..runs.record import Run
from ..runs.unfinished import RunIsBusy
from ..train_options import METHOD_NAMES, TrainOptions
from ..training.plan import Plan, make_plan
from ..training.train import carry_out

log = logging.getLogger(__name__)

_CHARACTERS_IN_A_THOUSAND_TOKENS = 4000


@dataclass
class Job:
    plan: Plan
    folder: Path
    run: Run | None = None
    #: Why there is no run.
    fault: str | None = None
    busy: bool = False

    def __str__(self) -> str:
        setup, options = self.plan.setup, self.plan.options
        start = f"from {self.plan.init.name}" if self.plan.init else f"with {options.model}"
        start += f", history {setup.method_settings['history']}" if setup.kind == "span" else ""
        return (
            f"{METHOD_NAMES[setup.method]} on {setup.train[0].table.dataset} {start}, "
            f"seed {options.seed}, lr {options.lr:g}"
        )

    def look_again(self) -> None:
        """Another process may have finished the run in the meantime."""
        if self.run is None and is_run(self.folder):
            with suppress(DataError):
                self.run, self.fault, self.busy = read_run(self.folder), None, False

    @property
    def work(self) -> int:
        """What is left to train on, in about thousands of tokens."""
        if is_run(self.folder):
            return 0
        characters = sum(
            len(row["context"]) + len(row["question"]) + len(choice)
            for row in self.plan.train[0].rows
            for choice in row.get("choices", [""])
        )
        return max(self.plan.options.epochs * characters // _CHARACTERS_IN_A_THOUSAND_TOKENS, 1)


def job_for(method: str, tables: Tables, options: TrainOptions, workdir: PathLike | None) -> Job:
    plan = make_plan(method, [tables], options, workdir)
    return Job(plan, runs_folder(workdir) / plan.folder_name)


def troubles(jobs: Sequence[Job]) -> tuple[list[str], list[str]]:
    """The runs that failed, with the cause, and those that another process is still training."""
    failures = [f"{job}: {job.fault}" for job in jobs if job.fault and not job.busy]
    return failures, [str(job) for job in jobs if job.busy or not (job.run or job.fault)]


def work_through(jobs: Sequence[Job], advance: Advance) -> None:
    """A run that another process holds is left, and looked at once more at the end."""
    for job in jobs:
        _attempt(job, advance)
    for job in [job for job in jobs if job.busy]:
        job.look_again()
        if job.busy:
            _attempt(job, lambda amount: None)


def _attempt(job: Job, advance: Advance) -> None:
    work, told = job.work, 0

    def reached(share: float) -> None:
        nonlocal told
        advance(int(work * share) - told)
        told = int(work * share)

    job.fault, job.busy = None, False
    if work:
        log.info(f"Training {job}.")
    try:
        job.run = carry_out(job.plan, job.folder, overwrite=False, resume=True, reached=reached)
    except (RunIsBusy, ModelError, DataError, StorageError) as error:
        # The processes of one run must stay in step, so none may go on alone.
        if launched():
            raise
        job.busy = isinstance(error, RunIsBusy)
        job.fault = "Another process is training it." if job.busy else str(error)
        log.warning(f"{job} is passed over. {job.fault}")
    else:
        if work:
            log.info(f"{job}: {job.run.validation[0].score:.1f}")
    reached(1)
