"""`cloze`, `letters` and `generate` on this machine. Expected scores are transformers' own loss."""

import functools
import itertools
import random
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers.processors import TemplateProcessing
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

import mcqa_kit
from mcqa_kit.engine.fast.prefix_tree import ARCHITECTURES, PrefixTree
from mcqa_kit.engine.hardware import Hardware, choose_hardware
from mcqa_kit.engine.language_model import LanguageModel, PromptTokenizer
from mcqa_kit.methods.language_models.likelihood import Letters
from mcqa_kit.plugins import TrainOptions

GPT2 = "distilbert/distilgpt2"
SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "initializer_range": 0.2,
}
CHAT = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<|endoftext|>{% endfor %}<assistant>"
ROWS = [
    {
        "context": "Tea is hot.",
        "question": "What is hot?",
        "choices": ["the tea", "the ice", "x"],
        "label": 0,
    },
    {
        "context": "Tea is hot.",
        "question": "What is it?",
        "choices": ["cold", "hot {question}"],
        "label": 1,
    },
    {
        "context": "",
        "question": "Say <|endoftext|> twice ",
        "choices": ["no", "yes", "no"],
        "label": 1,
    },
]


@pytest.fixture(scope="session")
def decoder(tmp_path_factory):
    @functools.cache
    def build(family="llama", **changes):
        tokenizer = AutoTokenizer.from_pretrained(GPT2)
        tokenizer.chat_template = CHAT
        settings = SIZE | {"vocab_size": len(tokenizer), "pad_token_id": None} | changes
        settings |= {
            "intermediate_size": 48,
            "num_key_value_heads": 1 + (family in ("gpt2", "gpt_neox")),
        }
        config = AutoConfig.for_model(family, bos_token_id=50256, eos_token_id=50256, **settings)
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp(family)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return build


@pytest.fixture
def quiz():
    train = [
        {"question": f"Is {n} odd?", "choices": ["no", "yes"], "label": n % 2} for n in range(9)
    ]
    mcqa_kit.convert({"train": [*train, ROWS[0]], "validation": ROWS}, name="quiz", labels="0")
    return "quiz"


def scores(result):
    return pd.read_parquet(result.run / "scores")


def loglikelihood(folder, prompt, continuation, special=False):
    tokenizer, model = (
        AutoTokenizer.from_pretrained(folder),
        AutoModelForCausalLM.from_pretrained(folder),
    )
    start, whole = (
        tokenizer.encode(each, split_special_tokens=not special)
        for each in (prompt, prompt + continuation)
    )
    labels = torch.tensor([[-100] * len(start) + whole[len(start) :]])
    return -model(torch.tensor([whole]), labels=labels).loss.item() * (len(whole) - len(start))


def prompt_of(model, dataset, method="cloze", **options):
    return mcqa_kit.evaluate(model, dataset, method=method, dry_run=True, **options).prompt


@pytest.mark.parametrize("engine", ["auto", "plain"])
def test_cloze_gives_each_choices_loglikelihood(decoder, quiz, engine):
    result = mcqa_kit.evaluate(decoder(), quiz, method="cloze", engine=engine)
    prompts = [
        "Tea is hot.\nQuestion: What is hot?\nAnswer:",
        "Tea is hot.\nQuestion: What is it?\nAnswer:",
    ]
    prompts.append("Question: Say <|endoftext|> twice \nAnswer:")
    expected = [
        [loglikelihood(decoder(), p, f" {c}") for c in r["choices"]]
        for p, r in zip(prompts, ROWS, strict=True)
    ]
    assert list(scores(result).scores.explode()) == pytest.approx(
        [v for each in expected for v in each], abs=1e-3
    )
    per_character = [
        [v / len(c) for v, c in zip(each, r["choices"], strict=True)]
        for each, r in zip(expected, ROWS, strict=True)
    ]
    right = [
        each.index(max(each)) == r["label"] for each, r in zip(per_character, ROWS, strict=True)
    ]
    assert result.accuracy_norm == pytest.approx(100 * sum(right) / 3)
    assert "float32" in result.signature


def test_normalization_changes_the_stored_scores(decoder, quiz):
    raw, characters, tokens, pmi = (
        scores(mcqa_kit.evaluate(decoder(), quiz, method="cloze", normalize=way)).scores[0][0]
        for way in ("none", "characters", "tokens", "pmi")
    )
    alone = loglikelihood(decoder(), "<|endoftext|>", " the tea", special=True)
    assert (characters, tokens, pmi) == pytest.approx((raw / 7, raw / 2, raw - alone), abs=1e-3)


@pytest.mark.parametrize("family", [*ARCHITECTURES, "opt"])
def test_shared_prefixes_give_the_plain_scores(decoder, family):
    folder, exact = str(decoder(family)), {"precision": "float32"}
    fast, plain = (
        LanguageModel(folder, choose_hardware(engine=e, **exact), TrainOptions())
        for e in ("auto", "plain")
    )
    assert (fast.shares_prefixes, plain.shares_prefixes) == (family != "opt", False)
    draw = random.Random(0)
    starts = [[draw.randrange(9) for _ in range(length)] for length in (1, 40, 130)]
    requests = [
        (
            draw.choice(starts) + draw.choices(range(3), k=draw.randrange(3)),
            draw.choices(range(3), k=draw.randrange(5)),
        )
        for _ in range(30)
    ]
    fast._max_tokens = 110
    assert fast.loglikelihoods(requests) == pytest.approx(plain.loglikelihoods(requests), abs=1e-3)


def test_a_sliding_window_is_left_to_the_plain_path(decoder):
    model = LanguageModel(
        str(decoder("mistral", sliding_window=8)), choose_hardware(), TrainOptions()
    )
    assert not model.shares_prefixes


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=9))
def test_a_tree_has_one_node_for_each_prefix(sequences):
    tree = PrefixTree(sequences)
    prefixes = {
        tuple(each[: n + 1]): path[n]
        for each, path in zip(sequences, tree.paths, strict=True)
        for n in range(len(each))
    }
    assert sorted(prefixes.values()) == list(range(tree.size))
    for (a, first), (b, second) in itertools.product(prefixes.items(), repeat=2):
        assert (first <= second < tree.ends[first]) == (b[: len(a)] == a)


def test_an_encoder_decoder_scores_and_generates(quiz):
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    size = {
        "d_model": 16,
        "d_ff": 16,
        "d_kv": 8,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 0,
    }
    model = AutoModelForSeq2SeqLM.from_config(
        AutoConfig.for_model("t5", vocab_size=len(tokenizer), **size)
    ).eval()
    model.save_pretrained("t5"), tokenizer.save_pretrained("t5")
    ids, labels = (torch.tensor([tokenizer.encode(t)]) for t in (prompt_of("t5", quiz), " the ice"))
    found = scores(mcqa_kit.evaluate("t5", quiz, method="cloze")).scores[0][1]
    assert found == pytest.approx(-2 * model(ids, labels=labels).loss.item(), abs=1e-3)
    assert (
        len(scores(mcqa_kit.evaluate("t5", quiz, method="generate", max_new_tokens=2)).generated)
        == 3
    )


def test_a_masked_language_model_is_refused(tiny, quiz):
    with pytest.raises(mcqa_kit.ModelError, match="left to right"):
        mcqa_kit.evaluate(tiny(), quiz, method="cloze")


def test_letters_shows_a_repeated_choice_once_and_rotates(decoder, quiz):
    result = mcqa_kit.evaluate(decoder(), quiz, method="letters", rotate=True)
    prompts = [
        f"Question: Say <|endoftext|> twice\nA. {a}\nB. {b}\nAnswer:"
        for a, b in (("no", "yes"), ("yes", "no"))
    ]
    (a, b), turned = ([loglikelihood(decoder(), each, f" {x}") for x in "AB"] for each in prompts)
    row = scores(result).iloc[2]
    assert list(row.scores) == pytest.approx([a, b, a], abs=1e-3)
    assert list(row.rotation_predictions) == [int(b > a), int(turned[0] > turned[1])]
    assert result.metrics["accuracy_all_rotations"] <= result.metrics["accuracy_mean_rotation"]


def test_a_model_that_always_says_a_has_the_greatest_bias():
    row = {
        "label": 1,
        "rotation_letters": [0] * 4,
        "rotation_predictions": [0, 1, 2, 3],
        "rotation_keys": [0, 1, 2, 3],
    }
    found = Letters(rotate=True).summarize([row])
    assert [
        found[k] for k in ("accuracy_mean_rotation", "accuracy_all_rotations", "position_bias")
    ] == [25, 0, 75]


def test_examples_follow_the_seed_and_never_come_from_the_questions_group(decoder, quiz):
    first, again, other = (prompt_of(decoder(), quiz, shots=9, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert (
        first.count("Tea is hot"),
        first.count("odd?\nAnswer: yes\n\n"),
        first.count("odd?\nAnswer: no\n\n"),
    ) == (1, 4, 5)
    with pytest.raises(mcqa_kit.UsageError, match="only 9 questions outside"):
        prompt_of(decoder(), quiz, shots=10)
    fixed, own = (
        mcqa_kit.evaluate(decoder(), quiz, method="cloze", shots=2, shots_per_question=each)
        for each in (False, True)
    )
    expected = loglikelihood(decoder(), prompt_of(decoder(), quiz, shots=2), " x")
    assert scores(fixed).scores[0][2] == pytest.approx(expected, abs=1e-3)
    assert "|shots-from:quiz/train@" in fixed.signature
    assert fixed.run != own.run


def test_a_long_prompt_loses_whole_examples_first(decoder, quiz):
    none, crowded, short = (
        mcqa_kit.evaluate(decoder(), quiz, method="cloze", shots=shots, max_length=length)
        for shots, length in ((0, 99), (3, 21), (3, 8))
    )
    assert list(scores(crowded).scores[0]) == pytest.approx(list(scores(none).scores[0]), abs=1e-3)
    codes = [
        {notice.code for notice in each.notices} & {"dropped_shots", "truncated"}
        for each in (none, crowded, short)
    ]
    assert codes == [set(), {"dropped_shots"}, {"dropped_shots", "truncated"}]


def test_a_chat_template_makes_examples_turns(decoder, quiz):
    prompt = prompt_of(decoder(), quiz, chat=True, shots=1, prompt=r"{question}\nSo?")
    assert re.fullmatch(
        r"<user>Is \d odd\?\nSo\?<\|endoftext\|><assistant>(yes|no)<\|endoftext\|>"
        r"<user>What is hot\?\nSo\?<\|endoftext\|><assistant>",
        prompt,
    )
    result = mcqa_kit.evaluate(
        decoder(), quiz, method="cloze", chat=True, shots=1, prompt=r"{question}\nSo?"
    )
    assert scores(result).scores[0][0] == pytest.approx(
        loglikelihood(decoder(), prompt, "the tea", special=True), abs=1e-3
    )


@pytest.mark.parametrize(
    ("dataset", "start", "end"),
    [
        ("piqa", "Question: How do I ready a guinea pig", "occupants?\nAnswer:"),
        ("siqa", "Q: Tracy didn't go home", "before this?\nA:"),
        (
            "coqa",
            "Once upon a time",
            "Where did she live?\n\nA: in a barn\n\nQ: Did she live alone?\n\nA:",
        ),
        ("squad2", "Title: Normans\n\nBackground: The Normans", "originate?\n\nAnswer:"),
    ],
)
def test_prompts_are_the_harnesss(data, dataset, start, end):
    prompt = prompt_of(GPT2, dataset, "cloze" if dataset in ("piqa", "siqa") else "generate")
    assert (prompt[: len(start)], prompt[-len(end) :]) == (start, end)


def test_generate_keeps_the_text_that_the_model_writes(quiz):
    result = mcqa_kit.evaluate(GPT2, quiz, method="generate", max_new_tokens=3)
    ids = AutoTokenizer.from_pretrained(GPT2)(
        prompt_of(GPT2, quiz, "generate"), return_tensors="pt"
    )
    output = AutoModelForCausalLM.from_pretrained(GPT2).generate(
        **ids, max_new_tokens=3, do_sample=False
    )
    expected = AutoTokenizer.from_pretrained(GPT2).decode(output[0, -3:])
    assert (
        scores(result).generated[0].strip().partition("\n")[0]
        == expected.strip().partition("\n")[0]
    )
    assert (result.map_at_3, result.calibration_error) == (None, None)


def test_an_interrupted_evaluation_resumes(decoder, monkeypatch):
    monkeypatch.setattr("mcqa_kit.methods.language_models.sessions._SCORED_AT_ONCE", 50)
    whole = mcqa_kit.evaluate(decoder(), "sample", method="cloze", out="whole")
    calls, score = [], LanguageModel.loglikelihoods

    def interrupted(self, requests):
        calls.append(len(requests))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return score(self, requests)

    monkeypatch.setattr(LanguageModel, "loglikelihoods", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mcqa_kit.evaluate(decoder(), "sample", method="cloze", out="run")
    resumed = mcqa_kit.evaluate(decoder(), "sample", method="cloze", out="run")
    assert calls == [150, 150, 150, 60]
    pd.testing.assert_frame_equal(scores(resumed), scores(whole), check_exact=True)
    assert not list(Path().rglob("*.journal"))


def test_a_study_sets_a_language_model_beside_score_and_team(decoder, tiny, cli):
    line = f"study sample_near --model {tiny()} --language-model {decoder()} --epochs 1 --limit 8"
    found = cli(f"{line} --eval-limit 40 --seeds 2 --metrics bleu --json").json
    assert [(each["baseline"], each["method"], each["n"]) for each in found["results"]] == [
        ("score", "team", 40),
        ("score", "cloze", 40),
    ]
    (run,) = Path("mcqa_work/runs").glob("sample_near-cloze-*")
    assert (
        cli(f"evaluate {run} --eval-limit 40 --json").json["accuracy"]
        == found["results"][1]["cloze"]
    )
    assert (
        cli(f"predict {run} --json").json["scores"]["accuracy"]
        == cli(f"evaluate {run} --json").json["accuracy"]
    )
    assert mcqa_kit.load_run(run).ask("Which?", ["a", "b"]).position in (0, 1)
    assert "--language-model" in cli("study sample --methods score,cloze", status=2).stderr


def test_examples_follow_a_change_to_the_users_train_file(decoder):
    def write(split, word):
        lines = "".join(f"{word} {n}?,x,y,{'AB'[n % 2]}\n" for n in range(4))
        Path(f"own/{split}.csv").write_text(f"question,A,B,answer\n{lines}")

    Path("own").mkdir()
    write("validation", "Asked")
    for word in ("Former", "Corrected"):
        write("train", word)
        assert prompt_of(decoder(), "own", shots=2).count(word) == 2


def test_letters_needs_a_prompt_with_the_choices_and_generate_does_not(decoder, quiz):
    with pytest.raises(mcqa_kit.UsageError, match="must show them"):
        prompt_of(decoder(), quiz, "letters", prompt="{question}")
    prompt = prompt_of(decoder(), quiz, "generate", prompt="{question}", shots=1)
    assert re.fullmatch(r"Is \d odd\? (yes|no)\n\nWhat is hot\?", prompt)


def test_tied_letters_are_no_bias_to_the_first(decoder, monkeypatch):
    monkeypatch.setattr(LanguageModel, "loglikelihoods", lambda _, asked: [-1.0] * len(asked))
    result = mcqa_kit.evaluate(decoder(), "sample", method="letters", rotate=True, eval_limit=20)
    rows = scores(result)
    assert list(rows.rotation_predictions.str[0]) == list(rows.prediction)
    assert result.metrics["position_bias"] == 0


def test_a_tokenizer_that_ends_each_text_gives_the_same_requests(decoder):
    shutil.copytree(decoder(), "ending")
    tokenizer = AutoTokenizer.from_pretrained("ending")
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="$A <|endoftext|>", special_tokens=[("<|endoftext|>", 50256)]
    )
    tokenizer.save_pretrained("ending")
    usual, ending = (PromptTokenizer(str(each), TrainOptions()) for each in (decoder(), "ending"))
    assert ending.tokenizer.encode("a")[-1] == 50256
    asked = "Answer:", [" the tea", " x"], False
    assert ending.requests(*asked) == usual.requests(*asked)


def test_no_continuation_is_left_without_a_token(decoder):
    tokenizer = PromptTokenizer(str(decoder()), TrainOptions())
    merged, empty = tokenizer.requests("<assistant>", [",", ""], True)
    assert (merged[1], empty[1]) == (tokenizer.tokenizer.encode(","), [50256])


def test_a_chat_template_does_not_follow_the_calendar(decoder):
    tokenizer = PromptTokenizer(str(decoder()), TrainOptions())
    tokenizer.tokenizer.chat_template = "{{ strftime_now('%d %b %Y') }}"
    assert tokenizer.chat([{"role": "user", "content": "x"}]) == "26 Jul 2024"


def test_a_model_without_its_tokenizer_is_refused(decoder, quiz):
    shutil.copytree(decoder("gpt2"), "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(mcqa_kit.ModelError, match="tokenizer"):
        mcqa_kit.evaluate("bare", quiz, method="cloze")


def test_half_precision_keeps_the_rotary_frequencies(decoder):
    hardware = Hardware(torch.device("cpu"), "bfloat16", "plain")
    found = LanguageModel(str(decoder()), hardware, TrainOptions()).model
    stock = AutoModelForCausalLM.from_pretrained(decoder(), dtype=torch.bfloat16)
    ids = torch.arange(300)[None]
    with torch.inference_mode():
        assert torch.equal(found.model(ids)[0], stock.model(ids)[0])


def test_prepacked_weights_that_differ_are_not_used(decoder, monkeypatch, caplog):
    def spoil(model, *_):
        model.lm_head.weight.mul_(2)

    monkeypatch.setattr("mcqa_kit.engine.language_model.freeze_for_cpu", spoil)
    fast, plain = (
        LanguageModel(str(decoder()), choose_hardware("cpu", "float32", e), TrainOptions())
        for e in ("auto", "plain")
    )
    asked = [([1, 2, 3], [4, 5])]
    assert fast.loglikelihoods(asked) == pytest.approx(plain.loglikelihoods(asked), abs=1e-3)
    assert "without prepacked weights" in caplog.text


def test_generation_goes_on_in_halves_when_memory_runs_out(decoder, monkeypatch):
    model = LanguageModel(str(decoder()), choose_hardware(precision="float32"), TrainOptions())
    prompts, stock, most = [[5], [6, 7], [8, 9, 10]], model.model.generate, 1
    expected = model.generate(prompts, 2, False)

    def cramped(input_ids, **others):
        if len(input_ids) > most:
            raise RuntimeError("MPS backend out of memory")
        return stock(input_ids=input_ids, **others)

    monkeypatch.setattr(model.model, "generate", cramped)
    assert model.generate(prompts, 2, False) == expected
    most = 0
    with pytest.raises(mcqa_kit.ModelError, match="out of memory"):
        model.generate(prompts, 2, False)


def test_a_run_falls_back_to_float32_where_its_precision_is_absent(decoder, quiz):
    run = mcqa_kit.evaluate(decoder(), quiz, method="cloze").run
    record = run / "run.json"
    record.write_text(record.read_text().replace('"float32"', '"float16"'))
    assert mcqa_kit.load_run(run, device="cpu").precision == "float32"
