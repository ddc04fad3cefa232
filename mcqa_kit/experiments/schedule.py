"""Works through a study's runs. Any number of processes may do so on one work folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..data.table_sets import Tables
from ..engine.hardware import is_distributed
from ..engine.options import TrainOptions
from ..errors import DataError, ModelError, StorageError
from ..files.paths import PathLike, runs_folder
from ..plugins.method import Method
from ..progress import Advance
from ..runner.execution import run_plan
from ..runner.folder import RunIsBusy, is_run, read_run
from ..runner.plan import Plan, make_plan
from ..runner.record import Run

log = logging.getLogger(__name__)

_CHARACTERS_IN_A_THOUSAND_TOKENS = 4000


@dataclass
class Job:
    plan: Plan
    folder: Path
    run: Run | None = None
    #: Why there is not a run.
    fault: str | None = None
    busy: bool = False

    def __str__(self) -> str:
        setup, options = self.plan.setup, self.plan.options
        start = f" from {self.plan.init.name}" if self.plan.init else f" with {setup.model_name}"
        details = {"history": setup.method_settings.get("history"), "seed": setup.seed}
        details["lr"] = f"{options.lr:g}" if setup.train else None
        dataset = setup.validation[0].table.dataset
        return f"{setup.title} on {dataset}{start * bool(setup.model_name)}" + "".join(
            f", {name} {value}" for name, value in details.items() if value is not None
        )

    def refresh(self) -> None:
        """Another process may have finished the run in the meantime."""
        if self.run is None and is_run(self.folder):
            with suppress(DataError):
                self.run, self.fault, self.busy = read_run(self.folder), None, False

    @property
    def work(self) -> int:
        """What is left to do, in about thousands of tokens."""
        if is_run(self.folder):
            return 0
        characters = sum(
            len(row["context"]) + len(row["question"]) + len(choice)
            for row in (self.plan.train or self.plan.validation)[0].rows
            for choice in row.get("choices", [""])
        )
        epochs = self.plan.options.epochs if self.plan.train else 1
        return max(epochs * characters // _CHARACTERS_IN_A_THOUSAND_TOKENS, 1)


def job_for(method: Method, tables: Tables, options: TrainOptions, workdir: PathLike | None) -> Job:
    plan = make_plan(method, [tables], options, workdir)
    return Job(plan, runs_folder(workdir) / plan.folder_name)


def failed_and_pending(jobs: Sequence[Job]) -> tuple[list[str], list[str]]:
    """The runs that failed, with the cause, and those that another process is still training."""
    failures = [f"{job}: {job.fault}" for job in jobs if job.fault and not job.busy]
    return failures, [str(job) for job in jobs if job.busy or not (job.run or job.fault)]


def run_jobs(jobs: Sequence[Job], advance: Advance) -> None:
    """A run that another process holds is left, and looked at once more at the end."""
    for job in jobs:
        _attempt(job, advance)
    for job in [job for job in jobs if job.busy]:
        # Under a launcher the processes must agree on what is finished, which `run_plan` sees to.
        if not is_distributed():
            job.refresh()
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
        log.info(f"{'Training' if job.plan.train else 'Evaluating'} {job}.")
    try:
        job.run = run_plan(job.plan, job.folder, overwrite=False, resume=True, reached=reached)
    except (RunIsBusy, ModelError, DataError, StorageError) as error:
        # Under a launcher every process gets this error, so all skip the run.
        job.busy = isinstance(error, RunIsBusy)
        job.fault = "Another process is training it." if job.busy else str(error)
        log.warning(f"{job} is skipped. {job.fault}")
    else:
        if work:
            log.info(f"{job}: {job.run.validation[0].score:.1f}")
    reached(1)
