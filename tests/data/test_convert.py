import json
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import mcqa_kit

TABLE = Path("mcqa_work/tables/piqa/validation.parquet")
CSV = [
    ["id", "context", "question", "answer0", "answer1", "answer2", "answer3", "label"],
    ["007", "It rained; we left.", "Why?", "None", "NA", "1.50", "010", "2"],
    ["008", "Two\nlines", "Who, then?", "a", "b", "c", 'd "e"', "0"],
]


def rows_of(name, source):
    return pq.read_table(mcqa_kit.convert(name, source=source).tables[0].path).to_pylist()


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("piqa_cut_line", ["dev.jsonl, line 3", "not a whole JSON object"]),
        ("piqa_error_page", ["dev.jsonl, line 1", "web page"]),
        ("piqa_label_range", ["dev-labels.lst, line 2", "'2' is not one of 0, 1"]),
        ("piqa_short_labels", ["dev-labels.lst has 2 lines", "3 rows", "dev.jsonl, line 3"]),
    ],
)
def test_a_broken_source_names_its_fault_and_leaves_the_earlier_table(
    cases, piqa, cli, case, words
):
    broken = f"convert piqa --from {cases}/broken/{case}"
    message = cli(broken, status=1).stderr
    assert [word for word in words if word not in message] == []
    assert list(TABLE.parent.iterdir()) == []
    cli(f"convert piqa --from {piqa}")
    before = TABLE.read_bytes()
    cli(broken, status=1)
    assert (list(TABLE.parent.iterdir()), TABLE.read_bytes()) == ([TABLE], before)


def test_a_fault_in_one_split_writes_no_split(piqa):
    (piqa / "tests.jsonl").write_text("{")
    with pytest.raises(mcqa_kit.DataError, match=r"tests\.jsonl, line 1"):
        mcqa_kit.convert("piqa", source=piqa)
    assert not TABLE.exists()


def test_missing_labels_are_not_taken_for_hidden_ones(piqa):
    (piqa / "dev-labels.lst").unlink()
    with pytest.raises(mcqa_kit.DataError, match=r"label is missing.*dev-labels\.lst"):
        mcqa_kit.convert("piqa", source=piqa)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sol1": 5}, r"choices\[0\] is not valid"),
        ({"sol2": None}, r"choices\[1\] is not valid"),
        ({"goal": " "}, "the question is empty"),
        ({"id": [1]}, "neither text nor a whole number"),
    ],
)
def test_every_row_is_validated(write_jsonl, change, cause):
    sound = {"goal": "g", "sol1": "a", "sol2": "b", "label": 0}
    with pytest.raises(mcqa_kit.DataError, match=f"line 2: .*{cause}"):
        mcqa_kit.convert("piqa", source=write_jsonl("dev.jsonl", [sound, sound | change]))


def test_repeated_ids_become_unique_and_keep_the_sources(write_jsonl, caplog):
    records = [{"id": key, "goal": "g", "sol1": "a", "sol2": "b"} for key in ("x", "x", "x#2")]
    rows = rows_of("piqa", write_jsonl("tests.jsonl", records))
    assert [row["source_id"] for row in rows] == ["x", "x", "x#2"]
    assert len({row["id"] for row in rows}) == 3
    assert "repeat an earlier id" in caplog.text


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("above", ["", "\ufeff", "Exported questions\n\n"])
def test_a_csv_as_people_save_it_keeps_every_cell_as_text(separator, above):
    frame = pd.DataFrame(CSV[1:], columns=[f"{name.upper()} " for name in CSV[0]])
    text = above + frame.to_csv(sep=separator, index=False, lineterminator="\r\n")
    Path("valid.csv").write_text(text + separator * 7 + "\r\n\r\n", newline="")
    cells = [
        [row["id"], row["context"], row["question"], *row["choices"], str(row["label"])]
        for row in rows_of("cosmosqa", "valid.csv")
    ]
    assert cells == CSV[1:]


def test_a_space_after_each_separator_is_no_part_of_a_cell():
    Path("valid.csv").write_text(", ".join(CSV[0]) + '\n1, Rain., Why?, a, "b, c", d, e, 1\n')
    assert rows_of("cosmosqa", "valid.csv")[0]["choices"] == ["a", "b, c", "d", "e"]


def test_text_that_is_not_utf8_is_refused_with_its_line(piqa):
    with (piqa / "dev.jsonl").open("ab") as file:
        file.write('{"goal": "café"}\n'.encode("latin-1"))
    with pytest.raises(mcqa_kit.DataError, match="line 4: this is not UTF-8"):
        mcqa_kit.convert("piqa", source=piqa)


def test_an_archive_is_never_unpacked(piqa, tmp_path):
    (tmp_path / "inner").mkdir()
    with zipfile.ZipFile("inner/a.zip", "w") as zipped, tarfile.open("inner/a.tar", "w") as tarred:
        for file in piqa.iterdir():
            zipped.writestr(f"../{file.name}", file.read_bytes())
            tarred.add(file, f"../{file.name}")
    for archive in ("inner/a.zip", "inner/a.tar"):
        assert [row["label"] for row in rows_of("piqa", archive)] == [0, 1, 0]
    assert list(tmp_path.rglob("dev.jsonl")) == [piqa / "dev.jsonl"]


def test_two_different_files_for_one_split_are_refused(piqa, write_jsonl):
    write_jsonl(piqa / "older" / "dev.jsonl", [{"goal": "g", "sol1": "a", "sol2": "b"}])
    with pytest.raises(mcqa_kit.DataError, match="Several different files"):
        mcqa_kit.convert("piqa", source=piqa)


def test_the_metadata_tells_how_a_table_was_made(piqa):
    mcqa_kit.convert("piqa", source=piqa)
    info = json.loads(pq.read_metadata(TABLE).metadata[b"mcqa_kit"])
    assert (info["format"], info["kind"], info["converter"]) == (1, "choice", "piqa")
    assert [source["name"] for source in info["sources"]] == ["dev.jsonl", "dev-labels.lst"]


def test_an_edited_table_is_replaced_only_when_asked(piqa, cli):
    cli(f"convert piqa --from {piqa}")
    pd.read_parquet(TABLE).head(2).to_parquet(TABLE)
    assert "--overwrite" in cli(f"convert piqa --from {piqa}", status=2).stderr
    assert len(mcqa_kit.load("piqa", "validation")) == 2
    cli(f"convert piqa --from {piqa} --overwrite")
    assert len(mcqa_kit.load("piqa", "validation")) == 3


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("convert anli", "abductive_nli"),
        ("convert pqia", "Did you mean piqa"),
        ("convert piqa --from nowhere", "does not exist"),
        ("convert piqa --from ~Downloads/x", "does not exist"),
        ("convert sample --split exam", "train, validation or test"),
        ("convert sample --split test", "It has train, validation"),
        ("convert sample --out one.parquet", "--split"),
    ],
)
def test_wrong_usage_exits_with_2_and_a_cure(cli, line, cure):
    assert cure in cli(line, status=2).stderr


def test_a_column_that_the_user_added_is_not_erased(piqa, cli):
    cli(f"convert piqa --from {piqa}")
    pq.write_table(pq.read_table(TABLE).append_column("note", [list("abc")]), TABLE)
    cli(f"convert piqa --from {piqa}", status=2)
    (piqa / "dev-labels.lst").write_text("1\n1\n1\n")
    mcqa_kit.load("piqa", "validation")
    assert "note" in pq.read_schema(TABLE).names


def test_a_changed_official_file_is_unofficial_under_any_name(data):
    text = (data / "commonsense_qa" / "dev_rand_split.jsonl").read_text()
    Path("dev.jsonl").write_text(text.replace('"answerKey": "B"', '"answerKey": "A"'))
    assert mcqa_kit.convert("csqa", source="dev.jsonl").tables[0].provenance == "unofficial"


def test_an_arrow_file_is_read_like_an_arrow_stream(piqa):
    pd.read_json(piqa / "dev.jsonl", lines=True).assign(label=1).to_feather("dev.arrow")
    assert [row["label"] for row in rows_of("piqa", "dev.arrow")] == [1, 1, 1]


def test_a_place_that_cannot_be_written_is_named(cli):
    Path("taken").write_text("")
    assert "Cannot write taken" in cli("convert sample --workdir taken", status=1).stderr
