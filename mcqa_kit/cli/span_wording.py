"""The results on span datasets as the text that a person reads."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .text import paragraphs, provenance, scored_on, table

if TYPE_CHECKING:
    from ..analysis.analyze import Analysis, DatasetAnalysis
    from ..display.show import Shown
    from ..scoring.spans import SpanEvaluation

_SCORES = {
    "f1": "F1",
    "em": "exact match",
    "heq_q": "HEQ-Q",
    "heq_d": "HEQ-D",
    "unfiltered_f1": "F1 on all questions",
    "yesno": "yes/no accuracy",
    "followup": "follow-up accuracy",
    "unanswerable": "accuracy on unanswerable",
    "best_f1": "F1 at the best threshold",
    "best_em": "exact match at the best threshold",
    "human_f1": "human F1",
    "human_em": "human exact match",
}
_MEASURES = {
    "unanswerable": "unanswerable, %",
    "yes_no": "yes/no, %",
    "sentence_coverage": "sentences touched, %",
    "max_f1": "best span F1: any reference",
    "max_official_f1": "best span F1: official scorer",
    "max_first_f1": "best span F1: first answer",
    "max_first_f1_in_rationale": "best span F1: first answer, in its rationale",
}
_LABELLED = {
    "unanswerable": "% of unanswerable questions",
    "dialog": "% of turns",
    "abstractive": "% of answers",
}


def headline(totals: Mapping[str, float]) -> str:
    names = [name for name in ("f1", "em", "heq_q", "heq_d") if name in totals]
    return ", ".join(f"{_SCORES[name]} {totals[name]:.2f}" for name in names)


def scores(result: "SpanEvaluation", more: Sequence[str] = ()) -> str:
    totals, asked = result.totals, len(result.ids)
    counted = f"{result.n:,}" + (f" of {asked:,}" if result.n < asked else "")
    rows = []
    for name, words in _SCORES.items():
        if totals.get(name) is not None:
            threshold = totals.get(f"{name}_threshold")
            rows.append(
                [words if threshold is None else f"{words}, {threshold:g}", _number(totals[name])]
            )
    parts = [
        [name.replace("_", " "), f"{part['n']:,}", _number(part["f1"]), _number(part["em"])]
        for name, part in totals.get("parts", {}).items()
    ]
    headings = ["part", "questions", "F1", "exact match"]
    return paragraphs(
        [f"{scored_on(result)}, {counted} questions, by {result.rules}'s rules."],
        [table(["score", "value"], rows, numeric=["value"])],
        [table(headings, parts, numeric=headings[1:])] if parts else [],
        [*result.warnings, *provenance(result.dataset, result.split, result.provenance), *more],
        [f"Run: {run}" for run in [getattr(result, "run", None)] if run]
        + [f"Signature: {result.signature}"],
    )


def analysis(result: "Analysis") -> str:
    results = result.results
    names = [f"{each.dataset} {each.split}" for each in results]
    rows = [
        ["questions", *(f"{each.questions:,}" for each in results)],
        ["dialogs", *(f"{each.dialogs:,}" for each in results)],
        ["turns: mean (least to most)", *map(_lengths, results)],
        *(
            [words, *(_number(getattr(r, name)) for r in results)]
            for name, words in _MEASURES.items()
        ),
    ]
    estimates = [
        [kind, *(f"{each.abstractive_estimates[kind]:.1f}" for each in results)]
        for kind in results[0].abstractive_estimates
    ]
    return paragraphs(
        [table(["", *names], rows, numeric=names)],
        [table(["abstractive, % of answers (estimated by rules)", *names], estimates, names)],
        *(
            [_labelled(column, results, names)]
            for column in _LABELLED
            if any(column in r.labelled for r in results)
        ),
        [line for r in results for line in provenance(r.dataset, r.split, r.provenance)],
        [f"Signature: {each.signature}" for each in results],
        [f"Fill in {result.sheet}, and read it back with --labels."] if result.sheet else [],
    )


def shown(result: "Shown") -> str:
    return f"Wrote {result.shown:,} of {result.total:,} {result.unit} to {result.path}"


def _labelled(column: str, results: list["DatasetAnalysis"], names: list[str]) -> str:
    found = [each.labelled.get(column, {}) for each in results]
    categories = list(next(filter(None, found)))
    rows = [
        [
            name,
            *(
                f"{s.share:.1f} ({s.ci_low:.1f} to {s.ci_high:.1f})" if (s := f.get(name)) else "-"
                for f in found
            ),
        ]
        for name in categories
    ]
    sizes = (f"{s.of:,} in {s.contexts:,}" if (s := f.get(categories[0])) else "-" for f in found)
    heading = f"{column}, as labelled: {_LABELLED[column]} (95% interval)"
    return table([heading, *names], [*rows, ["questions in contexts", *sizes]], names)


def _lengths(result: "DatasetAnalysis") -> str:
    return "{mean:.1f} ({min} to {max})".format(**result.dialog_length)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"
