import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from lxml import html
from tiny_models import MINILM

import mcqa_kit
from mcqa_kit.runner.folder import locked

MARKUP = "<b>Which</b> </script> {{ name }} ${name} =1+1"


def finished():
    return {path: path.read_bytes() for path in Path("mcqa_work/runs").glob("*/run.json")}


@pytest.fixture
def quick(tiny):
    return f"--model {tiny(initializer_range=0.3)} --epochs 1 --limit 8"


def test_a_study_ends_with_its_table_and_names_its_report(quick, cli):
    line = f"study sample {quick} --seeds 2 --embedding-model {MINILM}"
    done = cli(line)
    heading, _, far, near, *_, last = (row.split() for row in done.stdout.splitlines())
    assert heading[:7] == ["dataset", "BLEU", "ROUGE-L", "Embedding", "Score", "TEAM", "delta"]
    assert (far[:3], near[2]) == (["sample", "4.87", "7.73"], "62.71")
    assert "This is a demonstration" in done.stdout
    assert "Plan: 8 runs" in done.stderr
    runs, found = finished(), cli(f"{line} --json").json
    assert (finished(), len(runs), found["report"]) == (runs, 8, last[1])
    result = found["results"][1]
    beside = mcqa_kit.similarity("sample_near", metrics="bleu").results[0].as_json()
    assert [beside[k] for k in ("score", "team")] == pytest.approx(
        [result["score"], result["team"]]
    )
    tested = mcqa_kit.compare(result["runs"][2:], result["runs"][:2])
    assert (result["delta"], result["ci_low"], result["p"]) == (
        tested.delta,
        tested.ci_low,
        tested.p,
    )
    assert result["p_holm"] >= result["p"]
    page, files = html.parse(last[1]).getroot(), Path(last[1].replace(".html", "-files"))
    assert all(link.startswith(("data:", "#")) for _, _, link, _ in page.iterlinks())
    assert "the baseline overlap scores" in page.text_content()
    assert pd.read_csv(files / "table.csv").delta[1] == pytest.approx(result["delta"])
    assert r"sample\_near &" in (files / "table.tex").read_text()
    assert (files / "delta-bleu.pdf").read_bytes().startswith(b"%PDF")


def test_a_killed_study_repeats_no_finished_run(quick, cli):
    line = f"study sample_near {quick} --limit 240 --batch-size 4 --seeds 2 --metrics bleu"
    line += " --checkpoint-steps 2"
    with subprocess.Popen(
        [sys.executable, "-m", "mcqa_kit", *line.split()], stderr=subprocess.DEVNULL
    ) as process:
        while not (finished() and any(Path("mcqa_work/runs").glob("*team*.unfinished/step-*"))):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    before = finished()
    assert "Resuming after step" in cli(line).stderr
    assert before.items() < finished().items()
    assert len(finished()) == 4


def test_a_study_goes_on_past_a_failed_run_and_leaves_a_held_one(tiny, quick, cli):
    broken = tiny(initializer_range=float("1e30"))
    found = cli(f"study sample_near --model {broken} {quick} --metrics bleu --json", status=1).json
    assert (len(found["failures"]), len(found["results"])) == (2, 1)
    assert "incomplete" in found["summary"][1]
    held = Path(found["results"][0]["runs"][1])
    shutil.rmtree(held)
    with locked(held):
        found = cli(f"study sample_near {quick} --seeds 2 --metrics bleu --json").json
    assert (len(found["pending"]), found["results"][0]["seeds"]) == (1, 1)
    assert "Score's run with seed 1 is left out" in found["results"][0]["warnings"][0]


def test_the_search_gives_both_methods_the_same_trials_on_rows_that_are_not_reported(tiny):
    Path("s.toml").write_text(
        f'datasets = ["sample_near"]\nmodels = ["{tiny()}"]\nlr_search = [1e-9, 1e-2]\nepochs = 1\n'
        'holdout = 0.2\nlimit = 40\nmetrics = "bleu"'
    )
    (result,) = mcqa_kit.study(config="s.toml").results
    reported = set(pd.read_parquet(result.pair.baseline[0][1].run / "scores").id)
    for method, ((run, _),) in (("score", result.pair.baseline), ("team", result.pair.other)):
        trials = {}
        for folder in Path("mcqa_work/searches").glob(f"*-{method}-*[!k]"):
            record = json.loads((folder / "run.json").read_text())
            trials[record["setup"]["settings"]["lr"]] = record["validation"][0]["accuracy"]
            assert reported.isdisjoint(pd.read_parquet(folder / "scores").id)
            assert reported.isdisjoint(pd.read_parquet(folder / "trained_on.parquet").id)
        assert sorted(trials) == [1e-9, 1e-2]
        assert trials[run.setup.settings["lr"]] == max(trials.values())


def test_the_papers_preset_plans_eleven_datasets_with_two_models(cli):
    plan = cli("study --preset paper --seeds 3 --dry-run --json").json["plan"]
    assert plan[0] == "Plan: 132 runs of Score and TEAM."
    assert "deberta-v3-large, FacebookAI/roberta-large" in plan[2]


def test_a_report_sets_similarity_against_the_delta_and_keeps_text_as_text(tiny, cli):
    for number in range(6):
        rows = [
            {
                "question": f"{MARKUP} {n}",
                "choices": ["w " * (n % 9 + number) + f"{k} {n}" for k in ("cat", "dog")],
                "label": n % 2,
            }
            for n in range(100)
        ]
        rows = rows if number else [row | {"choices": ["no", "yes"]} for row in rows]
        mcqa_kit.convert({"train": rows[:8], "dev": rows[8:]}, name=f"d{number}")
        for method in ("score", "team"):
            mcqa_kit.train(method, f"d{number}", model=tiny(initializer_range=0.3), epochs=1)
    findings = mcqa_kit.report(metrics="rouge_l", out="r.html")
    frame, (correlation,) = findings.to_frame()[1:], findings.correlations
    assert (correlation.n, correlation.rho) == (
        5,
        pytest.approx(frame.rouge_l.corr(frame.delta, "spearman")),
    )
    result = findings.results[1]
    bands = result.bands["rouge_l"]
    assert (len(bands) > 2, sum(band.n for band in bands)) == (True, 92)
    assert sum(band.n * band.delta for band in bands) / 92 == pytest.approx(result.delta)
    assert "near chance" in findings._repr_html_()
    page = html.parse("r.html").getroot()
    questions = json.loads(page.get_element_by_id("disputed").text)["questions"]
    assert len(questions) == sum(
        r.comparison.only_a + r.comparison.only_b for r in findings.results
    )
    assert (questions[0][3].startswith(MARKUP), page.findall(".//b")) == (True, [])
    Path("r.html").write_text("mine")
    assert "--overwrite" in cli("report --out r.html", status=2).stderr
