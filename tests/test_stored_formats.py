"""What any release has stored still opens whole. `expected.json` has what that release found."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from safetensors.torch import load_file

import mcqa_kit
from mcqa_kit.runner.record import FORMAT as RUN_FORMAT
from mcqa_kit.tables.info import FORMAT as TABLE_FORMAT

STORED = Path(__file__).parent / "stored"


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def expected(request):
    shutil.copytree(request.param, "old")
    return json.loads(Path("old/expected.json").read_text())


def test_the_current_formats_have_their_folder():
    assert (STORED / f"tables-{TABLE_FORMAT}-runs-{RUN_FORMAT}").is_dir()


@pytest.mark.parametrize("kind", ["choice", "span"])
def test_a_stored_table_keeps_its_rows_and_its_signature(expected, kind):
    table = mcqa_kit.load(f"old/{kind}.parquet")
    assert table.to_list() == pq.read_table(f"old/{kind}.parquet").to_pylist()
    assert table.info.description == expected[kind]


@pytest.mark.parametrize("method", ["score", "team", "reader"])
def test_a_stored_run_gives_its_scores_and_can_be_trained_further(expected, method):
    run, choices = f"old/{method}", method in ("score", "team")
    table = "old/choice.parquet" if choices else "old/span.parquet"
    assert mcqa_kit.compare(run, run).a == pytest.approx(expected[method])
    made = mcqa_kit.predict(run, table, out="new.parquet", precision="float32")
    assert made.scores["accuracy" if choices else "f1"] == pytest.approx(expected[method])
    column = "probabilities" if choices else "no_answer_probability"
    old, new = (pd.read_parquet(each)[column].explode() for each in (f"{run}/scores", made.path))
    assert list(new) == pytest.approx(list(old), abs=1e-4)
    further = mcqa_kit.train(method, "sample" if choices else "sample_dialogs", init=run, limit=4)
    assert f"|init:{method}-on-" in further.signature


def test_bidafs_weights_keep_their_names_and_shapes(expected):
    """They are too large to be kept here."""
    run = mcqa_kit.train("bidaf", "sample_dialogs", init="old/reader", epochs=1, limit=1).run
    weights = load_file(run / "model" / "bidaf.safetensors")
    shapes = "".join(f"{name} {list(weights[name].shape)}\n" for name in sorted(weights))
    assert shapes == Path("old/bidaf_weights.txt").read_text()


def test_stored_runs_are_reported(expected):
    shutil.copytree("old", "mcqa_work/runs")
    found = mcqa_kit.report(metrics="bleu")
    assert found.results[0].delta == pytest.approx(expected["team"] - expected["score"])
    assert found.transfers[0].lines[0].f1 == pytest.approx(expected["reader"])


def test_a_newer_format_is_refused_and_left_as_it_is(expected, cli):
    record = json.loads(Path("old/team/run.json").read_text())
    Path("old/team/run.json").write_text(json.dumps(record | {"format": 99, "setup": "new"}))
    assert "run format 99" in cli("evaluate old/team", status=1).stderr
    newer = pq.read_table("old/choice.parquet").replace_schema_metadata(
        {"mcqa_kit": '{"format":99}'}
    )
    path = Path("mcqa_work/tables/sample/validation.parquet")
    path.parent.mkdir(parents=True)
    pq.write_table(newer, path)
    content = path.read_bytes()
    for line in (f"audit --dataset {path}", "show --dataset sample", "convert sample"):
        assert "Upgrade mcqa-kit" in cli(line, status=1).stderr
    assert path.read_bytes() == content
