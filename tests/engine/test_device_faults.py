"""Faults of a GPU, brought about on whatever device there is."""

import signal
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from benchmarks.small_fits import EXACT, Setting, close
from mcqa_kit.engine.checkpoints import Checkpoints, saved_in
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.step import TrainingStep
from mcqa_kit.errors import ModelError, UsageError

MPS = RuntimeError("MPS backend out of memory (MPS allocated: 9.02 GB, max allowed: 9.07 GB).")
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040)."


def raising(error):
    def fail(*given, **others):
        raise error

    return fail


def test_running_out_of_memory_on_mps_is_survived_and_other_errors_are_not_hidden(tmp_path):
    setting = Setting(tmp_path)
    expected, max_tokens = (setting.gradients(), setting.scores()), setting.classifier.max_tokens
    table = setting.classifier.model.get_input_embeddings()
    table.register_forward_hook(lambda _, ids, __: raising(MPS)() if ids[0].numel() > 200 else None)
    close(setting.gradients(), expected[0])
    setting.classifier.max_tokens = max_tokens
    close(setting.scores(), expected[1])
    table.register_forward_hook(raising(RuntimeError("shapes differ")))
    with pytest.raises(RuntimeError, match="shapes differ"):
        setting.gradients()


def test_the_optimizer_takes_its_memory_before_the_first_micro_batch(tmp_path, monkeypatch):
    setting, passes = Setting(tmp_path), []
    setting.classifier.model.register_forward_hook(lambda *_: passes.append(1))
    monkeypatch.setattr(torch, "zeros_like", raising(torch.OutOfMemoryError()))
    with pytest.raises(ModelError, match=r"no memory for the optimizer.*--lora"):
        setting.fit()
    assert passes == []


def test_running_out_of_memory_in_the_update_names_the_cure(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.optim.AdamW, "step", raising(MPS))
    with pytest.raises(ModelError, match="no memory for the optimizer"):
        Setting(tmp_path).fit()


def test_gradients_are_clipped_on_a_device_without_foreach_kernels(tmp_path, monkeypatch):
    """As MPS is."""
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *_: False)
    assert len(Setting(tmp_path).fit().losses) == 3


@pytest.mark.parametrize(("epochs", "overflows", "steps"), [(3, 3, 3), (900, 900, 50), (6, 2, 6)])
def test_steps_that_the_loss_scaler_skips_do_not_pass_for_training(
    tmp_path, caplog, monkeypatch, epochs, overflows, steps
):
    setting = Setting(tmp_path, hardware=replace(EXACT, precision="float16"), epochs=epochs)
    run, done = TrainingStep.run, []
    monkeypatch.setattr(TrainingStep, "run", lambda *given: done.append(1) or run(*given))
    weight = setting.classifier.head.weight
    weight.register_hook(lambda gradient: gradient * (torch.inf if len(done) <= overflows else 1))
    if overflows < epochs:
        setting.fit()
        assert "of 6 steps overflowed in float16" in caplog.text
    else:
        with pytest.raises(ModelError, match="overflow in float16 at every step"):
            setting.fit()
    assert len(done) <= steps


def test_a_signal_during_validation_saves_at_once(tmp_path):
    setting = Setting(tmp_path, batch_size=4)
    with pytest.raises(KeyboardInterrupt):
        setting.fit(
            validate=lambda: signal.raise_signal(signal.SIGTERM) or pytest.fail("it went on"),
            checkpoints=Checkpoints(tmp_path, setting.options),
        )
    assert [each.name for each in saved_in(tmp_path)] == ["step-000000002.pt"]


@pytest.mark.skipif(EXACT.is_gpu, reason="this machine's GPU works")
@pytest.mark.parametrize("cause", [OLD_DRIVER, "Torch not compiled with CUDA enabled"])
def test_a_gpu_that_torch_cannot_use_is_named_with_the_cause(tmp_path, monkeypatch, caplog, cause):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if cause == OLD_DRIVER:
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch, "ones", raising(RuntimeError(cause)))
    else:
        monkeypatch.setattr(torch, "ones", raising(AssertionError(cause)))
        tool = Path(tmp_path, "nvidia-smi")
        tool.write_text("#!/bin/sh\necho 'GPU 0: NVIDIA L4'\n")
        tool.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_hardware().device.type == "cpu"
    assert cause in caplog.text
    assert "runs on the CPU" in caplog.text
    with pytest.raises(UsageError, match=cause[:25]):
        choose_hardware("cuda")
    caplog.clear()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (choose_hardware().device.type, caplog.text) == ("cpu", "")
