"""A dataset's tables come from one source, and a conversion destroys nothing that it reads."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import mcqa_kit


def write(path, word="easy"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"question,A,B,answer\nWhich is {word}?,{word},other,A\n")


def questions(name, **options):
    found = mcqa_kit.audit(name, **options).splits
    return {split: mcqa_kit.load(name, split, **options)[0]["question"] for split in found}


@pytest.fixture
def subsets():
    for path in ("easy/train", "easy/dev", "easy/test", "hard/train", "hard/dev"):
        write(f"source/{path}.csv", path[:4])
    mcqa_kit.convert("source", name="quiz", subset="easy")


@pytest.mark.parametrize("more", ["", "--split train"])
def test_another_subset_replaces_the_dataset_or_is_refused(subsets, cli, more):
    line = f"convert source --name quiz --subset hard {more}"
    assert "--overwrite" in cli(line, status=2).stderr
    assert set(questions("quiz").values()) == {"Which is easy?"}
    assert "Removed mcqa_work/tables/quiz/test.parquet" in cli(f"{line} --overwrite").stdout
    assert set(questions("quiz").values()) == {"Which is hard?"}


def test_another_sheet_is_refused_unless_it_is_another_split(cli):
    with pd.ExcelWriter("book.xlsx", engine="xlsxwriter") as book:
        for word in ("easy", "hard"):
            write("sheet.csv", word)
            pd.read_csv("sheet.csv").to_excel(book, sheet_name=word, index=False)
    cli("convert book.xlsx --name quiz --sheet easy")
    assert "--overwrite" in cli("convert book.xlsx --name quiz --sheet hard", status=2).stderr
    cli("convert book.xlsx --name quiz --sheet hard --split test")
    assert questions("quiz") == {"train": "Which is easy?", "test": "Which is hard?"}


@pytest.mark.parametrize("source", ["new", "new/train.csv"])
def test_overwriting_leaves_no_split_or_export_of_the_old_source(subsets, cli, source):
    cli("convert quiz --to jsonl")
    write("new/train.csv", "new")
    cli(f"convert {source} --name quiz --overwrite")
    cli("convert quiz --to jsonl")
    assert questions("quiz") == {"train": "Which is new?"}
    assert [path.name for path in Path("mcqa_work/exports").iterdir()] == ["quiz-jsonl-train.jsonl"]


def test_splits_that_were_added_one_by_one_are_replaced_one_by_one(cli):
    for name in ("train", "dev", "train2"):
        write(f"{name}.csv", name)
        cli(f"convert {name}.csv --name quiz --overwrite")
    mcqa_kit.convert(pd.read_csv("dev.csv"), name="quiz", split="test", overwrite=True)
    mcqa_kit.convert(pd.read_csv("train2.csv"), name="quiz", overwrite=True)
    assert list(questions("quiz").values()) == [f"Which is {w}?" for w in ("train2", "dev", "dev")]


def test_a_folder_that_is_used_directly_loses_a_split_with_its_file():
    write("source/train.csv"), write("source/test.csv")
    assert list(questions("source")) == ["train", "test"]
    Path("source/test.csv").rename("source/dev.csv")
    assert list(questions("source")) == ["train", "validation"]


@pytest.mark.parametrize("stored_by", ["this release", "0.1.0"])
def test_a_copied_project_follows_its_own_source(stored_by):
    write("original/data/quiz.csv")
    made = mcqa_kit.convert("original/data/quiz.csv", name="quiz", workdir="original/mcqa_work")
    if stored_by == "0.1.0":
        table, stated = pq.read_table(made.path), pq.read_metadata(made.path).metadata[b"mcqa_kit"]
        stated = stated.replace(b'"relative_origin"', b'"unknown"')
        pq.write_table(table.replace_schema_metadata({"mcqa_kit": stated}), made.path)
    shutil.copytree("original", "copy")
    write("original/data/quiz.csv", "original")
    assert questions("quiz", workdir="copy/mcqa_work") == {"train": "Which is easy?"}
    write("copy/data/quiz.csv", "copied")
    assert questions("quiz", workdir="copy/mcqa_work") == {"train": "Which is copied?"}
    assert questions("quiz", workdir="original/mcqa_work") == {"train": "Which is original?"}


def test_a_run_in_a_copied_project_is_evaluated_on_the_copys_files(tiny):
    write("original/data/train.csv"), write("original/data/dev.csv")
    mcqa_kit.train("score", "original/data", model=tiny(), epochs=1, out="original/run")
    shutil.copytree("original", "copy")
    Path("copy/data/dev.csv").write_text("question,A,B,answer\nOne?,a,b,A\nTwo?,c,d,B\n")
    assert [mcqa_kit.evaluate(f"{each}/run").n for each in ("original", "copy")] == [1, 2]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test_predictions.csv", "question,A,B,answer\nWhich?,a,b,B\n"),
        ("train-out.csv", "question,A,B,answer,prediction\nWhich?,a,b,B,A\n"),
        ("test.csv", "id,prediction\n0,A\n"),
        ("predictions/dev.csv", "id,answer\n0,A\n"),
        ("samples_dev.jsonl", '{"doc_id": 0, "filtered_resps": [[-1], [-2]]}\n'),
    ],
)
def test_predictions_among_the_sources_are_no_split(name, content):
    write("source/train.csv"), write(f"source/{name}")
    Path("source", name).write_text(content)
    assert [each.split for each in mcqa_kit.convert("source", name="quiz").tables] == ["train"]


def test_our_own_results_among_the_sources_are_no_split(tiny, piqa, cli):
    write("source/train.csv"), write("source/dev.csv")
    line = "convert source --name quiz --workdir source/work --json"
    before = cli(line).json
    run = mcqa_kit.train("score", "source", model=tiny(), epochs=1, out="source/run").run
    for out in ("source/test.jsonl", "source/test.parquet", "piqa/test.parquet") * 2:
        mcqa_kit.predict(run, out=out, overwrite=True)
    assert cli(line).json == before
    assert [each.split for each in mcqa_kit.convert("piqa", source=piqa).tables] == ["validation"]


@pytest.mark.parametrize(
    "line",
    [
        "convert quiz.csv --to csv --out quiz.csv",
        "convert quiz.csv --name quiz --to csv --out link.csv",
        "convert span.parquet --to choice --out span.parquet",
        "convert span.json --to squad2 --out span.json",
        "convert span.json --predictions answers.json --to coqa --out answers.json",
        "show --dataset quiz.csv --out quiz.csv",
        "show --dataset span.json --predictions answers.json --format latex --out answers.json",
        "similarity --dataset choice.parquet --metrics bleu --out choice.parquet",
        "predict run --dataset quiz.csv --out quiz.csv",
        "predict run --dataset quiz.csv --out run/trained_on.parquet",
        "train --method team --dataset sample --init run --out run",
    ],
)
def test_no_command_overwrites_its_own_input(cli, line):
    stored = Path(__file__).parents[1] / "stored" / "tables-1-runs-1"
    shutil.copytree(stored / "team", "run")
    shutil.copy(stored / "choice.parquet", "choice.parquet")
    write("quiz.csv"), Path("link.csv").symlink_to("quiz.csv")
    mcqa_kit.convert("sample_dialogs", split="dev", out="span.parquet")
    mcqa_kit.convert("sample_dialogs", split="dev", to="coqa", out="span.json")
    Path("answers.json").write_text('{"ferry_1": "at six"}')
    before = {path: path.read_bytes() for path in (*Path().glob("*.*"), *Path("run").glob("*.*"))}
    said = cli(f"{line} --overwrite", status=2).stderr
    assert "is an input" in said or "starts from" in said
    assert {path: path.read_bytes() for path in before} == before


def test_a_suggested_command_runs_as_it_is_printed(cli):
    mcqa_kit.convert("sample_dialogs", split="dev", to="coqa", out="Ann's dev set.json")
    (note,) = mcqa_kit.convert("Ann's dev set.json", to="squad2").notes
    Path("FILE").write_text('{"ferry_1": "at six"}')
    assert cli(f"{shlex.join(shlex.split(note.split('`')[1])[1:])} --json").json["n"] == 13


@pytest.mark.parametrize("name", ["weather_prediction_{}.csv", "quiz_{}.csv"])
def test_questions_that_mention_predictions_are_still_converted(name):
    Path("source").mkdir()
    for split, extra in (("train", "topic"), ("dev", "prediction")):
        Path("source", name.format(split)).write_text(
            f"question,A,B,answer,{extra}\nWet?,rain,sun,A,B\n"
        )
    made = mcqa_kit.convert("source", name="quiz").tables
    assert [each.split for each in made] == ["train", "validation"]


@pytest.mark.parametrize("command", ["convert quiz --to csv", "show --dataset quiz"])
def test_the_source_of_another_split_is_an_input_too(cli, command):
    write("source/train.csv"), write("source/dev.csv")
    before = Path("source/train.csv").read_bytes()
    cli("convert source --name quiz")
    cli(f"{command} --split dev --out source/train.csv --overwrite", status=2)
    assert Path("source/train.csv").read_bytes() == before
