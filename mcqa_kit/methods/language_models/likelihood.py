"""`cloze` and `letters`: the log-likelihood of each choice's text, or of its letter."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any, Literal

from ...engine.options import option
from ...errors import UsageError
from ...evaluation.ranking import ranking
from ...files.cells import letter
from ...plugins.method import ChoiceMethod, ChoiceRow, Output, Task
from .base import LanguageModelMethod, Prompted, as_output, cleaned_choices, distinct_choices
from .prompts import Shot, choice_fields, fill
from .sessions import Query

_CLOZE = "{context}\nQuestion: {question}\nAnswer:"


def _accuracy(rows: Sequence[ChoiceRow], column: str) -> float:
    return 100 * fmean(row[column] == row["label"] for row in rows)


class Cloze(LanguageModelMethod, ChoiceMethod):
    name, title = "cloze", "Cloze"

    normalize: Literal["none", "characters", "tokens", "pmi"] = option(
        "none", "How each choice's log-likelihood is normalized for the stored scores."
    )

    def predict(self, network: Prompted, rows: Sequence[ChoiceRow]) -> Output[list[float]]:
        session, task, few_shot = network
        queries = [
            Query(few_shot.examples(r), self._ask(task, r), cleaned_choices(task, r)) for r in rows
        ]
        answers = session.score(queries)
        priors = answers
        if self.normalize == "pmi":
            priors = session.score([Query((), "", each.continuations) for each in queries])
        values, details = [], []
        for row, query, answer, prior in zip(rows, queries, answers, priors, strict=True):
            sums = [value for value, _ in answer.value]
            scores = {
                "none": sums,
                "characters": [
                    v / max(len(c), 1) for v, c in zip(sums, query.continuations, strict=True)
                ],
                "tokens": [value / max(count, 1) for value, count in answer.value],
                "pmi": [value - alone for value, (alone, _) in zip(sums, prior.value, strict=True)],
            }
            values.append(scores[self.normalize])
            best = ranking(dict(row), scores["characters"], 0)[0]
            details.append({"loglikelihoods": sums, "prediction_norm": best})
        return as_output(values, answers, details)

    def summarize(self, rows: Sequence[ChoiceRow]) -> dict[str, Any]:
        column = "prediction" if self.normalize == "characters" else "prediction_norm"
        return {"accuracy_norm": _accuracy(rows, column)}

    def _default_template(self, task: Task) -> Any:
        return task.prompt.question if task.prompt else _CLOZE

    def _ask(self, task: Task, question: Any, shown: Sequence[str] = ()) -> str:
        return fill(self._template(task), choice_fields(question, distinct_choices(task, question)))

    def _shot(self, task: Task, question: Any) -> Shot:
        return self._ask(task, question), cleaned_choices(task, question)[question["label"]]


class Letters(LanguageModelMethod, ChoiceMethod):
    name, title = "letters", "Letters"

    rotate: bool = option(False, "Also try each rotation of the choices, to measure position bias.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prompt is not None and "{choices}" not in self.prompt:
            raise UsageError(
                "letters scores the letters of the choices, so its --prompt must show them. Add "
                "the field {choices}."
            )

    def predict(self, network: Prompted, rows: Sequence[ChoiceRow]) -> Output[list[float]]:
        session, task, few_shot = network
        orders, queries = [], []
        for row in rows:
            texts, shots = distinct_choices(task, row), few_shot.examples(row)
            orders.append([texts[n:] + texts[:n] for n in range(len(texts) if self.rotate else 1)])
            letters = list(map(letter, range(len(texts))))
            queries += [Query(shots, self._ask(task, row, shown), letters) for shown in orders[-1]]
        found = iter(session.score(queries))
        values, firsts, details = [], [], []
        for row, own in zip(rows, orders, strict=True):
            answers, texts = [next(found) for _ in own], cleaned_choices(task, row)
            scores = [[value for value, _ in each.value] for each in answers]
            # Ties are common in half precision, and would count as a bias to the first letter.
            picks = [
                ranking({"id": row["id"], "choices": shown}, each, 0)[0]
                for shown, each in zip(own, scores, strict=True)
            ]
            values.append([scores[0][own[0].index(text)] for text in texts])
            firsts.append(answers[0])
            picked = [texts.index(shown[n]) for shown, n in zip(own, picks, strict=True)]
            # Of equal texts, the first stands for all, as in the prompt.
            rotations = {"rotation_letters": picks, "rotation_predictions": picked}
            rotations["rotation_keys"] = [texts.index(text) for text in texts]
            details.append(rotations if self.rotate else {})
        return as_output(values, firsts, details)

    def summarize(self, rows: Sequence[ChoiceRow]) -> dict[str, Any]:
        if not self.rotate:
            return {}
        hits = [
            [n == row["rotation_keys"][row["label"]] for n in row["rotation_predictions"]]
            for row in rows
        ]
        # Over all rotations, a model without bias picks each of a row's letters equally often.
        excess: dict[str, float] = defaultdict(float)
        for picks in (row["rotation_letters"] for row in rows):
            for position in range(len(picks)):
                excess[letter(position)] += (
                    100 * (picks.count(position) - 1) / len(picks) / len(rows)
                )
        return {
            "accuracy_mean_rotation": 100 * fmean(map(fmean, hits)),
            "accuracy_all_rotations": 100 * fmean(map(all, hits)),
            "position_bias": max(excess.values()),
            "position_excess": dict(excess),
        }
