"""Carries out a plan: loads the model, trains it, evaluates it, and writes the run folder."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

import torch
from safetensors import SafetensorError

from ..atomic import new_folder
from ..engine.checkpoints import Checkpoints
from ..engine.fitting import Fitting, History, Report
from ..engine.lora import adapters
from ..engine.objective import Example
from ..engine.processes import Processes
from ..errors import UsageError
from ..models.revision import check_revision
from ..places import relative_to_folder
from ..runs.folder import (
    MODEL,
    check_free,
    is_run,
    read_run,
    read_trained_on,
    text_hash,
    write_run,
    write_scores,
)
from ..runs.record import Run
from ..runs.unfinished import check_same, has_checkpoints, locked, unfinished, unfinished_folder
from ..train_options import METHOD_NAMES
from .loading import new_model
from .loggers import remove_logs, reporting
from .model import Model
from .plan import Plan

log = logging.getLogger(__name__)


def execute(
    plan: Plan, folder: Path, *, overwrite: bool, resume: bool, reached: Callable[[float], None]
) -> Run:
    """With `resume`, a finished run with the same settings is the result."""
    processes, setup = Processes(plan.hardware), plan.setup
    with ExitStack() as stack:
        if processes.leads:
            stack.enter_context(locked(folder))
        if resume and is_run(folder) and not (overwrite and has_checkpoints(folder)):
            run = read_run(folder)
            if not overwrite or run.setup.identity == setup.identity:
                check_same(folder, run.setup.identity, setup)
                log.info(f"{folder} is finished already.")
                return run
        check_free(folder, overwrite)
        log.info(
            f"{plan.model} learns from {sum(len(each.rows) for each in plan.train):,} questions, "
            f"on {f'{processes.count} x ' * (processes.count > 1)}{plan.hardware.device} in "
            f"{plan.hardware.precision}."
        )
        if processes.leads:
            stack.enter_context(unfinished(folder, setup, resume=resume, overwrite=overwrite))
            if not has_checkpoints(folder):
                remove_logs(folder)
        names = plan.options.report_to if processes.leads else None
        to_loggers = stack.enter_context(reporting(names, folder, setup))
        batches = math.ceil(sum(len(each.rows) for each in plan.train) / plan.options.batch_size)

        def report(step: int, values: dict[str, float]) -> None:
            to_loggers(step, values)
            reached(step / batches / plan.options.epochs)

        processes.gathered("the folder is ready")
        try:
            with _seeded(plan):
                run = _train_and_write(plan, folder, overwrite, report)
        except KeyboardInterrupt:
            if has_checkpoints(folder):
                log.warning("The run has a checkpoint. `train` goes on from it with --resume.")
            raise
    processes.gathered("the run is written")
    return run


def _train_and_write(plan: Plan, folder: Path, overwrite: bool, report: Report) -> Run:
    options, setup = plan.options, plan.setup
    model = new_model(plan.model, setup, options, plan.hardware, options.trust_remote_code)
    check_revision(plan.model, plan.revision)
    rows = [row for each in plan.train for row in each.rows]
    questions, cut_rows = model.lessons(plan)
    history = _fit(plan, model, questions, folder, report)
    seen = {"id": [row["id"] for row in rows], "text": list(map(text_hash, rows))}
    if plan.init:
        seen = {name: each + seen[name] for name, each in read_trained_on(plan.init).items()}
    results = [model.assess(data, set(seen["text"]), folder) for data in plan.validation]
    if options.keep == "last":
        history.scores.append(fmean(evaluation.score for evaluation, _ in results))
        report(len(history.losses), {"validation/score": history.scores[-1]})
    run = Run(
        setup=setup,
        finished=datetime.now(UTC).isoformat(timespec="microseconds"),
        train_seconds=history.seconds,
        train_questions=history.questions,
        processes=model.processes.count,
        cut_rows=cut_rows,
        losses=history.losses,
        epoch_scores=history.scores,
        kept_epoch=history.kept_epoch,
        validation=[evaluation for evaluation, _ in results],
        relative_datasets={each: relative_to_folder(each, folder) for each in setup.datasets},
    )
    if model.processes.leads:
        with new_folder(folder, replace=overwrite, inside=unfinished_folder(folder)) as draft:
            try:
                model.network.save(draft / MODEL)
            except SafetensorError as error:
                raise OSError(str(error)) from error
            for evaluation, scored in results:
                write_scores(draft, evaluation, scored)
            write_run(draft, run, seen)
    return run


def _fit(
    plan: Plan, model: Model, questions: list[Example], folder: Path, report: Report
) -> History:
    network, options, setup = model.network, plan.options, plan.setup
    if options.gradient_checkpointing and not network.recompute():
        raise UsageError(f"{plan.model} has no gradient checkpointing. Leave that option out.")

    def validate() -> float:
        return fmean(model.assess(each, set(), folder)[0].score for each in plan.validation)

    # The test split is looked at once, at the end.
    on_test = any(each.table.split == "test" for each in setup.validation)
    fitting = Fitting(
        network,
        model.method,
        questions,
        model.processes,
        None if on_test else validate,
        Checkpoints(unfinished_folder(folder), options),
        report,
    )
    with adapters(network, options.lora):
        network.tune_for_training(options.compile)
        return fitting.run(f"Training {METHOD_NAMES[setup.method]}")


@contextmanager
def _seeded(plan: Plan) -> Iterator[None]:
    """Seed torch for the run, and give the caller's random state back afterwards."""
    device = plan.hardware.device
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        plan.hardware.seed(plan.options.seed)
        yield
