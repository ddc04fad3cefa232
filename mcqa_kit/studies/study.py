"""The `study` job: both methods on each dataset, model and seed, and the report on them."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..answer_similarity.measure import find_metrics
from ..conversion.resolve import distinct_tables, one_or_more
from ..conversion.table_sets import Tables
from ..errors import UsageError
from ..findings.deltas import gather
from ..findings.results import Findings
from ..jobs import as_job
from ..models.hardware import is_leader
from ..places import PathLike, as_path, work_folder
from ..plugins import MetricOptions
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import converters, find_converter
from ..progress import tracking
from ..train_options import CHOICE_METHODS, PAPER_MODELS, TrainOptions
from ..training.given_options import checked_options, with_file
from ..training.plan import make_plan
from ..training.selection import checked_splits
from .schedule import Job, job_for, troubles, work_through

log = logging.getLogger(__name__)

_PLURALS = {"datasets": "dataset", "models": "model"}


@dataclass
class _Arm:
    """One method on one dataset with one model."""

    method: str
    tables: Tables
    options: TrainOptions
    trials: list[Job]
    #: One for each seed, before the search has given them their learning rate.
    planned: list[Job]
    runs: list[Job] = field(default_factory=list)


@as_job()
def study(
    dataset: PathLike | Sequence[PathLike] | None = None,
    *,
    seeds: int | None = None,
    metrics: str | Sequence[str] | None = None,
    embedding_model: str | None = None,
    embedding_prefix: str | None = None,
    dry_run: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
    **options: Any,
) -> Findings:
    """Train Score and TEAM alike on each dataset, test their difference, and write the report.

    `options` are the fields of `TrainOptions`, where `model` may be a list. `seeds` counts on from
    `seed`. Finished runs are used again, and interrupted ones go on.

    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> done = study("sample_near", model=small, epochs=1, limit=8, eval_limit=9, metrics="rouge_l")
    >>> done.results[0].rouge_l, done.results[0].comparison.n
    (75.0, 9)
    """
    own = {"seeds": seeds, "metrics": metrics, "embedding_model": embedding_model}
    own["embedding_prefix"] = embedding_prefix
    stated = with_file(options | own | {"dataset": dataset or None}, _PLURALS)
    paper, count = stated.get("preset") == "paper", stated.pop("seeds", 1)
    datasets = _datasets(stated.pop("dataset", None), paper, workdir)
    models = stated.pop("model", PAPER_MODELS if paper else TrainOptions.model)
    chosen = find_metrics(stated.pop("metrics", METRICS))
    embedder = stated.pop("embedding_model", EMBEDDING_MODEL)
    prefix = stated.pop("embedding_prefix", None)
    variants = [checked_options(stated | {"model": model}, "team") for model in one_or_more(models)]
    first = variants[0]
    if first.folds or first.init or not isinstance(count, int) or count < 1:
        raise UsageError("A study takes --seeds of 1 or more, and neither --folds nor --init.")
    if dry_run:
        for tables in datasets:
            checked_splits(tables, first)
        names = [each.name for each in datasets]
        return Findings(plan=_described(names, variants, count))
    from ..reporting.files import check_free, report_path, sole_writer
    from ..reporting.report import write_report

    if out:
        check_free(as_path(out), overwrite)
    # Every table is made and every plan checked before the first long job.
    arms = [
        _arm(method, tables, variant, count, workdir)
        for tables, variant, method in itertools.product(datasets, variants, CHOICE_METHODS)
    ]
    plan = _described([each.name for each in datasets], variants, count)
    jobs = [job for arm in arms for job in (*arm.trials, *arm.planned)]
    path = as_path(out) if out else report_path("study", [job.folder for job in jobs], workdir)
    log.info("\n".join([*plan, f"Finished already: {sum(not job.work for job in jobs)}."]))
    with tracking("The study", sum(job.work for job in jobs), "thousand tokens") as advance:
        work_through([job for arm in arms for job in arm.trials], advance)
        for arm in arms:
            _take_best_rate(arm, workdir)
        # Seed by seed, so that a study that is cut short has pairs to show.
        by_seed = itertools.zip_longest(*(arm.runs for arm in arms))
        work_through([job for each in by_seed for job in each if job], advance)
    if not is_leader():
        return Findings(plan=plan)
    measuring = MetricOptions(
        embedder, first.device, first.precision, first.trust_remote_code, first.engine, prefix
    )
    with sole_writer(path):
        for arm in arms:
            _look_again(arm, workdir)
        finished = [job.run for arm in arms for job in arm.runs if job.run]
        failures, pending = troubles([job for arm in arms for job in (*arm.trials, *arm.runs)])
        findings = gather(finished, chosen, measuring, workdir)
        findings = replace(findings, plan=plan, failures=failures, pending=pending)
        return write_report(findings, path) if findings.results else findings


def _datasets(named: Any, paper: bool, workdir: PathLike | None) -> list[Tables]:
    if named is None and not paper:
        raise UsageError("Name the datasets to study, or try `mcqa-kit study sample`.")
    listed: list[PathLike] = []
    for name in one_or_more(named or [c.name for c in converters.by_name.values() if c.in_paper]):
        converter = find_converter(name) if isinstance(name, str) else None
        listed += [name, *(converter.studied_with if converter else ())]
    return distinct_tables(listed, workdir)


def _described(datasets: list[str], variants: list[TrainOptions], seeds: int) -> list[str]:
    first, arms = variants[0], len(datasets) * len(variants) * len(CHOICE_METHODS)
    search = f", after {arms * len(first.rates)} that search the learning rate" * bool(first.rates)
    return [
        f"Plan: {arms * seeds} runs of Score and TEAM{search}.",
        f"  datasets: {', '.join(datasets)}",
        f"  models: {', '.join(each.model for each in variants)}",
        f"  seeds: {', '.join(str(first.seed + n) for n in range(seeds))}",
    ]


def _arm(
    method: str, tables: Tables, options: TrainOptions, seeds: int, workdir: PathLike | None
) -> _Arm:
    trials = []
    for rate in options.rates:
        plan = make_plan(method, [tables], replace(options, lr=rate), workdir, tuning=True)
        # Apart from the other runs, since no result rests on them.
        trials.append(Job(plan, work_folder(workdir) / "searches" / plan.folder_name))
    runs = [
        job_for(method, tables, replace(options, seed=options.seed + n), workdir)
        for n in range(seeds)
    ]
    return _Arm(method, tables, options, trials, runs)


def _look_again(arm: _Arm, workdir: PathLike | None) -> None:
    for job in arm.trials:
        job.look_again()
    if not arm.runs:
        _take_best_rate(arm, workdir)
    for job in arm.runs:
        job.look_again()


def _take_best_rate(arm: _Arm, workdir: PathLike | None) -> None:
    """While another process is at one of its trials, an arm has no runs."""
    if not arm.trials:
        arm.runs = arm.planned
        return
    tried = [
        (job.run.validation[0].accuracy, -job.plan.options.lr) for job in arm.trials if job.run
    ]
    if not tried or any(job.busy for job in arm.trials):
        return
    rate = -max(tried)[1]
    log.info(f"{CHOICE_METHODS[arm.method]} on {arm.tables.name} takes the learning rate {rate:g}.")
    for planned in (job.plan for job in arm.planned):
        job = job_for(arm.method, arm.tables, replace(planned.options, lr=rate), workdir)
        # The rate was found for these weights, and holds for no others.
        arm.runs.append(Job(replace(job.plan, revision=planned.revision), job.folder))
