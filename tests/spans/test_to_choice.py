import json
from collections import Counter

import pytest
from span_files import plain_f1, story

import mcqa_kit

FLAGS = {"yes", "no", "unanswerable"}


@pytest.mark.parametrize(("name", "split"), [("coqa", "dev"), ("quac", "train"), ("squad2", "dev")])
def test_wrong_answers_are_from_the_passage_and_far_from_every_reference(data, name, split):
    (table,) = mcqa_kit.convert(name, to="choice", split=split).tables
    turns = {row["id"]: row for row in mcqa_kit.load(name, split)}
    rows = mcqa_kit.load(f"{name}_choice", split).to_list()
    assert len(rows) + table.dropped == len(turns)
    assert table.dropped < len(turns) / 10
    for row in rows:
        turn, choices = turns[row["id"]], list(row["choices"])
        right = choices.pop(row["label"])
        assert "unanswerable" in row["choices"]
        assert len(set(row["choices"])) == (3 if "yes" in row["choices"] else 4)
        if turn["answer_type"] == "span":
            assert plain_f1(right, turn["answer"]) > 0
            assert right in turn["context"][turn["span_start"] : turn["span_end"]]
        else:
            assert right == turn["answer_type"]
        for wrong in choices:
            assert wrong in FLAGS or wrong in row["context"]
            limit = 1 if wrong in FLAGS else 0.3
            assert all(plain_f1(wrong, each["text"]) < limit for each in turn["references"])
    positions = Counter(row["label"] for row in rows if len(row["choices"]) == 4)
    assert min(positions.values()) > 0.85 * max(positions.values())


def test_a_turn_keeps_its_history_and_the_dataset_works_like_any_other(tiny, cli):
    assert mcqa_kit.load("sample_dialogs_choice")[2]["question"].splitlines() == [
        "When does the ferry leave?",
        "at six",
        "Who boarded it on Monday?",
        "the baker",
        "Was she alone?",
    ]
    line = f"study sample_dialogs_choice --model {tiny()} --epochs 1 --metrics bleu --json"
    assert cli(line).json["results"][0]["n"] == 12
    line = "similarity --dataset sample_dialogs --metrics bleu"
    assert "Use sample_dialogs_choice" in cli(line, status=2).stderr


def test_an_unanswerable_turn_can_get_yes_and_no(write_json):
    def turns(answer):
        return [(f"Is it {n}?", answer) for n in range(5)]

    made = story("s", "It is.", turns(("yes", "It is")) + turns(("unknown", None)))
    mcqa_kit.convert(write_json("a.json", {"data": [made]}), name="mine", to="choice")
    assert [set(choices) for choices in mcqa_kit.load("mine_choice")["choices"]] == [FLAGS] * 10


def test_the_choices_follow_their_span_table_and_keep_their_options(write_json):
    def write(answer):
        write_json("a.json", {"data": [story("s", "It is.", [("Is it?", (answer, "It is"))] * 2)]})

    write("yes")
    mcqa_kit.convert("a.json", name="mine", to="choice", history=0)
    write("no")
    row = mcqa_kit.load("mine_choice")[1]
    assert (row["choices"][row["label"]], row["question"]) == ("no", "Is it?")
    assert json.loads(row["meta"])["turn"] == 1


def test_train_does_not_take_a_span_dataset_for_its_default(sources, cli):
    cli("convert quac")
    assert cli("train --method team --model ./none", status=1).stderr.startswith(
        "Training TEAM on sample"
    )
