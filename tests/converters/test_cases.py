"""Every built-in converter, on model-written files in its source's layout."""

import importlib
import json
import pkgutil
import shutil

import mcqa_kit_converters
import pandas as pd
import pyarrow.parquet as pq
import pytest

import mcqa_kit
from mcqa_kit.plugins import Converter

BUILT_IN = {
    each.name: each
    for module in pkgutil.iter_modules(mcqa_kit_converters.__path__, "mcqa_kit_converters.")
    for each in vars(importlib.import_module(module.name)).values()
    if isinstance(each, Converter)
}
SAMPLES = [name for name, converter in BUILT_IN.items() if converter.bundled]


def converted(name, **options):
    tables = mcqa_kit.convert(name, **options).tables
    return {table.split: pq.read_table(table.path).to_pylist() for table in tables}


def answer(row):
    if "choices" in row:
        return None if row["label"] is None else row["choices"][row["label"]]
    start, end = row["span_start"], row["span_end"]
    return [row["answer_type"], None if start is None else row["context"][start:end]]


def task(name, **options):
    rows = converted(name, split="validation", **options)["validation"]
    return [(row["context"], row["question"], row["choices"], row["label"]) for row in rows]


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - SAMPLES))
def test_each_converter_has_a_case_for_every_split_and_gives_its_rows(sources, name):
    expected = json.loads((sources / "expected.json").read_bytes()).get(name)
    assert expected, f"Add model-written files to {sources / name}, and their expected.json entry."
    assert expected["answers"].keys() == BUILT_IN[name].files.keys()
    splits = converted(name)
    assert {split: list(map(answer, rows)) for split, rows in splits.items()} == expected["answers"]
    row, first = splits["validation"][0], expected["first"]
    assert first.pop("meta", {}).items() <= json.loads(row["meta"]).items()
    assert {column: row[column] for column in first} == first


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_has_its_stated_rows(name):
    assert {split: len(rows) for split, rows in converted(name).items()} == BUILT_IN[name].rows


@pytest.mark.parametrize(
    ("name", "groups"),
    [("abductive_nli", 1), ("cosmosqa", 1), ("piqa", 1), ("swag", 1), ("hellaswag", 2)],
)
def test_two_rows_share_a_group_if_they_share_a_story_and_never_share_an_id(sources, name, groups):
    rows = pd.DataFrame(converted(name)["validation"])
    assert (rows.id.nunique(), rows.group_id.nunique()) == (2, groups)


def test_cicero_v1_keeps_the_questions_with_one_answer(sources, cli):
    (table,) = cli("convert cicero_v1 --split dev --json").json["tables"]
    rows = pq.read_table(table["path"]).to_pylist()
    assert ([row["label"] for row in rows], table["dropped"]) == ([0, 4, 2], 2)
    assert [row["group_id"] for row in rows] == ["made-1", "made-2", "made-2"]
    assert json.loads(rows[1]["meta"]) == {"Human Written Answer": [4]}


def test_cicero_v2_sets_three_wrong_texts_beside_each_correct_one(sources):
    (table,) = mcqa_kit.convert("cicero_v2", split="dev").tables
    rows = pq.read_table(table.path).to_pylist()
    wrong = [sorted(text for text in row["choices"] if text != answer(row)) for row in rows]
    three = ["They crown a hen.", "They go to sea.", "They sell the moon."]
    assert wrong == [three] * 2 + [["Hens can read."] * 3] * 2
    assert table.dropped_because == {"no wrong answer": 1}


@pytest.mark.parametrize("name", ["cosmosqa", "hellaswag", "piqa", "siqa"])
def test_the_authors_other_layout_gives_the_same_questions(sources, name):
    assert task(name, source=sources / "_layouts" / name, workdir="other") == task(name)


def records(file):
    return pd.read_json(file, lines=True, dtype=False)


def labelled(folder, kind):
    labels = (folder / "dev-labels.lst").read_text().split()
    return records(folder / "dev.jsonl").assign(label=list(map(kind, labels)))


def hub_abductive(folder):
    frame = labelled(folder, int).drop(columns="story_id")
    frame.columns = ["observation_1", "observation_2", "hypothesis_1", "hypothesis_2", "label"]
    return frame


def hub_lettered(file):
    frame = records(file)
    choices = [
        {key: [each[key] for each in question["choices"]] for key in ("text", "label")}
        for question in frame.question
    ]
    return frame.assign(question=[q["stem"] for q in frame.question], choices=choices)


AS_ON_THE_HUB = {
    "abductive_nli": hub_abductive,
    "commonsense_qa": lambda folder: hub_lettered(folder / "dev_rand_split.jsonl"),
    "cosmosqa": lambda folder: pd.read_csv(folder / "valid.csv", keep_default_na=False),
    "hellaswag": lambda folder: records(folder / "hellaswag_val.jsonl").astype({"label": str}),
    "piqa": lambda folder: labelled(folder, int).drop(columns="id"),
    "qasc": lambda folder: hub_lettered(folder / "dev.jsonl"),
    "siqa": lambda folder: labelled(folder, str),
    "swag": lambda folder: pd.read_csv(folder / "val.csv", index_col=0),
}


@pytest.mark.parametrize("name", [n for n, each in BUILT_IN.items() if each.hub and each.read])
def test_the_hubs_columns_give_the_same_questions(both_sources, name):
    file = "validation-00000-of-00001.parquet"
    AS_ON_THE_HUB[name](both_sources / name).to_parquet(file, index=False)
    assert task(name, source=file, workdir="hub") == task(name)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_the_same_rows(sources, kind):
    archive = shutil.make_archive("a", kind, sources, "siqa")
    assert converted("siqa", source=archive, workdir="archive") == converted("siqa")
