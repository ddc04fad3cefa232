"""The `similarity` job: how alike a dataset's correct and wrong answers are."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..data.resolve import Datasets, one_or_more, tables_of
from ..data.table_sets import Tables
from ..errors import UsageError
from ..evaluation.similarity import AnswerPairs, PairScores, find_metrics
from ..files.atomic import check_output, new_file
from ..files.paths import PathLike, as_path
from ..jobs import as_job
from ..notices import Notice
from ..plugins import Metric, MetricOptions
from ..plugins.metric import EMBEDDING_MODEL, METRICS
from ..plugins.registry import DEFAULT_METHODS
from ..results import Result, Signature, Tabular
from ..runner.folder import read_scores, readable_runs
from ..runner.pairing import Pair, paired
from ..runner.record import ChoiceRecord, Run
from ..runner.selection import Rows
from ..tables.info import TableInfo, distinct_names
from ..tables.reading import Table
from ..version import __version__

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Delta:
    """The default methods' runs on a table: the baseline's first, with the seeds that both have."""

    sides: tuple[list[ChoiceRecord], list[ChoiceRecord]]
    #: The number of other settings with runs on the same table, which have fewer rows or are older.
    others: int
    left_out: list[Notice]

    @property
    def accuracies(self) -> list[float]:
        return [fmean(each.accuracy for each in side) for side in self.sides]

    @property
    def delta(self) -> float | None:
        """None if a run has collapsed, since its accuracy then says nothing about its method."""
        baseline, other = self.accuracies
        return None if any(e.collapsed for side in self.sides for e in side) else other - baseline

    def as_json(self) -> dict[str, Any]:
        sides = {side[0].method: side for side in self.sides}
        return sides | {"others": self.others, "left_out": self.left_out}


@dataclass(frozen=True)
class DatasetSimilarity(Result):
    dataset: str
    split: str
    provenance: str
    pairs: int
    #: For each metric, the mean over rows.
    means: dict[str, float]
    #: The ids of the rows that have a label and a wrong answer, and each metric's value for them.
    ids: list[str] = field(repr=False)
    values: dict[str, list[float]] = field(repr=False)
    scored: dict[str, PairScores] = field(repr=False, compare=False)
    #: The Score and TEAM runs with the same settings, where there are such.
    runs: Delta | None = None
    #: Where there are none, the command that makes them.
    command: str | None = None
    #: Where the runs were evaluated on a part of the split: each metric's mean over that part.
    evaluated_means: dict[str, float] = field(default_factory=dict)

    @property
    def bleu(self) -> float | None:
        return self.means.get("bleu")

    @property
    def rouge_l(self) -> float | None:
        return self.means.get("rouge_l")

    @property
    def embedding(self) -> float | None:
        return self.means.get("embedding")

    @property
    def delta(self) -> float | None:
        """TEAM's mean accuracy less Score's. None without runs, or if one has collapsed."""
        return self.runs.delta if self.runs else None

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "split": self.split,
            "provenance": self.provenance,
            "rows": len(self.ids),
            "pairs": self.pairs,
            **dict.fromkeys(METRICS),
            **self.means,
            **dict(
                zip(
                    DEFAULT_METHODS,
                    self.runs.accuracies if self.runs else (None, None),
                    strict=True,
                )
            ),
            "delta": self.delta,
            "evaluated_means": self.evaluated_means,
            "runs": self.runs,
            "command": self.command,
            "signature": self.signature,
        }


@dataclass(frozen=True)
class Similarity(Tabular):
    results: list[DatasetSimilarity]
    #: For each metric that was measured, its column's heading.
    headings: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return {"results": self.records()}

    def records(self) -> list[dict[str, Any]]:
        return [result.as_json() for result in self.results]

    def by_row(self) -> "pd.DataFrame":
        """Every row's values, with its dataset, split and id."""
        import pandas as pd

        frames = [
            pd.DataFrame({"dataset": r.dataset, "split": r.split, "id": r.ids, **r.values})
            for r in self.results
        ]
        return pd.concat(frames, ignore_index=True)


@as_job()
def similarity(
    dataset: Datasets,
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
    """How alike the correct and wrong answers of one dataset or several are, beside TEAM - Score.

    `out` is a `.parquet` file for the values of every row. `prefix` goes before each text that
    `model` embeds, instead of its own default prompt.

    >>> far, near = similarity(["sample", "sample_near"], metrics="bleu,rouge_l").results
    >>> far.rouge_l < 25 < near.rouge_l
    True
    """
    chosen = find_metrics(metrics)
    sets = [tables_of(each, workdir) for each in one_or_more(dataset)]
    tables = [each.table_to_score(split) for each in sets]
    target = _target(out, overwrite)
    options = MetricOptions(model, device, precision, trust_remote_code, engine, prefix)
    needed = [
        t.of_kind("choice").take(t.labelled_positions, "id", "choices", "label") for t in tables
    ]
    measured = measure(list(map(Rows, tables, needed)), chosen, options)
    stored = [(run, each) for run, own in readable_runs(workdir) for each in own]
    results, pairs = (
        [],
        paired((e for e in stored if e[1].method in DEFAULT_METHODS), DEFAULT_METHODS),
    )
    names = distinct_names([table.info for table in tables])
    for each, table, name, result in zip(sets, tables, names, measured.results, strict=True):
        runs = _main_delta(table.info, pairs)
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


def measure(parts: Sequence[Rows], metrics: list[Metric], options: MetricOptions) -> Similarity:
    results = [_measured(part, metrics, options) for part in parts]
    headings = {metric.name: metric.heading for metric in metrics}
    if "embedding" in headings and options.model == EMBEDDING_MODEL:
        headings["embedding"] = "mpnet"
    return Similarity(results, headings)


def _measured(part: Rows, metrics: list[Metric], options: MetricOptions) -> DatasetSimilarity:
    pairs, info = AnswerPairs(part.table, part.rows), part.table.info
    scores = pairs.scored(metrics, options)
    marks = {name: scored.signature for name, scored in scores.items()}
    values = {name: scored.by_row for name, scored in scores.items()}
    return DatasetSimilarity(
        info.dataset,
        info.split,
        info.provenance,
        pairs=len(pairs.references),
        means={name: fmean(by_row) for name, by_row in values.items()},
        identity=Signature({"data": part.selection.signature, **marks, "mcqa-kit": __version__}),
        ids=pairs.ids,
        values=values,
        scored=scores,
    )


def _main_delta(table: TableInfo, pairs: list[Pair]) -> Delta | None:
    """That of the weightiest pair that was trained on this dataset and evaluated on this table."""

    def fits(run: Run, record: ChoiceRecord) -> bool:
        scored, own = record.data.table, run.setup.validation[0].table
        home = run.setup.trained_on == scored.dataset or own.fingerprint == table.fingerprint
        return home and scored.fingerprint == table.fingerprint

    if not (found := [pair for pair in pairs if fits(*pair.baseline[0])]):
        return None
    baseline, other, left_out = max(found, key=lambda pair: pair.priority)
    return Delta(([e for _, e in baseline], [e for _, e in other]), len(found) - 1, left_out)


def _evaluated_means(result: DatasetSimilarity, runs: Delta | None) -> dict[str, float]:
    if runs is None or not runs.sides[0][0].data.sampling:
        return {}
    evaluated = {row["id"] for row in read_scores(runs.sides[0][0])}
    kept = [number for number, key in enumerate(result.ids) if key in evaluated]
    return {m: fmean(values[n] for n in kept) for m, values in result.values.items() if kept}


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
