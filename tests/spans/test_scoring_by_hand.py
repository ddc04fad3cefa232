"""The official scorers on model-written files. Every expected value was worked out by hand.

One reference's F1 is twice the shared tokens, over the tokens of both texts. Leaving each of k
references out in turn gives the best score k - 1 times, and the second best once.
"""

import pytest

import mcqa_kit

# For each turn: F1, exact match, and both again for the references among themselves.
COQA = {
    # "Blue bowls." gets 4/5, 1, 2/3 and 1/2.
    "kiln_1": ((3 + 4 / 5) / 4, 3 / 4, (4 / 5 + 4 / 5 + 2 / 3 + 4 / 5) / 4, 0),
    # Three references say no, so one of them is always left.
    "kiln_2": (1, 1, 3 / 4, 3 / 4),
    # "to her brother" gets 2/3, 0, 0 and 4/5.
    "kiln_3": ((3 * 4 / 5 + 2 / 3) / 4, 0, (4 / 5 + 1 + 1 + 4 / 5) / 4, 2 / 4),
    "kiln_4": (1, 1, 1, 1),
    # "rang rang rang" shares two tokens with "rang and rang".
    "bell_1": (4 / 6, 0, 1, 1),
    # "A roof" equals "the roof", which two references say.
    "bees_1": (1, 1, 1, 1),
    # It has no prediction.
    "bridge_1": (0, 0, 1, 1),
    "lake_1": (0, 0, 1, 1),
    # "keys" gets 2/3, 2/3, 2/3 and 1.
    "keys_1": ((3 + 2 / 3) / 4, 3 / 4, (3 + 2 / 3) / 4, 3 / 4),
    "frost_1": (2 / 4, 0, 1, 1),
}
# For each turn: F1 before the filter, F1, human F1, and whether it is reached. None is left out.
QUAC = {
    # "first organ" gets 2/3, 1 and 4/5. Its yes flag does not replace the span.
    "C_organ_1_q#0": (14 / 15, 14 / 15, (2 / 3 + 4 / 5 + 4 / 5) / 3, 1),
    # Exactly half of the references are CANNOTANSWER, which makes it the only one.
    "C_organ_1_q#1": (1, 1, 1, 1),
    # Human F1 is 2/8. "called" gets 2/6 and 0, which is less, but does not fail its dialog.
    "C_organ_1_q#2": (1 / 6, None, None, None),
    # One CANNOTANSWER of three is dropped. "tunnel opened" gets 1 and 4/5.
    "C_ferry_1_q#0": (9 / 10, 9 / 10, 4 / 5, 1),
    # "cannotanswer" is not the exact marker.
    "C_ferry_1_q#1": (0, 0, 1, 0),
    # Human F1 is 1 for a single reference.
    "C_ferry_1_q#2": (4 / 5, 4 / 5, 1, 0),
    "C_caves_0_q#0": (1, 1, 1, 1),
    # Human F1 is 0, but a missing prediction counts, and fails its dialog.
    "C_caves_0_q#1": (0, 0, None, 0),
    # Human F1 is 2/5, which is not under 0.4. The prediction is CANNOTANSWER.
    "C_figs_0_q#0": (0, 0, 2 / 5, 0),
    "C_figs_0_q#1": (1, 1, 1, 1),
}
# For each question: F1 and exact match.
SQUAD = {
    "lit": (1, 1),
    # "by Edda Voss" gets 4/5 and 2/4.
    "keeper": (4 / 5, 0),
    "stove": (0, 0),
    # The reference "The" has no tokens, so it is dropped, and "" does not match it.
    "fuel": (0, 0),
    "dark": (1, 1),
    "later": (2 / 3, 0),
    "mason": (0, 0),
    # It has no prediction.
    "rock": (0, 0),
}
CASES = {
    "coqa": ("coqa.json", ("f1", "em", "human_f1", "human_em"), COQA),
    "quac": ("quac.jsonl", ("unfiltered_f1", "f1", "human_f1", "heq_q"), QUAC),
    "squad2": ("squad2.json", ("f1", "em"), SQUAD),
}


def percent(*shares):
    return pytest.approx([None if share is None else 100 * share for share in shares])


@pytest.fixture
def scored(sources):
    def score(name, to=None, **options):
        file = sources / "_predictions" / CASES[name][0]
        if to:
            file = mcqa_kit.convert(name, predictions=file, to=to).path
        return mcqa_kit.evaluate(dataset=name, predictions=file, **options)

    return score


@pytest.mark.parametrize("to", [None, *CASES])
@pytest.mark.parametrize("name", CASES)
def test_each_question_and_each_mean_hold_in_every_format(scored, name, to):
    _, scores, by_id = CASES[name]
    result = scored(name, to)
    assert (result.ids, result.missing) == (list(by_id), 1)
    for score, shares in zip(scores, zip(*by_id.values(), strict=True), strict=True):
        counted = [share for share in shares if share is not None]
        assert result.values[score] == percent(*shares), score
        assert [result.totals[score]] == percent(sum(counted) / len(counted)), score


def test_coqas_domains_are_totalled_by_turn(scored):
    kiln = 19 / 20 + 1 + 23 / 30 + 1
    # The number of turns, and the sums of their F1 and exact match.
    sums = {
        "children_stories": (4, kiln, 11 / 4),
        "literature": (1, 2 / 3, 0),
        "school_exams": (1, 1, 1),
        "news": (1, 0, 0),
        "wikipedia": (1, 0, 0),
        "reddit": (1, 11 / 12, 3 / 4),
        "science": (1, 1 / 2, 0),
        "in_domain": (8, kiln + 2 / 3 + 1, 11 / 4 + 1),
        "out_of_domain": (2, 11 / 12 + 1 / 2, 3 / 4),
    }
    result = scored("coqa")
    assert result.unknown == 1
    assert result.parts == {
        part: pytest.approx({"n": n, "f1": 100 * f1 / n, "em": 100 * em / n})
        for part, (n, f1, em) in sums.items()
    }


def test_quacs_dialogs_and_flags_count_nine_questions_of_ten(scored):
    result = scored("quac")
    assert result.n == 9
    # Only the dialog about the organ reaches human F1 throughout.
    assert [result.heq_q, result.heq_d, result.unanswerable] == percent(5 / 9, 1 / 4, 2 / 3)
    # One yes/no flag and four follow-up flags are wrong, and one of each is missing.
    assert [result.yesno, result.followup] == percent(7 / 9, 4 / 9)


def test_squads_parts_and_best_thresholds(scored, sources):
    """Withdrawing all answers gets the 3 unanswerable questions. A higher threshold keeps more:

    threshold   0.1   0.3     0.5      0.6     0.7     0.8    0.9
    question    lit   stove   keeper   later   mason   dark   fuel
    F1          +1    -1      +4/5     +2/3    -1      0      0
    exact       +1    -1      0        0       -1      0      0
    """
    file = sources / "_predictions" / "squad2_no_answer.json"
    result = scored("squad2", no_answer_probabilities=file)
    assert [result.best_f1, result.best_em] == percent((3 + 4 / 5 + 2 / 3) / 8, 4 / 8)
    assert (result.best_f1_threshold, result.best_em_threshold) == (0.6, 0.1)
    assert result.parts == {
        "answerable": pytest.approx({"n": 5, "f1": 100 * (1 + 4 / 5 + 2 / 3) / 5, "em": 100 / 5}),
        "unanswerable": pytest.approx({"n": 3, "f1": 100 / 3, "em": 100 / 3}),
    }
