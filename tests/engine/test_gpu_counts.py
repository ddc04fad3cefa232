"""What the code asks of a GPU, counted on torch's meta device."""

import socket

import pytest
import torch

from benchmarks import counts
from benchmarks.meta_gpu import META, meta_gpu
from benchmarks.random_models import SMALL_FAMILIES, random_rows, save_config
from mcqa_kit.engine.network import infer
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.errors import ModelError
from mcqa_kit.methods.score import Score
from mcqa_kit.plugins import registry
from mcqa_kit.plugins.method import HistoryTurn, ReaderInput, SpanLabel

GIB = 2**30


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    used = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: used.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: used.append(address) or [])
    yield
    assert used == []


def test_the_stand_in_notices_waits_and_tensors_on_the_wrong_device():
    with meta_gpu() as gpu, gpu.counting() as found:
        there = torch.ones(3).to(META)
        there.sum().item()
        with pytest.raises(AssertionError, match="not on the device"):
            there + torch.ones(3)
    assert found.waits == ["a blocking copy", "a value is read"]


@pytest.mark.parametrize(
    ("family", "flash"),
    [("roberta", True), ("roberta", False), ("modernbert", True), ("deberta-v3", True)],
)
@pytest.mark.parametrize("name", ["score", "team", "reader", "bidaf"])
def test_no_step_and_no_prediction_waits_for_the_device(tmp_path, name, family, flash):
    check_no_waits(tmp_path, name, family, flash)


@pytest.mark.parametrize("family", ["llama", "qwen3", "gpt2"])
def test_a_decoder_does_not_wait_either(tmp_path, family):
    check_no_waits(tmp_path, "score", family, True)


def check_no_waits(folder, name, family, flash):
    method, (kind, settings) = registry.methods.by_name[name](), SMALL_FAMILIES[family]
    model = save_config(folder, kind, 300, **settings | {"num_hidden_layers": 2})
    questions = random_rows("piqa", 3, 300)
    if method.kind == "span":
        earlier, gold = [HistoryTurn("w3", (3, 8))], SpanLabel(True, (0, 5), "y")
        questions = [(ReaderInput("w7 w8 " * n, "w9", earlier), gold) for n in (20, 9)]
    with meta_gpu(flash) as gpu:
        network = method.load(model, gpu, TrainOptions())
        examples = method.build_examples(network, questions).values
        (step,) = method.steps([examples], torch.Generator())
        training = counts.our_step(gpu, method, network, step)
        with gpu.counting() as predicting:
            infer(network, [example.sequences[0] for example in examples], lambda tokens: None)
    assert (training.waits, predicting.waits) == ([], [])
    assert training.operators["_fused_adamw_"] and predicting.attention_shapes


def test_a_step_of_roberta_large_has_fewer_operators_few_shapes_and_little_padding(tmp_path):
    model, method = counts.large_model(tmp_path, "roberta-large"), Score()
    with meta_gpu() as gpu:
        network = method.load(model, gpu, TrainOptions())
        epochs = [counts.steps_of(method, network, *each) for each in counts.QUESTIONS.items()]
        # The stock model runs the same operators on any batch.
        stock = counts.stock_step(gpu, model, epochs[0][0])
        for steps in epochs:
            ours, whole = (
                counts.our_step(gpu, method, network, steps[0]),
                counts.epoch(network, steps),
            )
            assert ours.operators.total() <= stock.operators.total()
            assert (ours.waits, len(ours.attention_shapes)) == ([], 1)
            assert whole.shapes <= 16
            assert whole.padding <= 0.15


def test_deberta_has_fewer_operators_than_stock_and_needs_less_memory(tmp_path):
    model = counts.large_model(tmp_path, "deberta-v3-large", num_hidden_layers=2)
    with meta_gpu() as gpu:
        network = Score().load(model, gpu, TrainOptions())
        (step,) = counts.steps_of(Score(), network, "cosmosqa", counts.BATCH)
        ours = counts.our_step(gpu, Score(), network, step)
    with meta_gpu() as gpu:
        stock = counts.stock_step(gpu, model, step)
    assert ours.operators.total() < stock.operators.total()
    assert ours.peak_bytes < stock.peak_bytes


def test_lora_on_a_7b_decoder_at_512_tokens_fits_in_22_gib(tmp_path, caplog):
    caplog.set_level("INFO", "mcqa_kit")
    assert 13 * GIB < counts.lora_on_7b(tmp_path, 22 * GIB).peak_bytes < 22 * GIB
    assert "need at least 13.1 GiB, and meta has 22.0 GiB free" in caplog.text


@pytest.mark.parametrize(("lora", "cure"), [(None, "--lora 16"), (16, "--quantize 4bit")])
def test_a_model_that_cannot_fit_is_refused_before_it_is_read(tmp_path, lora, cure):
    model = save_config(tmp_path, "llama", 300)
    with meta_gpu(memory=8 * GIB) as gpu, pytest.raises(ModelError, match=f"will not fit.*{cure}"):
        Score().load(model, gpu, TrainOptions(lora=lora))
