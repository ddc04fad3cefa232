"""A table that goes out and comes back is the same table."""

import csv
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mcqa_kit

texts = st.text("'-=+@ \t\r\n\",;5AB.é", max_size=5) | st.sampled_from(["-5 C", "None", "1.50"])


@st.composite
def tables(draw):
    rows = []
    for number in range(draw(st.integers(1, 4))):
        choices = draw(st.lists(texts, min_size=2, max_size=draw(st.sampled_from([4, 30]))))
        rows.append(
            {
                "id": f"{draw(texts)}#{number}",
                "source_id": draw(texts.filter(bool)),
                "group_id": draw(texts.filter(bool)),
                "context": draw(texts),
                "question": f"{draw(texts)}?",
                "choices": choices,
                "label": draw(st.none() | st.integers(0, len(choices) - 1)),
                "meta": draw(st.sampled_from(["{}", '{"rate": 1e-07, "topic": "=é"}'])),
            }
        )
    return rows


WIDE = dict.fromkeys(("id", "source_id", "group_id", "context", "question"), "-5 C")
WIDE |= {"choices": ["'-5 C", ""] * 14, "label": 27, "meta": "{}"}


@pytest.mark.parametrize("to", ["csv", "jsonl"])
@given(tables())
@example([WIDE])
def test_an_export_comes_back_exactly(to, rows):
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(rows).to_parquet(table := Path(folder, "table.parquet"))
        exported = mcqa_kit.convert(table, to=to, workdir=folder).path
        assert mcqa_kit.load(exported, workdir=folder).to_list() == rows


@pytest.mark.parametrize("form", ["dataset", "frame", "list"])
@pytest.mark.parametrize("name", ["cicero_v2", "siqa", "coqa", "quac"])
def test_loading_filtering_and_converting_keeps_every_column(both_sources, name, form):
    kept = mcqa_kit.load(name, "validation").filter(
        lambda _, n: n % 3 and n < 60, with_indices=True
    )
    given = {"dataset": kept, "frame": kept.to_pandas(), "list": kept.to_list()}[form]
    assert mcqa_kit.load(mcqa_kit.convert(given, name="kept").path).to_list() == kept.to_list()


def test_a_column_that_was_added_joins_meta():
    row = mcqa_kit.load("sample").to_list()[0] | {"meta": '{"topic":"cats"}', "hard": True}
    assert mcqa_kit.load(mcqa_kit.convert([row], name="more").path)[0]["meta"] == (
        '{"topic":"cats","hard":true}'
    )


def test_an_apostrophe_in_any_other_csv_stays():
    Path("quiz.csv").write_text("question,A,B,answer\nWhich?,'-5 C,'tis,A\n")
    assert mcqa_kit.load("quiz.csv")[0]["choices"] == ["'-5 C", "'tis"]


def test_a_row_of_several_mebibytes_is_read_in_every_format():
    context = "word " * 700_000
    with Path("long.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["context", "A", "B", "answer"], *[[context, "x", "y", "A"]] * 2]
        )
    mcqa_kit.convert("long.csv", to="jsonl", out="long.jsonl").path.rename("long.json")
    for file in ("long.csv", "long.json"):
        assert list(mcqa_kit.load(file)["context"]) == [context] * 2


@pytest.mark.parametrize(
    ("row", "label"), [("cat,dog,eel,dog", 1), ("cat,dog,eel,3", 2), ("cat,,eel,C", 1)]
)
def test_an_export_whose_answers_were_rewritten_is_read_as_any_file(row, label):
    header = "id,source_id,group_id,context,question,A,B,C,answer,meta"
    Path("edited.csv").write_text(f"{header}\n1,1,g,,Which?,{row},{{}}\n")
    assert mcqa_kit.load("edited.csv")[0]["label"] == label
