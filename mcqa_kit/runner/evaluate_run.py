"""Evaluates a model on a labelled split, and keeps the rows' scores in a run folder."""

import itertools
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ..data.resolve import tables_of
from ..engine.options import TrainOptions
from ..errors import DataError, UsageError
from ..evaluation.choices import ChoiceEvaluation
from ..evaluation.results import Preview
from ..evaluation.spans import SpanEvaluation
from ..files.paths import PathLike, as_path, runs_folder
from ..plugins.method import SpanMethod, TrainableMethod
from ..version import __version__
from .execution import run_plan
from .folder import find_run, read_evaluations, read_run, read_scores, read_trained_on, write_scores
from .history import ReaderProtocol
from .loading import is_published, load_run
from .options import HardwareKeywords, MethodLike, checked_options, configure, stored_options
from .plan import make_plan
from .reader_model import ReaderModel
from .record import EvaluationRecord, Run
from .results import Evaluated, result_of
from .selection import Rows, sampled_rows
from .tasks import example_turn, task_of

log = logging.getLogger(__name__)


def evaluate_run(
    run: PathLike,
    dataset: PathLike | None,
    split: str | None,
    limit: int | None,
    workdir: PathLike | None,
    protocol: ReaderProtocol,
    loading: HardwareKeywords,
) -> ChoiceEvaluation | SpanEvaluation:
    folder = find_run(run, workdir)
    if is_published(folder):
        table = tables_of(dataset, workdir).table_to_score(split) if dataset else None
        if table is None or table.info.kind != "span":
            raise not_a_run(folder)
        data = sampled_rows(table, checked_options({"eval_limit": limit}), held=True)
        reader = cast(ReaderModel, load_run(folder, **loading))
        return result_of(folder, [reader.evaluate(data, set(), folder, protocol)])
    record = read_run(folder)
    protocol.check(record.setup)
    named = [dataset] if dataset else record.setup.datasets
    parts = [_rows(record, each, split, limit, workdir) for each in named]
    for part, former in itertools.product(parts, record.setup.validation):
        now, then = part.table.info, former.table
        if (now.dataset, now.split) == (
            then.dataset,
            then.split,
        ) and now.fingerprint != then.fingerprint:
            log.warning(
                f"{now.dataset} {now.split} has changed since this run was validated on it."
            )
    return result_of(folder, _evaluate_and_store(folder, parts, protocol, loading))


def evaluate_method(
    named: MethodLike,
    dataset: PathLike | None,
    given: dict[str, Any],
    protocol: ReaderProtocol,
    out: PathLike | None,
    overwrite: bool,
    workdir: PathLike | None,
) -> ChoiceEvaluation | SpanEvaluation:
    """A method that only predicts makes a run too, which is used again for the same settings."""
    dry_run = given.pop("dry_run", False)
    own = {"rules": protocol.rules, "history": protocol.history}
    ((method, options),) = configure(given | own, [named])
    if isinstance(method, TrainableMethod):
        raise UsageError(
            f"{method.name} must be trained. Run `mcqa-kit train`, and evaluate its run."
        )
    if dataset is None or method.uses_model != bool(given["model"]):
        model = "MODEL " * method.uses_model
        raise UsageError(f"Run `mcqa-kit evaluate {model}--method {method.name} --dataset NAME`.")
    if protocol.always_answer and not getattr(method, "can_always_answer", True):
        raise UsageError(
            f"{method.name} cannot be kept from abstaining. Leave out --always-answer."
        )
    tables = tables_of(dataset, workdir)
    if dry_run:
        table = tables.table_to_score(options.eval_split)
        spans = isinstance(method, SpanMethod) and table.info.kind == "span"
        question = (
            example_turn(table, cast(SpanMethod, method))
            if spans
            else table.of_kind("choice").rows[0]
        )
        task = task_of(table, method, options.seed)
        return cast(
            ChoiceEvaluation, Preview(method.preview(options.model, options, task, question))
        )
    plan = make_plan(method, [tables], options, workdir)
    protocol = replace(protocol, rules=None, history=None)
    protocol.check(plan.setup)
    folder = as_path(out).resolve() if out else runs_folder(workdir) / plan.folder_name
    run = run_plan(plan, folder, overwrite, resume=not overwrite)
    (own_result,) = run.validation
    if not (variant := {name: value for name, value in vars(protocol).items() if value}):
        return result_of(folder, [(own_result, read_scores(own_result))])
    wanted = own_result.data.key, own_result.computed_in, own_result.task, variant
    for each in read_evaluations(folder, run.setup):
        if (each.data.key, each.computed_in, each.task, each.variant) == wanted:
            return result_of(folder, [(each, read_scores(each))])
    return result_of(
        folder, _evaluate_and_store(folder, plan.validation, protocol, hardware_keywords(options))
    )


def hardware_keywords(options: TrainOptions) -> HardwareKeywords:
    return cast(
        HardwareKeywords, {k: getattr(options, k) for k in HardwareKeywords.__annotations__}
    )


def evaluation_on(folder: Path, data: Rows, loading: HardwareKeywords) -> EvaluationRecord:
    """The run's default evaluation on these rows, which is made only if its folder has none."""
    setup, precision = read_run(folder).setup, loading.get("precision", "auto")
    stored = [
        each
        for each in read_evaluations(folder, setup)
        if (each.data.key, each.engine) == (data.selection.key, loading.get("engine", "auto"))
        and each.is_default
        # Another release's would not pair with what this one makes for the other seeds.
        and (each.release or setup.settings["mcqa-kit"]) == __version__
        and precision in ("auto", each.precision)
    ]
    if stored:
        return max(stored, key=lambda each: each.precision == setup.settings.get("precision"))
    data.table.of_kind(setup.kind)
    made: EvaluationRecord = _evaluate_and_store(folder, [data], ReaderProtocol(), loading)[0][0]
    if made.setup_fields != setup.signature_fields:
        raise UsageError(f"{folder} was made with another version of its method. Train it again.")
    return made


def _evaluate_and_store(
    folder: Path, parts: list[Rows], protocol: ReaderProtocol, loading: HardwareKeywords
) -> list[Evaluated]:
    setup, trained_on = read_run(folder).setup, set(read_trained_on(folder)["text"])
    model = load_run(folder, **loading)
    results: list[Evaluated] = [
        model.evaluate(data, trained_on, folder, protocol)
        if isinstance(model, ReaderModel)
        else model.evaluate(data, trained_on, folder)
        for data in parts
    ]
    if read_run(folder).setup != setup:
        raise DataError(f"{folder} was replaced while it was evaluated. Run the command again.")
    # The scores of a plug-in whose code has changed must not replace the run's own.
    if model.processes.is_main_process and model.setup == setup:
        for record, rows in results:
            write_scores(folder, record, rows)
    elif model.setup != setup:
        log.warning("These scores are not stored in the run, which other code made.")
    return results


def not_a_run(name: Path) -> UsageError:
    return UsageError(
        f"{name} is not a run folder. Give the folder that `train` named. For a published "
        "question-answering model give a span --dataset, and for another model a --method."
    )


def _rows(
    run: Run, dataset: PathLike, split: str | None, limit: int | None, workdir: PathLike | None
) -> Rows:
    options = stored_options(
        run.setup, eval_limit=checked_options({"eval_limit": limit}).eval_limit
    )
    tables = tables_of(dataset, workdir)
    validated = dict(zip(run.setup.datasets, run.validation, strict=True))
    if split is None and tables.spec in validated:
        split = validated[tables.spec].data.table.split
    else:
        options = replace(options, holdout=None, folds=None, fold=None)
    return sampled_rows(tables.table_to_score(split).of_kind(run.setup.kind), options, held=True)
