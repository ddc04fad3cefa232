import json
import logging
import shlex
from pathlib import Path

import httpx
import huggingface_hub
import hypothesis
import pytest
from typer.testing import CliRunner

from mcqa_kit.cli.app import app
from mcqa_kit.plugins import registry

pytest_plugins = ["loopback", "tiny_models"]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folders and plug-ins, and can download data only from loopback."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MCQA_KIT_SOURCES", raising=False)
    monkeypatch.delenv("MCQA_KIT_WORKDIR", raising=False)
    monkeypatch.setenv("MCQA_KIT_CACHE", str(tmp_path / "cache"))
    for plugins in (registry.converters, registry.metrics, registry.scorers, registry.methods):
        monkeypatch.setattr(plugins, "by_name", dict(plugins.by_name))
    stream, snapshot = httpx.stream, huggingface_hub.snapshot_download

    def loopback_only(method, url, **options):
        assert httpx.URL(url).host == "127.0.0.1", f"a test asked for {url}"
        return stream(method, url, **options)

    def from_loopback_hub(repo, **options):
        if options.get("repo_type") == "dataset":
            assert options["local_files_only"] or "127.0.0.1" in options["endpoint"], repo
            options["cache_dir"] = tmp_path / "hub"
        return snapshot(repo, **options)

    monkeypatch.setattr(httpx, "stream", loopback_only)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", from_loopback_hub)
    yield
    log = logging.getLogger("mcqa_kit")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real datasets are not beside this checkout")
    return SHARED


@pytest.fixture
def data(shared, monkeypatch):
    """The real datasets, as the sources folder."""
    monkeypatch.setenv("MCQA_KIT_SOURCES", str(shared / "data"))
    return shared / "data"


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).resolve().parent / "cases"


@pytest.fixture
def sources(cases, monkeypatch):
    """A few model-written rows of each built-in dataset, as the sources folder."""
    monkeypatch.setenv("MCQA_KIT_SOURCES", str(cases / "sources"))
    return cases / "sources"


@pytest.fixture(params=["sources", "data"])
def both_sources(request):
    """The model-written rows, and then the real ones."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def cli():
    """Runs a command line, and checks its exit status and that nothing escaped as a traceback."""

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in line:
            result.json = json.loads(result.stdout)
        return result

    return run


@pytest.fixture
def write_jsonl():
    def write(path, records):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture
def piqa(write_jsonl, tmp_path):
    """A folder with three validation questions in PIQA's layout."""
    write_jsonl(
        tmp_path / "piqa" / "dev.jsonl",
        [
            {"goal": "Keep tea warm", "sol1": "Use a flask.", "sol2": "Use a sieve."},
            {"goal": "Cut string", "sol1": "Use a spoon.", "sol2": "Use scissors."},
            {"goal": "Light a room", "sol1": "Open the curtains.", "sol2": "Close the curtains."},
        ],
    )
    (tmp_path / "piqa" / "dev-labels.lst").write_text("0\n1\n0\n")
    return tmp_path / "piqa"


@pytest.fixture
def own_table(tmp_path):
    """Writes a choice table as another program would. A row gives the columns that matter."""
    import pandas as pd

    def write(path, rows):
        plain = {"context": "", "question": "Which?", "label": 0, "meta": "{}"}
        whole = [
            dict.fromkeys(("id", "source_id", "group_id"), str(number)) | plain | row
            for number, row in enumerate(rows)
        ]
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(whole).to_parquet(tmp_path / path)
        return tmp_path / path

    return write


@pytest.fixture
def write_json():
    def write(path, value):
        Path(path).write_text(json.dumps(value))
        return Path(path)

    return write


@pytest.fixture
def layouts(cli):
    """The sample as the datasets `as_quac` and `as_squad2`."""
    for layout in ("quac", "squad2"):
        for split in ("train", "validation"):
            cli(f"convert sample_dialogs --to {layout} --split {split} --out {layout}-{split}.json")
            cli(f"convert {layout}-{split}.json --name as_{layout}")
