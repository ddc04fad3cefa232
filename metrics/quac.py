"""QuAC's official F1, human equivalence, and accuracies of its flags."""

from collections.abc import Sequence

from mcqa_kit.plugins import (
    Answer,
    Scored,
    Scorer,
    Turn,
    human_agreement,
    leaving_one_out,
    mean_in_order,
    mean_of,
    token_f1,
    tokens,
)

_NO_ANSWER = "CANNOTANSWER"
_LEAST_HUMAN_F1 = 0.4
_NAMES = ("f1", "unfiltered_f1", "heq_q", "yesno", "followup", "unanswerable", "human_f1")


def score(turns: Sequence[Turn], answers: Sequence[Answer | None]) -> Scored:
    by_turn = [_score_turn(turn, answer) for turn, answer in zip(turns, answers, strict=True)]
    values = {name: [each.get(name) for each in by_turn] for name in _NAMES}
    for flag in ("yesno", "followup"):
        if not any(answer and getattr(answer, flag) for answer in answers):
            values[flag] = [None] * len(turns)
    dialogs: dict[str, float] = {}
    for turn, reached in zip(turns, values["heq_q"], strict=True):
        dialogs[turn.dialog] = min(
            dialogs.get(turn.dialog, 100), 100 if reached is None else reached
        )
    totals = {name: mean_of(each) for name, each in values.items()}
    counted = sum(value is not None for value in values["f1"])
    return Scored({"n": counted, **totals, "heq_d": mean_of(dialogs.values())}, values)


def _score_turn(turn: Turn, answer: Answer | None) -> dict[str, float]:
    spans = [tokens(text) for text in turn.references if text != _NO_ANSWER]
    unanswerable = 2 * len(spans) <= len(turn.references)
    single = unanswerable or len(spans) == 1
    human = 1.0 if single else mean_in_order(human_agreement(spans, token_f1))
    if answer is None:
        f1 = 0.0
    elif unanswerable:
        f1 = float(answer.text == _NO_ANSWER)
    else:
        f1 = leaving_one_out([token_f1(tokens(answer.text), span) for span in spans])
    found = {"unfiltered_f1": f1}
    if human >= _LEAST_HUMAN_F1:
        found["human_f1"] = human
    # A missing prediction counts even where people disagree.
    if human >= _LEAST_HUMAN_F1 or answer is None:
        found |= {"f1": f1, "heq_q": answer is not None and f1 >= human}
        found |= {"unanswerable": f1} if unanswerable else {}
        for flag in ("yesno", "followup"):
            if right := getattr(turn, flag):
                found[flag] = getattr(answer, flag, None) == right
    return {name: 100.0 * value for name, value in found.items()}


SCORER = Scorer("quac", score)
