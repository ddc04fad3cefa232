import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import FAMILIES
from transformers import AutoTokenizer

from mcqa_kit.engine.tokenization import ChoiceTokenizer

texts = st.lists(st.sampled_from(["a", "cat", "Über", "😀", " ", " ", ".", "\n"]), max_size=30).map(
    "".join
)


@pytest.fixture(scope="module", params=FAMILIES)
def tokenizer(request, tiny):
    return AutoTokenizer.from_pretrained(tiny(request.param))


def encoded(tokenizer, limit, context, question, choices):
    row = {"context": context, "question": question, "choices": choices}
    return [
        tokens[0].tolist()
        for tokens in ChoiceTokenizer(tokenizer, limit).encode([row]).questions[0]
    ]


@given(question=texts.filter(str.strip), choice=texts.filter(str.strip))
def test_a_sequence_is_the_tokenizers_own_pair(tokenizer, question, choice):
    expected = tokenizer(question, choice if tokenizer.sep_token else f" {choice}")["input_ids"]
    assert encoded(tokenizer, 512, "", question, [choice]) == [expected]


@given(texts, texts, st.lists(texts, min_size=2, max_size=4), st.integers(8, 40))
def test_no_sequence_passes_the_limit(tokenizer, context, question, choices, limit):
    assert max(map(len, encoded(tokenizer, limit, context, question, choices))) <= limit


def test_the_question_and_the_choice_outlast_the_context(tokenizer):
    (ids,) = encoded(tokenizer, 24, "start " + "filler " * 99, "which one", ["this answer"])
    text = tokenizer.decode(ids)
    assert all(part in text for part in ("start", "which one", "this answer"))


def test_special_tokens_in_a_text_are_ordinary_text(tokenizer):
    marks = "[SEP] </s> <|endoftext|> [CLS]"
    plain, marked = encoded(tokenizer, 512, "", "q", ["x", marks])
    special = set(tokenizer.all_special_ids)
    assert [n for n in marked if n in special] == [n for n in plain if n in special]
