"""The `similarity` job."""

import math
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from ..atomic import new_file
from ..conversion.resolve import one_or_more, tables_of
from ..conversion.table_sets import Tables
from ..errors import McqaError, ModelError, UsageError
from ..garbage import collecting_seldom
from ..places import PathLike, as_path
from ..plugins import Metric, MetricOptions, Scores
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import find_metric
from ..runs.delta import newest_delta, stored_pairs
from ..tables.reading import Table
from ..version import __version__
from .pairs import Pairs
from .results import DatasetSimilarity, Similarity


@collecting_seldom()
def similarity(
    dataset: PathLike | Sequence[PathLike],
    *,
    split: str | None = None,
    metrics: str | Sequence[str] = METRICS,
    model: str = EMBEDDING_MODEL,
    device: str = "auto",
    precision: str = "auto",
    trust_remote_code: bool = False,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
) -> Similarity:
    """How alike the right and wrong answers of one dataset or several are, beside TEAM - Score.

    `out` is a `.parquet` file for the values of every row.

    >>> far, near = similarity(["sample", "sample_near"], metrics="bleu,rouge_l").results
    >>> far.rouge_l, near.rouge_l
    (0.0, 75.0)
    """
    chosen = find_metrics(metrics)
    target = _target(out, overwrite)
    sets = [tables_of(each, workdir) for each in one_or_more(dataset)]
    tables = [each.table_to_score(split) for each in sets]
    measured = measure(tables, chosen, MetricOptions(model, device, precision, trust_remote_code))
    results, pairs = [], stored_pairs(workdir)
    for each, table, result in zip(sets, tables, measured.results, strict=True):
        runs = newest_delta(table.info, pairs)
        command = None if runs else _study_command(each, table, workdir)
        results.append(replace(result, runs=runs, command=command))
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


def measure(tables: Sequence[Table], metrics: list[Metric], options: MetricOptions) -> Similarity:
    results = [_measured(table, metrics, options) for table in tables]
    headings = {metric.name: metric.heading for metric in metrics}
    if "embedding" in headings and options.model == EMBEDDING_MODEL:
        headings["embedding"] = "mpnet"
    return Similarity(results, headings)


def _measured(table: Table, metrics: list[Metric], options: MetricOptions) -> DatasetSimilarity:
    pairs, info = Pairs(table), table.info
    scores = {m.name: _scored(m, pairs.references, pairs.candidates, options) for m in metrics}
    marks = [f"{name}:{scored.signature}" for name, scored in scores.items()]
    values = {name: pairs.by_row(scored.values) for name, scored in scores.items()}
    return DatasetSimilarity(
        info.dataset,
        info.split,
        info.provenance,
        pairs=len(pairs.references),
        means={name: fmean(by_row) for name, by_row in values.items()},
        signature="|".join([f"data:{info.signature}", *marks, f"mcqa-kit:{__version__}"]),
        ids=pairs.ids,
        values=values,
    )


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
    if path.exists() and not overwrite:
        raise UsageError(f"{path} exists. Choose another file, or give --overwrite.")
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
