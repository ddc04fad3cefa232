import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from span_files import plain_f1, texts

import mcqa_kit
from mcqa_kit.spans.tokens import tokens

DOQA = "_layouts/doqa/doqa_dev_cooking.json"
FLAGS = {"yesno": 20.588235, "followup": 61.764706}
OFFICIAL = [
    (
        "coqa",
        "coqa_bert.json",
        {"f1": 70.277721, "em": 61.345985, "human_f1": 89.763969, "human_em": 80.195415},
    ),
    ("squad2", "squad2_bert.json", {"f1": 81.826355, "em": 78.973346}),
    ("squad2", "squad2_bidaf.json", {"f1": 67.585506, "em": 65.432708}),
    (
        "quac",
        "quac_marcqap.jsonl",
        {"f1": 72.494443, "n": 34, "unfiltered_f1": 64.593570, "heq_q": 64.705882, "heq_d": 0}
        | {"unanswerable": 70, **FLAGS},
    ),
    (
        DOQA,
        "doqa_cooking.jsonl",
        {"f1": 53.292395, "heq_q": 45.163105, "heq_d": 6.313131, "unanswerable": 66.351607},
    ),
]


@pytest.mark.parametrize(("dataset", "file", "official"), OFFICIAL)
def test_official_results_hold_in_every_format_and_back(data, cli, dataset, file, official):
    dataset = data / dataset if dataset == DOQA else dataset

    def check(path, without=()):
        found = cli(f"evaluate --dataset {dataset} --predictions {path} --json").json
        expected = {name: None if name in without else v for name, v in official.items()}
        assert {name: found[name] for name in official} == pytest.approx(expected, abs=1e-6)

    check(data / "_predictions" / file)
    for to in ("coqa", "quac", "squad2"):
        lost = FLAGS if to == "squad2" else ()
        there = mcqa_kit.convert(dataset, predictions=data / "_predictions" / file, to=to).path
        check(there, lost)
        check(mcqa_kit.convert(dataset, predictions=there).path, lost)


def test_the_parts_of_coqa_and_squad(data):
    def parts(name):
        file = data / "_predictions" / f"{name}_bert.json"
        return {
            k: v["f1"] for k, v in mcqa_kit.evaluate(None, name, predictions=file).parts.items()
        }

    domains = {"children_stories": 70.7, "literature": 67.5, "school_exams": 68.3, "news": 71.0}
    assert parts("coqa") == pytest.approx(
        domains | {"wikipedia": 73.9, "in_domain": 70.3}, abs=0.05
    )
    assert parts("squad2") == pytest.approx(
        {"answerable": 81.354154, "unanswerable": 82.260101}, abs=1e-6
    )


@pytest.mark.parametrize("shuffle", [False, True])
def test_predictions_on_an_export_find_their_questions(data, write_json, write_jsonl, shuffle):
    def exported(to):
        made = mcqa_kit.convert("squad2", split="dev", to=to, shuffle=shuffle, seed=3, history=1)
        return json.loads(made.path.read_bytes())["data"]

    lines = [
        {
            "qid": [each["id"] for each in paragraph["qas"]],
            "best_span_str": [each["orig_answer"]["text"] for each in paragraph["qas"]],
        }
        for article in exported("quac")
        for paragraph in article["paragraphs"]
    ]
    entries = [
        {"id": each["id"], "turn_id": answer["turn_id"], "answer": answer["input_text"]}
        for each in exported("coqa")
        for answer in each["answers"]
    ]
    for file in (write_jsonl("p.jsonl", lines), write_json("p.json", entries)):
        result = mcqa_kit.evaluate(dataset="squad2", predictions=file)
        assert (result.missing, result.unknown) == (0, 0)
        assert result.f1 > 99.9
    own_order = [row["answer"] or "CANNOTANSWER" for row in mcqa_kit.load("squad2").take(9)]
    assert (lines[0]["best_span_str"] == own_order) != shuffle


def test_a_flag_becomes_the_answer_only_on_coqa_gold(write_jsonl):
    line = {"qid": ["ferry_q#2"], "best_span_str": ["three crates"], "yesno": ["n"]}
    file = write_jsonl("p.jsonl", [line])
    as_quac = mcqa_kit.convert("sample_dialogs", to="quac", split="dev").path
    assert mcqa_kit.evaluate(dataset="sample_dialogs", predictions=file).values["f1"][2] == 100
    on_quac = mcqa_kit.evaluate(dataset=as_quac, predictions=file).values
    assert (on_quac["f1"][2], on_quac["yesno"][2]) == (pytest.approx(100 * 4 / 13), 100)
    official = mcqa_kit.convert("sample_dialogs", predictions=file).path
    assert json.loads(official.read_bytes()) == [{"id": "ferry", "turn_id": 3, "answer": "no"}]


def test_on_coqa_gold_only_the_answer_of_a_coqa_prediction_counts(write_json):
    extras = {"span_text": "x", "best_span_str": "x", "yesno": "y"}
    file = write_json("p.json", [{"id": "ferry", "turn_id": 1, "answer": "at six"} | extras])
    assert mcqa_kit.evaluate(dataset="sample_dialogs", predictions=file).values["f1"][0] == 100


def test_quacs_marker_is_no_answer_in_squads_format_too(write_json):
    file = write_json("p.json", {"ferry_q#4": "CANNOTANSWER"})
    assert mcqa_kit.evaluate(dataset="sample_dialogs", predictions=file).values["f1"][4] == 100


def test_rewriting_predictions_invents_no_flags(write_json):
    gold = mcqa_kit.convert("sample_dialogs", to="quac", split="dev").path
    file = write_json("p.json", {"ferry_q#0": "at six", "ferry_q#2": "no"})
    rewritten = mcqa_kit.convert(gold, predictions=file, to="coqa", out="new/").path
    assert rewritten.parent == Path("new")
    assert mcqa_kit.evaluate(dataset=gold, predictions=rewritten).yesno is None


def test_missing_predictions_score_nothing_and_unknown_ones_are_counted(write_json):
    file = write_json("p.json", {"ferry_1": "at six", "ferry_5": "", "other": "x"})
    result = mcqa_kit.evaluate(dataset="sample_dialogs", predictions=file)
    assert (result.f1, result.missing, result.unknown) == (pytest.approx(200 / 13), 11, 1)
    assert mcqa_kit.score("squad2", [None, ""], [[], []]).values["em"] == [0, 100]


def test_quac_counts_a_missing_prediction_even_where_people_disagree():
    references = [["red barn"], ["cat", "dog"], ["cat", "dog"], ["CANNOTANSWER", "cat"]]
    result = mcqa_kit.score(
        "quac", ["red barn", "cat", None, "cannotanswer"], references, dialogs=list("aabc")
    )
    assert result.values["f1"] == [100, None, 0, 0]
    assert (result.n, result.heq_d, result.unfiltered_f1) == (3, pytest.approx(100 / 3), 37.5)
    assert mcqa_kit.score("quac", ["x"], [["x"]]).heq_d is None


def test_answers_without_tokens_agree_except_in_quac():
    found = [mcqa_kit.score(rules, ["a"], [["the"]]).f1 for rules in ("coqa", "squad2", "quac")]
    assert found == [100, 100, 0]


def test_coqa_totals_its_out_of_domain_part():
    result = mcqa_kit.score("coqa", list("xyz"), [["x"]] * 3, domains=["reddit", "science", "cnn"])
    assert (result.parts["out_of_domain"]["f1"], result.parts["in_domain"]["f1"]) == (50, 0)


@given(prediction=texts, references=st.lists(texts.filter(tokens), min_size=2, max_size=5))
def test_the_scorers_follow_their_rules(prediction, references):
    f1s = [100 * plain_f1(prediction, each) for each in references]
    left_out = sum(max(f1s[:n] + f1s[n + 1 :]) for n in range(len(f1s))) / len(f1s)
    arguments = [prediction], [references]
    assert mcqa_kit.score("squad2", *arguments).f1 == pytest.approx(max(f1s))
    assert mcqa_kit.score("coqa", *arguments).f1 == pytest.approx(left_out)
    assert mcqa_kit.score("quac", *arguments).unfiltered_f1 == pytest.approx(left_out)


@given(
    st.lists(st.tuples(st.sampled_from(["x", "y"]), st.booleans(), st.integers(0, 3)), min_size=1)
)
def test_the_best_threshold_is_the_best_of_all_thresholds(questions):
    references = [["x"] * answerable for _, answerable, _ in questions]

    def at(threshold):
        said = [text if chance <= threshold else "" for text, _, chance in questions]
        return mcqa_kit.score("squad2", said, references).f1

    said, _, chances = zip(*questions, strict=True)
    result = mcqa_kit.score("squad2", said, references, no_answer_probabilities=chances)
    threshold = -1 if result.best_f1_threshold is None else result.best_f1_threshold
    assert result.best_f1 == pytest.approx(max(map(at, range(-1, 4)))) == at(threshold)


def test_no_answer_probabilities_come_from_a_file(write_json, cli):
    write_json("p.json", {"ferry_1": "at six", "ferry_5": "Rex"})
    write_json("na.json", {"ferry_1": 0.2, "ferry_5": 0.9})
    line = "evaluate --dataset sample_dialogs --predictions p.json --rules squad2"
    found = cli(f"{line} --no-answer-probabilities na.json --json").json
    assert (found["best_f1"], found["best_f1_threshold"]) == (pytest.approx(200 / 13), 0.2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"x": "y"}', "No id in p.json is one of sample_dialogs validation"),
        ('{"ferry_1": 3}', "expected str, got int"),
        ("[]", "no predictions in a known format"),
        ('{"qid": ["ferry_q#0"], "best_span_str": []}', "lists differ in length"),
        ('{"qid": ["a"], "best_span_str": ["x"]}\n{"qid": ["a"], "best_span_str": ["y"]}', "two"),
        ('{"ferry_1": "a', "not whole JSON"),
    ],
)
def test_faulty_predictions_are_refused(cli, content, cause):
    Path("p.json").write_text(content)
    assert cause in cli("evaluate --dataset sample_dialogs --predictions p.json", status=1).stderr


def test_lists_of_the_wrong_shape_are_refused():
    with pytest.raises(mcqa_kit.UsageError, match="not a list of texts"):
        mcqa_kit.score("coqa", ["cat"], ["cat"])
    with pytest.raises(mcqa_kit.UsageError, match="one entry for each"):
        mcqa_kit.score("coqa", ["cat"], [["cat"], ["dog"]])
