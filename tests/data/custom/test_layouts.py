import csv
import datetime
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import assume, given
from hypothesis import strategies as st

import mcqa_kit

CASES = Path(__file__).parents[2] / "cases" / "layouts"
EXPECTED = json.loads((CASES / "expected.json").read_text())


def rows_of(source, **options):
    (table,) = mcqa_kit.convert(source, name="mine", overwrite=True, **options).tables
    return list(mcqa_kit.load(table.path))


def task(source, **options):
    columns = ("context", "question", "choices", "label")
    return [tuple(row[name] for name in columns) for row in rows_of(source, **options)]


def keywords(case):
    given = EXPECTED[case].get("options", [])
    values = given[1::2] or [True]
    return {n[2:].replace("-", "_"): v for n, v in zip(given[::2], values, strict=False)}


def written(text, name="q.csv"):
    Path(name).write_text(text, newline="")
    return name


def one(choices, answer="A", **others):
    return [{"question": "Which?", "choices": choices, "answer": answer} | others]


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_its_table_or_names_its_option(cli, case):
    expected = EXPECTED[case]
    if "options" in expected or expected.get("refused"):
        assert expected["message_names"] in cli(f"convert {CASES / case} --name x", 1).stderr
    if expected.get("refused"):
        return
    options = " ".join(f"'{each}'" for each in expected.get("options", []))
    (table,) = cli(f"convert {CASES / case} --name x {options} --json").json["tables"]
    rows = list(mcqa_kit.load(table["path"]))
    found = {
        "split": lambda: table["split"],
        "answers": lambda: [row["choices"][row["label"]] for row in rows],
        "groups": lambda: len({row["group_id"] for row in rows}),
        "span_starts": lambda: [row["span_start"] for row in rows],
        "answer_types": lambda: [row["answer_type"] for row in rows],
    }
    for key in found.keys() & expected.keys():
        assert found[key]() == expected[key]
    if first := expected.get("first"):
        row = rows[0]
        assert (row["question"], sorted(row["choices"])) == (first["question"], first["choices"])
        assert first["context_has"] in row["context"]
        assert bool(first["context_has"]) == bool(row["context"])


@given(
    case=st.sampled_from([name for name in EXPECTED if name.endswith(".csv")]),
    separator=st.sampled_from(",;|"),
    title=st.sampled_from(["", "\ufeff", "Week 3\n\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    spelling=st.sampled_from([str, str.upper, " {} ".format]),
)
def test_a_table_is_the_same_however_it_was_saved(case, separator, title, ending, spelling):
    header, first, *others = csv.reader((CASES / case).read_text().splitlines())
    text = io.StringIO()
    lines = [list(map(spelling, header)), first, [""] * len(header), [], *others]
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(lines)
    again = rows_of(written(title + text.getvalue()), **keywords(case))
    for row, clean in zip(again, rows_of(CASES / case, **keywords(case)), strict=True):
        assert row | {"meta": ""} == clean | {"meta": ""}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.replace("\n\n", "\nExplanation: It is\nplain.\n\n"),
        lambda text: "\ufeffWeek 3\n\n" + text.replace("ANSWER", "Answer").replace(") ", ". "),
    ],
)
def test_aiken_text_is_the_same_however_it_was_typed(change):
    clean = CASES / "aiken.txt"
    assert task(written(change(clean.read_text()), "q.txt")) == task(clean)


def test_an_aiken_question_without_an_answer_does_not_join_the_next():
    text = (CASES / "aiken.txt").read_text().replace("ANSWER: D\n", "")
    with pytest.raises(mcqa_kit.DataError, match="line 8: this question lacks"):
        task(written(text, "q.txt"))


@given(
    form=st.sampled_from(["({})", "{})", "{}. ", "{}: ", "[{}] ", " ({}) ", "{}、", "{} ) "]),
    keys=st.sampled_from(["ABC", "abc", "123"]),
    answer=st.sampled_from(["B", "1,000 m", None]),
)
def test_enumerators_are_removed(form, keys, answer):
    texts = ["+1.5", "1,000 m", "a spade"]
    # A ratio, such as 2: 1, is no enumerator.
    assume((form, keys) != ("{}: ", "123"))
    typed = [form.format(key) + text for key, text in zip(keys, texts, strict=True)]
    assert task(one(typed, answer or typed[1])) == [("", "Which?", texts, 1)]


@pytest.mark.parametrize(
    "texts",
    [
        ["A. thaliana", "E. coli"],
        ["1.5", "2.5", "3.5"],
        ["1:2", "2:3"],
        ["1 - 2", "2 - 3"],
        ["A - B", "B - A"],
        ["(1)(2)", "(2)(3)"],
        ["(a) and (b)", "(b) and (c)"],
        ["(a) only", "(b) only"],
        ["A.D. 100", "B.C. 100"],
        ["A.", "B."],
        ["A) x", "B) y", "none"],
        [" x", "x"],
    ],
)
def test_texts_that_look_enumerated_or_differ_in_spaces_alone_are_kept(texts):
    assert task(one(texts))[0][2] == texts


def test_initials_in_order_are_kept_in_a_file_without_enumerators():
    species = ["A. thaliana", "B. subtilis", "C. elegans"]
    assert task(one(species) + 2 * one(["x", "y"]))[0][2] == species


def test_a_long_text_under_an_unknown_name_needs_a_decision():
    passage = "The shed holds a spade that is used for the beds."
    rows = one(["x", "y"], blurb=passage)
    with pytest.raises(mcqa_kit.DataError, match="--context blurb"):
        task(rows)
    assert [task(rows, context=name)[0][0] for name in ("blurb", "none")] == [passage, ""]
    for harmless in ({"explanation": passage}, {"text": "Which? A. x B. y The answer is A"}):
        assert task(one(["x", "y"], **harmless))[0][0] == ""


def test_marks_are_told_from_choices_that_are_numbers():
    assert task(one({"A": 1, "B": 0}, "B")) == [("", "Which?", ["1", "0"], 1)]
    for choices in (
        {"7": 0, "12": 1},
        {"choices": ["7", "12"], "labels": [0, 1]},
        [{"answer": 7, "isCorrect": False}, {"answer": 12, "isCorrect": True}],
    ):
        assert task([{"question": "Which?", "choices": choices}]) == [
            ("", "Which?", ["7", "12"], 1)
        ]
    with pytest.raises(mcqa_kit.DataError, match="not the choice that is marked"):
        task(one({"spade": 0, "cork": 1}, "A"))


def test_questions_under_one_passage_are_a_group(write_json):
    answers = [{"text": "x", "label": 0}, {"text": "y", "label": 1}]
    asked = [{"question": q, "answers": answers} for q in "qr"]
    multirc = [{"idx": 0, "passage": {"text": "P.", "questions": asked}}]
    listed = [{"question": q, "options": ["x", "y"], "gold_label": 2} for q in "qr"]
    for source in (multirc, write_json("q.json", {"article": "P.", "questions": listed})):
        assert task(source) == [("P.", q, ["x", "y"], 1) for q in "qr"]
        assert len({row["group_id"] for row in rows_of(source)}) == 1


def test_options_in_a_prompt_are_parted_from_what_surrounds_them():
    rows = [{"input": "Is A. Smith tall? Options: (a) 1.5 m, (b) no\nAnswer:", "target": "(b)"}]
    assert task(rows) == [("", "Is A. Smith tall?", ["1.5 m", "no"], 1)]
    rows = [{"input": "Ann is tall.\nA. yes\nB. no\nIs she?\nAnswer: A", "target": "A"}]
    assert task(rows) == [("", "Ann is tall.\nIs she?", ["yes", "no"], 0)]


def test_a_yes_no_test_split_without_answers_gets_the_choices_of_the_others():
    asked = {"question": "wet?", "passage": "Rain."}
    mcqa_kit.convert({"train": [asked | {"answer": True}], "test": [asked]}, name="mine")
    row = mcqa_kit.load("mine", "test")[0]
    assert (row["choices"], row["label"]) == (["no", "yes"], None)


def test_files_of_one_passage_each_may_lie_in_deeper_folders_and_archives():
    for level in ("high", "middle"):
        Path("race/dev", level).mkdir(parents=True)
        shutil.copy(CASES / "race_like.json", f"race/dev/{level}/1.txt")
    for source in ("race", "race/dev", shutil.make_archive("all", "zip", "race")):
        (table,) = mcqa_kit.convert(source, name="mine", overwrite=True).tables
        assert (table.split, table.rows) == ("validation", 8)


def test_skipped_rows_are_counted_and_the_others_keep_their_numbers():
    good = one(["x", "y"])
    rows = good + one(["x"]) + good
    (table,) = mcqa_kit.convert(rows, name="mine", skip_bad_rows=True).tables
    assert (table.dropped, list(mcqa_kit.load("mine")["id"])) == (1, ["0", "2"])
    with pytest.raises(mcqa_kit.DataError, match="--quoting none"):
        task(CASES / "tsv_quotes.tsv", skip_bad_rows=True)


def test_quotes_that_a_tsv_needs_are_read_and_needless_ones_are_asked_about():
    pairs = [["a\tb", "y"], ['say "x"\nagain', "y"]]
    frame = pd.DataFrame([{"question": "Which?", "A": a, "B": b, "answer": "A"} for a, b in pairs])
    frame.to_csv("q.tsv", sep="\t")
    assert [choices for _, _, choices, _ in task("q.tsv")] == pairs
    file = written('question\tA\tB\tanswer\nWhich?\t"x"\ty\tA\n', "q.tsv")
    with pytest.raises(mcqa_kit.DataError, match=r"line 2: .*--quoting none.*--quoting csv"):
        task(file)
    assert [task(file, quoting=way)[0][2][0] for way in ("none", "csv")] == ['"x"', "x"]


def test_a_space_before_a_quoted_cell_leaves_no_quotes_in_it():
    file = written('question,A,B,answer\nWhich?, "x"," ""y""",A\n')
    assert task(file)[0][2] == ["x", '"y"']


def workbook(value, code, column=1):
    with xlsxwriter.Workbook("q.xlsx") as book:
        book.add_worksheet("notes")
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["question", "A", "B", "answer", "added"])
        sheet.write_row(1, 0, ["Which?", "x", "y", "A"])
        sheet.write(1, column, value, book.add_format({"num_format": code}))
    return "q.xlsx"


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.125, "0%", "13%"),
        (-1234.5, "#,##0.00", "-1,234.50"),
        (-5, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($5)"),
        (7, "000", "007"),
        (2.5, '0.0 "kg"', "2.5 kg"),
        (9, "[$€-407]0.00", "€9.00"),
        (0.1 + 0.2, "General", "0.3"),
        (datetime.date(2020, 1, 2), "yyyy-mm-dd", "2020-01-02"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(value, code, text):
    assert task(workbook(value, code))[0][2] == [text, "y"]


@pytest.mark.parametrize(("value", "code"), [(0.5, "# ?/?"), (datetime.date(2020, 1, 2), "d-mmm")])
def test_another_format_is_refused_with_its_cell_unless_no_model_sees_it(value, code):
    with pytest.raises(mcqa_kit.DataError, match="cell B2"):
        task(workbook(value, code))
    assert json.loads(rows_of(workbook(value, code, column=4))[0]["meta"]) == {"added": str(value)}


def test_the_python_in_a_refusal_runs(cli):
    message = cli(f"convert {CASES / 'logiqa_blocks.txt'} --name x", 1).stderr
    assert "The shed holds a spade" in message
    exec("\n".join(line.strip() for line in message.splitlines()[-3:]))
    assert mcqa_kit.load("mine")[0]["label"] == 1


def test_a_flat_span_file_is_the_same_in_every_format(write_json):
    answers = [{"text": ["noon", "at noon"], "answer_start": [13, 10]}]
    answers += [{"text": [], "answer_start": []}]
    records = [
        {"context": "It leaves at noon.", "question": "When?", "answers": a} for a in answers
    ]
    pd.DataFrame(records).to_csv("q.csv")
    for source in (records, "q.csv", write_json("q.json", records)):
        found = [(r["answer_type"], r["span_start"], len(r["references"])) for r in rows_of(source)]
        assert found == [("span", 13, 2), ("unanswerable", None, 0)]


@pytest.mark.parametrize(
    ("row", "cause"), [(",,,", None), ("Total,,,3", "is empty"), ("A cat.,Who?,dog,2", "nowhere")]
)
def test_a_faulty_row_of_a_flat_span_file_is_named_by_its_line(row, cause):
    file = written(f"context,question,text,answer_start\nA cat.,Who?,cat,2\n{row}\n")
    errors = mcqa_kit.validate(file).errors
    assert [(e.rows, cause in e.message) for e in errors] == [(["q.csv, line 3"], True)] * bool(
        cause
    )
    assert len(rows_of(file, skip_bad_rows=True)) == 1


@pytest.mark.parametrize("name", ["Correct_answer(s)_-_one", "CORRECT ANSWER\uff08S\uff09 - one"])
def test_a_note_in_a_columns_name_is_ignored_however_it_is_typed(name):
    assert task([{"question": "Which?", "choices": ["x", "y"], name: "B"}])[0][3] == 1


def test_a_reference_outside_the_context_still_counts_for_the_score():
    file = CASES / "reference_not_in_context.json"
    assert mcqa_kit.evaluate(dataset=file, predictions={"q2": "boat"}).values["em"][2] == 100
    assert list(mcqa_kit.convert(file, name="mine").tables[0].remarks.values()) == [1]
    back = mcqa_kit.convert("mine", to="squad2").path
    assert json.loads(back.read_text()) == json.loads(file.read_text())
