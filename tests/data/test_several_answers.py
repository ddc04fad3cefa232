import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

import mcqa_kit


@st.composite
def questions(draw):
    choices = draw(st.lists(st.sampled_from("abcdefg"), min_size=2, max_size=8))
    correct = draw(st.lists(st.integers(0, len(choices) - 1), min_size=1, unique=True))
    return record(choices, correct)


def record(choices, correct):
    fixed = {"ID": "d", "Dialogue": ["A: Hello."], "Target": "Hello.", "Question": "Why?"}
    return fixed | {"Choices": choices, "Correct Answers": correct}


def expanded(source, **options):
    (table,) = mcqa_kit.convert("cicero_v2", source=source, **options).tables
    return [(row["choices"], row["label"]) for row in pq.read_table(table.path).to_pylist()]


@given(question=questions(), repeats=st.booleans())
def test_each_correct_answer_gets_a_row_with_only_wrong_texts_beside_it(
    write_jsonl, question, repeats
):
    right = [question["Choices"][n] for n in question["Correct Answers"]]
    wrong = set(question["Choices"]) - set(right)
    rows = expanded(write_jsonl("val.json", [record(["x", "y"], [0]), question]), repeats=repeats)
    assert [choices[label] for choices, label in rows[1:]] == (right if wrong else [])
    for choices, label in rows[1:]:
        others = choices[:label] + choices[label + 1 :]
        assert set(others) <= wrong
        assert len(set(others)) == min(3, len(wrong))
        assert len(others) == (3 if repeats else len(set(others)))


@given(before=st.lists(questions(), max_size=3), seed=st.integers(0, 99))
def test_a_rows_draw_does_not_depend_on_other_rows(write_jsonl, before, seed):
    question = record(list("uvwxyz"), [1])
    alone = expanded(write_jsonl("val.json", [question]), seed=seed)
    assert expanded(write_jsonl("val.json", [*before, question]), seed=seed)[-1:] == alone
