import gzip
import json

import datasets
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mcqa_kit

ROWS = {
    "abductive_nli": {"train": 8482, "validation": 1532},
    "commonsense_qa": {"train": 9741, "validation": 1221, "test": 1140},
    "commonsense_qa2": {"train": 9264, "validation": 2541, "test": 2473},
    "qasc": {"validation": 926, "test": 920},
    "qasc_ir": {"validation": 926, "test": 920},
    "swag": {"train": 11, "validation": 4, "test": 4},
    "hellaswag": {"validation": 913},
    "piqa": {"train": 4028, "validation": 1838, "test": 3084},
    "siqa": {"train": 3341, "validation": 1954},
    "cosmosqa": {"train": 10, "validation": 2985},
    "cicero_v2": {"validation": 2806, "test": 4145},
}


def rows_of(name, **options):
    (table,) = mcqa_kit.convert(name, split="validation", **options).tables
    return pq.read_table(table.path).to_pylist()


def oracle(data, name):
    with gzip.open(data / "_oracles" / f"{name}_validation.jsonl.gz") as file:
        records = [json.loads(line) for line in file]
    return [
        ([v.removeprefix("Answer: ") for k, v in r.items() if k.startswith("choice")], r["label"])
        for r in records
    ]


def task(rows):
    return [(row["context"], row["question"], row["choices"], row["label"]) for row in rows]


@pytest.mark.parametrize("name", ROWS)
def test_every_split_converts_and_only_hidden_labels_are_null(data, name):
    tables = mcqa_kit.convert(name).tables
    assert {table.split: table.rows for table in tables} == ROWS[name]
    for table in tables:
        hidden = table.split == "test" and name != "cicero_v2"
        assert pq.read_table(table.path)["label"].null_count == (table.rows if hidden else 0)


@pytest.mark.parametrize(
    "name", ["commonsense_qa", "commonsense_qa2", "cosmosqa", "piqa", "qasc", "qasc_ir", "siqa"]
)
def test_choices_and_labels_equal_the_team_authors(data, name):
    assert [(row["choices"], row["label"]) for row in rows_of(name)] == oracle(data, name)


def test_cicero_v2_has_the_authors_correct_texts_and_a_seeded_order(data):
    rows = rows_of("cicero_v2")
    expected = [choices[label] for choices, label in oracle(data, "cicero_v2")]
    assert [row["choices"][row["label"]] for row in rows] == expected
    assert rows_of("cicero_v2", workdir="again") == rows
    assert rows_of("cicero_v2", seed=1) != rows
    assert pd.Series([row["label"] for row in rows]).value_counts().min() > 620


def test_cicero_v2_counts_the_questions_without_a_wrong_answer(data):
    (table,) = mcqa_kit.convert("cicero_v2", split="test").tables
    assert (table.dropped_because, table.provenance) == ({"no wrong answer": 12}, "official")


def test_abductive_labels_count_from_one(data):
    stated = (data / "abductive_nli" / "dev-labels.lst").read_text().split()
    assert [row["label"] + 1 for row in rows_of("art")] == list(map(int, stated))


def test_a_part_of_an_official_file_is_marked(data, caplog):
    train, validation, _ = mcqa_kit.convert("piqa").tables
    assert "piqa train has 4,028 rows, and the official one 16,113" in caplog.text
    assert "(unofficial)" in train.signature
    assert "unofficial" not in validation.signature


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("commonsense_qa", "hub/commonsense_qa_validation.arrow"),
        ("piqa", "hub/piqa_validation.arrow"),
        ("siqa", "hub/social_i_qa_validation.arrow"),
        ("cosmosqa", "cosmosqa_leaderboard"),
    ],
)
def test_another_layout_gives_the_same_questions(data, name, source):
    assert task(rows_of(name, source=data / "_layouts" / source)) == task(rows_of(name))


def test_tables_open_in_datasets_pandas_and_pyarrow(data):
    loaded = mcqa_kit.load("csqa", "dev")
    path = "mcqa_work/tables/commonsense_qa/validation.parquet"
    assert isinstance(loaded, datasets.Dataset)
    assert datasets.Dataset.from_parquet(path, cache_dir="hf").to_list() == loaded.to_list()
    assert pd.read_parquet(path).label.tolist() == list(loaded["label"])
    assert pq.read_schema(path).field("label").type == pa.int64()
    assert len(loaded.filter(lambda row: len(set(row["choices"])) < 5)) == 24
