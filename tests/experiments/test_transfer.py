import json
import shutil
from pathlib import Path

import pytest
from lxml import html

import mcqa_kit
from mcqa_kit.runner.folder import locked

NAMES = "sample_dialogs as_quac as_squad2"


def stored():
    return {p: p.read_bytes() for p in Path("mcqa_work/runs").glob("*/**/*") if p.is_file()}


def test_every_dataset_gets_a_table_whose_lines_equal_evaluate_and_compare(tiny, layouts, cli):
    line = f"transfer {NAMES} --model {tiny()} --epochs 2 --lr 5e-3 --seeds 2"
    assert "8 runs of reader" in cli(f"{line} --dry-run").stdout
    assert not stored()
    found = cli(f"{line} --json").json
    results = {(each["dataset"], each["label"]): each for each in found["results"]}
    assert [label for dataset, label in results if dataset == "as_quac"] == [
        "as_quac, history 2",
        "as_squad2, history 0",
        "as_squad2, then as_quac, history 2",
        "sample_dialogs, history 2",
        "sample_dialogs, then as_quac, history 2",
    ]
    assert (len(results), {each["seeds"] for each in results.values()}) == (15, {2})
    before, text = stored(), cli(line).stdout
    assert stored() == before
    assert (text.count("HEQ-Q"), text.count(" EM ")) == (1, 2)

    direct = results["as_quac", "sample_dialogs, history 2"]
    by_seed = [mcqa_kit.evaluate(run, "as_quac") for run in direct["runs"]]
    for name in ("f1", "heq_q", "heq_d"):
        assert direct[name] == pytest.approx(sum(getattr(each, name) for each in by_seed) / 2)
        assert direct[f"{name}_ci_low"] <= direct[name] <= direct[f"{name}_ci_high"]
    tuned = results["as_quac", "as_squad2, then as_quac, history 2"]
    tested = mcqa_kit.compare(tuned["runs"], results["as_quac", tuned["baseline"]]["runs"])
    assert (tuned["delta"], tuned["ci_low"], tuned["p"]) == (tested.delta, tested.ci_low, tested.p)
    start = json.loads(Path(tuned["runs"][1], "run.json").read_text())["setup"]["options"]["init"]
    setup = json.loads(Path(start, "run.json").read_text())["setup"]
    assert (setup["train"][0]["sampling"], setup["settings"]["seed"]) == (
        [["random-dialogs", 0]],
        2,
    )

    assert len(html.parse(found["report"]).xpath("//table//td[1]")) == 15
    again = cli("report --json").json
    assert {(each["dataset"], each["label"], each["f1"]) for each in again["transfers"]} >= {
        (*key, each["f1"]) for key, each in results.items()
    }


def test_a_trial_in_the_same_folder_is_no_baseline_for_the_real_run(tiny, layouts, cli):
    for options in ("--limit 3", "--history 0", ""):
        cli(f"transfer sample_dialogs as_quac --model {tiny()} --epochs 1 {options}")
    lines = cli("report --json").json["transfers"]
    tuned = {e["label"]: e["baseline"] for e in lines if e["label"].startswith("as_quac, then")}
    endings = "history 2 (limit 3)", "history 0 (limit none)", "history 2 (limit none)"
    assert tuned == {f"as_quac, then sample_dialogs, {e}": f"sample_dialogs, {e}" for e in endings}


def test_lengths_of_history_are_set_beside_the_first(tiny):
    options = {"model": tiny(), "epochs": 1, "method": "bidaf", "history": "0, 2,3"}
    done = mcqa_kit.transfer("sample_dialogs", **options)
    assert [(line.history, line.baseline) for line in done.results] == [
        (0, None),
        (2, "sample_dialogs, history 0"),
        (3, "sample_dialogs, history 0"),
    ]
    assert list(done.to_frame().f1) == [line.f1 for line in done.results]
    shutil.rmtree(done.results[1].runs[0])
    with locked(done.results[1].runs[0]):
        busy = mcqa_kit.transfer("sample_dialogs", **options)
    assert (len(busy.results), len(busy.pending)) == (2, 1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Name span datasets"),
        ("sample", "needs a span dataset"),
        ("sample_dialogs --history 0,x", "--history cannot be 'x'"),
        ("as_squad2 --history 0,2", "scored without history"),
    ],
)
def test_wrong_use_is_named(tiny, layouts, cli, line, words):
    assert words in cli(f"transfer {line} --model {tiny()}", status=2).stderr
