import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import mcqa_kit
from mcqa_kit.plugins.method import TrainableMethod
from mcqa_kit.plugins.registry import methods

PROGRAM = """
import mcqa_kit
score: float = mcqa_kit.train("score", "sample", epochs=2, team_bias="zero").accuracy
name: str = mcqa_kit.train("reader", "coqa", history=2).run.name
mcqa_kit.study("piqa", model=["a", "b"], lr_search=[1e-5, 2e-5])
mcqa_kit.train("score", "sample", epoch=2)  # wrong
mcqa_kit.train("score", "sample", epochs="two")  # wrong
mcqa_kit.study("piqa", folds=5)  # wrong
mcqa_kit.load_run("run").nothing  # wrong
"""


def test_a_type_checker_rejects_wrong_keywords():
    root = Path(__file__).parents[1]
    Path("program.py").write_text(PROGRAM)
    settings = ["--config-file", root / "pyproject.toml", "--cache-dir", root / ".mypy_cache"]
    found = subprocess.run(
        [sys.executable, "-m", "mypy", *settings, Path("program.py").absolute()],
        cwd=root,
        capture_output=True,
        text=True,
    ).stdout
    wrong = {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("wrong")}
    assert set(map(int, re.findall(r"program.py:(\d+): error", found))) == wrong


def test_trains_keywords_are_the_options_of_the_built_in_methods():
    own = {
        name
        for method in methods.by_name.values()
        if issubclass(method, TrainableMethod)
        for name in method.options()
    }
    shared = {each.name for each in fields(mcqa_kit.TrainOptions)} - {"lr_search"}
    others = {"method", "dataset", "out", "overwrite", "resume", "workdir", "options"}
    assert set(inspect.signature(mcqa_kit.train).parameters) == own | shared | others
