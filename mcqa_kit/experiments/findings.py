"""What a set of runs shows: each method's delta, and how that goes with answer similarity."""

import functools
import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import numpy as np

from ..data.resolve import tables_of
from ..data.table_sets import Tables
from ..diagnostics.similarity import DatasetSimilarity, measure
from ..errors import McqaError
from ..evaluation.correlation import spearman
from ..evaluation.intervals import difference, holm
from ..files.hashing import digest
from ..files.paths import PathLike
from ..plugins import Metric, MetricOptions
from ..plugins.metric import METRICS
from ..results import Tabular
from ..runner.pairing import Pair, Seeds, paired, status_of
from ..runner.record import Run, Selection
from ..runner.selection import Rows
from ..tables.info import TableInfo
from ..tables.reading import Table
from .comparison import Comparison, System, compared, distinct_labels
from .transfer_tables import TransferTable

_BANDS, _FEWEST_ROWS = 4, 20


@dataclass(frozen=True)
class QuantileBin:
    #: The least and the greatest similarity in it.
    low: float
    high: float
    n: int
    #: The mean scores of the method and of the baseline.
    a: float
    b: float
    delta: float
    ci_low: float | None
    ci_high: float | None


def bands(
    other: System, baseline: System, ids: Sequence[str], values: Sequence[float]
) -> list[QuantileBin]:
    """Quarters, as far as equal values allow: those stay together, and no band is tiny."""
    kept = [number for number, key in enumerate(ids) if key in other.groups]
    keys, similar = np.array(ids)[kept], np.array(values)[kept]
    edges, start = [], 0
    ordered = np.sort(similar)
    for left in range(_BANDS, 1, -1):
        place = start + max((len(ordered) - start) // left, _FEWEST_ROWS) - 1
        if place >= len(ordered):
            break
        end = int(np.searchsorted(ordered, ordered[place], "right"))
        if len(ordered) - end >= _FEWEST_ROWS:
            edges.append(ordered[place])
            start = end
    found = []
    owners = np.searchsorted(edges, similar)
    for band in np.unique(owners):
        members, inside = keys[owners == band].tolist(), similar[owners == band]
        a, b = other.scores(members), baseline.scores(members)
        tested = difference(a, b, [other.groups[key] for key in members])
        extent = float(inside.min()), float(inside.max()), len(members)
        means = float(a.mean()), float(b.mean()), tested.delta
        found.append(QuantileBin(*extent, *means, tested.ci_low, tested.ci_high))
    return found


@dataclass(frozen=True)
class Arm:
    """One side of a line. It takes its names from its runs."""

    runs: Seeds
    by_seed: list[float]

    @property
    def name(self) -> str:
        return self.runs[0][0].setup.method

    @property
    def title(self) -> str:
        return self.runs[0][0].setup.title

    @property
    def mean(self) -> float:
        return fmean(self.by_seed)

    @property
    def status(self) -> str:
        return status_of([record for _, record in self.runs])


@dataclass(frozen=True)
class StudyResult:
    """One method beside the baseline, on one dataset with one set of options."""

    #: The dataset's name, with whatever tells this line from others with the same two methods.
    label: str
    #: The method is its side A, and the baseline its side B.
    comparison: Comparison
    pair: Pair = field(repr=False)
    #: After Holm's correction over all the lines that have a p-value.
    p_holm: float | None = None
    #: These three are missing if the table has changed or gone since the runs.
    tables: Tables | None = field(default=None, repr=False)
    similarity: DatasetSimilarity | None = field(default=None, repr=False)
    bands: dict[str, list[QuantileBin]] = field(default_factory=dict, repr=False)

    def __getattr__(self, name: str) -> float | None:
        if name in METRICS:
            return self.means.get(name)
        raise AttributeError(name)

    @property
    def means(self) -> dict[str, float]:
        return self.similarity.means if self.similarity else {}

    @property
    def evaluated(self) -> Selection:
        return cast(Selection, self.pair.baseline[0][1].data)

    @property
    def data(self) -> TableInfo:
        return self.evaluated.table

    @property
    def dataset(self) -> str:
        return self.data.dataset

    @property
    def table(self) -> Table | None:
        return self.tables.table(self.data.split) if self.tables else None

    @property
    def model(self) -> str:
        return self.pair.main.setup.model_name

    @property
    def arms(self) -> tuple[Arm, Arm]:
        """The baseline, and then the method."""
        tested = self.comparison
        return Arm(self.pair.baseline, tested.b_by_seed), Arm(self.pair.other, tested.a_by_seed)

    @property
    def chance(self) -> float | None:
        return getattr(self.pair.baseline[0][1], "chance", None)

    @property
    def seeds(self) -> int:
        return max(len(self.pair.baseline), len(self.pair.other))

    @property
    def has_one_seed(self) -> bool:
        return any(notice.code == "single_seed" for notice in self.comparison.notices)

    @property
    def delta(self) -> float | None:
        """None if a run has collapsed, since it then says nothing about its method."""
        return None if self.comparison.collapsed else self.comparison.delta

    @property
    def difference(self) -> str:
        return f"{self.arms[1].title} - {self.arms[0].title}"

    @property
    def metric(self) -> str:
        return "accuracy" if self.data.kind == "choice" else "F1"

    def as_json(self) -> dict[str, Any]:
        tested, (baseline, other) = self.comparison, self.arms
        by_name: dict[str, Any] = {}
        for arm in self.arms:
            by_name |= {arm.name: arm.mean, f"{arm.name}_mark": arm.status}
            by_name |= {f"{arm.name}_by_seed": arm.by_seed}
        own = {
            "dataset": self.dataset,
            "split": self.data.split,
            "provenance": self.data.provenance,
            "model": self.model,
            "label": self.label,
            "method": other.name,
            "baseline": baseline.name,
            "seeds": self.seeds,
            "n": tested.n,
            "pairs": self.similarity.pairs if self.similarity else None,
            **dict.fromkeys(METRICS) | self.means,
            "chance": self.chance,
            "delta": self.delta,
            **{
                k: None if self.delta is None else getattr(tested, k)
                for k in ("ci_low", "ci_high", "p")
            },
            "p_holm": self.p_holm,
            "runs": [record.run for arm in self.arms for _, record in arm.runs],
            "bands": {
                metric: [{baseline.name: each.b, other.name: each.a} | vars(each) for each in bands]
                for metric, bands in self.bands.items()
            },
            "notices": tested.notices,
            "warnings": tested.warnings,
            "signature": tested.signature,
        }
        return own | by_name | own


@dataclass(frozen=True)
class Correlation:
    """Spearman's, of a similarity with the delta, across the datasets of one model."""

    model: str
    #: Such as "TEAM - Score".
    difference: str
    metric: str
    n: int
    rho: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True, kw_only=True)
class Experiment(Tabular):
    """What a job of many runs says about its own course."""

    report: Path | None = None
    plan: list[str] = field(default_factory=list)
    #: The runs that failed, with the cause, and those that another process is still training.
    failures: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.failures)


@dataclass(frozen=True)
class Findings(Experiment):
    results: list[StudyResult] = field(default_factory=list)
    correlations: list[Correlation] = field(default_factory=list)
    transfers: list[TransferTable] = field(default_factory=list)
    #: For each similarity, its column's heading.
    headings: dict[str, str] = field(default_factory=dict)
    #: The methods that have runs, but none with the rows, settings and seeds of another's.
    unpaired: list[str] = field(default_factory=list)
    #: A few sentences that claim no more than the statistics allow.
    summary: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[TableInfo]:
        """Those that anything was scored on."""
        return [each.data for each in self.results] + [each.data.table for each in self.transfers]

    @property
    def sections(self) -> list[list[StudyResult]]:
        """The lines, grouped by the baseline and the settings that they share."""
        grouped: dict[tuple[str, str], list[StudyResult]] = {}
        for each in self.results:
            grouped.setdefault((each.label, each.arms[0].name), []).append(each)
        return list(grouped.values())

    @property
    def path(self) -> Path | None:
        return self.report

    def records(self) -> list[dict[str, Any]]:
        return [result.as_json() for result in self.results]

    def as_json(self) -> dict[str, Any]:
        transfers = [line.as_json() for table in self.transfers for line in table.lines]
        return vars(self) | {"results": self.records(), "transfers": transfers, "path": self.report}


log = logging.getLogger(__name__)


def collect_findings(
    runs: Sequence[Run],
    order: Sequence[str],
    metrics: list[Metric],
    options: MetricOptions,
    workdir: PathLike | None,
) -> Findings:
    """`order` names methods, of which the first is the baseline."""
    pairs = paired(((run, run.validation[0]) for run in runs), order)
    pairs.sort(key=lambda pair: pair.baseline[0][1].data.table.dataset)
    opened = functools.cache(lambda dataset: tables_of(dataset, workdir))
    systems = [(System.of_runs(pair.other), System.of_runs(pair.baseline)) for pair in pairs]
    results = [
        _tested(pair, label, *sides, opened)
        for pair, label, sides in zip(pairs, _labels(pairs), systems, strict=True)
    ]
    # A delta is set against the similarity of the rows that it was measured on.
    parts = {
        result.evaluated.key: Rows(
            table,
            [row for row in table.rows if row["id"] in other.groups],
            result.evaluated.sampling,
        )
        for result, (other, _) in zip(results, systems, strict=True)
        if (table := result.table) and table.info.kind == "choice"
    }
    on_spans = results and all(each.data.kind == "span" for each in results)
    measured = measure(list(parts.values()), [] if on_spans else metrics, options)
    similarities = dict(zip(parts, measured.results, strict=True))
    adjusted = holm([None if each.delta is None else each.comparison.p for each in results])
    for number, (result, sides) in enumerate(zip(results, systems, strict=True)):
        found = similarities.get(result.evaluated.key)
        by_metric = (
            {name: bands(*sides, found.ids, v) for name, v in found.values.items()} if found else {}
        )
        results[number] = replace(
            result, p_holm=adjusted[number], similarity=found, bands=by_metric
        )
    shown = {setup.method for pair in pairs for setup in pair.setups}
    unpaired = dict.fromkeys(run.setup.title for run in runs if run.setup.method not in shown)
    return Findings(
        results, _correlations(results), headings=measured.headings, unpaired=[*unpaired]
    )


def _settings(pair: Pair) -> dict[str, Any]:
    """All that the two systems are, apart from their data and their seeds."""
    main = pair.main.setup
    found = main.shared_settings | {"model": main.model_name.rpartition("/")[2]}
    for setup in pair.setups:
        own = setup.method_settings | {
            name: value
            for name, value in setup.shared_settings.items()
            if value != main.shared_settings.get(name)
        }
        for name, value in own.items():
            found[f"{setup.method} {name}" if name in found else name] = value
    return found


def _labels(pairs: list[Pair]) -> list[str]:
    """Each dataset's name, with as much as it takes to tell apart its lines of the same methods."""
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    labels, brief, full = [], [], []
    for number, pair in enumerate(pairs):
        run, record = pair.main, pair.other[0][1]
        alike[tuple(setup.method for setup in pair.setups)].append(number)
        labels.append(record.data.table.dataset)
        scored = f"{record.data.rows} {record.data.table.split}"
        brief.append(_settings(pair) | {"trained on": run.train_rows, "evaluated on": scored})
        full.append(
            {"model": run.setup.settings.get("model"), "in": record.computed_in}
            | {
                "trained on": run.setup.signature_fields["train"],
                "evaluated on": record.data.signature,
            }
        )
    for numbers, facts in itertools.product(alike.values(), (brief, full)):
        made = distinct_labels([labels[n] for n in numbers], [facts[n] for n in numbers])
        for number, label in zip(numbers, made, strict=True):
            labels[number] = label
    return labels


def _tested(
    pair: Pair, label: str, other: System, baseline: System, opened: Callable[[str], Tables]
) -> StudyResult:
    comparison = compared(other, baseline, (pair.setups[1].title, pair.setups[0].title))
    comparison = replace(comparison, notices=[*pair.notices, *comparison.notices])
    result = StudyResult(label, comparison, pair)
    try:
        tables = opened(pair.main.setup.datasets[0])
        if tables.table(result.data.split).info.fingerprint == result.data.fingerprint:
            return replace(result, tables=tables)
        cause = "Its table has changed since."
    except McqaError as error:
        cause = str(error)
    log.warning(f"The runs on {label} are shown without their questions. {cause}")
    return result


def _correlations(results: list[StudyResult]) -> list[Correlation]:
    groups: dict[str, list[StudyResult]] = defaultdict(list)
    for result in results:
        rows = result.table.rows if result.table and result.similarity else ()
        # Where every row has the same choices, such as yes and no, similarity means nothing.
        if len({frozenset(row["choices"]) for row in rows}) > 1 and result.delta is not None:
            model = result.pair.main.setup.settings.get("model")
            groups[digest(result.difference, model, _settings(result.pair))].append(result)
    found = []
    for group in groups.values():
        # Of two lines on one dataset, the weightier stands for it.
        ordered = sorted(group, key=lambda result: result.pair.priority)
        first, *_ = members = list({result.dataset: result for result in ordered}.values())
        for metric in first.means:
            values = [each.means[metric] for each in members]
            if ranked := spearman(values, [each.comparison.delta for each in members]):
                found.append(
                    Correlation(first.model, first.difference, metric, len(members), *ranked)
                )
    return found
