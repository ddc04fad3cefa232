import pytest

from mcqa_kit.evaluation.answer_parsing import parse_choice

TOOLS = ["kettle", "spade", "pillow", "A. thaliana"]


@pytest.mark.parametrize(
    ("text", "position"),
    [
        *[(text, 1) for text in ("B", " b\n", "B.", "(b) spade", "B) spade", "**B**", "Option B")],
        *[(text, 1) for text in ("The answer is B.", "Answer: (B)", r"So $\boxed{\text{B}}$")],
        *[(text, 1) for text in ("Spade.", "The answer is spade", "B\n\nQuestion: Which one?")],
        ("The answer is A. No, the answer is C, since it is soft.", 2),
        ("<think>The answer is A.</think>B", 1),
        ("The correct answer is A because it boils.", 0),
        ("B. A spade digs.", 1),
        ("A. thaliana", 3),
        *[(text, None) for text in ("", "E", "N/A", "A or B", "B or C", "(A) and (B)", "A, B")],
        *[(text, None) for text in ("A spade digs.", "I think so", "The answer is a tool.")],
        *[(text, None) for text in ("(A) spade", "[invalid]", "<think>The answer is A.", "1")],
    ],
)
def test_a_generated_text_names_one_choice_or_none(text, position):
    assert parse_choice(text, TOOLS) == position


def test_a_letter_is_a_position_before_it_is_a_choices_text():
    assert [parse_choice(text, ["B", "A", "O"]) for text in ("A", "B.", "O")] == [0, 1, 2]


def test_a_text_that_runs_on_into_another_question_keeps_its_own_answer():
    assert parse_choice("B\n\nQuestion: And now?\nAnswer: A", ["x", "y"]) == 1
    assert parse_choice("Let me see.\nQuestion: Which?\nAnswer: A", ["x", "y"]) == 0
