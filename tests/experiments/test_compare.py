import json
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import binomtest

import mcqa_kit


@pytest.fixture
def train(tiny):
    usual = {"model": tiny(initializer_range=0.3), "epochs": 1, "limit": 8}
    return lambda method, out, **options: mcqa_kit.train(
        method, "sample", out=out, **usual | options
    )


def test_folders_of_seeds_are_compared_and_their_settings_named(train, cli):
    team = [train("team", f"team/{seed}", seed=seed).accuracy for seed in (1, 2)]
    score = [train("score", f"score-{seed}", seed=seed, lr=1e-4).accuracy for seed in (1, 2)]
    found = cli("compare team 'score-*' --json").json
    assert found["delta"] == pytest.approx((sum(team) - sum(score)) / 2)
    assert found["ci_low"] < found["delta"] < found["ci_high"]
    assert sum(found[name] for name in ("both_right", "only_a", "only_b", "both_wrong")) == 120
    assert (found["differences"]["lr"], "seed" in found["differences"]) == ([2e-5, 1e-4], False)
    assert "one seed" not in str(found["warnings"])
    assert "leaves out the variance between seeds" in cli("compare team/1 score-1").stdout
    with pytest.raises(mcqa_kit.UsageError, match="on one side, but differ in method"):
        mcqa_kit.compare(["team/1", "score-2"], "score-1")


def test_different_rows_are_refused_until_both_are_scored_on_one_table(train, cli):
    train("team", "a", eval_limit=10)
    whole = train("score", "b")
    assert "different rows" in cli("compare a b", status=2).stderr
    result = mcqa_kit.compare("a", "b", dataset="sample")
    assert (result.n, result.b) == (120, pytest.approx(whole.accuracy))
    assert mcqa_kit.compare("a", "b", dataset="sample_near").to_frame().n.tolist() == [120]
    other = mcqa_kit.predict("a", "sample_near").path
    assert "for another table" in cli(f"compare b {other}", status=1).stderr


@pytest.mark.parametrize("format", ["parquet", "jsonl", "csv", "leaderboard"])
def test_each_of_our_formats_gives_the_runs_own_answers(train, sources, format):
    run = train("team", "a", eval_limit=4).run
    for name in ("siqa", "commonsense_qa"):
        made = mcqa_kit.predict(run, name, split="dev", format=format)
        assert (
            mcqa_kit.evaluate(None, name, split="dev", predictions=made.path).accuracy
            == made.scores["accuracy"]
        )


def test_outside_files_in_any_wording_and_the_harnesss_samples(own_table, write_jsonl, cli):
    rows = [
        {"question": f"Number {n}?", "choices": ["x", "y", "z"], "label": n % 3} for n in range(30)
    ]
    table = own_table("t.parquet", rows)
    Path("a.csv").write_text("ID;Answer\n" + "".join(f"{n};{'xyz'[n % 3]}\n" for n in range(1, 30)))
    samples = [
        {
            "doc_id": n,
            "doc": row,
            "target": str(row["label"]),
            "filtered_resps": [["-1", "False"], ["-2", "False"], ["-3", "False"]],
        }
        for n, row in enumerate(rows)
    ]
    write_jsonl("b.jsonl", samples[::-1])
    found = cli(f"compare a.csv b.jsonl --dataset {table} --json").json
    assert [found[name] for name in ("both_right", "only_a", "only_b", "both_wrong")] == [
        9,
        20,
        1,
        0,
    ]
    assert found["p"] == pytest.approx(binomtest(1, 21).pvalue)
    assert "a.csv: 1 questions have no prediction" in found["warnings"][0]
    write_jsonl("b.jsonl", [samples[0] | {"doc_id": 3}])
    assert (
        "is not the table's row 3"
        in cli(f"compare a.csv b.jsonl --dataset {table}", status=1).stderr
    )
    Path("c.json").write_text(json.dumps(dict.fromkeys(range(30), 1)))
    line = f"evaluate --predictions c.json --dataset {table}"
    assert "--labels 0 or --labels 1" in cli(line, status=1).stderr
    assert "accuracy 33.33" in cli(f"{line} --labels 1").stdout


def test_span_predictions_are_compared_by_dialog(data):
    a, b = (data / "_predictions" / f"squad2_{name}.json" for name in ("bert", "bidaf"))
    result = mcqa_kit.compare(a, b, dataset="squad2")
    assert (result.delta, result.groups) == (pytest.approx(81.826355 - 67.585506, abs=1e-5), 646)
    assert result.ci_low > 10
    assert isinstance(result.to_frame(), pd.DataFrame)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("id,label,predicted_label\n0,A,B\n1,A,B", "accuracy 0.00"),
        ("id,answer,output\n0,A,B\n1,A,A", "accuracy 50.00"),
        ("id,label,mine\n0,A,B\n1,A,B", "unclear which"),
        ("id,answer\n1,A\n2,A", "count from 1"),
    ],
)
def test_a_files_right_answers_or_shifted_ids_are_not_scored(own_table, cli, text, outcome):
    table = own_table("t.parquet", [{"choices": ["x", "y"]}] * 2)
    Path("p.csv").write_text(text)
    line = f"evaluate --predictions p.csv --dataset {table}"
    assert outcome in cli(line, status=int("accuracy" not in outcome)).output


def test_predictions_on_one_split_are_not_scored_on_another(train, cli):
    rows = [{"question": "q", "choices": ["x", "y"], "answer": "A"}]
    mcqa_kit.convert({"dev": rows, "test": rows}, name="two")
    run = train("team", "a", eval_limit=4).run
    for name, status in (("p.jsonl", 1), ("p.csv", 2)):
        mcqa_kit.predict(run, "two", out=name)
        assert "--split" in cli(f"evaluate --predictions {name} --dataset two", status).stderr
        cli(f"evaluate --predictions {name} --dataset two --split test")
    Path("ids.json").write_text('{"0": "A"}')
    assert "--split" in cli("evaluate --predictions ids.json --dataset two", status=2).stderr
    assert mcqa_kit.compare("*a*", "a").delta == 0


def test_letters_are_neither_written_nor_read_where_a_gap_has_moved_them(train, cli):
    Path("gap.csv").write_text("id,question,A,B,C,answer\nq1,Where?,Rome,,Paris,C")
    Path("p.csv").write_text("id,answer\nq1,B")
    assert "letter therefore changes" in cli("convert gap.csv --name gap").stderr
    assert "Close those gaps" in cli("evaluate --predictions p.csv --dataset gap", status=1).stderr
    run = train("team", "a", eval_limit=4).run
    assert "--format jsonl" in cli(f"predict {run} --dataset gap --out s.csv", status=2).stderr


def test_the_way_that_answers_were_read_is_in_the_signature():
    Path("p.csv").write_text("id,prediction\n" + "".join(f"{n},1\n" for n in range(120)))
    zero, one = (mcqa_kit.evaluate(dataset="sample", predictions="p.csv", labels=w) for w in "01")
    assert zero.accuracy != one.accuracy
    assert zero.signature.replace("|labels:0|", "|labels:1|") == one.signature != zero.signature


def test_a_file_with_scores_or_a_ranking_gets_the_metrics_of_a_run(own_table, write_jsonl):
    table = own_table("t.parquet", [{"choices": list("wxyz"), "label": n} for n in range(4)])
    write_jsonl("s.jsonl", [{"id": n, "prediction": "A", "scores": [4, 3, 2, 1]} for n in range(4)])
    Path("top.csv").write_text("id,prediction\n" + "".join(f"{n},A B C\n" for n in range(4)))
    Path("one.csv").write_text("id,prediction\n" + "".join(f"{n},A\n" for n in range(4)))
    scored, top, one = (
        mcqa_kit.evaluate(dataset=table, predictions=f) for f in ("s.jsonl", "top.csv", "one.csv")
    )
    assert scored.map_at_3 == top.map_at_3 == pytest.approx(25 * (1 + 1 / 2 + 1 / 3))
    assert scored.mrr == pytest.approx(25 * (1 + 1 / 2 + 1 / 3 + 1 / 4))
    assert scored.calibration_error == pytest.approx(64.39 - 25, abs=0.01)
    assert (top.mrr, one.map_at_3, one.accuracy) == (None, None, 25)
    assert isinstance(one, mcqa_kit.Accuracy)
