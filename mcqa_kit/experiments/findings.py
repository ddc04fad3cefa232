"""What a set of runs shows: each method's delta, and how that goes with answer similarity."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, cast

from ..data.table_sets import Tables
from ..diagnostics.similarity import DatasetSimilarity
from ..evaluation.similarity_tests import Slope
from ..plugins.metric import METRICS
from ..results import Tabular
from ..runner.pairing import Pair, Seeds, status_of
from ..runner.record import Selection
from ..tables.info import TableInfo
from ..tables.reading import Table
from .comparison import Comparison
from .curves import Curve
from .transfer_tables import TransferTable

if TYPE_CHECKING:
    import pandas as pd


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

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """As that of `compare`, where A is the method and B the baseline."""
        return self.comparison.by_row(metrics)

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
                for k in ("ci_low", "ci_high", "p", "detectable")
            },
            "p_holm": self.p_holm,
            "runs": [record.run for arm in self.arms for _, record in arm.runs],
            "bands": {
                metric: [{baseline.name: each.b, other.name: each.a} | vars(each) for each in bands]
                for metric, bands in self.bands.items()
            },
            "slopes": tested.slopes,
            "distractors": tested.distractors,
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
class PooledSlope(Slope):
    """The slope within the datasets of one model."""

    model: str
    difference: str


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
    pooled_slopes: list[PooledSlope] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    #: Two sentences: on the delta, and on similarity.
    finding: list[str] = field(default_factory=list)
    #: A paragraph for a paper.
    methods: str = ""
    #: A few more sentences that claim no more than the statistics allow.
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

    def by_row(self, metrics: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """The rows of every line, with its `line`, its `method` A and its `baseline` B."""
        import pandas as pd

        frames = [
            each.by_row(metrics).assign(
                line=each.label, method=each.arms[1].name, baseline=each.arms[0].name
            )
            for each in self.results
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def as_json(self) -> dict[str, Any]:
        transfers = [line.as_json() for table in self.transfers for line in table.lines]
        return vars(self) | {"results": self.records(), "transfers": transfers, "path": self.report}
