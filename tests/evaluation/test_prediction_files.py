import json
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcqa_kit

CASES = Path(__file__).parents[1] / "cases" / "predictions"
EXPECTED = json.loads((CASES / "expected.json").read_text())
PLAIN = CASES / "plain.jsonl"
RECORDS = [json.loads(line) for line in PLAIN.read_text().splitlines()]


def evaluated(predictions, dataset=PLAIN, **options):
    return mcqa_kit.evaluate(dataset=dataset, predictions=predictions, **options)


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_its_scores(cli, case):
    expected = EXPECTED[case]
    line = f"evaluate --dataset {CASES / expected['dataset']} --predictions {CASES / case} --json"
    found = cli(line, status=int("refused" in expected)).json
    assert expected.get("message_names", "") in found.get("error", "")
    for name, value in expected.get("scores", {}).items():
        assert found[name] == pytest.approx(value, abs=0.01)
    for name, value in expected.get("at_least", {}).items():
        assert found[name] >= value


def test_invalid_answers_are_wrong_and_counted_apart_from_missing_ones():
    result = evaluated({0: "The answer is (A).", 1: "no idea", 2: "lantern"})
    assert (result.accuracy, result.as_json()["invalid"], result.missing) == (50, 1, 1)
    assert [n.code for n in result.notices] == ["missing_predictions", "invalid_predictions"]
    mostly = {0: "A", 1: "x1", 2: "x2", 3: "x3"}
    with pytest.raises(mcqa_kit.DataError, match="3 answers are none of their choices"):
        evaluated(mostly)
    assert evaluated(mostly, labels="letters").invalid == 3


def test_predictions_without_ids_must_be_as_many_and_in_order():
    Path("p.csv").write_text("prediction\nA\nD\nB\nA\n")
    assert evaluated("p.csv").accuracy == 75
    with pytest.raises(mcqa_kit.DataError, match="3 predictions without ids for 4 rows"):
        evaluated(["A", "D", "B"])
    with pytest.raises(mcqa_kit.DataError, match="Restore the order"):
        evaluated(pd.read_csv(CASES / "results_no_id.csv")[::-1])


@given(order=st.permutations(range(4)), told_by=st.sampled_from(["requests", "prompt", "doc"]))
def test_samples_are_matched_by_text_in_any_order(order, told_by):
    samples = []
    for number, doc in enumerate(RECORDS):
        shown = [doc["choices"][n] for n in order]
        listed = "".join(f"\n{key}. {text}" for key, text in zip("ABCD", shown, strict=True))
        prompt = doc["question"] + listed * (told_by == "prompt") + "\nAnswer:"
        samples.append(
            {
                "doc_id": number,
                "doc": doc | {"choices": shown} if told_by == "doc" else doc,
                "target": order.index(doc["answer"]),
                "arguments": [
                    [prompt, f" {e}"] for e in (shown if told_by == "requests" else "ABCD")
                ],
                # The model takes the table's first choice, which is right in the first row alone.
                "filtered_resps": [[-1.0 - n, False] for n in order],
            }
        )
    result = evaluated(samples)
    assert (result.accuracy, result.mrr) == (25, pytest.approx(25 * (1 + 1 / 2 + 1 / 3 + 1 / 4)))


def test_samples_that_hide_their_order_are_refused_for_a_shuffled_table():
    doc = {"Question": RECORDS[0]["question"]}
    sample = {"doc_id": 0, "doc": doc, "target": "(A)", "filtered_resps": [[-1, False]] * 4}
    with pytest.raises(mcqa_kit.DataError, match="in which order"):
        evaluated([sample], CASES / "gpqa_like.csv")


def test_scripts_without_spaces_are_scored_by_character_and_english_by_word():
    result = evaluated(CASES / "zh_pred.json", CASES / "zh_dev.json")
    assert result.values["f1"] == pytest.approx([100 * 10 / 12, 100 * 10 / 11, 100])
    assert "tokens:characters" in result.signature
    assert mcqa_kit.score("squad2", ["東京"], [["東京都"]]).f1 == pytest.approx(80)
    answers = {"text": ["北京市"], "answer_start": [24]}
    row = {"id": "a", "context": "The city's full name is 北京市.", "question": "?"}
    english = evaluated({"a": "北京"}, [row | {"answers": answers}])
    assert (english.f1, "tokens" in english.signature) == (0, False)


@pytest.mark.parametrize("form", [list, pd.DataFrame, datasets.Dataset.from_list])
def test_every_job_takes_data_in_memory(form):
    data, mine = form(RECORDS), form([{"id": n, "prediction": "A"} for n in range(4)])
    assert evaluated(mine, data).accuracy == 25
    assert mcqa_kit.compare(form([{"pred": p} for p in "ADBC"]), mine, dataset=data).delta == 75
    assert list(mcqa_kit.load(data)["label"]) == [0, 3, 1, 2]
    assert mcqa_kit.validate(data).rows == mcqa_kit.audit(data).splits["train"] == 4
    assert mcqa_kit.show(data, predictions=mine).shown == 4
    assert len(mcqa_kit.similarity(data, metrics="rouge_l").results) == 1
    assert len(mcqa_kit.similarity([data, "sample"], metrics="rouge_l").results) == 2


def test_bare_answers_in_memory():
    by_id = pd.Series(["C", "A"], index=["3", "0"])
    forms = [["A", "D", "B", "A"], np.array([0, 3, 1, 0]), pd.Series([0, 3, 1, 0]), by_id]
    assert [evaluated(each).accuracy for each in forms] == [75, 75, 75, 50]
    spans = evaluated(["noon", "a red van", "", "blue"], CASES / "sq_dev.json")
    assert spans.em == 50


@pytest.mark.parametrize("name", ["idx", "example_id"])
def test_ids_under_another_name_are_not_taken_to_be_in_order(name):
    records = [{name: n, "prediction": each} for n, each in enumerate("ADBA")]
    assert evaluated(records).accuracy == 75
    with pytest.raises(mcqa_kit.DataError, match=f"{name} names the table's rows"):
        evaluated(records[::-1])


@pytest.mark.parametrize("text", ["A is wrong. B is right.", "A and C are right", "A or maybe C"])
def test_a_letter_that_is_denied_or_doubted_is_no_answer(text):
    assert evaluated([text, "D", "B", "A"]).invalid == 1


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_shuffled_frame_that_was_saved_with_its_index_is_refused(name):
    frame = pd.DataFrame({"prediction": mcqa_kit.load("sample")["label"][:]})
    save = getattr(pd.DataFrame, f"to_{name[2:]}")
    save(frame, name)
    assert mcqa_kit.evaluate(dataset="sample", predictions=name).accuracy == 100
    save(frame.sample(frac=1, random_state=0), name)
    with pytest.raises(mcqa_kit.DataError, match="another order"):
        mcqa_kit.evaluate(dataset="sample", predictions=name)
