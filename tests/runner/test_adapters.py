"""LoRA on large models: half-precision and 4-bit weights, and runs that hold only an adapter."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import mcqa_kit
from benchmarks.random_models import SMALL_FAMILIES, save_random_model
from mcqa_kit.engine import hardware

ROWS = [
    {"question": f"w{n} " * (n + 2), "choices": ["w20", "w21 w22 w23", "w24 w25"], "label": n % 3}
    for n in range(8)
]
ADAPTER = {"lora": 2, "save": "adapter"}


@pytest.fixture(autouse=True)
def words(monkeypatch):
    """These models are so small that any CPU can emulate bfloat16 for them."""
    monkeypatch.setattr(hardware, "has_native_bfloat16_cpu", lambda: True)
    mcqa_kit.convert({"train": ROWS, "validation": ROWS}, name="words")


def model(family="llama", **changes):
    kind, settings = SMALL_FAMILIES[family]
    return save_random_model(Path(family), kind, 100, **settings | changes)


def trained(method="score", **options):
    return mcqa_kit.train(method, "words", **{"epochs": 2, "lr": 1e-2} | options).run


def scores(path):
    return np.stack(pd.read_parquet(path).scores)


def predicted(run, **options):
    return scores(mcqa_kit.predict(run, overwrite=True, **options).path)


def dtypes(run):
    network = mcqa_kit.load_run(run).network
    return {weight.dtype for weight in network.model.parameters()}, network.head.weight.dtype


@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3", "llama"])
def test_evaluation_loads_half_precision_and_gives_the_stored_scores(family, caplog):
    run = trained(model=model(family))
    assert dtypes(run) == ({torch.bfloat16, torch.float32}, torch.float32)
    assert (predicted(run) == scores(run / "scores")).all()
    assert "runs without" not in caplog.text


@pytest.mark.parametrize("family", ["bert", "llama", "gpt2"])
def test_an_adapter_alone_gives_the_merged_models_scores_here_and_in_peft(family):
    from peft import PeftModel

    base = model(family)
    merged = trained(model=base, lora=2, precision="float32")
    alone = trained(model=base, precision="float32", **ADAPTER)
    assert [each.name for each in alone.rglob("*.safetensors")] == ["adapter_model.safetensors"]
    found = predicted(alone, precision="float32")
    assert found == pytest.approx(scores(merged / "scores"), abs=1e-3)
    plain = AutoModelForSequenceClassification.from_pretrained(base, num_labels=1)
    adapted = PeftModel.from_pretrained(plain, alone / "model").eval()
    pair = AutoTokenizer.from_pretrained(alone / "model")("w0 w0", "w20", return_tensors="pt")
    assert adapted(pair.input_ids).logits.item() == pytest.approx(found[0, 0], abs=1e-4)


def test_an_adapter_over_half_precision_loads_exactly_and_only_over_its_own_model():
    run = trained("team", model=model(), **ADAPTER)
    stored = load_file(run / "model/adapter_model.safetensors")
    assert {each.dtype for each in stored.values()} == {torch.float32}
    assert (predicted(run) == scores(run / "scores")).all()
    model(initializer_range=0.1)
    with pytest.raises(mcqa_kit.ModelError, match="missing or has changed"):
        predicted(run)


def test_a_run_starts_from_an_adapter():
    first = trained(model=model("bert"), precision="float32", **ADAPTER)
    still = {"init": first, "lr": 1e-12, "precision": "float32"}
    for options in ({}, {"lora": 4}, ADAPTER):
        found = scores(trained(**still, **options) / "scores")
        assert found == pytest.approx(scores(first / "scores"), abs=1e-3)
    other = trained("team", **still, **ADAPTER)
    shutil.rmtree(first)
    assert (predicted(other, precision="float32") == scores(other / "scores")).all()
    with pytest.raises(mcqa_kit.UsageError, match="Continue with --lora 2 --save adapter"):
        trained(init=other, lora=4, save="adapter")


def test_a_readers_adapter_keeps_its_heads(tiny):
    small = {"epochs": 1, "limit": 8, "eval_limit": 8, "lr": 1e-2}
    done = mcqa_kit.train("reader", "sample_dialogs", model=tiny(), **small, **ADAPTER)
    before = pd.read_parquet(done.run / "scores")
    mcqa_kit.evaluate(done.run, eval_limit=8)
    assert pd.read_parquet(done.run / "scores").equals(before)


@pytest.mark.skipif(not find_spec("bitsandbytes"), reason="bitsandbytes is not installed")
@pytest.mark.parametrize("family", ["bert", "llama"])
def test_four_bit_weights_train_and_load_again(family):
    base = model(family, hidden_size=64, intermediate_size=128, initializer_range=0.1)
    how = {"model": base, "lora": 4, "epochs": 10, "lr": 5e-3, "dropout": 0}
    run, whole = trained(**how, quantize="4bit"), trained(**how, save="adapter")
    found, expected = (json.loads((r / "run.json").read_text())["losses"] for r in (run, whole))
    assert found == pytest.approx(expected, abs=0.15)
    assert found[-1] < 0.8 * found[0]
    assert torch.uint8 in dtypes(run)[0]
    assert (predicted(run) == scores(run / "scores")).all()


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("--save adapter", "Also give --lora"),
        ("--quantize 4bit", "Also give --lora"),
        ("--lora 2 --quantize 4bit --save merged", "Leave out --save merged"),
    ],
)
def test_options_that_contradict_each_other_are_refused(cli, options, cure):
    assert cure in cli(f"train --method score --dataset words {options}", status=2).stderr
