"""No text that a question needs is left out of its row, or changed, without a word."""

import json
from pathlib import Path

import pandas as pd
import pytest

import mcqa_kit

PASSAGE = "Mira went to the market and bought a spade for the garden."
TOOLS = {"choices": ["cork", "spade"], "answer": "B"}
ASKED = {"question": "What did she buy?"} | TOOLS


def task(source, **options):
    (table,) = mcqa_kit.convert(source, name="mine", overwrite=True, **options).tables
    columns = ("context", "question", "choices", "label")
    return [tuple(row[name] for name in columns) for row in mcqa_kit.load(table.path)]


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.mark.parametrize(
    "record",
    [
        {"text": "What did she buy?", "scenario": PASSAGE} | TOOLS,
        {"premise": PASSAGE, "hypothesis": "What did she buy?"} | TOOLS,
        {"premise": PASSAGE, "ask-for": "What did she buy?"} | TOOLS,
        {"text": PASSAGE, "questions": [{"text": "What did she buy?"} | TOOLS]},
        {"text": PASSAGE, "questions": [{"title": "What did she buy?"} | TOOLS]},
        {"question": PASSAGE, "parts": [ASKED]},
        {"context": PASSAGE, "questions": [ASKED | {"context": ""}]},
        {"reading": PASSAGE, "questions": [ASKED]},
    ],
)
def test_both_the_passage_and_the_question_reach_the_row(record):
    expected = [(PASSAGE, "What did she buy?", ["cork", "spade"], 1)]
    assert task(written("quiz.json", json.dumps(record))) == expected


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (ASKED | {"source_text": PASSAGE}, "--context source_text"),
        (ASKED | {"stage": PASSAGE}, "--context stage"),
        (ASKED | {"doc": {"title": "Market", "body": PASSAGE}}, "--context doc"),
        (ASKED | {"context": "", "text": PASSAGE}, "text could be the passage"),
        (TOOLS | {"context": PASSAGE, "item": "What did she buy?"}, "--question item"),
        ({"context": PASSAGE, "question": "What?", "answers": ["a spade", "spade"]}, "offsets"),
        ({"sent": "Cork floats.", "label": "True"}, "name it with --question"),
    ],
)
def test_a_text_of_unclear_meaning_is_refused_with_its_cure(record, named):
    with pytest.raises(mcqa_kit.DataError, match=named):
        task([record])


def test_a_question_can_be_declined():
    record = TOOLS | {"context": PASSAGE, "item": "What did she buy?"}
    assert task([record], question="none") == [(PASSAGE, "", ["cork", "spade"], 1)]


def test_a_passage_with_as_many_sentences_as_questions_stays_whole():
    record = {"article": ["It rained.", "Mira dug."], "questions": ["Who?", "What?"]}
    record |= {"options": [["Mira", "Jo"], ["sun", "rain"]], "answers": ["A", "B"]}
    assert [row[0] for row in task([record])] == ["It rained.\nMira dug."] * 2
    with pytest.raises(mcqa_kit.DataError):
        task([record | {"answers": ["A"]}])


@pytest.mark.parametrize("name", ["candidate", "choice", "answer"])
def test_a_row_for_each_candidate_shows_the_candidate(name):
    path = written(
        "quiz.tsv", "It rained.\tHow long?\tan hour\tyes\nIt rained.\tHow long?\t9 years\tno\n"
    )
    assert task(path, header=f"context,question,{name},label") == [
        ("It rained.", "How long?\nan hour", ["no", "yes"], 1),
        ("It rained.", "How long?\n9 years", ["no", "yes"], 0),
    ]


def test_a_candidate_under_an_unknown_name_is_not_lost():
    asked = {"context": "It rained.", "question": "How long?"}
    rows = [asked | {"span": "an hour", "label": "yes"}, asked | {"span": "9 years", "label": "no"}]
    with pytest.raises(mcqa_kit.DataError, match="--context context,span"):
        task(rows)
    assert task(rows, context="context,span")[0][0] == "It rained.\nan hour"


def test_an_instruction_is_read_and_its_worked_output_is_not():
    asked = {"instruction": "Which floats? Answer Choices: (A) lead (B) cork", "input": ""}
    both = {"instruction": "Pick a tool.", "input": "Which digs? (A) spade (B) cork"}
    output = {"output": "It is lighter than water, so that must be the one."}
    assert task([asked | output | {"answer": "B"}, both | output | {"answer": "A"}]) == [
        ("", "Which floats?", ["lead", "cork"], 1),
        ("", "Pick a tool.\nWhich digs?", ["spade", "cork"], 0),
    ]


def test_numbered_statements_above_the_choices_stay_in_the_question():
    stem = "Consider:\n1. Cork floats.\n2. Lead floats.\nWhich is true?"
    record = {"question": f"{stem} (A) 1 only (B) 2 only", "answer": "A"}
    assert task([record]) == [("", stem, ["1 only", "2 only"], 0)]


@pytest.mark.parametrize(
    "choices", [["1. Mai", "2. Mai"], ["A:B", "B:C"], ["1、2", "2、3"], ["(1) alone", "(2) alone"]]
)
def test_real_texts_that_start_like_enumerators_stay_in_a_plain_file(choices):
    assert task([ASKED | {"choices": choices}, ASKED, ASKED])[0][2] == choices


@pytest.mark.parametrize("texts", [["1", "2", "3"], ["x", "y", "z"]])
def test_marks_are_not_taken_for_choices_where_the_texts_are_short(texts):
    record = {"question": "Which?", "options": dict(zip(texts, [0, 1, 0], strict=True))}
    assert task([record]) == [("", "Which?", texts, 1)]


def test_the_word_hidden_is_a_hidden_label():
    assert task([ASKED | {"answer": "hidden"}])[0][3] is None


def test_questions_without_spaces_need_no_header():
    path = written("quiz.csv", "水に浮くのは？,鉛,コルク,鉄,石,B\n")
    assert task(path)[0][2:] == (["鉛", "コルク", "鉄", "石"], 1)


def test_a_column_named_only_by_a_note_takes_no_role():
    path = written("quiz.csv", "question,A,B,answer,(checked)\nWhich?,lead,cork,B,x\n")
    assert task(path) == [("", "Which?", ["lead", "cork"], 1)]


def test_a_refusal_shows_the_header_above_an_unnamed_index():
    path = written("quiz.csv", ",start,ending1,ending2,label\n0,It floats,lead,cork,1\n")
    with pytest.raises(mcqa_kit.DataError, match=r"line 1: no question .*'start'"):
        task(path)


def test_an_empty_cell_does_not_mark_a_frames_numbers():
    frame = pd.DataFrame({"question": ["a?", "b?"], "A": [1, 2], "B": [3, 4], "C": [5, None]})
    assert task(frame.assign(answer=["C", "A"]))[0][2] == ["1", "3", "5"]


def test_an_index_of_predictions_is_not_ignored():
    rows = [ASKED | {"id": f"q{n}", "answer": each} for n, each in enumerate("AABB")]
    by_id = pd.DataFrame({"prediction": list("BBAA")}, index=["q3", "q2", "q1", "q0"])
    assert mcqa_kit.evaluate(dataset=rows, predictions=by_id).accuracy == 100
    shuffled = by_id.set_axis([3, 2, 1, 0])
    for given in (shuffled, shuffled["prediction"]):
        with pytest.raises(mcqa_kit.DataError, match="sort_index"):
            mcqa_kit.evaluate(dataset=rows, predictions=given)
        assert mcqa_kit.evaluate(dataset=rows, predictions=given.sort_index()).accuracy == 100
