"""The `study` job: the methods on each dataset, model and seed, and the report on them."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Unpack

from ..data.resolve import Datasets, distinct_tables, on_disk, one_or_more
from ..data.table_sets import Tables
from ..engine.hardware import is_main_process
from ..engine.options import PAPER_MODELS, TrainOptions
from ..errors import UsageError
from ..evaluation.similarity import find_metrics
from ..files.names import enumerated
from ..files.paths import PathLike, as_path, work_folder
from ..jobs import as_job
from ..plugins import MetricOptions
from ..plugins.method import Method, TrainableMethod
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import (
    DEFAULT_LANGUAGE_METHOD,
    DEFAULT_METHODS,
    converters,
    find_converter,
    method_list,
)
from ..progress import tracking
from ..runner.options import MethodLike, SharedKeywords, configure, lists_keywords, with_file
from ..runner.plan import make_plan
from ..runner.selection import checked_splits
from .collecting import collect_findings
from .findings import Findings
from .schedule import Job, failed_and_pending, job_for, run_jobs

log = logging.getLogger(__name__)

_PLURALS = {"datasets": "dataset", "models": "model"}


class StudyKeywords(SharedKeywords, total=False):
    model: PathLike | Sequence[PathLike]
    limit: int | str | Sequence[int] | None  # type: ignore[misc]
    lr_search: str | Sequence[float] | None
    history: int | None
    shots: int
    shots_per_question: bool
    prompt: str | None
    chat: bool
    normalize: Literal["none", "characters", "tokens", "pmi"]
    rotate: bool
    max_new_tokens: int
    endpoint: str | None
    concurrency: int
    timeout: float
    retries: int


@dataclass
class _MethodJobs:
    """One method on one dataset with one model."""

    method: Method
    tables: Tables
    options: TrainOptions
    trials: list[Job]
    #: One for each seed, before the search has given them their learning rate.
    planned: list[Job]
    runs: list[Job] = field(default_factory=list)


@lists_keywords
@as_job()
def study(
    dataset: Datasets | None = None,
    *,
    methods: str | Sequence[MethodLike] | None = None,
    language_model: PathLike | Sequence[PathLike] | None = None,
    seeds: int | None = None,
    metrics: str | Sequence[str] | None = None,
    embedding_model: str | None = None,
    embedding_prefix: str | None = None,
    dry_run: bool = False,
    **options: Unpack[StudyKeywords],
) -> Findings:
    """Run the `methods` alike on each dataset, test each against the first, and write the report.

    They are Score and TEAM by default, and `cloze` if there is a `language_model`. `options` are
    those of `train`, where `model` may be a list, and so may `limit` for learning curves.
    `seeds` counts on from `seed`. Finished runs are used again, and interrupted ones resume.

    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> done = study("sample_near", model=small, epochs=1, limit=8, eval_limit=9, metrics="rouge_l")
    >>> done.results[0].difference, done.results[0].comparison.n
    ('TEAM - Score', 9)
    """
    out, workdir = options.pop("out", None), options.pop("workdir", None)
    overwrite = options.pop("overwrite", False)
    own: dict[str, Any] = {
        "seeds": seeds,
        "metrics": metrics,
        "methods": methods,
        "dataset": on_disk(dataset, workdir),
    }
    own |= {"embedding_model": embedding_model, "embedding_prefix": embedding_prefix}
    own["language_model"] = language_model
    stated = with_file({**options, **own}, _PLURALS)
    paper, count = stated.get("preset") == "paper", stated.pop("seeds", 1)
    datasets = _datasets(stated.pop("dataset", None), paper, workdir)
    language_models = stated.pop("language_model", None) or stated.get("model")
    default = DEFAULT_METHODS + (DEFAULT_LANGUAGE_METHOD,) * (
        language_models is not stated.get("model")
    )
    models = one_or_more(stated.pop("model", PAPER_MODELS if paper else TrainOptions.model))
    chosen, named = (
        find_metrics(stated.pop("metrics", METRICS)),
        stated.pop("methods", default),
    )
    embedder = stated.pop("embedding_model", EMBEDDING_MODEL)
    prefix = stated.pop("embedding_prefix", None)
    named = method_list(named)
    limits = _limits(stated.pop("limit", None))
    variants = [
        configure(stated | {"model": model, "limit": limit}, named)
        for model, limit in itertools.product(models, limits)
    ]
    compared, first = [method for method, _ in variants[0]], variants[0][0][1]
    order = [method.name for method in compared]
    if len(set(order)) < max(len(order), 2) or len({m.kind for m in compared} - {"any"}) > 1:
        raise UsageError("--methods takes two or more different methods for one kind of table.")
    if first.folds or first.init or not isinstance(count, int) or count < 1:
        raise UsageError("A study takes --seeds of 1 or more, and neither --folds nor --init.")
    systems: list[tuple[Method, TrainOptions]] = []
    for number, method in enumerate(compared):
        settings = [variant[number][1] for variant in variants]
        if method.takes_language_model:
            if not language_models:
                raise UsageError(f"{method.name} needs a model. Name one with --language-model.")
            settings = [
                replace(each, model=str(name))
                for name in one_or_more(language_models)
                for each in settings
            ]
        if not isinstance(method, TrainableMethod):
            settings = [replace(each, limit=settings[0].limit) for each in settings]
        if not method.uses_model:
            settings = [replace(each, model=settings[0].model) for each in settings]
        systems += [(method, each) for each in dict.fromkeys(settings)]
    plan = _described([each.name for each in datasets], systems, count)
    if dry_run:
        for tables in datasets if any(isinstance(m, TrainableMethod) for m in compared) else ():
            checked_splits(tables, first)
        return Findings(plan=plan)

    from ..reporting.files import check_free, report_lock, report_path
    from ..reporting.report import write_report

    if out:
        check_free(as_path(out), overwrite)
    # Every table is made and every plan checked before the first long job.
    arms = [_arm(tables, *system, count, workdir) for tables in datasets for system in systems]
    jobs = [job for arm in arms for job in (*arm.trials, *arm.planned)]
    path = as_path(out) if out else report_path("study", [job.folder for job in jobs], workdir)
    log.info("\n".join([*plan, f"Finished already: {sum(not job.work for job in jobs)}."]))
    with tracking("The study", sum(job.work for job in jobs), "thousand tokens") as advance:
        run_jobs([job for arm in arms for job in arm.trials], advance)
        for arm in arms:
            _take_best_rate(arm, workdir)
        # Seed by seed, so that a study that is interrupted has pairs to show.
        by_seed = itertools.zip_longest(*(arm.runs for arm in arms))
        run_jobs([job for each in by_seed for job in each if job], advance)
    if not is_main_process():
        return Findings(plan=plan)
    measuring = MetricOptions(
        embedder, first.device, first.precision, first.trust_remote_code, first.engine, prefix
    )
    with report_lock(path):
        for arm in arms:
            _refresh(arm, workdir)
        finished = [job.run for arm in arms for job in arm.runs if job.run]
        failures, pending = failed_and_pending(
            [job for arm in arms for job in (*arm.trials, *arm.runs)]
        )
        findings = collect_findings(finished, order, chosen, measuring, workdir)
        if not (failures or pending):
            failures = [
                f"{each} has no runs that can be compared fairly." for each in findings.unpaired
            ]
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


def _limits(given: Any) -> list[Any]:
    """Each is checked with the other options."""
    listed = [each.strip() for each in given.split(",")] if isinstance(given, str) else given
    if not isinstance(listed, list | tuple):
        return [given]
    # A thousands separator would otherwise ask for two tiny samples.
    if isinstance(given, str) and ",0" in given:
        raise UsageError(f"--limit takes sizes such as 500,2000. Write {given} without a comma.")
    return list(listed) or [None]


def _described(
    datasets: list[str], systems: list[tuple[Method, TrainOptions]], seeds: int
) -> list[str]:
    first = systems[0][1]
    runs = len(datasets) * sum(seeds if method.uses_seed else 1 for method, _ in systems)
    trials = sum(len(own.rates) for method, own in systems if isinstance(method, TrainableMethod))
    search = f", after {len(datasets) * trials} that search the learning rate" * bool(trials)
    models = dict.fromkeys(own.model for method, own in systems if method.uses_model)
    limits = dict.fromkeys(own.limit for _, own in systems)
    return [
        f"Plan: {runs} runs of {enumerated(dict.fromkeys(m.title for m, _ in systems))}{search}.",
        f"  datasets: {', '.join(datasets)}",
        f"  models: {', '.join(models)}",
        f"  seeds: {', '.join(str(first.seed + n) for n in range(seeds))}",
        *[f"  training questions: {', '.join(map(str, limits))}"] * (len(limits) > 1),
    ]


def _arm(
    tables: Tables, method: Method, options: TrainOptions, seeds: int, workdir: PathLike | None
) -> _MethodJobs:
    trials = []
    for rate in options.rates if isinstance(method, TrainableMethod) else ():
        plan = make_plan(method, [tables], replace(options, lr=rate), workdir, tuning=True)
        # Apart from the other runs, since no result rests on them.
        trials.append(Job(plan, work_folder(workdir) / "searches" / plan.folder_name))
    runs = [
        job_for(method, tables, replace(options, seed=options.seed + n), workdir)
        for n in range(seeds if method.uses_seed else 1)
    ]
    return _MethodJobs(method, tables, options, trials, runs)


def _refresh(arm: _MethodJobs, workdir: PathLike | None) -> None:
    for job in arm.trials:
        job.refresh()
    if not arm.runs:
        _take_best_rate(arm, workdir)
    for job in arm.runs:
        job.refresh()


def _take_best_rate(arm: _MethodJobs, workdir: PathLike | None) -> None:
    """While another process is at one of its trials, an arm has no runs."""
    if not arm.trials:
        arm.runs = arm.planned
        return
    tried = [(job.run.validation[0].score, -job.plan.options.lr) for job in arm.trials if job.run]
    if not tried or any(job.busy for job in arm.trials):
        return
    rate = -max(tried)[1]
    log.info(f"{arm.method.title} on {arm.tables.name} takes the learning rate {rate:g}.")
    for planned in (job.plan for job in arm.planned):
        job = job_for(arm.method, arm.tables, replace(planned.options, lr=rate), workdir)
        # The rate was found for these weights, and holds for no others.
        arm.runs.append(Job(replace(job.plan, revision=planned.revision), job.folder))
