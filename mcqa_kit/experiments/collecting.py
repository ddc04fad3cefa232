"""Pairs runs, tests each pair, and sets the deltas against answer similarity."""

import functools
import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.resolve import tables_of
from ..data.table_sets import Tables
from ..diagnostics.similarity import DatasetSimilarity, measure
from ..errors import McqaError
from ..evaluation.correlation import spearman
from ..evaluation.intervals import Regression, difference, holm
from ..evaluation.similarity_tests import SLOPE_UNIT, corrected, regression, slope_test
from ..evaluation.slices import bands_of
from ..files.hashing import digest
from ..files.paths import PathLike
from ..plugins import Metric, MetricOptions
from ..runner.pairing import Pair, paired
from ..runner.record import EvaluationRecord, Run, Setup
from ..runner.selection import Rows
from .comparison import System, compared, distinct_labels
from .curves import learning_curves
from .findings import Correlation, Findings, PooledSlope, QuantileBin, StudyResult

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
    pairs.sort(key=lambda pair: (pair.baseline[0][1].data.table.dataset, pair.main.train_rows))
    opened = functools.cache(lambda dataset: tables_of(dataset, workdir))
    results = [_tested(*each, opened) for each in zip(pairs, _labels(pairs), strict=True)]
    # A delta is set against the similarity of the rows that it was measured on.
    parts = {
        each.evaluated.key: Rows(table, each.comparison.answered.questions, each.evaluated.sampling)
        for each in results
        if (table := each.table) and table.info.kind == "choice"
    }
    on_spans = results and all(each.data.kind == "span" for each in results)
    measured = measure(list(parts.values()), [] if on_spans else metrics, options)
    similarities = dict(zip(parts, measured.results, strict=True))
    results = [_explained(each, similarities.get(each.evaluated.key)) for each in results]
    families = _across_datasets(results)
    results, pooled = _corrected(results, [s for each in families for s in _pooled_slopes(each)])
    shown = {setup.method for pair in pairs for setup in pair.setups}
    unpaired = dict.fromkeys(run.setup.title for run in runs if run.setup.method not in shown)
    return Findings(
        results,
        [found for each in families for found in _correlations(each)],
        headings=measured.headings,
        unpaired=[*unpaired],
        pooled_slopes=pooled,
        curves=learning_curves(results),
    )


def _settings(main: Setup, setups: Sequence[Setup]) -> dict[str, Any]:
    """All that these systems are, apart from their data and their seeds."""
    found = main.shared_settings | {"model": main.model_name.rpartition("/")[2]}
    for setup in setups:
        own = setup.method_settings | {
            name: value
            for name, value in setup.shared_settings.items()
            if value != main.shared_settings.get(name)
        }
        for name, value in own.items():
            found[f"{setup.method} {name}" if name in found else name] = value
    return found


def _labels(pairs: list[Pair]) -> list[str]:
    """Each dataset's name, with as much as it takes to tell apart its baselines of one method,
    and its lines of the same two. Lines that still share a label are set side by side."""
    labels = [pair.other[0][1].data.table.dataset for pair in pairs]
    lines = [_facts(pair.setups, pair.main, pair.other[0][1]) for pair in pairs]
    baselines = [_facts(pair.setups[:1], *pair.baseline[0]) for pair in pairs]
    for facts, sides in ((baselines, 1), (lines, 2)):
        alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for number, pair in enumerate(pairs):
            alike[tuple(setup.method for setup in pair.setups[:sides])].append(number)
        for numbers, depth in itertools.product(alike.values(), (0, 1)):
            made = distinct_labels([labels[n] for n in numbers], [facts[n][depth] for n in numbers])
            for number, label in zip(numbers, made, strict=True):
                labels[number] = label.replace(") (", ", ")
    return labels


def _facts(
    setups: Sequence[Setup], run: Run, record: EvaluationRecord
) -> tuple[dict[str, Any], dict[str, Any]]:
    """In brief, and in full."""
    settings = _settings(run.setup, setups)
    scored = f"{record.data.rows} {record.data.table.split}"
    return settings | {"trained on": run.train_rows, "evaluated on": scored}, {
        "model": run.setup.settings.get("model"),
        "in": record.computed_in,
        "trained on": run.setup.signature_fields["train"],
        "evaluated on": record.data.signature,
    }


def _tested(pair: Pair, label: str, opened: Callable[[str], Tables]) -> StudyResult:
    other, baseline = System.of_runs(pair.other), System.of_runs(pair.baseline)
    comparison = compared(other, baseline, (pair.setups[1].title, pair.setups[0].title))
    comparison = replace(comparison, notices=[*pair.notices, *comparison.notices])
    result = StudyResult(label, comparison, pair)
    try:
        tables = opened(pair.main.setup.datasets[0])
        if (table := tables.table(result.data.split)).info.fingerprint == result.data.fingerprint:
            answered = replace(comparison.answered, source=table)
            return replace(result, comparison=replace(comparison, answered=answered), tables=tables)
        cause = "Its table has changed since."
    except McqaError as error:
        cause = str(error)
    log.warning(f"The runs on {label} are shown without their questions. {cause}")
    return result


def _explained(result: StudyResult, similarity: DatasetSimilarity | None) -> StudyResult:
    if similarity is None:
        return result
    scored = similarity.scored
    tested = result.comparison.explained(scored, [a.title for a in result.arms[::-1]])
    result = replace(result, comparison=tested, similarity=similarity)
    return replace(result, bands={metric: _bands(result, metric) for metric in scored})


def _regression(result: StudyResult, metric: str) -> Regression:
    rows = result.comparison.answered
    a, b = rows.systems.values()
    return regression(a, b, rows.measured[metric])


def _bands(result: StudyResult, metric: str) -> list[QuantileBin]:
    rows, found = _regression(result, metric), []
    owners = bands_of(rows.covariate)
    for band in np.unique(owners):
        inside = owners == band
        a, b = (each[:, inside] for each in rows.systems)
        tested, own = (
            difference(a, b, np.asarray(rows.groups)[inside]),
            SLOPE_UNIT * rows.covariate[inside],
        )
        extent = float(own.min()), float(own.max()), len(own)
        means = float(a.mean()), float(b.mean()), tested.delta
        found.append(QuantileBin(*extent, *means, tested.ci_low, tested.ci_high))
    return found


def _corrected(
    results: list[StudyResult], pooled: list[PooledSlope]
) -> tuple[list[StudyResult], list[PooledSlope]]:
    """The deltas are one family of tests, the slopes another, and the distractors a third."""
    tests = [each.comparison for each in results]
    deltas = holm([None if each.collapsed else each.p for each in tests])
    slopes = iter(corrected([*(s for each in tests for s in each.slopes), *pooled]))
    # A baseline's test against chance stands in each of its lines, and counts once.
    once = list(dict.fromkeys(replace(t, p_holm=1) for each in tests for t in each.distractors))
    distractors = dict(zip(once, corrected(once), strict=True))
    tests = [
        replace(
            each,
            slopes=[next(slopes) for _ in each.slopes],
            distractors=[distractors[replace(test, p_holm=1)] for test in each.distractors],
        )
        for each in tests
    ]
    lines = zip(results, tests, deltas, strict=True)
    adjusted = [replace(result, comparison=own, p_holm=p) for result, own, p in lines]
    return adjusted, [each for each in slopes if isinstance(each, PooledSlope)]


def _across_datasets(results: list[StudyResult]) -> list[list[StudyResult]]:
    """For each two methods with one model and the same settings: one line on each dataset."""
    families: dict[str, dict[str, StudyResult]] = defaultdict(dict)
    # Of two lines on one dataset, the weightier stands for it.
    for result in sorted(results, key=lambda each: each.pair.priority):
        rows = result.table.rows if result.table and result.similarity else ()
        # Where every row has the same choices, such as yes and no, similarity means nothing.
        if len({frozenset(row["choices"]) for row in rows}) > 1 and result.delta is not None:
            main = result.pair.main.setup
            settings = _settings(main, result.pair.setups)
            key = digest(result.difference, main.settings.get("model"), settings)
            families[key][result.dataset] = result
    return [list(each.values()) for each in families.values()]


def _correlations(family: list[StudyResult]) -> Iterator[Correlation]:
    first, deltas = family[0], [each.comparison.delta for each in family]
    for metric in first.means:
        if ranked := spearman([each.means[metric] for each in family], deltas):
            yield Correlation(first.model, first.difference, metric, len(family), *ranked)


def _pooled_slopes(family: list[StudyResult]) -> list[PooledSlope]:
    first = family[0]
    # Datasets with the same questions, as qasc and qasc_ir, are not independent.
    asked = {
        frozenset(
            (row["question"], *row["choices"]) for row in each.comparison.answered.questions
        ): each
        for each in family
    }
    return [
        PooledSlope(**vars(found), model=first.model, difference=first.difference)
        for metric in first.means
        for found in slope_test(metric, [_regression(each, metric) for each in asked.values()])
        if found.datasets > 1
    ]
