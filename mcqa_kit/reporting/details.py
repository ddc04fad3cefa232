"""What the report shows of one line beyond its numbers: the audit, and the disputed questions."""

from collections import Counter
from typing import Any

from ..auditing.audit import audit_tables
from ..auditing.results import Audit
from ..errors import McqaError
from ..findings.results import Result
from ..runs.folder import MODEL, read_scores
from ..runs.record import Run

_LONGEST_TEXT = 2000


def audited(result: Result) -> Audit | None:
    """The split that was scored, beside the one that was trained on."""
    run, found = result.score_runs[0], result.tables
    if found is None:
        return None
    try:
        splits = dict.fromkeys((run.setup.train[0].table.split, result.data.split))
        tables = {split: found.table(split) for split in splits}
    except McqaError:
        return None
    model, limit = str(run.validation[0].run / MODEL), run.setup.settings["max_length"]
    return audit_tables(tables, model, limit, strict=False, only=result.data.split)


def disputed(results: list[Result]) -> dict[str, Any]:
    """The questions on which the methods' answers differ, counted over all their seeds.

    Those on which one method is right far more often come first. Each context stands once.
    """
    contexts: dict[str, int] = {}
    questions: list[tuple[float, list[Any]]] = []
    for line, result in enumerate(results):
        score, team = _answers(result.score_runs), _answers(result.team_runs)
        for row in (r for r in result.table.rows if r["id"] in score) if result.table else ():
            key, choices = row["id"], row["choices"]
            if Counter(choices[n] for n in score[key]) != Counter(choices[n] for n in team[key]):
                context = contexts.setdefault(_short(row["context"]), len(contexts))
                texts = [_short(row["question"]), list(map(_short, choices))]
                gap = abs(score[key].count(row["label"]) - team[key].count(row["label"]))
                shown = [line, key, context, *texts, row["label"], score[key], team[key]]
                questions.append((gap / result.seeds, shown))
    questions.sort(key=lambda each: -each[0])
    return {
        "labels": [each.label for each in results],
        "contexts": list(contexts),
        "questions": [shown for _, shown in questions],
    }


def _answers(runs: list[Run]) -> dict[str, list[int]]:
    """For each row, every seed's prediction."""
    by_seed = [read_scores(run.validation[0]) for run in runs]
    return {
        rows[0]["id"]: [row["prediction"] for row in rows] for rows in zip(*by_seed, strict=True)
    }


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
