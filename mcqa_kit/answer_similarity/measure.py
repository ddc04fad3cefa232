"""The `similarity` job."""

import math
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from ..atomic import check_output, new_file
from ..conversion.resolve import one_or_more, tables_of
from ..conversion.table_sets import Tables
from ..errors import McqaError, ModelError, UsageError
from ..jobs import as_job
from ..places import PathLike, as_path
from ..plugins import Metric, MetricOptions, Scores
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import find_metric
from ..runs.delta import Delta, main_delta, stored_pairs
from ..runs.folder import read_scores
from ..tables.info import distinct_names
from ..tables.reading import Table
from ..training.selection import Rows
from ..version import __version__
from .pairs import Pairs
from .results import DatasetSimilarity, Similarity


@as_job()
def similarity(
    dataset: PathLike | Sequence[PathLike],
    *,
    split: str | None = None,
    metrics: str | Sequence[str] = METRICS,
    model: str = EMBEDDING_MODEL,
    prefix: str | None = None,
    device: str = "auto",
    precision: str = "auto",
    engine: str = "auto",
    trust_remote_code: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Similarity:
    """How alike the right and wrong answers of one dataset or several are, beside TEAM - Score.

    `out` is a `.parquet` file for the values of every row. `prefix` goes before each text that
    `model` embeds, in the place of its own default prompt.

    >>> far, near = similarity(["sample", "sample_near"], metrics="bleu,rouge_l").results
    >>> far.rouge_l, near.rouge_l
    (0.0, 75.0)
    """
    chosen = find_metrics(metrics)
    sets = [tables_of(each, workdir) for each in one_or_more(dataset)]
    tables = [each.table_to_score(split) for each in sets]
    target = _target(out, overwrite)
    options = MetricOptions(model, device, precision, trust_remote_code, engine, prefix)
    measured = measure([Rows(table, table.labelled, "") for table in tables], chosen, options)
    results, pairs = [], stored_pairs(workdir)
    names = distinct_names([table.info for table in tables])
    for each, table, name, result in zip(sets, tables, names, measured.results, strict=True):
        runs = main_delta(table.info, pairs)
        command = None if runs else _study_command(each, table, workdir)
        results.append(
            replace(
                result,
                dataset=name,
                runs=runs,
                command=command,
                evaluated_means=_evaluated_means(result, runs),
            )
        )
    measured = replace(measured, results=results)
    if target:
        with new_file(target) as draft:
            measured.by_row().to_parquet(draft)
    return measured


def find_metrics(names: str | Sequence[str]) -> list[Metric]:
    listed = names.split(",") if isinstance(names, str) else names
    found = [find_metric(name) for name in listed if name.strip()]
    if not found:
        raise UsageError(f"No metric was given. Choose from {', '.join(METRICS)}.")
    return list(dict.fromkeys(found))


def measure(parts: Sequence[Rows], metrics: list[Metric], options: MetricOptions) -> Similarity:
    results = [_measured(part, metrics, options) for part in parts]
    headings = {metric.name: metric.heading for metric in metrics}
    if "embedding" in headings and options.model == EMBEDDING_MODEL:
        headings["embedding"] = "mpnet"
    return Similarity(results, headings)


def _measured(part: Rows, metrics: list[Metric], options: MetricOptions) -> DatasetSimilarity:
    pairs, info = Pairs(part.table, part.rows), part.table.info
    scores = {m.name: _scored(m, pairs.references, pairs.candidates, options) for m in metrics}
    marks = [f"{name}:{scored.signature}" for name, scored in scores.items()]
    values = {name: pairs.by_row(scored.values) for name, scored in scores.items()}
    return DatasetSimilarity(
        info.dataset,
        info.split,
        info.provenance,
        pairs=len(pairs.references),
        means={name: fmean(by_row) for name, by_row in values.items()},
        signature="|".join([f"data:{part.selection.signature}", *marks, f"mcqa-kit:{__version__}"]),
        ids=pairs.ids,
        values=values,
    )


def _evaluated_means(result: DatasetSimilarity, runs: Delta | None) -> dict[str, float]:
    if runs is None or not runs.score[0].data.drawn:
        return {}
    evaluated = {row["id"] for row in read_scores(runs.score[0])}
    kept = [number for number, key in enumerate(result.ids) if key in evaluated]
    return {m: fmean(values[n] for n in kept) for m, values in result.values.items() if kept}


def _scored(
    metric: Metric, references: list[str], candidates: list[str], options: MetricOptions
) -> Scores:
    cure = "Check it, or leave it out with --metrics."
    try:
        scored = metric.score(references, candidates, options)
        values = [float(value) for value in scored.values]
    except McqaError:
        raise
    # A metric may be anyone's code.
    except Exception as error:
        raise ModelError(f"The metric {metric.name} failed ({error!r}). {cure}") from error
    if len(values) != len(references) or not all(map(math.isfinite, values)):
        raise ModelError(
            f"The metric {metric.name} did not give one finite value for each of the "
            f"{len(references):,} pairs. {cure}"
        )
    return Scores(values, scored.signature)


def _target(out: PathLike | None, overwrite: bool) -> Path | None:
    if out is None:
        return None
    path = as_path(out)
    if path.suffix.lower() != ".parquet":
        raise UsageError(f"The rows' values are written as Parquet. Let {path} end in .parquet.")
    check_output(path, overwrite=overwrite)
    return path


def _study_command(tables: Tables, table: Table, workdir: PathLike | None) -> str | None:
    """None where there is no other labelled split to train on."""
    split = table.info.split
    others = [each for each in tables.splits() if each != split]
    if "train" not in others:
        others = [each for each in others if tables.is_labelled(each)]
    if not others:
        return None
    words = ["mcqa-kit", "study", tables.spec]
    words += ["--train-split", others[0]] * (others[0] != "train")
    words += ["--eval-split", split] * (split != "validation")
    return shlex.join(words + (["--workdir", os.fspath(workdir)] if workdir else []))
