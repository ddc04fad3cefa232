"""Slices, rows, exclusions, ensembles and folds, through `evaluate` and `compare`."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, linregress

import mcqa_kit

FORMULA = "=1+1 <b>"


@pytest.fixture
def train(tiny):
    usual = {"model": tiny(initializer_range=0.3), "epochs": 1, "limit": 8}
    return lambda method, out, **options: mcqa_kit.train(
        method, "sample", out=out, **usual | options
    )


@pytest.fixture
def quiz(own_table):
    """A is wrong only where a distractor is much like the answer, and then picks that one. B is
    wrong on every fourth row, and picks the other."""
    rows = [
        {
            "question": f"{FORMULA} {n}",
            "choices": ["a b c d", "a b c x" if n >= 80 else "a x y z", "none"],
            "meta": json.dumps({"subject": "rare" if n < 20 else "usual", "year": f"{1900 + n}"}),
        }
        for n in range(160)
    ]
    for name, wrong in (("a", lambda n: "B" * (n >= 80)), ("b", lambda n: "C" * (n % 4 == 0))):
        lines = "".join(f"{n},{wrong(n) or 'A'}\n" for n in range(160))
        Path(f"{name}.csv").write_text(f"id,prediction\n{lines}")
    return own_table("quiz.parquet", rows)


def test_similarity_is_tested_between_any_two_systems(quiz, cli):
    result = mcqa_kit.compare("a.csv", "b.csv", dataset=quiz, metrics="rouge_l")
    rows, (slope,) = result.by_row(), result.slopes
    fitted = linregress(rows.rouge_l / 10, 100 * (rows.a_correct - rows.b_correct))
    assert (slope.estimate, slope.p_holm < 0.001) == (pytest.approx(fitted.slope), True)
    assert slope.ci_high - slope.ci_low == pytest.approx(4 * fitted.stderr, rel=0.25)
    found = [(t.system, t.against, t.n, t.share, t.expected) for t in result.distractors]
    assert found == [
        ("A", "chance", 80, 100, 50),
        ("B", "chance", 40, 0, 50),
        ("A", "B", 20, 100, 0),
    ]
    assert max(t.p_holm for t in result.distractors) < 0.001
    assert "-40.00" in cli(f"compare a.csv b.csv --dataset {quiz} --metrics rouge_l").stdout


def test_slices_have_their_own_tests_and_a_macro_average(quiz, cli):
    found = cli(f"compare a.csv b.csv --dataset {quiz} --by subject --json").json
    rare, usual = found["slices"]
    assert (rare["name"], rare["n"], rare["a"], rare["b"]) == ("rare", 20, 100, 75)
    assert (rare["p"], rare["p_holm"]) == pytest.approx([binomtest(0, 5).pvalue] * 2)
    assert usual["p_holm"] == pytest.approx(2 * usual["p"])
    assert found["macro_average"]["delta"] == pytest.approx((rare["delta"] + usual["delta"]) / 2)
    alone = mcqa_kit.evaluate(dataset=quiz, predictions="a.csv", by="year")
    assert [(s.name, s.score) for s in alone.slices[::3]] == [
        ("1900 to 1939", 100),
        ("2020 to 2059", 0),
    ]
    assert max(each.p_holm for each in alone.slices) < 0.001
    line = f"evaluate --predictions a.csv --dataset {quiz} --by"
    assert "37.5 " in cli(f"{line} rouge_l").stdout
    assert "--by takes subject" in cli(f"{line} subjet", status=2).stderr


@pytest.mark.parametrize("name", ["d.csv", "d.jsonl", "d.parquet"])
def test_the_questions_on_which_systems_differ_are_written(quiz, cli, name):
    line = f"compare a.csv b.csv --dataset {quiz} --out"
    assert "Wrote the 100 questions" in cli(f"{line} {name}").stdout
    read = {"csv": pd.read_csv, "jsonl": lambda p: pd.read_json(p, lines=True)}
    rows = read.get(name[2:], pd.read_parquet)(name)
    assert set(rows.id.astype(int)) == {n for n in range(160) if n >= 80 or n % 4 == 0}
    assert (rows.a_correct == rows.b_correct).tolist() == [False] * 80 + [True] * 20
    assert rows.question[0] == "'" * (name == "d.csv") + f"{FORMULA} 0"
    assert "is an input" in cli(f"{line} a.csv --overwrite", status=2).stderr


def test_a_plan_for_one_point_is_part_of_a_comparison(quiz, cli):
    line = f"compare a.csv b.csv --dataset {quiz}"
    found = cli(f"{line} --detect 1 --json").json
    spread = 100 * np.std([1] * 20 + [-1] * 60 + [0] * 80)
    assert found["detectable"] == pytest.approx(2.8 * spread / 160**0.5, rel=0.1)
    assert found["sample_size"]["questions"] == pytest.approx((2.8 * spread) ** 2, rel=0.05)
    assert "nothing tells how much seeds add" in cli(f"{line} --detect 1").stdout
    cli(f"{line} --detect 0", status=2)


def test_an_audits_rows_are_left_out_and_both_scores_shown(own_table, quiz, cli):
    rows = [{"question": f"Q{n % 6} " * 9, "choices": [f"x{n % 6}", "y"]} for n in range(10)]
    table = own_table("t.parquet", rows)
    Path("p.csv").write_text("id,prediction\n" + "".join(f"{n},{'AB'[n > 5]}\n" for n in range(10)))
    Path("q.csv").write_text("id,prediction\n" + "".join(f"{n},A\n" for n in range(10)))
    cli(f"audit --dataset {table} --out audit.json")
    found = cli(f"evaluate --predictions p.csv --dataset {table} --exclude audit.json --json").json
    assert (found["n"], found["accuracy"], "excluded:4@" in found["signature"]) == (6, 100, True)
    assert [(each["n"], each["score"]) for each in found["exclusion"]] == [(10, 60), (6, 100)]
    tested = mcqa_kit.compare("p.csv", "q.csv", dataset=table, exclude=mcqa_kit.audit(table))
    assert (tested.n, tested.delta, tested.exclusion[0].delta) == (6, 0, -40)
    line = "--exclude audit.json --findings split_overlap"
    assert "has no finding" in cli(f"compare p.csv q.csv --dataset {table} {line}", 2).stderr
    assert "Audit that table" in cli(f"compare a.csv b.csv --dataset {quiz} {line}", 2).stderr


def test_every_result_has_its_rows_and_an_ensemble_is_one_system(train, cli):
    first, second = (train("team", f"team/{seed}", seed=seed) for seed in (1, 2))
    rows = pickle.loads(pickle.dumps(first)).by_row()
    stored = pd.read_parquet(first.run / "scores")
    assert rows.confidence.tolist() == [max(each) for each in stored.probabilities]
    assert 100 * rows.correct.mean() == pytest.approx(first.accuracy)
    assert rows.bleu.mean() == pytest.approx(4.87, abs=0.01)
    assert (rows.answer == rows.predicted).tolist() == (rows.correct == 1).tolist()
    made, together = mcqa_kit.predict("team", split="dev"), mcqa_kit.evaluate("team")
    assert (together.n, together.accuracy) == (120, made.scores["accuracy"])
    pd.testing.assert_frame_equal(together.by_row(), made.by_row())
    found = cli("compare team team --ensemble a --json").json
    assert found["a_by_seed"] == pytest.approx([together.accuracy])
    assert found["b_by_seed"] == pytest.approx([first.accuracy, second.accuracy])
    seeds = mcqa_kit.compare("team", "team/1").by_row(metrics=[])
    assert seeds.a_predictions.str[0].tolist() == seeds.b_prediction.tolist()
    assert "bleu" not in seeds


def test_folds_answer_their_own_table_out_of_fold_and_another_together(train, cli):
    team, score = (train(method, method, folds=2) for method in ("team", "score"))
    alone = mcqa_kit.evaluate("team")
    assert (alone.n, alone.accuracy, alone.signature) == (240, team.accuracy, team.signature)
    for more in ("", "--dataset sample", "--dataset sample --split train"):
        found = cli(f"compare team score/out_of_fold.parquet {more} --json").json
        assert (found["n"], found["delta"]) == (240, pytest.approx(team.accuracy - score.accuracy))
    made = mcqa_kit.predict("team", split="dev")
    assert mcqa_kit.evaluate("team", split="dev").accuracy == made.scores["accuracy"]
    assert mcqa_kit.compare("team", made.path, split="dev").only_a == 0
    train("score", "whole")
    for line in ("evaluate 'team/fold-*'", "compare team whole --dataset sample"):
        assert "was trained on some of them" in cli(line, status=2).stderr
    both = mcqa_kit.compare(["team", "score"], "whole", split="dev", ensemble="a")
    assert both.differences["ensemble"] == [4, None]
    shutil.rmtree("team/fold-2")
    assert "does not hold each fold" in cli("evaluate team", status=2).stderr


def test_spans_are_sliced_and_refuse_what_needs_choices(data, cli):
    a, b = (data / "_predictions" / f"squad2_{name}.json" for name in ("bert", "bidaf"))
    found = mcqa_kit.evaluate(dataset="squad2", predictions=a, by="answer_type")
    assert [each.score for each in found.slices] == pytest.approx([81.354154, 82.260101])
    for option in ("--metrics bleu", "--out d.csv", "--exclude audit.json"):
        assert "multiple choice" in cli(f"compare {a} {b} --dataset squad2 {option}", 2).stderr


def test_runs_are_listed_with_the_settings_that_differ(train, cli):
    made = [train("team", None, lr=1e-4), train("team", None, seed=2), train("score", None)]
    found = cli("runs --json").json
    assert [each["score"] for each in found["runs"]] == [each.accuracy for each in made]
    assert found["differing"] == ["lr", "seed"]
    (one,) = cli("runs --method team --where LR=0.00010 --json").json["runs"]
    assert mcqa_kit.evaluate(one["name"]).run.resolve() == made[0].run.resolve()
    best = mcqa_kit.runs(sort="score", where={"seed": [1, 2]}).to_frame().score.tolist()
    assert best == sorted((each.accuracy for each in made), reverse=True)
    assert "0.0001" in cli("runs").stdout
    assert "No run has the setting" in cli("runs --where rate=1", status=2).stderr


def test_slices_of_numbers_from_a_csv_file_are_in_their_order():
    lines = "".join(f"{n},Q{n},x,y,A,{grade}\n" for n, grade in enumerate([10, 2, "K", 9]))
    Path("quiz.csv").write_text(f"id,question,A,B,answer,grade\n{lines}")
    Path("p.json").write_text(json.dumps(dict.fromkeys("0123", "A")))
    found = mcqa_kit.evaluate(dataset="quiz.csv", predictions="p.json", by="grade")
    assert [each.name for each in found.slices] == ["2", "9", "10", "K"]
    audited = mcqa_kit.audit("quiz.csv", systems="p.json", sheet="s.csv")
    assert (audited.sheet, "no sheet is written" in audited.notes[-1]) == (None, True)


def test_a_difference_of_two_shares_stays_within_100_points(quiz):
    picks = {0: "B", 1: "C"}
    Path("c.json").write_text(json.dumps({n: picks.get(n, "A") for n in range(160)}))
    test = mcqa_kit.compare("c.json", "b.csv", dataset=quiz, metrics="rouge_l").distractors[0]
    assert (test.n, test.ci_low, test.ci_high) == (2, -100, 100)
