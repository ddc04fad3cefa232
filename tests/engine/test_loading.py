"""The model that runs is the model that was asked for."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from tiny_models import MINILM
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedTokenizerFast,
    modeling_utils,
)
from transformers.integrations import hub_kernels
from transformers.models.bert import modeling_bert

import mcqa_kit
from benchmarks.random_models import save_random_model

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 48, "initializer_range": 0.2}
QUICK = {"epochs": 1, "limit": 4, "eval_limit": 4, "precision": "float32"}
ROWS = [
    {"question": f"w{n} " * (n + 2), "choices": ["w20", "w21 w22 w23", "w24 w25"], "label": n % 3}
    for n in range(8)
]


def trained(model, method="score", **options):
    mcqa_kit.convert({"train": ROWS, "validation": ROWS}, name="words")
    return mcqa_kit.train(method, "words", model=model, **QUICK | options).run


def assert_scores_are_transformers_own(run, **options):
    """Each sequence goes through the stock model alone, so that there is no padding."""
    found = pd.read_parquet(mcqa_kit.predict(run, precision="float32", **options).path).scores
    model = AutoModelForSequenceClassification.from_pretrained(run / "model")
    tokenizer = AutoTokenizer.from_pretrained(run / "model")
    gap = " " * (tokenizer.sep_token is None)
    for row, scores in zip(ROWS, found, strict=True):
        pairs = (tokenizer(row["question"], gap + c, return_tensors="pt") for c in row["choices"])
        expected = [model(each.input_ids).logits.item() for each in pairs]
        assert list(scores) == pytest.approx(expected, abs=1e-4)


def test_an_architecture_with_a_norm_before_its_gelu_keeps_it(tmp_path):
    model = save_random_model(tmp_path / "m", "roberta-prelayernorm", 100, **SMALL)
    assert_scores_are_transformers_own(trained(model))


def test_a_fast_path_that_would_change_a_known_architecture_is_left(tmp_path, monkeypatch, caplog):
    """A later release of transformers may compute something else under the same name."""
    widen, attend = modeling_bert.BertIntermediate.forward, modeling_bert.BertAttention.forward
    monkeypatch.setattr(modeling_bert.BertIntermediate, "forward", lambda m, x: 2 * widen(m, x))
    monkeypatch.setattr(
        modeling_bert.BertAttention,
        "forward",
        lambda module, x, *rest, **others: attend(module, x + x[:, :1], *rest, **others),
    )
    assert_scores_are_transformers_own(
        trained(save_random_model(tmp_path / "m", "bert", 99, **SMALL))
    )
    assert "without sequence packing" in caplog.text
    assert "without prepacked weights" in caplog.text


def test_the_plain_engine_runs_no_fast_path_and_is_in_the_signature(tmp_path, cli):
    model = save_random_model(tmp_path / "m", "bert", 100, **SMALL)
    fast, plain = (trained(model, engine=engine, dropout=0) for engine in ("auto", "plain"))
    network = mcqa_kit.load_run(plain, engine="plain").network
    assert (fast != plain, network.packs, network.prepacks) == (True, False, False)
    assert_scores_are_transformers_own(plain, engine="plain")
    torch.testing.assert_close(
        *(
            pd.read_parquet(run / "scores").probabilities.map(list).tolist()
            for run in (fast, plain)
        ),
        atol=1e-4,
        rtol=0,
    )
    for line in (f"evaluate {fast}", f"predict {fast}"):
        usual, told = (cli(f"{line} --json {o}").json["signature"] for o in ("", "--engine plain"))
        assert (told.count(",plain"), told.replace(",plain", "")) == (1, usual)


def test_layerdrop_is_no_dropout_and_rules_the_first_token_shortcut_out(tmp_path):
    model = save_random_model(tmp_path / "m", "bert", 100, **SMALL, layerdrop=0.5)
    run = trained(model, dropout=0.25)
    config = AutoConfig.from_pretrained(run / "model")
    assert (config.layerdrop, config.hidden_dropout_prob) == (0.5, 0.25)
    assert not mcqa_kit.load_run(run).network.packs


def test_a_nested_text_config_gets_the_padding_id_and_gives_the_length_limit(tmp_path):
    folder = Path(save_random_model(tmp_path / "m", "llama", 100, **SMALL))
    text = SMALL | {"vocab_size": 100, "num_key_value_heads": 1, "head_dim": 16}
    text |= {"max_position_embeddings": 40, "pad_token_id": 0}
    vision = SMALL | {"image_size": 16, "patch_size": 8}
    config = AutoConfig.for_model(
        "gemma3", text_config=text, vision_config=vision, mm_tokens_per_image=4
    )
    AutoModel.from_config(config).save_pretrained(folder)
    run = trained(folder)
    assert mcqa_kit.load_run(run).network.max_length == 40
    assert_scores_are_transformers_own(run)


def test_a_tokenizer_without_any_special_token_gets_one_for_padding(tmp_path):
    folder = save_random_model(tmp_path / "m", "llama", 32, **SMALL)
    words = Tokenizer(models.WordLevel({f"w{n}": n for n in range(32)}, "w31"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    assert_scores_are_transformers_own(trained(folder))


@pytest.mark.parametrize(("bias", "odds"), [("prior", 0.5), ("zero", 1)])
def test_team_on_a_decoder_starts_at_the_share_of_true_sequences(tiny, bias, odds):
    model = tiny("gpt2", initializer_range=1e-6)
    run = trained(model, "team", lr=1e-12, team_bias=bias)
    for scores in (run / "scores", mcqa_kit.predict(run).path):
        assert np.stack(pd.read_parquet(scores).scores) == pytest.approx(math.log(odds), abs=1e-3)


@pytest.fixture
def pickled(tiny):
    weights = Path(shutil.copytree(tiny(), "pickled"), "model.safetensors")
    torch.save(load_file(weights), "pickled/pytorch_model.bin")
    weights.unlink()
    return Path("pickled/pytorch_model.bin")


def test_weights_without_a_safetensors_file_load_and_are_in_the_identity(pickled, tiny):
    first, same = trained("pickled"), trained(tiny())
    assert pd.read_parquet(first / "scores").equals(pd.read_parquet(same / "scores"))
    assert mcqa_kit.similarity("words", split="train", metrics="embedding", model="pickled").results
    torch.save({name: 2 * each for name, each in torch.load(pickled).items()}, pickled)
    assert trained("pickled") != first


def test_a_weights_file_that_holds_other_objects_is_refused(pickled):
    torch.save({"weight": Path("anything")}, pickled)
    with pytest.raises(mcqa_kit.ModelError, match="more than weights"):
        trained("pickled")


def test_no_kernel_is_asked_for(tiny, monkeypatch):
    """transformers swaps layers in `kernelize`, which does something only on a GPU."""
    asked = []
    monkeypatch.setattr(modeling_utils, "kernelize", lambda *given, **_: asked.append(given))
    # Without the package `kernels`, transformers 5.17 lacks this name.
    monkeypatch.setattr(
        hub_kernels, "get_kernel_hub", lambda *given, **_: asked.append(given), raising=False
    )
    config = Path(shutil.copytree(tiny(), "model"), "config.json")
    trained("model")
    mcqa_kit.similarity("sample", metrics="embedding", model="model")
    named = {"attn_implementation": "kernels-community/flash-attn2"}
    config.write_text(json.dumps(json.loads(config.read_text()) | named))
    trained("model")
    assert asked == []


def test_an_embedder_takes_a_prefix_or_else_its_own_default_prompt():
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(MINILM, prompts={"q": "query: "}, default_prompt_name="q")
    reference.save("prompted")
    mcqa_kit.convert([{"question": "?", "choices": ["a cat", "the sea"], "label": 0}], name="one")

    def measured(model, **options):
        how = {"metrics": "embedding", "precision": "float32", "model": model}
        return mcqa_kit.similarity("one", **how, **options).results[0]

    def expected(prompt):
        right, wrong = reference.encode(["a cat", "the sea"], prompt=prompt)
        return pytest.approx(100 * right @ wrong, abs=1e-3)

    bare, prefixed = measured(MINILM), measured(MINILM, prefix="query: ")
    assert (bare.embedding, prefixed.embedding) == (expected(""), expected("query: "))
    assert ",prefix=query:%20|" in prefixed.signature
    assert measured("prompted", prefix="").embedding == expected("")
    before = measured("prompted")
    assert before.embedding == expected("query: ")


def test_a_change_in_a_models_sub_folder_is_measured_afresh():
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(MINILM).save("model")
    (before,) = mcqa_kit.similarity("sample", metrics="embedding", model="model").results
    pooling = Path("model/1_Pooling/config.json")
    pooling.write_text(json.dumps({"word_embedding_dimension": 384, "pooling_mode": "cls"}))
    (after,) = mcqa_kit.similarity("sample", metrics="embedding", model="model").results
    assert after.signature != before.signature
    assert after.embedding != pytest.approx(before.embedding, abs=1)
