import math

import pandas as pd
import pytest

import mcqa_kit
from mcqa_kit.plugins import Metric, Scores, register

QUICK = {"epochs": 1, "limit": 8, "eval_limit": 30, "lr": 1e-2}


def test_each_different_wrong_text_counts_once_and_each_row_alike(own_table, cli):
    table = own_table(
        "t.parquet",
        [
            {"choices": ["a b", "a c", "a c", "x y", "a b"]},
            {"choices": ["p", "p."], "label": 1},
            {"choices": ["q", "r"], "label": None},
        ],
    )
    line = f"similarity --dataset {table} --metrics rouge_l --out rows.parquet --json"
    (result,) = cli(line).json["results"]
    assert (result["pairs"], result["rouge_l"], result["bleu"]) == (3, 62.5, None)
    assert pd.read_parquet("rows.parquet").rouge_l.tolist() == [25, 100]
    assert "(own)" in result["signature"]


def test_without_runs_it_prints_the_command_that_makes_them(cli):
    shown = cli("similarity --dataset sample --dataset sample_near --metrics bleu").stdout
    assert "Make them with: mcqa-kit study sample_near" in shown
    assert [line.split()[0] for line in shown.splitlines()[2:4]] == ["sample", "sample_near"]


def test_only_runs_with_the_same_settings_give_a_delta(tiny, cli):
    def shown():
        return cli("similarity --dataset sample --metrics bleu --json").json["results"][0]

    options = QUICK | {"model": tiny(initializer_range=0.3)}
    score = mcqa_kit.train("score", "sample", **options)
    mcqa_kit.train("team", "sample", **options | {"lr": 2e-2})
    mcqa_kit.train("team", "sample", **options | {"limit": 9})
    assert shown()["delta"] is None
    team = mcqa_kit.train("team", "sample", **options)
    result = shown()
    assert (result["score"], result["team"]) == (score.accuracy, team.accuracy)
    assert result["delta"] == team.accuracy - score.accuracy


def test_neither_another_datasets_runs_nor_a_variant_displace_the_delta(tiny):
    def runs(dataset):
        return mcqa_kit.similarity(dataset, metrics="bleu").results[0].runs

    options = QUICK | {"model": tiny(initializer_range=0.3)}
    for method in ("score", "team"):
        run = mcqa_kit.train(method, "sample", out=f"mcqa_work/runs/a/{method}", **options).run
        assert "trained on 8 rows of sample" in str(mcqa_kit.evaluate(run, "sample_near").warnings)
    assert runs("sample_near") is None
    variant = mcqa_kit.train("team", "sample", team_bias="zero", **options)
    assert "It was trained with --team-bias zero." in variant.warnings
    assert (runs("sample").sides[1][0].run.name, runs("sample").others) == ("team", 1)


def test_a_hidden_split_cannot_be_measured(own_table, cli):
    table = own_table("test.parquet", [{"choices": ["a", "b"], "label": None}])
    assert "has no labels" in cli(f"similarity --dataset {table}", status=2).stderr


def test_a_registered_metric_is_used_and_its_faults_are_caught():
    register(Metric("one", "One", lambda right, wrong, _: Scores([1.0] * len(right), "v1")))
    register(Metric("nan", "NaN", lambda right, wrong, _: Scores([math.nan] * len(right), "v1")))
    assert mcqa_kit.similarity("sample", metrics="one").results[0].means == {"one": 1}
    with pytest.raises(mcqa_kit.ModelError, match="metric nan"):
        mcqa_kit.similarity("sample", metrics="nan")
