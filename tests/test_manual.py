"""The manual's commands and examples run as they are written, on stand-ins for data and models."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import mcqa_kit
from mcqa_kit.plugins import register
from mcqa_kit.plugins.registry import converters
from scripts.datasets_page import PAGE, renewed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
#: Other programs. torchrun's way is tested with two processes.
ELSEWHERE = ("make ", "source ", "torchrun ", "accelerate ", "MCQA_KIT_SOURCES=")
LANGUAGE_MODELS = re.compile(r"HuggingFaceTB/[\w-]+|[\w-]+/\w*gpt2")


@pytest.fixture
def stand_ins(cli, monkeypatch):
    sample = converters.by_name["sample"]
    for name in ("piqa", "siqa", "commonsense_qa", "qasc", "swag"):
        register(replace(sample, name=name, studied_with=(), labels="012"))
    monkeypatch.setenv("MCQA_KIT_SOURCES", str(Path("sources").absolute()))
    monkeypatch.setenv("HOME", str(Path.cwd()))
    for name in ("coqa", "quac", "squad2"):
        for split, (file, *_) in converters.by_name[name].files.items():
            made = {"to": name, "split": split, "out": f"sources/{name}/{file}"}
            mcqa_kit.convert("sample_dialogs", workdir="other", **made)
    shutil.make_archive("Downloads/physicaliqa-train-dev", "zip", sample.bundled)
    mcqa_kit.convert("sample", to="csv", split="train", out="quiz.csv", workdir="other")
    mcqa_kit.convert("sample_dialogs", to="quac", split="dev", out="doqa_dev.json", workdir="other")
    Path("predictions.json").write_text('[{"id": "ferry", "turn_id": 1, "answer": "at six"}]')
    Path("mine.csv").write_text("id,prediction\n0,A\n1,C\n")


def prepare(page, cli, small):
    """What a page takes for granted."""
    if page.stem == "tutorial":
        shutil.copy(ROOT / "docs" / "quiz.csv", "quiz.csv")
    if page.stem == "predicting":
        for run in ("RUN", "RUN_1", "RUN_2"):
            cli(f"train --method team --dataset piqa {small} --out {run}")
        Path("contest").mkdir()
        shutil.copy("quiz.csv", "contest/train.csv")
        Path("contest/test.csv").write_text("id,question,A,B,C\n1,Which floats?,lead,cork,gold\n")
    if page.stem == "studies":
        rows = mcqa_kit.load("piqa").to_list()
        logged = (
            {"doc_id": n, "doc": r, "target": r["label"], "filtered_resps": [[-1], [-2], [-3]]}
            for n, r in enumerate(rows)
        )
        Path("samples_piqa.jsonl").write_text("\n".join(map(json.dumps, logged)))


def with_stand_in(code, decoder):
    """The same code for a tiny language model and a few rows."""
    code = LANGUAGE_MODELS.sub(decoder.as_posix(), code)
    return re.sub(r"(?m)^mcqa-kit (evaluate|study) .*", r"\g<0> --eval-limit=4", code)


def shrunk(line, model):
    line = re.sub(r" --(model|limit|epochs|eval-limit|lr) \S+", "", line)
    small = f"--epochs 1 --limit 8 {f'--model {model}' * ('--init' not in line)}"
    more = dict.fromkeys(("train", "transfer"), small) | {"similarity": f"--model {model}"}
    more |= {"study": f"{small} --metrics bleu", "report": "--metrics bleu"}
    return f"{line} {more.get(line.split()[0], '')}"


@pytest.mark.parametrize(
    "page",
    [
        p
        for p in PAGES
        if p.stem not in ("plugins", "methods", "performance") and "```sh" in p.read_text()
    ]
    + [ROOT / "docs/python.md"],
    ids=lambda page: page.stem,
)
def test_a_pages_commands_and_examples_run(page, stand_ins, cli, tiny):
    prepare(page, cli, f"--model {tiny()} --epochs 1 --limit 8")
    for language, code in BLOCK.findall(page.read_text()):
        if page.stem == "language-models":
            code = with_stand_in(code, tiny("gpt2"))
        if language == "python":
            exec(code, {})
        elif language == "toml":
            Path("options.toml").write_text(code)
            cli(shrunk("train --config options.toml", tiny()))
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            if "--labels labels.xlsx" in line:
                assert "no label" in cli(line.removeprefix("mcqa-kit "), status=1).stderr
            elif not line.startswith(ELSEWHERE):
                cli(shrunk(line.removeprefix("mcqa-kit ").partition(" #")[0], tiny()))


def test_the_table_of_datasets_is_that_of_the_converters():
    assert renewed(PAGE.read_text()) == PAGE.read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_options_exist(page, cli):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        ]
    commands = re.findall(r"(?m)^  (\w+) ", cli("--help").stdout.partition("Prepare data:")[2])
    known = " ".join(cli(f"{name} --help").stdout for name in ("", *commands))
    prose = BLOCK.sub("", text) if page.stem != "performance" else ""
    assert set(re.findall(r"`(--[\w-]+)", prose)) <= set(re.findall(r"--[\w-]+", known))
