"""Results as the text that a person reads."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from ..splits import SPLITS
from ..train_options import METHOD_NAMES
from . import span_wording
from .text import FOR_REAL_DATA, paragraphs, provenance, scored_on, table

if TYPE_CHECKING:
    from ..answer_similarity.results import DatasetSimilarity, Similarity
    from ..comparing.choice_predictions import ChoiceEvaluation
    from ..conversion.listing import Listing
    from ..conversion.results import Conversion
    from ..scoring.spans import SpanEvaluation
    from ..training.choices.results import Accuracy, Training
    from ..training.predict import Predictions
    from ..training.readers.results import SpanTraining

_DEMONSTRATION = (
    f"This is a demonstration on a model-written sample, and says nothing about real data.\n"
    f"{FOR_REAL_DATA}"
)


def listing(result: "Listing") -> str:
    def count(rows: dict[str, int | None], hidden: Sequence[str], split: str) -> str:
        if split not in rows:
            return ""
        return (f"{rows[split]:,}" if rows[split] else "?") + ("*" if split in hidden else " ")

    rows = [
        [facts.name, *(count(facts.rows, facts.hidden, s) for s in SPLITS), facts.summary]
        for facts in result.datasets
    ]
    legend = "* labels hidden   ? no count on record   --json adds licences and citations"
    return f"{table(['dataset', *SPLITS, 'task'], rows, numeric=SPLITS)}\n\n{legend}"


def conversion(result: "Conversion") -> str:
    rows = [
        [each.split, f"{each.rows:,}", f"{each.dropped:,}", each.provenance, str(each.path)]
        for each in result.tables
    ]
    reasons = [
        f"Dropped from {each.split}: {count:,} with {reason}."
        for each in result.tables
        for reason, count in each.dropped_because.items()
    ]
    headings = ["split", "rows", "dropped", "source", "file"]
    if not result.tables:
        return paragraphs([f"Wrote {result.path}"], result.notes)
    lost = [
        f"In {each.split}, {count:,} {phrase}."
        for each in result.tables
        for phrase, count in each.remarks.items()
        if each.path.suffix.lower() != ".parquet"
    ]
    read = [f"Read like this:\n{each.how_read}" for each in result.tables[:1] if each.reading]
    return paragraphs(
        read, [table(headings, rows, numeric=headings[1:3])], reasons + lost, result.notes
    )


def evaluation(result: "Accuracy | ChoiceEvaluation | SpanEvaluation") -> str:
    if hasattr(result, "totals"):
        return span_wording.scores(cast("SpanEvaluation", result))
    if hasattr(result, "run"):
        return accuracy(cast("Accuracy", result))
    headline = (
        f"{result.dataset} {result.split}: accuracy {result.accuracy:.2f} on {result.n:,} "
        f"questions, where chance is {result.chance:.1f}."
    )
    notes = [*result.warnings, *provenance(result.dataset, result.split, result.provenance)]
    return paragraphs([headline, *notes, f"Signature: {result.signature}"])


def accuracy(result: "Accuracy", more: Sequence[str] = ()) -> str:
    headline = (
        f"{METHOD_NAMES[result.method]} on {scored_on(result)}: accuracy "
        f"{result.accuracy:.2f} on {result.n:,} questions, where chance is {result.chance:.1f}."
    )
    parts = [
        f"  {part.dataset}{f', {part.run.name}' * (part.run != result.run)}: {part.accuracy:.2f} "
        f"on {part.n:,}"
        for part in result.parts
    ]
    if result.parts and result.parts[0].run == result.run:
        parts.insert(0, "That is the mean of:")
    each = result.parts or [result]
    marks = dict.fromkeys(
        line for p in each for line in provenance(p.dataset, p.split, p.provenance)
    )
    notes = [*parts, _measures(vars(result)), *result.warnings, *marks, *more]
    return paragraphs(
        [headline, *notes, f"Run: {result.run}", f"Signature: {result.signature}"],
        [_DEMONSTRATION] * (result.provenance == "sample"),
    )


def training(result: "Training | SpanTraining") -> str:
    epochs = "1 epoch" if result.epochs == 1 else f"{result.epochs:.3g} epochs"
    start = "Trained each fold on about" if result.out_of_fold else "Trained on"
    more = [
        f"{start} {result.train_rows:,} questions for {epochs}, in {result.train_seconds:,.0f} s."
    ]
    more += [f"The model is that of epoch {result.kept_epoch}."] * bool(result.kept_epoch)
    more += [f"Out-of-fold predictions: {result.out_of_fold}"] * bool(result.out_of_fold)
    if hasattr(result, "totals"):
        return span_wording.scores(cast("SpanTraining", result), more)
    return accuracy(result, more)


def predictions(result: "Predictions") -> str:
    source = "1 run" if len(result.runs) == 1 else f"the mean of {len(result.runs)} runs"
    lines = [
        f"Wrote {result.n:,} answers to {result.dataset} {result.split}, from {source}:",
        str(result.path),
    ]
    if "f1" in result.scores:
        lines.append(f"{span_wording.headline(result.scores)}.")
    elif result.scores:
        lines.append(f"Accuracy {result.scores['accuracy']:.2f}. {_measures(result.scores)}")
    lines += [*result.warnings, *provenance(result.dataset, result.split, result.provenance)]
    return paragraphs([*lines, f"Signature: {result.signature}"])


def _measures(scores: Mapping[str, object]) -> str:
    words = "MAP@3 {map_at_3:.2f}, MRR {mrr:.2f}, calibration error {calibration_error:.2f}."
    return words.format_map(scores)


def similarity(result: "Similarity") -> str:
    """Signatures and notes come first, so that the output ends with the table."""
    results = result.results
    trained = any(each.runs for each in results)
    headings = ["dataset", *result.headings.values(), *(["Score", "TEAM", "delta"] * trained)]
    rows = [
        [each.dataset, *(f"{each.means[name]:.2f}" for name in result.headings)]
        + (_accuracies(each) if trained else [])
        for each in results
    ]
    return paragraphs(
        [line for each in results for line in _signatures(each)],
        [line for each in results for line in _notes(each)],
        [_DEMONSTRATION] * any(each.provenance == "sample" for each in results),
        [table(headings, rows, numeric=headings[1:])],
    )


def _accuracies(result: "DatasetSimilarity") -> list[str]:
    if result.runs is None:
        return ["-"] * 3

    from ..runs.evaluations import mark_of

    marks = map(mark_of, (result.runs.score, result.runs.team))
    cells = [
        f"{mean:.2f}" + f" ({mark})" * bool(mark)
        for mean, mark in zip(result.runs.accuracies, marks, strict=True)
    ]
    return [*cells, "-" if result.delta is None else f"{result.delta:+.2f}"]


def _signatures(result: "DatasetSimilarity") -> Iterator[str]:
    yield f"Similarity: {result.signature}"
    for run in (*result.runs.score, *result.runs.team) if result.runs else ():
        yield f"{METHOD_NAMES[run.method]}: {run.signature}"


def _notes(result: "DatasetSimilarity") -> Iterator[str]:
    name, runs = result.dataset, result.runs
    yield from provenance(name, result.split, result.provenance)
    if runs is None:
        cure = (
            f"Make them with: {result.command}"
            if result.command
            else "It has no other labelled split to train on."
        )
        yield f"{name} {result.split} has no Score and TEAM runs with the same settings. {cure}"
        return
    data = runs.score[0].data
    seeds = "one seed" if len(runs.score) == 1 else f"{len(runs.score)} seeds"
    part = f" of {data.table.rows:,}" if data.drawn else ""
    yield (
        f"{name}: accuracy on {data.rows:,} {result.split} questions{part}, where chance is "
        f"{runs.score[0].chance:.1f}. The delta is TEAM - Score, from {seeds}."
    )
    if result.evaluated_means:
        means = ", ".join(f"{metric} {mean:.2f}" for metric, mean in result.evaluated_means.items())
        yield f"{name}: the table's similarity is over all questions. Over those, it is {means}."
    yield from (f"{name}: {sentence}" for sentence in runs.left_out)
    if runs.others:
        yield f"{name}: one of {runs.others + 1} settings with runs; `report` shows all."
    yield from dict.fromkeys(
        f"{name}, {METHOD_NAMES[run.method]}: {warning}"
        for run in (*runs.score, *runs.team)
        for warning in run.warnings
    )
