"""What a set of runs shows: each dataset's delta, and how that goes with answer similarity."""

import functools
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..answer_similarity.measure import measure
from ..comparing.comparison import Comparison, compared
from ..comparing.systems import System, distinct_labels
from ..conversion.resolve import tables_of
from ..conversion.table_sets import Tables
from ..draws import digest
from ..errors import McqaError
from ..places import PathLike
from ..plugins import Metric, MetricOptions
from ..runs.delta import Pair, paired
from ..runs.record import Run
from ..stats.intervals import holm
from ..stats.ranks import spearman
from ..training.selection import Rows
from .bands import bands
from .results import Correlation, Findings, Result

log = logging.getLogger(__name__)


def gather(
    runs: Sequence[Run], metrics: list[Metric], options: MetricOptions, workdir: PathLike | None
) -> Findings:
    pairs = sorted(
        paired((run, run.validation[0]) for run in runs),
        key=lambda pair: pair.score[0][1].data.table.dataset,
    )
    opened = functools.cache(lambda dataset: tables_of(dataset, workdir))
    systems = [(System.of_runs(pair.team), System.of_runs(pair.score)) for pair in pairs]
    results = [
        _tested(pair, label, compared(*sides, ("TEAM", "Score")), opened)
        for pair, label, sides in zip(pairs, _labels(pairs), systems, strict=True)
    ]
    # A delta is set against the similarity of the rows that it was measured on.
    parts = {
        result.evaluated.key: Rows(
            table, [row for row in table.rows if row["id"] in team.groups], result.evaluated.drawn
        )
        for result, (team, _) in zip(results, systems, strict=True)
        if (table := result.table)
    }
    measured = measure(list(parts.values()), metrics, options)
    similarities = dict(zip(parts, measured.results, strict=True))
    adjusted = holm([None if each.delta is None else each.comparison.p for each in results])
    for number, result in enumerate(results):
        found = similarities.get(result.evaluated.key)
        sides = systems[number]
        by_metric = (
            {name: bands(*sides, found.ids, v) for name, v in found.values.items()} if found else {}
        )
        results[number] = replace(
            result, p_holm=adjusted[number], similarity=found, bands=by_metric
        )
    return Findings(results, _correlations(results), headings=measured.headings)


def _labels(pairs: list[Pair]) -> list[str]:
    """Each dataset's name, with as much as it takes to tell its lines apart."""
    brief, full = [], []
    for run, evaluation in (pair.team[0] for pair in pairs):
        setup, data = run.setup, evaluation.data
        rows = {"trained on": setup.train[0].rows, "scored on": f"{data.rows} {data.table.split}"}
        settings = setup.paired_settings | setup.method_settings | rows | {"seed": None}
        brief.append(settings | {"model": _model(run).rpartition("/")[2]})
        tables = {"trained on": setup.train[0].signature, "scored on": data.signature}
        full.append({"model": setup.settings["model"], "in": evaluation.computed_in} | tables)
    labels = [pair.team[0][1].data.table.dataset for pair in pairs]
    return distinct_labels(distinct_labels(labels, brief), full)


def _model(run: Run) -> str:
    return str(run.setup.settings["model"]).rpartition("@")[0]


def _tested(
    pair: Pair,
    label: str,
    comparison: Comparison,
    opened: Callable[[str], Tables],
) -> Result:
    score, team = ([run for run, _ in side] for side in (pair.score, pair.team))
    info = score[0].setup.validation[0].table
    comparison = replace(comparison, warnings=[*pair.left_out, *comparison.warnings])
    result = Result(info.dataset, _model(score[0]), label, comparison, None, score, team, pair)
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
        # Of two lines on one dataset, the weightier stands for it.
        ordered = sorted(group, key=lambda result: result.pair.weight)
        members = list({result.dataset: result for result in ordered}.values())
        for metric in members[0].means:
            values = [each.means[metric] for each in members]
            if ranked := spearman(values, [each.comparison.delta for each in members]):
                found.append(Correlation(members[0].model, metric, len(members), *ranked))
    return found
