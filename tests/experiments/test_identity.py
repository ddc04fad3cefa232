"""Nothing from another model, table or setting is reused, paired, or left beside a result."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from lxml import html

import mcqa_kit
from mcqa_kit.experiments import schedule
from mcqa_kit.runner.folder import locked


@pytest.fixture
def quick(tiny):
    return {"model": tiny(initializer_range=0.3), "epochs": 1, "limit": 8}


def after_each_run(monkeypatch, action):
    """Stands for whatever else happens on the machine during a study."""
    run_plan = schedule.run_plan

    def run(*given, **options):
        finished = run_plan(*given, **options)
        action()
        return finished

    monkeypatch.setattr(schedule, "run_plan", run)


def test_a_model_that_changes_during_a_study_is_not_paired_with_its_old_self(
    tiny, quick, monkeypatch
):
    shutil.copytree(quick["model"], "model")
    other = tiny(initializer_range=0.2)
    after_each_run(monkeypatch, lambda: shutil.copytree(other, "model", dirs_exist_ok=True))
    found = mcqa_kit.study("sample_near", **quick | {"model": "model"}, metrics="bleu")
    assert (found.results, len(found.failures)) == ([], 1)
    assert "has changed since this command started" in found.failures[0]


def test_the_job_that_writes_last_reports_the_runs_that_others_finished(quick, monkeypatch):
    study = {"dataset": "sample_near", "seeds": 2, "metrics": "bleu"} | quick
    held = mcqa_kit.study(**study).records()[0]["runs"][-1]
    held.rename("elsewhere")
    run_jobs = schedule.run_jobs

    def while_another_job_trains(jobs, advance):
        with locked(held):
            run_jobs(jobs, advance)
        if jobs:
            Path("elsewhere").rename(held)

    monkeypatch.setattr("mcqa_kit.experiments.study.run_jobs", while_another_job_trains)
    found = mcqa_kit.study(**study)
    assert (found.pending, found.results[0].seeds) == ([], 2)


def test_a_new_report_leaves_no_old_plot_and_takes_a_killed_ones_folder(quick, cli):
    mcqa_kit.study("sample", **quick, metrics="bleu,rouge_l", out="r.html")
    Path("r-files/delta-edited.svg").write_text("mine")
    Path("r.html").unlink()
    shutil.rmtree(next(Path("mcqa_work/runs").glob("sample_near-team-*")))
    cli("report --metrics bleu --out r.html")
    plots = {path.stem for path in Path("r-files").glob("*.svg")}
    assert plots == {"delta", "1-bands-bleu", "1-learning", "delta-edited"}
    Path("mine-files").mkdir(), Path("mine-files/table.csv").write_text("mine")
    assert "mine-files exists" in cli("report --metrics bleu --out mine.html", status=2).stderr


def test_a_seed_without_a_partner_is_named_and_a_trial_displaces_nothing(quick, cli):
    larger = quick | {"limit": 40, "eval_limit": 12}
    real = mcqa_kit.study("sample_near", **larger, metrics="bleu").results[0]
    mcqa_kit.train("team", "sample_near", **larger, seed=7)
    mcqa_kit.study("sample_near", **quick | {"eval_limit": None}, metrics="bleu")
    (beside,) = mcqa_kit.similarity("sample_near", metrics="bleu").results
    assert beside.runs.sides[1][0].run == real.as_json()["runs"][1]
    for line in ("similarity --dataset sample_near", "report"):
        assert "TEAM's run with seed 7 is left out" in cli(f"{line} --metrics bleu").stdout


def test_a_delta_on_a_sample_stands_beside_that_samples_similarity(quick):
    rows = [
        {"question": f"{n}?", "choices": ["a " * n + "b", "a a"], "label": 0} for n in range(40)
    ]
    mcqa_kit.convert({"train": rows[:4], "dev": rows[4:]}, name="quiz")
    (result,) = mcqa_kit.study("quiz", **quick, eval_limit=5, metrics="rouge_l").results
    whole = mcqa_kit.similarity("quiz", metrics="rouge_l")
    drawn = pd.read_parquet(result.as_json()["runs"][0] / "scores").id
    expected = pytest.approx(whole.by_row().set_index("id").rouge_l[drawn].mean())
    assert (result.rouge_l, whole.results[0].evaluated_means["rouge_l"]) == (expected, expected)
    assert "[sample=5,seed=0]" in result.similarity.signature


def test_disputed_questions_count_every_seed(quick):
    found = mcqa_kit.study("sample_near", **quick, seeds=2, metrics="bleu")
    made = [pd.read_parquet(run / "scores").set_index("id") for run in found.records()[0]["runs"]]
    votes = pd.concat([each.prediction for each in made], axis=1).agg(list, axis=1)
    expected = {key: [v[:2], v[2:]] for key, v in votes.items() if sorted(v[:2]) != sorted(v[2:])}
    listed = json.loads(html.parse(found.report).getroot().get_element_by_id("disputed").text)
    assert {each[1]: each[6:] for each in listed["questions"]} == expected


@pytest.mark.parametrize(
    "names",
    [
        ("quiz.v1.csv", "quiz.v2.csv"),
        ("quiz.v1/train.csv", "quiz.v2/train.csv"),
        ("a/q.csv", "b/q.csv"),
    ],
)
def test_different_tables_have_different_labels(quick, names):
    for name in map(Path, names):
        name.parent.mkdir(exist_ok=True)
        name.write_text("question,A,B,answer\n" + "".join(f"{n}?,{name},b,A\n" for n in range(9)))
    datasets = [name.removesuffix("/train.csv") for name in names]
    found = mcqa_kit.study(datasets, **quick, holdout=0.5, metrics="bleu")
    assert len({each.label for each in found.results}) == 2
    assert mcqa_kit.similarity(datasets, metrics="bleu").by_row().dataset.nunique() == 2


@pytest.mark.parametrize("before", [{"folds": 3}, {}])
def test_overwriting_with_fewer_folds_leaves_no_old_model(quick, before):
    options = quick | {"out": "cv", "eval_limit": 4}
    mcqa_kit.train("score", "sample", **options, **before)
    with pytest.raises(mcqa_kit.UsageError, match="other settings: folds"):
        mcqa_kit.train("score", "sample", **options, folds=2, fold=2, resume=True)
    mcqa_kit.train("score", "sample", **options, folds=2, overwrite=True)
    assert [run.name for run in mcqa_kit.predict("cv").runs] == ["fold-1", "fold-2"]


def test_folds_of_different_runs_are_not_averaged(quick):
    for folds in (2, 3):
        mcqa_kit.train("score", "sample", **quick, eval_limit=4, folds=folds, out=f"cv{folds}")
    shutil.copytree("cv3/fold-3", "cv2/fold-3")
    with pytest.raises(mcqa_kit.UsageError, match="folds of different runs"):
        mcqa_kit.predict("cv2")
