"""Windows, targets and decoding, with real tokenizers."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from span_files import every_span, texts
from tiny_models import MINILM
from transformers import AutoTokenizer

import mcqa_kit
from mcqa_kit.methods.readers.decoding import decode
from mcqa_kit.methods.readers.targets import make_targets
from mcqa_kit.methods.readers.windows import CONTEXT, MARKS, PARTS, WindowTokenizer
from mcqa_kit.plugins.method import HistoryTurn, ReaderInput, SpanLabel
from mcqa_kit.runner.history import gold_answers, reader_input, span_label
from mcqa_kit.spans.dialogs import dialogs_of

ROBERTA = "FacebookAI/roberta-base"
tokenizer = functools.cache(AutoTokenizer.from_pretrained)


def given_back(windows, gold):
    """Decodes the logits of a model that is sure of what it was taught."""
    logits = []
    for held, target in zip(windows.ranges, make_targets(windows, gold).target, strict=True):
        spans, flags = np.zeros((1 + len(held), 2)), np.zeros((2, 3))
        for column in range(2):
            spans[max(target[column], 0), column] = 20
            if target[2 + column] >= 0:
                flags[column, target[2 + column]] = 20
        logits.append((spans, flags))
    return decode(windows, logits, ["yesno", "followup"])


@pytest.mark.parametrize(
    ("dataset", "exact", "moved"), [("coqa", 7767, 149), ("quac", 31, 0), ("squad2", 2908, 2)]
)
def test_gold_targets_come_back_through_windows(data, dataset, exact, moved):
    dialogs = dialogs_of(mcqa_kit.load(dataset, "validation").to_list())
    rows = [row for dialog in dialogs for row in dialog]
    spans = gold_answers([rows])
    turns = [reader_input(dialog, n, 2, spans) for dialog in dialogs for n in range(len(dialog))]
    encoded = WindowTokenizer(tokenizer(MINILM), 192, 48, joint=True).encode(turns)
    offsets = functools.cache(
        lambda text: tokenizer(MINILM)(text, return_offsets_mapping=True)["offset_mapping"][1:-1]
    )
    counts = {True: 0, False: 0}
    for row, windows in zip(rows, encoded, strict=True):
        gold = span_label(row, {"yesno", "followup"})
        found = given_back(windows, gold)
        assert (found.yesno, found.followup) == (gold.yesno, gold.followup or found.followup)
        if gold.span is None:
            assert found.span is None
            continue
        touched = [
            t for t in offsets(row["context"]) if t[0] < gold.span[1] and t[1] > gold.span[0]
        ]
        assert found.span == (touched[0][0], touched[-1][1])
        counts[found.span == gold.span] += 1
    assert (counts[True], counts[False]) == (exact, moved)


@pytest.mark.parametrize("name", [MINILM, ROBERTA])
@given(texts, st.integers(8, 24), st.integers(0, 30), st.booleans(), st.data())
def test_any_run_of_words_comes_back_from_any_windows(name, text, length, overlap, joint, data):
    span = data.draw(st.sampled_from(every_span(text)))
    windowing = WindowTokenizer(tokenizer(name), length, overlap, joint)
    (windows,) = windowing.encode([ReaderInput(text, "Who saw [SEP] the </s> cat, and when?")])
    assert given_back(windows, SpanLabel(True, span)).span == span
    assert {n for held in windows.ranges for n in held} == set(range(len(windows.passage.ids)))
    assert not joint or max(each.shape[1] for each in windows.sequences) <= length


@pytest.mark.parametrize("joint", [True, False])
def test_a_turns_features_hold_nothing_of_its_own_answer_or_a_later_one(joint):
    dialog = dialogs_of(mcqa_kit.load("sample_dialogs", "validation").to_list())[0]
    windowing = WindowTokenizer(tokenizer(MINILM), 64, 16, joint)

    def features(rows, turn):
        spans = gold_answers([rows])
        return np.hstack(windowing.encode([reader_input(rows, turn, 3, spans)])[0].sequences)

    other = {"answer": "Fog", "answer_type": "no", "span_start": 130, "span_end": 133}
    other |= {"references": [], "followup": "n", "meta": "{}"}
    for turn in range(len(dialog)):
        later = [row | other | {"question": "What else?"} for row in dialog[turn + 1 :]]
        changed = [*dialog[:turn], dialog[turn] | other, *later]
        assert np.array_equal(features(dialog, turn), features(changed, turn))
        if later:
            changed = [*changed[: turn + 1], *dialog[turn + 1 :]]
            assert not np.array_equal(features(dialog, turn + 1), features(changed, turn + 1))


def test_earlier_answers_and_questions_are_marked_by_how_far_back_they_lie():
    history = [
        HistoryTurn("Who?", (0, 7)),
        HistoryTurn("Then?", None),
        HistoryTurn("Where?", (4, 11)),
    ]
    turn = ReaderInput("the cat sat down", "Why?", history, 5)
    ((sequence,),) = (
        w.sequences for w in WindowTokenizer(tokenizer(MINILM), 64, 8, True).encode([turn])
    )
    assert (
        sequence[0].tolist() == tokenizer(MINILM)("Why? Where? Then? Who?", turn.context).input_ids
    )
    assert sequence[MARKS, sequence[PARTS] == CONTEXT].tolist() == [4, 5, 1, 0]
    assert sequence[MARKS, sequence[PARTS] == 6].tolist() == [0, 0, 1, 1, 2, 2, 4, 4]


@given(st.integers(1, 90), st.integers(0, 2**32))
def test_the_best_span_is_that_of_a_search_through_all(count, seed):
    (windows,) = WindowTokenizer(tokenizer(MINILM), 128, 0, True).encode(
        [ReaderInput("a " * count, "Why?")]
    )
    spans = np.random.default_rng(seed).normal(0, 9, (count + 1, 2))
    score, first, last = max(
        (spans[1 + a, 0] + spans[1 + b, 1] - np.log(100) * (b - a >= 40), a, b)
        for a in range(count)
        for b in range(a, count)
    )
    logits, best = [(spans, np.zeros((2, 3)))], (2 * first, 2 * last + 1)
    assert decode(windows, logits, [], always_answer=True).span == best
    assert decode(windows, logits, []).span == (best if score > spans[0].sum() else None)


def test_a_reader_that_is_unsure_where_the_answer_lies_still_answers():
    """No answer has a quarter of the probability, and each of sixty tokens has far less."""
    (windows,) = WindowTokenizer(tokenizer(MINILM), 128, 0, True).encode(
        [ReaderInput("a " * 60, "Why?")]
    )
    logits = [(np.log([[0.25] * 2] + [[0.75 / 60] * 2] * 60), np.zeros((2, 3)))]
    found = decode(windows, logits, [], marginal=True)
    assert (found.span is not None, found.no_answer_probability) == (True, pytest.approx(0.25))
    assert decode(windows, logits, []).span is None
