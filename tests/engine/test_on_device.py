"""The fast path against transformers' plain one, on the GPU where there is one.

`make gpu-check` runs this file alone, so it needs no network, no installed package and no conftest.
"""

import math
from dataclasses import replace

import pytest
import torch

from benchmarks.random_models import SMALL_FAMILIES
from benchmarks.small_fits import EXACT, Setting, close, distance
from mcqa_kit.engine.checkpoints import Checkpoints
from mcqa_kit.engine.fast.checks import ARCHITECTURES
from mcqa_kit.engine.fast.dropout import fast_dropout
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.step import TrainingStep
from mcqa_kit.errors import ModelError

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("method", ["score", "team"])
@pytest.mark.parametrize("family", SMALL_FAMILIES)
def test_logits_and_gradients_equal_the_plain_paths(tmp_path, family, method):
    setting, (kind, _) = Setting(tmp_path, family, method), SMALL_FAMILIES[family]
    setting.classifier.max_tokens, plain = 300, setting.plain()
    loss, gradients = setting.gradients()
    expected = setting.plain_loss(plain)
    expected.backward()
    close(loss, expected)
    close(gradients, {name: weight.grad for name, weight in plain.named_parameters()})
    close(setting.scores(), setting.method.scores(torch.cat(setting.plain_logits(plain))).cpu())
    # In float32, a GPU has no variable-length attention.
    packs = kind in ARCHITECTURES["sequence packing"] and not EXACT.is_gpu
    assert setting.classifier.packs == (packs or kind in ARCHITECTURES["prefix sharing"])
    assert setting.classifier.prepacks == (EXACT.device.type == "cpu")


def test_every_architecture_that_a_fast_path_takes_is_tested():
    assert set().union(*ARCHITECTURES.values()) == {kind for kind, _ in SMALL_FAMILIES.values()}


@pytest.mark.parametrize("family", SMALL_FAMILIES)
def test_steps_equal_plain_adamws_also_on_tokens_that_were_never_seen(tmp_path, family):
    setting = Setting(tmp_path, family, "team", epochs=4, lr=1e-3, weight_decay=0.9, warmup=0)
    plain = setting.plain()
    optimizer = torch.optim.AdamW(
        [{"params": [w], "weight_decay": 0.9 * (w.ndim > 1)} for w in plain.parameters()], 1e-3
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 4)
    for _ in range(4):
        optimizer.zero_grad()
        setting.plain_loss(plain).backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1)
        optimizer.step()
        schedule.step()
    setting.fit()
    tables = (model.get_input_embeddings().weight for model in (setting.classifier.model, plain))
    close(*(table[250:] for table in tables), tolerance=1e-7)
    close(
        setting.scores(), setting.method.scores(torch.cat(setting.plain_logits(plain))).cpu(), 1e-3
    )


@pytest.mark.parametrize("family", ["bert", "distilbert", "modernbert", "deberta-v3", "llama"])
def test_gradient_checkpointing_changes_no_gradient_even_with_dropout(tmp_path, family):
    setting = Setting(tmp_path, family, dropout=0.2)
    expected = setting.gradients()
    assert setting.classifier.enable_gradient_checkpointing()
    close(setting.gradients(), expected)


def test_compiled_layers_give_the_same_gradients(tmp_path, monkeypatch):
    expected = Setting(tmp_path).gradients()
    if not torch.cuda.is_available():
        # The tracing is what can go wrong here, and generating C++ takes minutes.
        compile = torch.compile
        monkeypatch.setattr(torch, "compile", lambda f, **k: compile(f, **k, backend="aot_eager"))
    close(Setting(tmp_path, compile=True).gradients(), expected)


def limit_memory(setting, tokens):
    def check(module, inputs, output):
        if inputs[0].numel() > tokens:
            raise torch.OutOfMemoryError

    setting.classifier.model.get_input_embeddings().register_forward_hook(check)


@pytest.mark.parametrize("family", ["bert", "deberta-v3"])
def test_a_step_that_does_not_fit_is_split_and_keeps_its_size(tmp_path, family):
    setting = Setting(tmp_path, family)
    expected, scores, max_tokens = (
        setting.gradients(),
        setting.scores(),
        setting.classifier.max_tokens,
    )
    limit_memory(setting, 200)
    close(setting.gradients(), expected)
    setting.classifier.max_tokens = max_tokens
    close(setting.scores(), scores)
    limit_memory(setting, 20)
    with pytest.raises(ModelError, match="single question"):
        setting.gradients()


@pytest.mark.parametrize("precision", ["auto", "float16"])
@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3"])
def test_half_precision_learns_with_float32_weights(tmp_path, family, precision):
    hardware = choose_hardware() if precision == "auto" else replace(EXACT, precision=precision)
    setting = Setting(tmp_path, family, hardware=hardware, epochs=25, lr=5e-3)
    losses = setting.fit().losses
    assert losses[-1] < losses[0] / 2
    assert {weight.dtype for weight in setting.classifier.model.parameters()} == {torch.float32}


@pytest.mark.parametrize("stop", [1, 4, 6])
def test_a_fit_goes_on_from_any_step(tmp_path, stop):
    options = {"epochs": 3, "batch_size": 4, "lr": 1e-3, "dropout": 0.1, "checkpoint_steps": 1}
    whole, broken, resumed = (Setting(tmp_path, keep="best", **options) for _ in range(3))
    expected = whole.fit(validate=iter([1, 3, 2]).__next__)

    class Stopping(Checkpoints):
        def save(self, step, state):
            super().save(step, state)
            self.interrupted = step == stop

    with pytest.raises(KeyboardInterrupt):
        broken.fit(validate=iter([1, 3]).__next__, checkpoints=Stopping(tmp_path, broken.options))
    remaining = iter([1, 3, 2][(stop - 1) // 2 :]).__next__
    found = resumed.fit(validate=remaining, checkpoints=Checkpoints(tmp_path, broken.options))
    assert (found.scores, found.kept_epoch, found.questions) == ([1, 3, 2], 2, 21)
    assert found.losses == pytest.approx(expected.losses, abs=1e-5)
    close(resumed.scores(), whole.scores())


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    first, second = (fast_dropout(torch.ones(1001, 999), 0.1) for _ in range(2))
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=2e-3)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.01, abs=1e-3)
    assert first.mean() == pytest.approx(1, abs=2e-3)


@needs_cuda
@pytest.mark.parametrize("precision", ["auto", "float16"])
@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3", "llama"])
def test_a_step_never_waits_for_the_gpu(tmp_path, family, precision):
    setting = Setting(tmp_path, family, hardware=choose_hardware("cuda", precision), dropout=0.1)
    setting.classifier.model.train()
    stepper = TrainingStep(setting.classifier, setting.method, setting.options, setting.processes)
    stepper.run(setting.step, 1e-4, 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = stepper.run(setting.step, 1e-4, 2)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert math.isfinite(loss.item())


@needs_cuda
@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3"])
def test_no_fast_path_falls_back_on_this_gpu(tmp_path, caplog, family, compile):
    hardware = choose_hardware("cuda")
    plain = Setting(tmp_path, family, hardware=replace(hardware, engine="plain")).gradients()
    fast = Setting(tmp_path, family, hardware=hardware, compile=compile)
    fast.classifier.max_tokens = 300
    assert "runs without" not in caplog.text
    assert fast.classifier.packs == (hardware.has_flash_attention and family != "deberta-v3")
    # A CUDA graph is replayed from its third call on.
    for _ in range(4):
        assert distance(fast.gradients()[1], plain[1]) < 0.15
