import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from tiny_models import MINILM

import mcqa_kit

PIECES = [
    "a",
    "The",
    "cat",
    "cat",
    "3.5",
    "1,0",
    "it's",
    "-",
    ".",
    " ",
    " ",
    " ",
    "\n",
    "-\n",
    ",",
    "&amp;",
    "_",
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(
    st.characters(max_codepoint=127), max_size=20
)


def measured(own_table, pairs, metrics="bleu,rouge_l", **options):
    table = own_table("pairs.parquet", [{"choices": list(pair)} for pair in pairs])
    return mcqa_kit.similarity(table, metrics=metrics, **options).results[0]


@given(pairs=st.lists(st.tuples(texts, texts).filter(lambda p: p[0] != p[1]), min_size=5))
def test_on_ascii_both_metrics_equal_their_libraries(own_table, pairs):
    values = measured(own_table, pairs).values
    bleu, rouge = sacrebleu.BLEU(effective_order=True), RougeScorer(["rougeL"])
    assert values["bleu"] == pytest.approx([bleu.sentence_score(b, [a]).score for a, b in pairs])
    assert values["rouge_l"] == pytest.approx(
        [100 * rouge.score(a, b)["rougeL"].fmeasure for a, b in pairs]
    )


@pytest.mark.parametrize(
    "pair",
    [
        ("кошка спит на диване", "кошка спит на полу"),
        ("我喝热茶", "我喝热水"),
        ("बिल्ली घर में है", "बिल्ली घर में थी"),
        ("le café est chaud", "le cafe\u0301 est froid"),
    ],
)
def test_the_words_of_every_script_count(own_table, pair):
    result = measured(own_table, [pair])
    assert result.rouge_l == 75
    assert result.bleu == pytest.approx(sacrebleu.sentence_bleu("a b c d", ["a b c e"]).score)


def test_embedding_is_the_cosine_that_sentence_transformers_gives(own_table):
    from sentence_transformers import SentenceTransformer

    pairs = [("a red door", "a crimson gate"), ("rain", "tax law " * 400), ("", "something")]
    model = SentenceTransformer(MINILM)
    right, wrong = (model.encode(list(side)) for side in zip(*pairs, strict=True))
    values = measured(own_table, pairs, "embedding", model=MINILM, precision="float32").values
    expected = (100 * model.similarity_pairwise(right, wrong)).tolist()
    assert values["embedding"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "pairs", "bleu", "rouge_l"),
    [
        ("piqa", 1838, 57.79, 73.77),
        ("abductive_nli", 1532, 10.17, 23.86),
        ("siqa", 3903, 5.76, 10.17),
        ("commonsense_qa", 4860, 0.97, 1.07),
        ("cosmosqa", 8955, 12.57, 24.32),
        ("qasc", 6482, 1.44, 1.95),
    ],
)
def test_real_datasets_give_the_libraries_means(data, name, pairs, bleu, rouge_l):
    (result,) = mcqa_kit.similarity(name, metrics="bleu,rouge_l").results
    assert (result.pairs, result.bleu, result.rouge_l) == pytest.approx(
        (pairs, bleu, rouge_l), abs=0.05
    )


@pytest.mark.slow
def test_mpnet_gives_the_librarys_mean_on_commonsense_qa(data):
    (result,) = mcqa_kit.similarity("commonsense_qa", metrics="embedding").results
    assert result.embedding == pytest.approx(30.78, abs=0.05)
