import importlib
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import mcqa_kit
from mcqa_kit.plugins import register

PLUGIN = """
from mcqa_kit.plugins import Converter, Question

def read(record):
    return Question([record.take("sol1"), record.take("sol2")], {question}, label=0)

CONVERTER = Converter(
    name="mine", summary="", licence="", citation="", files={{"validation": ("dev.jsonl",)}},
    read=read,
)
"""


def labels():
    return list(mcqa_kit.load("piqa", "validation")["label"])


def test_a_table_follows_its_changed_source(piqa, monkeypatch, caplog):
    monkeypatch.setenv("MCQA_KIT_SOURCES", str(piqa.parent))
    assert labels() == [0, 1, 0]
    (piqa / "dev-labels.lst").write_text("1\n1\n1\n")
    assert labels() == [1, 1, 1]
    assert "Converting piqa validation again" in caplog.text


def test_a_table_whose_source_is_gone_is_used_with_a_notice(piqa, caplog):
    mcqa_kit.convert("piqa", source=piqa)
    shutil.rmtree(piqa)
    assert labels() == [0, 1, 0]
    piqa.mkdir()
    assert len(mcqa_kit.load("piqa")) == 3
    assert "cannot be checked" in caplog.text


def test_a_stale_table_that_is_named_by_its_path_gives_a_notice(piqa, caplog):
    path = mcqa_kit.convert("piqa", source=piqa).tables[0].path
    (piqa / "dev-labels.lst").write_text("1\n1\n1\n")
    assert list(mcqa_kit.load(path)["label"]) == [0, 1, 0]
    assert "differs from the one that it was made from" in caplog.text


def test_a_table_follows_its_changed_converter(piqa, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def install(question):
        Path("my_plugin.py").write_text(PLUGIN.format(question=question))
        sys.modules.pop("my_plugin", None)
        register(importlib.import_module("my_plugin").CONVERTER)

    install("'first'")
    mcqa_kit.convert("mine", source=piqa)
    install("'the second'")
    assert mcqa_kit.load("mine")[0]["question"] == "the second"


def test_a_split_made_on_first_use_has_the_options_of_the_others(sources):
    mcqa_kit.convert("cicero_v2", split="validation", seed=7)
    assert "seed=7" in mcqa_kit.load("cicero_v2", "test").info.description


def test_a_newer_format_is_refused(piqa):
    path = mcqa_kit.convert("piqa", source=piqa).tables[0].path
    pq.write_table(pq.read_table(path).replace_schema_metadata({"mcqa_kit": '{"format":99}'}), path)
    with pytest.raises(mcqa_kit.DataError, match=r"format 99.*Upgrade"):
        labels()


def test_a_damaged_table_is_named_and_can_be_converted_again(piqa):
    path = mcqa_kit.convert("piqa", source=piqa).tables[0].path
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(mcqa_kit.DataError, match="not a whole Parquet table"):
        labels()
    mcqa_kit.convert("piqa", source=piqa)
    assert labels() == [0, 1, 0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"label": 2}, "not a position among 2"),
        ({"id": "0"}, "also that of an earlier row"),
        ({"choices": ["a"]}, "choices is not valid"),
    ],
)
def test_another_programs_table_is_validated(own_table, row, cause):
    path = own_table("t.parquet", [{"choices": ["a", "b"]}, {"choices": ["a", "b"]} | row])
    with pytest.raises(mcqa_kit.DataError, match=f"row 2: .*{cause}"):
        mcqa_kit.load(path)


@pytest.mark.parametrize("edit", ["label", "names", "fewer"])
def test_a_table_that_is_written_again_with_its_metadata_is_not_trusted(edit):
    (made,) = mcqa_kit.convert("sample", split="validation").tables
    file = pq.ParquetFile(made.path)
    table, stated = file.read(), file.metadata.metadata
    swapped = {"context": "question", "question": "context"}
    table = {
        "label": table.set_column(6, "label", [[0] * len(table)]),
        "names": table.rename_columns(swapped),
        "fewer": table.slice(1),
    }[edit]
    with pq.ParquetWriter("validation.parquet", table.schema, compression="zstd") as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({k: v for k, v in stated.items() if b"mcqa" in k})
    assert mcqa_kit.load(made.path).info.description == made.signature
    loaded = mcqa_kit.load("validation.parquet")
    assert loaded.info.description.endswith("(own)")
    assert loaded.to_list() == table.to_pylist()
