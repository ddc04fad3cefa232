import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml

import mcqa_kit

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the source archive, so that it shows what either lacks."""
    copy = tmp_path_factory.mktemp("build") / "source"
    unwanted = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "dist", "mcqa_work")
    shutil.copytree(ROOT, copy, ignore=unwanted)
    command = [sys.executable, "-m", "build", "--no-isolation", copy]
    subprocess.run(command, check=True, capture_output=True)
    return next(copy.glob("dist/*.whl"))


def test_the_wheel_has_every_source_file_and_no_common_name(wheel):
    homes = {"mcqa_kit": "mcqa_kit"} | {
        n: f"mcqa_kit_{n}" for n in ("converters", "metrics", "schemas")
    }
    expected = {
        f"{home}/{path.relative_to(ROOT / folder)}"
        for folder, home in homes.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert f"mcqa_kit-{mcqa_kit.__version__}.dist-info/licenses/LICENSE" in names


def test_the_installed_command_runs_a_study_beside_a_metrics_module(wheel, tiny):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", "site", wheel], check=True)
    for name in ("metrics", "converters", "schemas"):
        Path(f"{name}.py").write_text("raise SystemExit('the wrong module')")
    line = f"site/bin/mcqa-kit study sample --model {tiny()} --epochs 1 --limit 8 --metrics bleu"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(["site", "."])}
    done = subprocess.run([*line.split(), "--json"], env=environment, capture_output=True)
    assert Path(json.loads(done.stdout)["report"]).is_file()
    where = [sys.executable, "-c", "import mcqa_kit_metrics; print(mcqa_kit_metrics.__file__)"]
    assert Path(subprocess.check_output(where, env=environment, text=True)).is_relative_to(
        Path.cwd()
    )


def test_the_version_is_the_same_everywhere(cli):
    stated = [
        cli("--version").stdout.split()[1],
        yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"],
        re.search(r"## (\d\S+)", (ROOT / "CHANGELOG.md").read_text())[1],
    ]
    assert stated == [mcqa_kit.__version__] * 3


def test_a_shell_completes_commands_and_options():
    for typed, expected in (("tra", ["train", "transfer"]), ("train --hi", ["--history"])):
        asking = {"COMP_WORDS": f"mcqa-kit {typed}", "COMP_CWORD": str(len(typed.split()))}
        environment = os.environ | asking | {"_MCQA_KIT_COMPLETE": "complete_bash"}
        offered = subprocess.check_output([sys.executable, "-m", "mcqa_kit"], env=environment)
        assert offered.decode().split() == expected
