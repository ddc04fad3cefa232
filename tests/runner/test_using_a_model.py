from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcqa_kit


@pytest.fixture
def train(tiny):
    def run(method="score", dataset="sample", **options):
        usual = {"epochs": 1, "limit": 8, "eval_limit": 20, "precision": "float32"}
        usual |= {} if "init" in options else {"model": tiny(initializer_range=0.3)}
        return mcqa_kit.train(method, dataset, **usual | options)

    return run


def predicted(*runs, **options):
    return pd.read_parquet(mcqa_kit.predict(runs, precision="float32", **options).path)


@pytest.mark.parametrize("method", ["score", "team"])
def test_predict_evaluate_and_ask_agree_and_the_measures_follow_from_the_rows(train, method):
    run = train(method).run
    result, rows = mcqa_kit.evaluate(run, precision="float32"), predicted(run)
    chances = np.stack(rows.probabilities)
    ranks = 1 + (chances > chances[range(120), rows.label][:, None]).sum(1)
    gaps = pd.Series(chances.max(1) - (ranks == 1)).groupby((chances.max(1) * 10).astype(int)).sum()
    assert chances.sum(1) == pytest.approx(1)
    assert result.accuracy == pytest.approx(100 * (rows.prediction == rows.label).mean())
    assert result.mrr == result.map_at_3 == pytest.approx(100 * (1 / ranks).mean())
    assert result.calibration_error == pytest.approx(100 * gaps.abs().sum() / 120)
    row = mcqa_kit.load("sample")[3]
    pick = mcqa_kit.load_run(run, precision="float32").ask(
        row["question"], row["choices"], row["context"]
    )
    assert (pick.answer, pick.probabilities) == (
        rows.answer[3],
        pytest.approx(chances[3], abs=1e-5),
    )


def test_map_at_3_gives_nothing_for_lower_ranks(train, own_table):
    table = own_table("t.parquet", [{"choices": list("abcde"), "label": n} for n in range(5)])
    result = mcqa_kit.evaluate(train().run, table)
    assert (result.map_at_3, result.mrr) == pytest.approx((20 * 11 / 6, 20 * 137 / 60))


def test_several_runs_average_their_probabilities(train):
    runs = [train(method, out=f"both/{method}").run for method in ("score", "team")]
    mean = sum(np.stack(predicted(run).probabilities) for run in runs) / 2
    together = predicted("both")
    assert np.stack(together.probabilities) == pytest.approx(mean)
    assert together.prediction.tolist() == mean.argmax(1).tolist()


@pytest.mark.parametrize(
    ("name", "line"), [("siqa", "[123]"), ("piqa", "[01]"), ("csqa", "[0-9a-f_]{32,},[A-E]")]
)
def test_a_leaderboard_file_has_the_datasets_own_labels(train, data, cli, name, line):
    run = train().run
    path = cli(f"predict {run} --dataset {name} --format leaderboard --json").json["path"]
    lines = pd.Series(Path(path).read_text().splitlines())
    positions = pd.read_parquet(mcqa_kit.predict(run, name).path).prediction
    assert len(lines) == {"siqa": 1954, "piqa": 3084, "csqa": 1140}[name]
    assert lines.str.fullmatch(line).all()
    assert (lines.str[-1].map(ord) - positions).nunique() == 1


@pytest.mark.parametrize(
    ("name", "header", "labels"), [("csqa2", [], ["no", "yes"]), ("swag", ["pred"], "0123")]
)
def test_a_submission_is_as_its_leaderboard_asks_and_reads_back(
    train, sources, name, header, labels
):
    run, where = train().run, {"dataset": name, "split": "validation", "precision": "float32"}
    made = mcqa_kit.predict(run, format="leaderboard", **where)
    positions = pd.read_parquet(mcqa_kit.predict(run, **where).path).prediction
    assert made.path.read_text().splitlines() == [*header, *(labels[n] for n in positions)]
    scored = mcqa_kit.evaluate(dataset=name, split="validation", predictions=made.path)
    assert scored.accuracy == pytest.approx(made.scores["accuracy"])


def test_a_competition_file_has_the_sources_ids_and_the_top_letters(train, own_table, cli):
    rows = [
        {"source_id": key, "choices": list("wxyz"), "label": None} for key in ("007", "007", "-a")
    ]
    line = f"predict {train().run} --dataset {own_table('test.parquet', rows)}"
    cli(f"{line} --out p.csv --top-k 2")
    cli(f"{line} --out p.jsonl")
    best = np.argsort(pd.read_json("p.jsonl", lines=True).probabilities[0])[::-1][:2]
    letters = " ".join("ABCD"[n] for n in best)
    assert (
        Path("p.csv").read_text() == f"id,prediction\n007,{letters}\n007,{letters}\n-a,{letters}\n"
    )
    assert "--overwrite" in cli(f"{line} --out p.csv", status=2).stderr
    assert "no label convention" in cli(f"{line} --format leaderboard", status=2).stderr


def test_init_goes_on_from_a_runs_head_and_remembers_its_rows(train):
    first = train(limit=30)
    second = train(dataset="sample_near", init=first.run, lr=1e-12)
    before, after = (np.stack(predicted(r.run, dataset="sample").scores) for r in (first, second))
    assert after == pytest.approx(before, abs=1e-5)
    assert "init:score-on-sample@" in second.signature
    warnings = mcqa_kit.evaluate(second.run, "sample", split="train").warnings
    assert "30 of the 240 rows were also trained on." in warnings
    assert train("team", init=first.run).method == "team"


def test_datasets_mix_and_each_is_scored(tiny, cli):
    line = f"--dataset sample --dataset sample_near --model {tiny()} --epochs 1 --limit 8 --json"
    result = cli(f"train --method team {line}").json
    parts = {part["dataset"]: part["accuracy"] for part in result["parts"]}
    assert (result["train_questions"], list(parts)) == (16, ["sample", "sample_near"])
    assert result["accuracy"] == pytest.approx(sum(parts.values()) / 2)
    assert "That is the mean of:" in cli(f"evaluate {result['run']}").stdout


def test_folds_predict_every_row_once_by_a_run_that_never_saw_its_group(train, own_table):
    rows = [{"question": f"{n}?", "choices": ["a", "b"], "group_id": str(n % 7)} for n in range(30)]
    table = own_table("mine/train.parquet", rows)
    options = {"dataset": table, "folds": 3, "limit": None, "out": "cv"}
    alone = train(fold=2, **options)
    result = train(resume=True, **options)
    held = pd.read_parquet(result.out_of_fold)
    assert sorted(held.id.astype(int)) == list(range(30))
    assert result.accuracy == pytest.approx(100 * (held.prediction == held.label).mean())
    assert mcqa_kit.evaluate("cv/fold-2", precision="float32").accuracy == alone.accuracy
    for fold, part in held.groupby("fold"):
        seen = pd.read_parquet(f"cv/fold-{fold}/trained_on.parquet").id.astype(int)
        assert set(seen % 7).isdisjoint(part.group_id.astype(int))
        assert len(seen) + len(part) == 30


def test_a_submission_keeps_its_ids_or_is_refused(tiny, own_table, cli):
    run = mcqa_kit.train("score", "sample", model=tiny(), epochs=1, limit=4, eval_limit=4).run
    for name, key in (("plain", "-aB_9"), ("formula", "=SUM(A1)")):
        own_table(f"{name}.parquet", [{"source_id": key, "choices": ["a", "b"]}])
    cli(f"predict {run} --dataset plain.parquet --out plain.csv")
    assert Path("plain.csv").read_text().splitlines()[1].startswith("-aB_9,")
    assert "formula" in cli(f"predict {run} --dataset formula.parquet --out f.csv", status=2).stderr


def test_the_training_rows_are_predicted_only_if_they_are_named(tiny, own_table, cli):
    own_table("train.parquet", [{"choices": ["a", str(n)]} for n in range(9)])
    line = f"train --method team --dataset train.parquet --model {tiny()} --holdout 0.3 --out run"
    assert "train (held out): accuracy" in cli(line).stdout
    assert "only the split that was trained on" in cli("predict run", status=2).stderr
    assert cli("predict run --split train --json").json["n"] == 9
    assert "no validation split" in cli("study train.parquet --dry-run", status=2).stderr
