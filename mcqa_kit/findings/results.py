"""What `study` and `report` return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..answer_similarity.results import DatasetSimilarity
from ..comparing.comparison import Comparison
from ..conversion.table_sets import Tables
from ..plugins.metric import METRICS
from ..runs.delta import Pair
from ..runs.evaluations import mark_of
from ..runs.record import Run, Selection
from ..tables.info import TableInfo
from ..tables.reading import Table
from ..tabular import Tabular
from .bands import Band
from .transfers import TransferTable

LEVEL = 0.05


@dataclass(frozen=True)
class Result:
    """Score and TEAM on one dataset, with one model and one set of options."""

    dataset: str
    model: str
    #: The dataset's name, with whatever tells this line from the dataset's others.
    label: str
    #: TEAM is its side A, and Score its side B.
    comparison: Comparison
    #: After Holm's correction over all the lines that have a p-value.
    p_holm: float | None
    score_runs: list[Run] = field(repr=False)
    team_runs: list[Run] = field(repr=False)
    pair: Pair = field(repr=False)
    #: These three are missing if the table has changed or gone since the runs.
    tables: Tables | None = field(default=None, repr=False)
    similarity: DatasetSimilarity | None = field(default=None, repr=False)
    bands: dict[str, list[Band]] = field(default_factory=dict, repr=False)

    def __getattr__(self, name: str) -> float | None:
        if name in METRICS:
            return self.means.get(name)
        raise AttributeError(name)

    @property
    def means(self) -> dict[str, float]:
        return self.similarity.means if self.similarity else {}

    @property
    def table(self) -> Table | None:
        return self.tables.table(self.data.split) if self.tables else None

    @property
    def evaluated(self) -> Selection:
        return self.pair.score[0][1].data

    @property
    def data(self) -> TableInfo:
        return self.evaluated.table

    @property
    def chance(self) -> float:
        return float(self.score_runs[0].validation[0].chance)

    @property
    def seeds(self) -> int:
        return len(self.score_runs)

    @property
    def delta(self) -> float | None:
        """TEAM - Score. None if a run has collapsed, since it then says nothing of its method."""
        return None if self.comparison.collapsed else self.comparison.delta

    def mark(self, method: str) -> str:
        return mark_of([run.validation[0] for run in getattr(self, f"{method}_runs")])

    def as_json(self) -> dict[str, Any]:
        tested, shown = self.comparison, self.delta is not None
        return {
            "dataset": self.dataset,
            "split": self.data.split,
            "provenance": self.data.provenance,
            "model": self.model,
            "label": self.label,
            "seeds": self.seeds,
            "n": tested.n,
            "pairs": self.similarity.pairs if self.similarity else None,
            **dict.fromkeys(METRICS) | self.means,
            "chance": self.chance,
            "score": tested.b,
            "team": tested.a,
            "delta": self.delta,
            **{
                name: getattr(tested, name) if shown else None
                for name in ("ci_low", "ci_high", "p")
            },
            "p_holm": self.p_holm,
            "score_mark": self.mark("score"),
            "team_mark": self.mark("team"),
            "score_by_seed": tested.b_by_seed,
            "team_by_seed": tested.a_by_seed,
            "runs": [run.validation[0].run for run in (*self.score_runs, *self.team_runs)],
            "bands": self.bands,
            "warnings": tested.warnings,
            "signature": tested.signature,
        }


@dataclass(frozen=True)
class Correlation:
    """Spearman's, of a similarity with the delta, across the datasets of one model."""

    model: str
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
    results: list[Result] = field(default_factory=list)
    correlations: list[Correlation] = field(default_factory=list)
    transfers: list[TransferTable] = field(default_factory=list)
    #: For each similarity, its column's heading.
    headings: dict[str, str] = field(default_factory=dict)
    #: A few sentences that claim no more than the statistics allow.
    summary: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[TableInfo]:
        """Those that anything was scored on."""
        return [each.data for each in self.results] + [each.data.table for each in self.transfers]

    @property
    def path(self) -> Path | None:
        return self.report

    def records(self) -> list[dict[str, Any]]:
        return [result.as_json() for result in self.results]

    def as_json(self) -> dict[str, Any]:
        transfers = [line.as_json() for table in self.transfers for line in table.lines]
        return vars(self) | {"results": self.records(), "transfers": transfers, "path": self.report}
