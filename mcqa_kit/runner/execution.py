"""Carries out a plan: loads the model, trains it, evaluates it, and writes the run folder."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, cast

from ..engine.distributed import ProcessGroup, failing_together
from ..engine.loading import check_revision
from ..errors import UsageError
from ..files.atomic import new_folder
from ..files.paths import relative_to_folder
from ..plugins.method import TrainableMethod
from .folder import (
    MODEL,
    before_upgrade,
    check_free,
    check_same,
    has_checkpoints,
    is_run,
    locked,
    read_run,
    read_trained_on,
    resumed_from,
    text_hash,
    unfinished,
    unfinished_folder,
    write_run,
    write_scores,
)
from .loading import new_model
from .model import Model
from .plan import Plan
from .record import Run, Setup

if TYPE_CHECKING:
    from ..engine.trainer import History, LogMetrics

log = logging.getLogger(__name__)


@contextmanager
def _loggers(names: str | None, run: Path, setup: Setup) -> Iterator["LogMetrics"]:
    """Accelerate's trackers. Those that write files do so in `RUN.logs`, during the run."""
    with ExitStack() as stack:
        trackers = []
        for name in filter(None, (names or "").replace(" ", "").lower().split(",")):
            from accelerate import PartialState, tracking

            if name not in map(str, tracking.get_available_trackers()):
                known = ", ".join(tracking.LOGGER_TYPE_TO_CLASS)
                raise UsageError(f"The logger {name} is not installed. Install one of {known}.")
            PartialState(cpu=setup.settings["device"] == "cpu")
            kind = tracking.LOGGER_TYPE_TO_CLASS[name]
            place = [str(run.parent)] if kind.requires_logging_directory else []
            tracker = kind(f"{run.name}.logs" if place else run.name, *place)
            tracker.start()
            stack.callback(tracker.finish)
            tracker.store_init_configuration(setup.identity)
            trackers.append(tracker)

        def report(step: int, values: dict[str, float]) -> None:
            for each in trackers:
                each.log(values, step=step)

        yield report


def remove_logs(run: Path) -> None:
    """TensorBoard would draw the curves of an earlier run in this folder into the new one's."""
    for events in run.with_name(f"{run.name}.logs").rglob("events.out.tfevents.*"):
        events.unlink()


@failing_together()
def run_plan(
    plan: Plan,
    folder: Path,
    overwrite: bool,
    resume: bool,
    reached: Callable[[float], None] = lambda share: None,
) -> Run:
    """With `resume`, a finished run with the same settings is the result.

    `reached` is told the share of the steps that is done.
    """
    processes, setup = ProcessGroup(plan.hardware), plan.setup
    with ExitStack() as stack:
        if processes.is_main_process:
            stack.enter_context(locked(folder))
            if resume and folder.name == plan.folder_name:
                _adopt_checkpoints(folder, setup)
        processes.all_gather("the folder is locked")
        finished = resume and is_run(folder) and not (overwrite and has_checkpoints(folder))
        if len(set(processes.all_gather(finished))) > 1:
            raise UsageError(f"Only some processes see {folder}. Put it on a shared disk.")
        if finished:
            run = read_run(folder)
            made_by = run.setup.settings["mcqa-kit"]
            if made_by != setup.settings["mcqa-kit"] and not overwrite:
                raise UsageError(
                    f"{folder} was finished by mcqa-kit {made_by}, so there is nothing to resume. "
                    "Evaluate it as it is, or give --overwrite to run it again."
                )
            if not overwrite or run.setup.identity == setup.identity:
                check_same(folder, run.setup.identity, setup)
                log.info(f"{folder} is finished already.")
                return run
        check_free(folder, overwrite)
        if questions := sum(len(each.rows) for each in plan.train):
            log.info(
                f"Fine-tuning {plan.model} on {questions:,} questions, on "
                f"{f'{processes.count} x ' * (processes.count > 1)}{plan.hardware.device} in "
                f"{plan.hardware.precision}."
            )
        if processes.is_main_process:
            stack.enter_context(unfinished(folder, setup, resume=resume, overwrite=overwrite))
            if not has_checkpoints(folder):
                remove_logs(folder)
        names = plan.options.report_to if processes.is_main_process else None
        to_loggers = stack.enter_context(_loggers(names, folder, setup))
        batches = math.ceil(questions / plan.options.batch_size)

        def report(step: int, values: dict[str, float]) -> None:
            to_loggers(step, values)
            reached(step / batches / plan.options.epochs)

        patched = processes.all_gather(
            resumed_from(folder, setup) if processes.is_main_process else {}
        )[0]
        for name, then in patched.items():
            log.warning(
                f"The run began with {name} {then}, and goes on with {setup.identity[name]}."
            )
        try:
            with _seeded(plan):
                return _train_and_write(plan, folder, overwrite, report, patched)
        except KeyboardInterrupt:
            if has_checkpoints(folder):
                log.warning("The run has a checkpoint. `train` continues from it with --resume.")
            raise


def _adopt_checkpoints(folder: Path, setup: Setup) -> None:
    if is_run(folder) or unfinished_folder(folder).exists():
        return
    if former := before_upgrade(folder, f"{folder.name.rpartition('-')[0]}-*", setup):
        with locked(former):
            unfinished_folder(former).rename(unfinished_folder(folder))


def _train_and_write(
    plan: Plan, folder: Path, overwrite: bool, report: "LogMetrics", patched: dict[str, str]
) -> Run:
    from safetensors import SafetensorError

    from ..engine.trainer import History

    options, setup = plan.options, plan.setup
    model = new_model(plan.model, setup, options, plan.hardware)
    if plan.revision:
        check_revision(plan.model, plan.revision)
    history, truncated = _fit(plan, model, folder, report) if plan.train else (History(), 0)
    hashed = [(row["id"], text_hash(row)) for each in plan.train for row in each.rows]
    seen = {"id": [key for key, _ in hashed], "text": [text for _, text in hashed]}
    if plan.init:
        seen = {name: each + seen[name] for name, each in read_trained_on(plan.init).items()}
    results = [model.evaluate(data, set(seen["text"]), folder) for data in plan.validation]
    if plan.train and options.keep == "last":
        history.scores.append(fmean(evaluation.score for evaluation, _ in results))
        report(len(history.losses), {"validation/score": history.scores[-1]})
    run = Run(
        setup=setup,
        finished=datetime.now(UTC).isoformat(timespec="microseconds"),
        train_seconds=history.seconds,
        train_questions=history.questions,
        processes=model.processes.count,
        cut_rows=truncated,
        losses=history.losses,
        epoch_scores=history.scores,
        kept_epoch=history.kept_epoch,
        validation=[evaluation for evaluation, _ in results],
        relative_datasets={each: relative_to_folder(each, folder) for each in setup.datasets},
        resumed_from=patched,
    )
    if model.processes.is_main_process:
        with new_folder(folder, replace=overwrite, inside=unfinished_folder(folder)) as draft:
            try:
                if plan.train:
                    model.network.save(draft / MODEL)
            except SafetensorError as error:
                raise OSError(str(error)) from error
            for evaluation, scored in results:
                write_scores(draft, evaluation, scored)
            write_run(draft, run, seen)
    return run


def _fit(plan: Plan, model: Model, folder: Path, report: "LogMetrics") -> tuple["History", int]:
    """Also gives the number of training questions that were truncated."""
    from ..engine.checkpoints import Checkpoints
    from ..engine.network import adapters
    from ..engine.trainer import TrainingLoop

    network, options, method = model.network, plan.options, cast(TrainableMethod, model.method)
    built = method.build_examples(network, model.training_questions(plan))
    if built.truncated:
        log.warning(
            f"{built.truncated:,} of {len(built.values):,} training questions are truncated to fit "
            f"{network.max_length} tokens."
        )
    if plan.init is None or read_run(plan.init).setup.method != method.name:
        method.initialize(network, built.values)
    if options.gradient_checkpointing and not network.enable_gradient_checkpointing():
        raise UsageError(f"{plan.model} has no gradient checkpointing. Leave that option out.")

    def validate() -> float:
        return fmean(model.evaluate(each, set(), folder)[0].score for each in plan.validation)

    # The test split is looked at once, at the end.
    on_test = any(each.table.split == "test" for each in plan.setup.validation)
    loop = TrainingLoop(
        network,
        method,
        options,
        built.values,
        model.processes,
        None if on_test else validate,
        Checkpoints(unfinished_folder(folder), options),
        report,
    )
    with adapters(network, options.lora):
        network.prepare_for_training(options.compile)
        return loop.run(f"Training {method.title}"), built.truncated


@contextmanager
def _seeded(plan: Plan) -> Iterator[None]:
    """Seed torch for the run, and give the caller's random state back afterwards."""
    import torch

    device = plan.hardware.device
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        plan.hardware.seed(plan.options.seed)
        yield
