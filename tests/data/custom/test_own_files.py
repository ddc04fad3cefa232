import csv
import gzip
import io
import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mcqa_kit

TASK = [
    ("Which floats?", ["lead", "cork", "gold"], 1),
    ("Which is wet?", ["rain", "ash", "tin"], 0),
]
TASK += [("Which shines?", ["mud", "coal", "silver"], 2)]


def table(source, **options):
    path = mcqa_kit.convert(source, name="mine", overwrite=True, **options).tables[0].path
    return pd.read_parquet(path)


def task(source, **options):
    frame = table(source, **options)
    labels = [None if pd.isna(label) else int(label) for label in frame.label]
    return list(zip(frame.question, map(list, frame.choices), labels, strict=True))


def csv_file(text):
    Path("q.csv").write_text(text)
    return "q.csv"


@pytest.mark.parametrize(
    ("file", "labels", "choices"),
    [
        ("literal_cells.csv", [0, 1, 2], ["1.50", "1.5000", "0.10", "010"]),
        ("ragged.csv", [0, 1, 3], ["iron", "salt", "wax", "argon"]),
        ("spreadsheet.csv", [1, 0], ["Danube", "Loire", "Tagus"]),
        ("repeated_ids.jsonl", [0, 1], ["cork", "lead"]),
        ("hidden_labels.jsonl", [None, None], ["a mile", "a metre"]),
        ("scripts.jsonl", [0, 1], ["猫在桌子上", "猫在桌子下"]),
        ("markup.csv", [0, 0], ["{{ name }}", "[SEP] </s>"]),
    ],
)
def test_the_cases_give_their_tables(cases, file, labels, choices):
    rows = task(cases / "own" / file)
    assert ([label for _, _, label in rows], rows[-1][1]) == (labels, choices)


def test_the_cases_keep_ids_and_cells_as_typed(cases, caplog):
    own = cases / "own"
    literal, repeated = table(own / "literal_cells.csv"), table(own / "repeated_ids.jsonl")
    assert (literal.id[0], list(literal.choices[0])) == ("007", ["None", "null", "NaN", "N/A"])
    assert (repeated.source_id.tolist(), repeated.id.nunique()) == (["q1", "q1"], 2)
    assert "repeat an earlier id" in caplog.text
    assert table(own / "ragged.csv").choices.map(len).tolist() == [2, 3, 4]
    values = mcqa_kit.similarity(own / "scripts.jsonl", metrics="bleu,rouge_l").results[0].values
    assert min(*values["bleu"], *values["rouge_l"]) > 50


@pytest.mark.parametrize(
    ("file", "ways", "labels"),
    [
        ("label_base_unclear.csv", ("0", "1"), [1, 0]),
        ("number_or_text.csv", ("1", "text"), [0, 0, 2]),
    ],
)
def test_two_readings_are_refused_until_an_option_decides(cases, cli, file, ways, labels):
    message = cli(f"convert {cases}/own/{file} --name x", status=1).stderr
    assert " or ".join(f"--labels {way}" for way in ways) in message
    assert table(cases / "own" / file, labels=ways[1]).label.tolist() == labels


def test_real_files_need_no_option(shared):
    own = shared / "data" / "_own"
    arc = datasets.Dataset.from_file(str(own / "arc_challenge.arrow"))
    assert task(own / "arc_challenge.arrow") == [
        (r["question"], r["choices"]["text"], r["choices"]["label"].index(r["answerKey"]))
        for r in arc
    ]
    assert task(own / "winogrande.arrow") == [
        (r["sentence"], [r["option1"], r["option2"]], int(r["answer"]) - 1)
        for r in datasets.Dataset.from_file(str(own / "winogrande.arrow"))
    ]
    for name, first in (("mmlu_chemistry.csv", 0), ("science_exam.csv", 1)):
        with (own / name).open(newline="") as file:
            rows = [row[first:] for row in csv.reader(file)][first:]
        assert task(own / name) == [(r[0], r[1:-1], "ABCDE".index(r[-1])) for r in rows]
    train, validation = mcqa_kit.convert(own, name="obqa", subset="openbookqa").tables
    assert (train.rows, validation.rows) == (4957, 500)
    assert task(own / "openbookqa_dev.jsonl")[1][1][0] == "is standard weight and size"


LAYOUTS = {
    "columns in any order": lambda q, c, n: {
        "C": c[2],
        "Ans": f"({'abc'[n]})",
        "A": c[0],
        "Q": q,
        "B": c[1],
    },
    "numbered, from 1": lambda q, c, n: (
        {"prompt": q, "label": n + 1} | {f"opt{k + 1}": t for k, t in enumerate(c)}
    ),
    "named by column": lambda q, c, n: (
        {"query": q, "correct": f"Option {n + 1}"} | {f"option_{k + 1}": t for k, t in enumerate(c)}
    ),
    "list, from 0": lambda q, c, n: {"question": q, "options": c, "gold": float(n)},
    "list, by text": lambda q, c, n: {"question": q, "choices": c, "answer": f" {c[n].upper()}"},
    "list with marks": lambda q, c, n: {
        "question": q,
        "choices": c,
        "labels": [k == n for k in range(3)],
    },
    "mapping": lambda q, c, n: {
        "question": q,
        "options": {"C": c[2], "A": c[0], "B": c[1]},
        "answer": "ABC"[n],
    },
    "two answers that agree": lambda q, c, n: {
        "question": q,
        "options": c,
        "answer": "ABC"[n],
        "answer_index": n,
    },
    "a topic called label": lambda q, c, n: {
        "question": q,
        "options": c,
        "label": "physics",
        "target": c[n],
    },
    "nested": lambda q, c, n: {
        "question": {
            "stem": q,
            "choices": [{"label": k, "text": t} for k, t in zip("ABC", c, strict=True)],
        },
        "answerKey": "ABC"[n],
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_table_in_every_format(write_jsonl, write_json, layout):
    records = [LAYOUTS[layout](*row) for row in TASK]
    frame = pd.DataFrame(records)
    frame.to_parquet("q.parquet")
    frame.to_feather("q.feather")
    Path("q.jsonl.gz").write_bytes(gzip.compress(write_jsonl("lines.json", records).read_bytes()))
    files = ["q.parquet", "q.feather", "q.jsonl.gz", "lines.json", write_json("list.json", records)]
    files += [
        write_json("in.json", {"v": 1, "items": records}),
        write_json("by.json", dict(enumerate(records))),
    ]
    if layout != "nested":
        frame.to_csv("q.csv.gz")
        frame.to_csv("q.tsv", sep="\t", index=False)
        frame.to_excel("q.xlsx", startrow=2, engine="xlsxwriter")
        files += ["q.csv.gz", "q.tsv", "q.xlsx"]
    for source in (*files, records, frame, datasets.Dataset.from_list(records)):
        assert task(source) == TASK, source


@given(
    separator=st.sampled_from(",;\t|"),
    start=st.sampled_from(["", "\ufeff", "Quiz 3, draft\n\n", "sep=;\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from(
        [str, str.upper, " {} ".format, lambda name: name.replace("_", " "), None]
    ),
    blank=st.booleans(),
)
def test_a_file_as_people_save_it_gives_the_same_table(separator, start, ending, header, blank):
    rows = [[q, *choices, 'x "y", z; w', "ABC"[n]] for q, choices, n in TASK]
    names = ["question", "option_a", "option_b", "option_c", "option_d", "answer"]
    lines = [list(map(header, names))] if header else []
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(
        [*lines, rows[0], *[[""] * 6, []] * blank, *rows[1:]]
    )
    Path("q.csv").write_text(start + text.getvalue(), newline="")
    assert task("q.csv") == [(q, [*choices, 'x "y", z; w'], n) for q, choices, n in TASK]


@pytest.mark.parametrize("line", ["Which one?, w, x, y, z, B", "Which one?,w,x,y,z,B,,"])
def test_a_file_without_a_header_may_have_spaces_or_trailing_separators(line):
    assert task(csv_file(line)) == [("Which one?", list("wxyz"), 1)]


def test_without_a_header_a_question_may_span_lines_and_choices_may_look_like_one():
    file = csv_file('"A passage.\nWho won?",w,x,y,z,B\nHow many?,1,2,4,8,C\n')
    assert task(file) == [("A passage.\nWho won?", list("wxyz"), 1), ("How many?", list("1248"), 2)]


def test_a_folders_name_does_not_merge_the_splits_in_it(write_jsonl):
    for split in ("train", "dev", "test"):
        write_jsonl(f"all/driving_test/{split}.jsonl", [{"question": split, "choices": ["x", "y"]}])
    assert [each.rows for each in mcqa_kit.convert("all", name="mine").tables] == [1, 1, 1]


def test_one_mistyped_text_does_not_turn_numeric_answers_into_positions(cli):
    csv_file("question,A,B,C,answer\n" + "q,2,3,1,3\n" * 99 + "q,7,8,9,3\n")
    assert "--labels 1 or --labels text" in cli("convert q.csv --name x", status=1).stderr


def test_a_list_in_a_cell_keeps_its_digits_and_a_joined_text_is_no_list(cli):
    assert task(csv_file('question,choices,answer\nq,"[1.50, 1.5]",A')) == [
        ("q", ["1.50", "1.5"], 0)
    ]
    csv_file("question,answer,Incorrect Answers\nq,sun,sky; grass")
    assert "JSON list" in cli("convert q.csv --name x", status=1).stderr


def test_numpys_way_of_printing_a_list_is_read():
    pd.DataFrame([{"question": q, "choices": np.array(c), "answer": n} for q, c, n in TASK]).to_csv(
        "q.csv"
    )
    assert task("q.csv") == TASK


def test_numbers_in_json_keep_their_digits():
    Path("q.jsonl").write_text('{"question": "Least?", "choices": [1.50, 7, true], "answer": "a"}')
    assert task("q.jsonl") == [("Least?", ["1.50", "7", "true"], 0)]


def test_a_later_record_may_have_more_choices():
    first = {"question": "q", "A": "a", "B": "b", "answer": "B"}
    assert task([first] * 200 + [first | {"C": "c", "answer": "C"}])[-1] == ("q", list("abc"), 2)


def test_a_gap_among_the_choices_shifts_no_label():
    assert task(csv_file("question,A,B,C,answer\nq,x,,z,C\n")) == [("q", ["x", "z"], 1)]


def test_the_base_is_settled_by_the_whole_file_and_for_all_splits(write_jsonl):
    row = {"question": "q", "choices": list("abc"), "label": 1}
    write_jsonl("all/train.jsonl", [row] * 2500 + [row | {"label": 3}])
    write_jsonl("all/dev.jsonl", [row])
    write_jsonl("all/test.jsonl", [{"question": "q", "choices": list("abc")}])
    mcqa_kit.convert(shutil.make_archive("all", "zip", "all"), name="mine")
    assert [mcqa_kit.load("mine", split)[0]["label"] for split in ("train", "dev", "test")] == [
        0,
        0,
        None,
    ]
    assert mcqa_kit.load("all", "dev")[0]["label"] == 0


def test_distractors_are_shuffled_by_the_seed_and_explanations_go_to_meta():
    wrong = {f"distractor{n}": text for n, text in enumerate("xyz", 1)}
    records = [
        {"question": f"{n}?", "correct_answer": "right", "support": "It is right."} | wrong
        for n in range(80)
    ]
    frame = table(records)
    assert {choices[n] for choices, n in zip(frame.choices, frame.label, strict=True)} == {"right"}
    assert frame.label.value_counts().min() > 10
    assert (frame.context[0], json.loads(frame.meta[0])) == ("", {"support": "It is right."})
    assert task(records) == task(records) != task(records, seed=1)


def test_several_answers_need_a_decision(cli):
    file = csv_file('question,A,B,C,answer\nq,x,y,z,"A, C"\nr,x,y,z,B\n')
    assert "line 2: several answers" in cli(f"convert {file} --name x", status=1).stderr
    assert task(file, several="filter") == [("r", list("xyz"), 1)]
    assert [choices[n] for _, choices, n in task(file, several="expand")] == list("xzy")


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        ("Frage,A,B,answer\nq,x,y,B", "--question", {"question": "frage"}),
        ("question,left,right,answer\nq,x,y,y", "--choices", {"choices": ["left", "right"]}),
        ("prompt,query,A,B,answer\nq,r,x,y,B", "--question", {"question": "prompt"}),
        ("question,A,B,opt1,opt2,answer\nq,x,y,v,w,B", "--choices", {"choices": "A,B"}),
        ("question,A,B,D,answer\nq,x,y,,B", "a column is missing", {"choices": "A,B"}),
        ("question,A,B,answer,label\nq,x,y,B,0", "--answer", {"answer": "answer"}),
        ("q,x,y,B", "--header", {"header": "question,A,B,answer"}),
        ("question:A:B:answer\nq:x:y:B", "no choices", {"separator": ":"}),
    ],
)
def test_each_guess_has_an_option(cli, text, cause, options):
    assert cause in cli(f"convert {csv_file(text)} --name x", status=1).stderr
    assert task("q.csv", **options) == [("q", ["x", "y"], 1)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(cli, encoding):
    Path("q.csv").write_text("question,A,B,answer\nCafé?,x,y,B", encoding)
    assert "--encoding" in cli("convert q.csv --name x", status=1).stderr
    assert task("q.csv", encoding=encoding)[0][0] == "Café?"


def test_two_worksheets_need_a_name(cli):
    with pd.ExcelWriter("q.xlsx", engine="xlsxwriter") as book:
        for name in ("old", "new"):
            pd.DataFrame([{"question": name, "A": 7, "B": True, "answer": "A"}]).to_excel(
                book, sheet_name=name
            )
    assert "old, new. Name one with --sheet" in cli("convert q.xlsx --name x", status=1).stderr
    assert task("q.xlsx", sheet="New") == [("new", ["7", "TRUE"], 0)]


def test_it_says_how_it_read_the_file_and_where_a_fault_is(cli):
    text = "id,question,A,B,answer,why\n1,Wet?,rain,ash,A,because\n"
    shown = cli(f"convert {csv_file(text)} --name x").stdout
    for line in ("choices: A, B", "no model sees: why", "Wet? (A) rain [correct] (B) ash"):
        assert line in shown
    csv_file(text + "2,Dry?,rain,ash,E,\n")
    assert "q.csv, line 3: the answer 'E'" in cli("convert q.csv --name x", status=1).stderr
    with pytest.raises(mcqa_kit.DataError, match="The train data, row 1: there are 1 choices"):
        mcqa_kit.convert([{"question": "q", "choices": ["x"]}], name="y")


def test_a_changed_file_is_read_again_with_its_options():
    mcqa_kit.convert(csv_file("question,A,B,C,answer\nq,x,y,z,1"), name="mine", labels=1)
    csv_file("question,A,B,C,answer\nq,x,y,z,2")
    assert mcqa_kit.load("mine")[0]["label"] == 1


def test_other_data_in_memory_replaces_a_table_only_when_asked():
    first = [{"question": "q", "choices": ["x", "y"], "answer": "x"}]
    for _ in range(2):
        mcqa_kit.convert({"train": first, "dev": first}, name="mine")
    with pytest.raises(mcqa_kit.UsageError, match="--overwrite"):
        mcqa_kit.convert(first * 2, name="mine")


def test_a_hub_dataset_is_fetched_without_its_code(server, hub, cli):
    shard = pd.DataFrame([LAYOUTS["list, from 0"](*row) for row in TASK]).to_parquet()
    names = ["easy/train-00000-of-00001.parquet", "hard/train-00000-of-00001.parquet", "load.py"]
    hub("someone/quiz", dict.fromkeys(names, shard))
    assert "--subset" in cli("convert someone/quiz --name quiz", status=1).stderr
    assert task("someone/quiz", subset="hard") == TASK
    assert not any("load.py" in path for path in server.requests)
    assert "could not be fetched" in cli("convert someone/other --name quiz", status=1).stderr


@pytest.mark.parametrize("to", ["jsonl", "csv", "team"])
def test_an_export_reads_back_as_the_same_questions(to):
    rows = [*TASK, ('Two,\n"lines"', ["é", "-5"], 0)]
    mcqa_kit.convert([{"question": q, "choices": c, "label": n} for q, c, n in rows], name="first")
    back = table(mcqa_kit.convert("first", to=to).path)
    asked = back.context if to == "team" else back.question
    assert list(zip(asked, map(list, back.choices), back.label, strict=True)) == rows


def test_the_team_layout_equals_the_authors_file(data):
    path = mcqa_kit.convert("piqa", to="team", split="dev").path
    theirs = pd.read_json(data / "_oracles" / "piqa_validation.jsonl.gz", lines=True)
    pd.testing.assert_frame_equal(pd.read_json(path, lines=True), theirs)


def test_a_csv_export_holds_no_formula(cli):
    cli(f"convert {csv_file('question,A,B,answer' + chr(10) + 'q,=1+1,x,A')} --name x")
    assert "1 cells start like a formula" in cli("convert x --to csv --out x.csv").stdout
    assert "'=1+1" in Path("x.csv").read_text()


def test_a_task_for_the_harness_names_columns_and_files(cli):
    import yaml

    task = yaml.safe_load(
        Path(cli("convert sample --to lm_eval --out t --json").json["path"]).read_text()
    )
    rows = pd.read_json(task["dataset_kwargs"]["data_files"][task["test_split"]], lines=True)
    assert rows[task["doc_to_target"]].tolist() == list(mcqa_kit.load("sample")["label"])
    assert rows[task["doc_to_text"]][0].endswith("?\nAnswer:")
    assert (task["training_split"], len(rows[task["doc_to_choice"]][0])) == ("train", 3)


@pytest.mark.parametrize(
    "options", [{"group": "context"}, {"group": "Context", "context": "context"}]
)
def test_a_column_may_be_the_group_and_keep_its_own_role(options):
    rows = [
        {"context": f"Story {n // 2}", "question": f"Q{n}?", "A": "x", "B": "y", "answer": "A"}
        for n in range(4)
    ]
    mcqa_kit.convert(rows, name="mine", **options)
    table = mcqa_kit.load("mine")
    assert list(table["context"]) == ["Story 0", "Story 0", "Story 1", "Story 1"]
    assert [table["group_id"][0] == each for each in table["group_id"]] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("option", ["--seed 5", "--no-repeats"])
def test_an_export_refuses_options_that_would_not_reach_its_table(cli, option):
    assert "Convert with them first" in cli(f"convert sample --to jsonl {option}", status=2).stderr
