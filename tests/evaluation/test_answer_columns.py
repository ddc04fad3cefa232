"""`compare` reads a plain CSV file by column, and must find what it finds line by line."""

from pathlib import Path
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import mcqa_kit
from mcqa_kit.experiments import comparison

CHOICES = [["x", "y"], ["x", "y", "z"], ["1", "0", "2"], ["B", "A", "C", "D"], ["x", "y", "z"]]
ANSWERS = [st.sampled_from(each) for each in ("AB", "ab", "01", "12", "ABC", ["A", "A B", "", "x"])]


def outcome():
    try:
        found = mcqa_kit.compare("a.csv", "b.csv", dataset="t.parquet")
    except mcqa_kit.DataError as error:
        return str(error)
    return found.as_json(), found.by_row().to_json()


@settings(max_examples=40)
@given(
    answers=st.one_of([st.lists(each, min_size=5, max_size=5) for each in ANSWERS]),
    ids=st.permutations("01234") | st.just("01244"),
    blank=st.booleans(),
)
def test_both_ways_agree(own_table, answers, ids, blank):
    rows = [{"choices": each, "label": n % 2} for n, each in enumerate(CHOICES)]
    rows[0]["choices"] = ["x", " " if blank else "y"]
    own_table("t.parquet", rows)
    lines = (f"{key},{answer}\n" for key, answer in zip(ids, answers, strict=True))
    Path("a.csv").write_text("id,prediction\n" + "".join(lines))
    Path("b.csv").write_text("id,prediction\r\n" + "".join(f"{n},B\r\n" for n in range(5)))
    fast = outcome()
    with mock.patch.object(comparison, "read_answer_columns", return_value=None):
        assert fast == outcome()


def test_a_plain_file_is_not_read_line_by_line():
    for name in "AB":
        lines = "".join(f"{n},{name}\n" for n in reversed(range(120)))
        Path(f"{name}.csv").write_text(f"id,prediction\n{lines}")
    with mock.patch.object(comparison, "evaluate_choices", side_effect=AssertionError):
        found = mcqa_kit.compare("A.csv", "B.csv", dataset="sample")
    assert (found.only_a, found.only_b) == (30, 49)
