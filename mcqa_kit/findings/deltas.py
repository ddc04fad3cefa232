"""What a set of runs shows: each dataset's delta, and how that goes with answer similarity."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..answer_similarity.measure import measure
from ..comparing.comparison import Comparison, compared
from ..comparing.systems import System, telling_apart
from ..conversion.resolve import tables_of
from ..conversion.table_sets import Tables
from ..draws import digest
from ..errors import McqaError
from ..places import PathLike
from ..plugins import Metric, MetricOptions
from ..runs.delta import paired
from ..runs.record import Run
from ..stats.intervals import holm
from ..stats.ranks import spearman
from .bands import bands
from .results import Correlation, Findings, Result

log = logging.getLogger(__name__)


def gather(
    runs: Sequence[Run], metrics: list[Metric], options: MetricOptions, workdir: PathLike | None
) -> Findings:
    pairs = _pairs(runs)
    opened = functools.cache(lambda dataset: tables_of(dataset, workdir))
    systems = [(_system(team), _system(score)) for score, team in pairs]
    results = [
        _tested(score, team, label, compared(*sides, ("TEAM", "Score")), opened)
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
    found = paired((run, run.validation[0]) for run in runs)
    pairs = [([run for run, _ in score], [run for run, _ in team]) for score, team in found]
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
    score: list[Run],
    team: list[Run],
    label: str,
    comparison: Comparison,
    opened: Callable[[str], Tables],
) -> Result:
    info = score[0].setup.validation[0].table
    result = Result(info.dataset, _model(score[0]), label, comparison, None, score, team)
    try:
        tables = opened(score[0].setup.datasets[0])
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
