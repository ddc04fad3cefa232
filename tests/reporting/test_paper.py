import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
import pytest
from lxml import html

import mcqa_kit
from mcqa_kit.plugins import ChoiceMethod, Output, register
from mcqa_kit.plugins.registry import converters


class Oracle(ChoiceMethod):
    name, title = "oracle", "Oracle_{1} & 100% <b>"
    citation = "Lee & Wu, 2020 {draft"
    uses_model = uses_seed = runs_locally = False

    def predict(self, network, rows):
        return Output([[float(n == r["label"]) for n in range(len(r["choices"]))] for r in rows])


class Contrary(ChoiceMethod):
    name = "contrary"

    def predict(self, network, rows):
        return Output([[float(n != r["label"]) for n in range(len(r["choices"]))] for r in rows])


def test_a_study_of_three_systems_gives_curves_and_a_page_for_a_paper(tiny):
    sample, piqa = converters.by_name["sample"], converters.by_name["piqa"]
    shutil.copytree(sample.bundled, "source")
    register(replace(sample, name="piqa", studied_with=(), bundled=None, citation=piqa.citation))
    mcqa_kit.convert("piqa", source="source")
    found = mcqa_kit.study(
        "piqa",
        methods=["score", "team", Oracle],
        model=tiny(initializer_range=0.3),
        epochs=1,
        limit="4,12",
        seeds=4,
        metrics="rouge_l",
        out="study.html",
    )
    assert found.plan[0].startswith("Plan: 17 runs")
    small, large = (own[0] for own in found.sections)
    trained = [
        set(pd.read_parquet(each.pair.baseline[0][1].run / "trained_on.parquet").id)
        for each in (small, large)
    ]
    assert trained[0] < trained[1]
    points = {(p.system, p.train_rows): p.score for p in found.curves[0].points}
    assert (points["TEAM", 12], points[Oracle.title, 4]) == (pytest.approx(large.arms[1].mean), 100)
    assert len(found.by_row()) == 4 * 120

    files, page = Path("study-files"), html.parse("study.html").getroot()
    assert (len(found.finding), page.findall(".//b")) == (2, [])
    assert page.find(".//h1").getnext().text == " ".join(found.finding)
    assert f"2 are significant: {Oracle.title} is ahead of Score in 2" in found.finding[0]
    assert "on 4 or 12 questions, with 1 epoch" in page.get_element_by_id("methods").text
    scores, seeds = (files / "scores.tex").read_text(), large.arms[0].by_seed
    assert rf"${fmean(seeds):.1f} \pm {stdev(seeds):.1f}$" in scores
    assert scores.count(r"$\mathbf{100.0}$\rlap{$^{**}$}") == scores.count("mathbf") == 2
    assert "@inproceedings{bisk2020piqa," in (files / "references.bib").read_text()
    assert "training questions (log scale)</text>" in (files / "curve-1.svg").read_text()
    for figure in files.glob("*.pdf"):
        assert re.search(rb"/MediaBox \[ 0 0 216 ", figure.read_bytes())

    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        pytest.skip("the page is not compiled, since LaTeX is not installed")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error"]
    for program in (latex, ["bibtex"], latex, latex):
        done = subprocess.run([*program, "paper"], cwd=files, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    assert "undefined" not in done.stdout


def test_a_score_far_below_chance_is_not_called_near_it():
    found = mcqa_kit.study("sample_near", methods=[Oracle, Contrary], metrics="bleu", out="s.html")
    assert [arm.status for arm in found.results[0].arms] == ["", "below chance"]
    assert [each.status for each in mcqa_kit.runs(method="contrary").runs] == ["below chance"]
    for name in ("s.html", "s-files/paper.tex"):
        assert "near chance" not in Path(name).read_text()


def test_lines_on_other_rows_are_not_set_side_by_side():
    class Rival(Contrary):
        name = "rival"

    mcqa_kit.study("sample_near", methods=[Oracle, Contrary], metrics="bleu")
    for method in (Oracle, Rival):
        mcqa_kit.evaluate(method=method, dataset="sample_near", eval_limit=30)
    found = mcqa_kit.report(methods="oracle,contrary,rival", metrics="bleu")
    assert {(own[0].label, own[0].comparison.n, len(own)) for own in found.sections} == {
        ("sample_near (evaluated on 120 validation)", 120, 1),
        ("sample_near (evaluated on 30 validation)", 30, 1),
    }
    assert "30 sampled validation questions" in found.methods


def test_the_methods_paragraph_says_only_what_holds_of_the_runs(tiny):
    quick = {"model": tiny(), "epochs": 1, "limit": 4, "eval_limit": 8}
    start = mcqa_kit.train("score", "sample_near", out="start", **quick).run
    for method in ("score", "team"):
        mcqa_kit.train(method, "sample", dropout=0.2, keep="best", **quick)
        mcqa_kit.train(method, "sample", **quick | {"model": None, "init": start})
    told = mcqa_kit.report(metrics="bleu").methods
    assert "dropout = 0.2 in some runs" in told
    assert "after training as score on sample_near in some runs" in told
    assert "selected on the scored questions" in told


def test_a_dataset_that_is_corrected_twice_is_cited_as_its_original(piqa):
    mcqa_kit.convert("piqa", source=piqa, split="validation")
    for old, new in (("piqa", "once"), ("once", "twice")):
        table = mcqa_kit.evaluate(method=Oracle, dataset=old).answered.table
        item = f"validation@{table.info.fingerprint[:8]}:{table.rows[0]['id']}"
        Path("sheet.csv").write_text(f"item,correction\n{item},{'BA'[old == 'once']}\n")
        mcqa_kit.convert(old, corrections="sheet.csv", name=new, split="validation")
    told = mcqa_kit.study("twice", methods=[Oracle, Contrary], metrics="bleu").methods
    assert "of twice (piqa with our corrections) (Bisk et al., AAAI 2020)" in told
    assert "McNemar's exact test" in told


def test_every_real_dataset_has_its_bibtex_under_a_key_of_its_own():
    cited = [each.citation for each in converters.by_name.values() if not each.bundled]
    entries = {entry for each in cited for entry in each.entries.items()}
    assert len(entries) == len(dict(entries)) == len(cited)


def test_a_thousands_separator_is_not_taken_for_two_limits(cli):
    assert "without a comma" in cli("study sample --limit 2,000", status=2).stderr
