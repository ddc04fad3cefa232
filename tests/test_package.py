import doctest
import gc
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import mcqa_kit

ROOT = Path(mcqa_kit.__file__).parents[1]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in sorted(ROOT.glob("mcqa_kit/**/*.py"))
    if ">>>" in path.read_text()
]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import mcqa_kit"],
        ["-m", "mcqa_kit", "--help"],
        ["-m", "mcqa_kit", "convert", "sample"],
        ["-m", "mcqa_kit", "similarity", "--dataset", "sample", "--metrics", "bleu,rouge_l"],
    ],
)
def test_light_jobs_load_no_heavy_library(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "mcqa_kit" in loaded
    assert not loaded & {"torch", "transformers", "datasets", "pandas"}


def test_the_gpu_check_needs_none_of_the_libraries_for_data():
    absent = ["msgspec", "datasets", "jsonschema", "jsonschema_rs", "rouge_score", "platformdirs"]
    code = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({absent})); import benchmarks.gpu; "
        "runpy.run_path('tests/engine/test_on_device.py'); "
        "runpy.run_path('tests/engine/test_readers_on_device.py')"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings_hold(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert (failed, attempted > 0) == (0, True)


def test_json_is_all_that_a_failing_command_prints(cli):
    assert "no dataset" in cli("convert nothing --json", status=2).json["error"]


def test_the_listing_shows_what_is_converted(cli):
    cli("convert sample --split dev")
    listed = {
        facts["name"]: facts["converted"] for facts in cli("datasets --json").json["datasets"]
    }
    assert (listed["sample"], listed["piqa"]) == (["validation"], [])
    assert "169,654" in cli("datasets").stdout


def test_a_failing_function_gives_the_collectors_setting_back():
    before = gc.get_threshold()
    with pytest.raises(mcqa_kit.UsageError):
        mcqa_kit.load("nothing")
    assert gc.get_threshold() == before
