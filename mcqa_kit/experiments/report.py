"""The `report` job: one page on all the runs in a work folder."""

from collections.abc import Sequence
from dataclasses import replace

from ..errors import UsageError
from ..evaluation.similarity import find_metrics
from ..files.hashing import digest
from ..files.paths import PathLike, as_path, runs_folder, work_folder
from ..jobs import as_job
from ..plugins.metric import EMBEDDING_MODEL, METRICS, Metric, MetricOptions
from ..plugins.registry import DEFAULT_METHODS, method_list
from ..reporting.files import check_free, report_lock
from ..reporting.report import write_report
from ..runner.folder import readable_runs
from .collecting import collect_findings
from .findings import Findings
from .transfer_tables import transfer_tables


@as_job()
def report(
    *,
    out: PathLike | None = None,
    methods: str | Sequence[str] | None = None,
    metrics: str | Sequence[str] = METRICS,
    embedding_model: str = EMBEDDING_MODEL,
    embedding_prefix: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Findings:
    """Write one HTML file on the work folder's readers, and on its other runs that pair up.

    `methods` restricts it to those, and the first is the baseline; by default Score is. The tables
    and plots are also written as files, in a folder beside the page.

    >>> import mcqa_kit
    >>> small = "sentence-transformers/all-MiniLM-L6-v2"
    >>> for method in ("score", "team"):
    ...     _ = mcqa_kit.train(method, "sample", model=small, epochs=1, limit=8, eval_limit=8)
    >>> report(metrics="bleu").path.name
    'report.html'
    """
    path = as_path(out) if out else work_folder(workdir) / "reports" / "report.html"
    check_free(path, overwrite or not out)
    options = MetricOptions(
        embedding_model, device, precision, trust_remote_code, engine, embedding_prefix
    )
    named = method_list(methods) if methods else None
    with report_lock(path):
        findings = _of_work_folder(named, find_metrics(metrics), options, workdir)
        return write_report(findings, path)


def _of_work_folder(
    methods: Sequence[str] | None,
    metrics: list[Metric],
    options: MetricOptions,
    workdir: PathLike | None,
) -> Findings:
    stored = sorted(readable_runs(workdir), key=lambda each: each[0].finished)
    if absent := sorted(set(methods or ()) - {run.setup.method for run, _ in stored}):
        raise UsageError(f"{runs_folder(workdir)} has no run of {absent[0]}. Check --methods.")
    stored = [each for each in stored if not methods or each[0].setup.method in methods]
    # Readers have tables of their own, and are paired only on request.
    runs = [run for run, _ in stored if methods or run.setup.kind == "choice"]
    findings = collect_findings(runs, methods or DEFAULT_METHODS, metrics, options, workdir)
    # A run that a later release has evaluated again is shown once, as it was first evaluated.
    of_readers = {
        (each.run, each.data.key, each.precision, each.engine, digest(each.protocol)): (run, each)
        for run, evaluations in stored
        if run.setup.kind == "span" and not run.setup.options["folds"]
        for each in sorted(evaluations, key=lambda record: record.release is None)
        if each.is_default
    }
    findings = replace(findings, transfers=transfer_tables(of_readers.values()))
    if not findings.tables:
        raise UsageError(
            f"{runs_folder(workdir)} has no readers, and no runs of two methods with the same "
            "settings. Make them with `mcqa-kit study DATASET` or `mcqa-kit transfer DATASET`."
        )
    return findings
