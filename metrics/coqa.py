"""CoQA's official F1 and exact match, in all and by domain."""

from collections.abc import Sequence
from typing import Any

from mcqa_kit.plugins import (
    Answer,
    Scored,
    Scorer,
    Turn,
    agreement,
    human_agreement,
    leaving_one_out,
    mean_of,
    tokens,
)

_DOMAINS = {"mctest": "children_stories", "gutenberg": "literature", "race": "school_exams"}
_DOMAINS |= {"cnn": "news"}
_OUT_OF_DOMAIN = ("reddit", "science")


def score(turns: Sequence[Turn], answers: Sequence[Answer | None]) -> Scored:
    names = ("f1", "em", "human_f1", "human_em")
    by_turn = [_score_turn(turn, answer) for turn, answer in zip(turns, answers, strict=True)]
    values = dict(zip(names, map(list, zip(*by_turn, strict=True)), strict=True))

    def part(numbers: list[int]) -> dict[str, Any]:
        means = {name: mean_of(values[name][n] for n in numbers) for name in ("f1", "em")}
        return {"n": len(numbers), **means}

    by_domain: dict[str, list[int]] = {}
    for number, turn in enumerate(turns):
        if turn.domain:
            by_domain.setdefault(_DOMAINS.get(turn.domain, turn.domain), []).append(number)
    sides: dict[str, list[int]] = {}
    for domain, numbers in by_domain.items():
        sides.setdefault("out_of_domain" if domain in _OUT_OF_DOMAIN else "in_domain", []).extend(
            numbers
        )
    parts = {name: part(numbers) for name, numbers in (by_domain | sides).items()}
    totals = {name: mean_of(each) for name, each in values.items()}
    return Scored({"n": len(turns), **totals, "parts": parts}, values)


def _score_turn(turn: Turn, answer: Answer | None) -> tuple[float | None, ...]:
    references = [tokens(text) for text in turn.references]
    f1 = em = 0.0
    if answer:
        given = tokens(answer.text)
        f1 = 100 * leaving_one_out([agreement(given, right) for right in references])
        em = 100 * leaving_one_out([given == right for right in references]) if f1 else 0.0
    if len(references) == 1:
        return f1, em, None, None
    repeated = sum(references.count(right) > 1 for right in references)
    human = repeated if repeated == len(references) else sum(human_agreement(references, agreement))
    return f1, em, 100 * human / len(references), 100 * repeated / len(references)


SCORER = Scorer("coqa", score)
