"""What a set of runs shows: each dataset's delta, and how that goes with answer similarity."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..answer_similarity.measure import measure
from ..answer_similarity.results import DatasetSimilarity
from ..comparing.comparison import Comparison, compared
from ..comparing.systems import System, telling_apart
from ..conversion.resolve import tables_of
from ..conversion.table_sets import Tables
from ..draws import digest
from ..errors import McqaError
from ..places import PathLike
from ..plugins import Metric, MetricOptions
from ..plugins.metric import METRICS
from ..runs.record import Run
from ..stats.paired import holm
from ..stats.ranks import spearman
from ..tables.info import TableInfo
from ..tables.reading import Table
from ..tabular import Tabular
from .bands import Band, bands
from .transfers import TransferTable

log = logging.getLogger(__name__)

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
    def data(self) -> Any:
        return self.score_runs[0].validation[0].data.table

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
        """What a reader must know about one method's runs, in a few words."""
        found = [run.validation[0] for run in getattr(self, f"{method}_runs")]
        for words, count in (
            ("collapsed", sum(each.collapsed for each in found)),
            ("near chance", sum(each.near_chance for each in found)),
        ):
            if count:
                return words if count == len(found) else f"{count} of {len(found)} {words}"
        return ""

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


@dataclass(frozen=True)
class Findings(Tabular):
    results: list[Result] = field(default_factory=list)
    correlations: list[Correlation] = field(default_factory=list)
    transfers: list[TransferTable] = field(default_factory=list)
    #: For each similarity, its column's heading.
    headings: dict[str, str] = field(default_factory=dict)
    #: A few sentences that claim no more than the statistics allow.
    summary: list[str] = field(default_factory=list)
    report: Path | None = None
    plan: list[str] = field(default_factory=list)
    #: The runs that failed, with the cause, and those that another process is still training.
    failures: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.failures)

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


def gather(
    runs: Sequence[Run], metrics: list[Metric], options: MetricOptions, workdir: PathLike | None
) -> Findings:
    pairs = _pairs(runs)
    systems = [(_system(team), _system(score)) for score, team in pairs]
    results = [
        _tested(score, team, label, compared(*sides, ("TEAM", "Score")), workdir)
        for (score, team), label, sides in zip(pairs, _labels(pairs), systems, strict=True)
    ]
    tables = {t.info.fingerprint: t for result in results if (t := result.table)}
    measured = measure(list(tables.values()), metrics, options)
    similarities = dict(zip(tables, measured.results, strict=True))
    adjusted = holm([None if each.delta is None else each.comparison.p for each in results])
    for number, result in enumerate(results):
        found = similarities.get(result.data.fingerprint)
        sides = systems[number]
        by_metric = (
            {name: bands(*sides, found.ids, v) for name, v in found.values.items()} if found else {}
        )
        results[number] = replace(
            result, p_holm=adjusted[number], similarity=found, bands=by_metric
        )
    return Findings(results, _correlations(results), headings=measured.headings)


def _system(runs: Sequence[Run]) -> System:
    return System.of_runs([(run, run.validation[0]) for run in runs])


def _pairs(runs: Sequence[Run]) -> list[tuple[list[Run], list[Run]]]:
    """Runs that differ only in method and seed. A seed counts if both methods have it."""
    alike: dict[str, dict[str, dict[int, Run]]] = defaultdict(lambda: defaultdict(dict))
    for run in sorted(runs, key=lambda run: run.finished):
        setup = run.setup
        if setup.kind == "choice" and len(setup.train) == 1 and not setup.options["folds"]:
            key = digest(setup.pairing, setup.validation[0].key)
            alike[key][digest(setup.method_settings) if setup.method == "team" else ""][
                setup.settings["seed"]
            ] = run
    pairs = []
    for methods in alike.values():
        score = methods.pop("", {})
        for team in methods.values():
            if seeds := sorted(score.keys() & team.keys()):
                pairs.append(([score[seed] for seed in seeds], [team[seed] for seed in seeds]))
    return sorted(pairs, key=lambda pair: pair[0][0].setup.validation[0].table.dataset)


def _labels(pairs: list[tuple[list[Run], list[Run]]]) -> list[str]:
    facts = []
    for _, (run, *_) in pairs:
        setup, data = run.setup, run.setup.validation[0]
        rows = {"trained on": setup.train[0].rows, "scored on": f"{data.rows} {data.table.split}"}
        settings = setup.paired_settings | setup.method_settings | rows | {"seed": None}
        facts.append((data.table.dataset, settings | {"model": _model(run).rpartition("/")[2]}))
    marks = {
        dataset: iter(telling_apart([own for name, own in facts if name == dataset]))
        for dataset, _ in facts
    }
    return [
        f"{name} ({told})" if (told := ", ".join(next(marks[name]))) else name for name, _ in facts
    ]


def _model(run: Run) -> str:
    return str(run.setup.settings["model"]).rpartition("@")[0]


def _tested(
    score: list[Run], team: list[Run], label: str, comparison: Comparison, workdir: PathLike | None
) -> Result:
    info = score[0].setup.validation[0].table
    result = Result(info.dataset, _model(score[0]), label, comparison, None, score, team)
    try:
        tables = tables_of(score[0].setup.datasets[0], workdir)
        if tables.table(info.split).info.fingerprint == info.fingerprint:
            return replace(result, tables=tables)
        cause = "Its table has changed since."
    except McqaError as error:
        cause = str(error)
    log.warning(f"The runs on {label} are shown without their questions. {cause}")
    return result


def _correlations(results: list[Result]) -> list[Correlation]:
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        # Where every row has the same choices, such as yes and no, similarity means nothing.
        varied = result.table and len({frozenset(row["choices"]) for row in result.table.rows}) > 1
        if varied and result.delta is not None:
            setup = result.team_runs[0].setup
            groups[digest(setup.paired_settings | {"seed": None}, setup.method_settings)].append(
                result
            )
    found = []
    for group in groups.values():
        # Of two lines on one dataset, the one with more training rows stands for it.
        ordered = sorted(group, key=lambda result: result.team_runs[0].setup.train[0].rows)
        members = list({result.dataset: result for result in ordered}.values())
        for metric in members[0].means:
            values = [each.means[metric] for each in members]
            if ranked := spearman(values, [each.comparison.delta for each in members]):
                found.append(Correlation(members[0].model, metric, len(members), *ranked))
    return found
