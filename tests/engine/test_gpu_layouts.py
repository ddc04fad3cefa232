"""The layouts of a GPU, run on the CPU against transformers' plain model."""

from dataclasses import dataclass

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch._dynamo.utils import counters
from torch.nn.functional import scaled_dot_product_attention
from transformers.models.bert.modeling_bert import BertIntermediate

from benchmarks.random_models import SMALL_FAMILIES
from benchmarks.small_fits import EXACT, Setting, close, distance
from mcqa_kit.engine.fast.checks import ARCHITECTURES
from mcqa_kit.engine.fast.deberta import DebertaRectangles
from mcqa_kit.engine.fast.rectangles import Rectangles
from mcqa_kit.engine.hardware import Hardware
from mcqa_kit.engine.network import adapters
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.methods.readers import BidafMethod, TransformerMethod
from mcqa_kit.plugins.method import HistoryTurn, ReaderInput

pytestmark = pytest.mark.skipif(EXACT.is_gpu, reason="test_on_device.py runs them on this GPU")
PACKED = [f for f, (kind, _) in SMALL_FAMILIES.items() if kind in ARCHITECTURES["sequence packing"]]


@dataclass(frozen=True)
class LikeGpu(Hardware):
    has_flash_attention: bool = False
    is_gpu = True


def like_gpu(flash, precision="float32"):
    return LikeGpu(torch.device("cpu"), precision, has_flash_attention=flash)


def one_by_one(query, key, value, bounds, longest, scale, reach):
    assert (bounds.dtype, int(bounds[-1])) == (torch.int32, len(query))
    lengths, parts = bounds.diff().tolist(), []
    assert 0 < min(lengths) <= max(lengths) <= longest
    for q, k, v in zip(*(each.float().split(lengths) for each in (query, key, value)), strict=True):
        near = torch.ones(len(q), len(q), dtype=torch.bool)
        near = near if reach is None else near.triu(-reach).tril(reach)
        heads = (each.transpose(0, 1) for each in (q, k, v))
        parts.append(scaled_dot_product_attention(*heads, near, scale=scale).transpose(0, 1))
    return torch.cat(parts).to(query.dtype)


@pytest.fixture
def flash():
    """Gives torch's FlashAttention operators a kernel for the CPU. Its gradient can be spoilt."""
    faults = {"gradient": 1}

    def forward(q, k, v, bounds, _, longest, *rest, scale, window_size_left=None, **others):
        spare = [torch.empty(0) for _ in range(4)]
        return one_by_one(q, k, v, bounds, longest, scale, window_size_left), *spare

    def backward(gradient, q, k, v, out, _, bounds, __, longest, *rest, scale, **others):
        def attend(*states):
            return one_by_one(*states, bounds, longest, scale, others.get("window_size_left"))

        return torch.func.vjp(attend, q, k, v)[1](gradient * faults["gradient"])

    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_flash_attention_forward", forward, "CPU")
        library.impl("_flash_attention_backward", backward, "CPU")
        yield faults


@pytest.mark.parametrize(
    ("family", "packs"), [(f, True) for f in PACKED] + [(f, False) for f in SMALL_FAMILIES]
)
def test_logits_and_gradients_equal_the_plain_models(tmp_path, flash, monkeypatch, family, packs):
    if not packs:
        # As under --compile.
        monkeypatch.setitem(ARCHITECTURES, "prefix sharing", ())
    setting = Setting(tmp_path, family, hardware=like_gpu(packs))
    layout = setting.classifier._batching
    assert layout.packs if packs else isinstance(layout, Rectangles)
    assert isinstance(layout, DebertaRectangles) == (family == "deberta-v3")
    setting.classifier.max_tokens, plain = 500, setting.plain()
    loss, gradients = setting.gradients()
    expected = setting.plain_loss(plain)
    expected.backward()
    close(loss, expected)
    close(gradients, {name: weight.grad for name, weight in plain.named_parameters()})
    close(setting.scores(), setting.method.scores(torch.cat(setting.plain_logits(plain))))


def test_debertas_logarithmic_positions_hold_beyond_the_last_bucket(tmp_path, monkeypatch):
    kind, settings = SMALL_FAMILIES["deberta-v3"]
    near = settings | {"position_buckets": 16, "max_relative_positions": 32}
    monkeypatch.setitem(SMALL_FAMILIES, "deberta-v3", (kind, near))
    setting = Setting(tmp_path, "deberta-v3", hardware=like_gpu(False))
    assert isinstance(setting.classifier._batching, DebertaRectangles)
    close(setting.scores(), torch.cat(setting.plain_logits(setting.plain()))[:, 0])


@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3"])
def test_half_precision_gives_the_plain_gradients_up_to_rounding(tmp_path, flash, family):
    fast = Setting(tmp_path, family, hardware=like_gpu(True, "bfloat16"))
    assert fast.classifier.packs == (family != "deberta-v3")
    assert distance(fast.gradients()[1], Setting(tmp_path, family).gradients()[1]) < 0.15


def test_a_kernel_with_a_wrong_gradient_is_not_used(tmp_path, flash, caplog):
    flash["gradient"] = 0.8
    assert not Setting(tmp_path, hardware=like_gpu(True, "bfloat16")).classifier.packs
    assert "without FlashAttention" in caplog.text


@pytest.mark.parametrize("method", [TransformerMethod(overlap=8), BidafMethod(overlap=8)])
@pytest.mark.parametrize("family", ["roberta", "deberta-v3"])
def test_a_reader_gives_the_plain_logits(tmp_path, flash, family, method):
    folder, found = Setting(tmp_path, family).folder, []
    turns = [ReaderInput("w7 w8 " * n, "w9", [HistoryTurn("w3", (3, 8))]) for n in range(11, 2, -1)]
    for hardware in (like_gpu(True), Hardware(EXACT.device, "float32", "plain")):
        torch.manual_seed(0)
        reader = method.load(folder, hardware, TrainOptions(dropout=0.0))
        found.append(reader.logits([each.sequences[0] for each in reader.encode(turns)]))
    close(*found, tolerance=1e-4)


@pytest.mark.parametrize("family", ["roberta", "deberta-v3", "llama"])
def test_lora_learns_over_frozen_weights_in_half_precision(tmp_path, flash, family):
    hardware = like_gpu(True, "bfloat16")
    setting = Setting(tmp_path, family, hardware=hardware, lora=4, epochs=8, lr=1e-2)
    with adapters(setting.classifier, 4):
        losses, weights = setting.fit().losses, list(setting.classifier.model.parameters())
        assert {each.dtype for each in weights if each.requires_grad} == {torch.float32}
        assert torch.bfloat16 in {each.dtype for each in weights}
        before = setting.scores()
    assert losses[-1] < losses[0] / 2
    close(setting.scores(), before, 0.05 * float(before.abs().max()))


def test_a_model_that_leaves_autocast_is_held_in_float32(tmp_path, monkeypatch):
    exact = torch.autocast("cpu", enabled=False)(BertIntermediate.forward)
    monkeypatch.setattr(BertIntermediate, "forward", exact)
    setting = Setting(tmp_path, hardware=like_gpu(False, "bfloat16"), lora=4)
    assert {each.dtype for each in setting.classifier.model.parameters()} == {torch.float32}
    assert setting.scores().isfinite().all()


@pytest.fixture
def compilations(monkeypatch):
    """The tracing is what can go wrong here, and generating C++ takes minutes."""
    torch.compiler.reset()
    counters.clear()
    counter, compile = CompileCounterWithBackend("eager"), torch.compile
    monkeypatch.setattr(torch, "compile", lambda f, mode, **k: compile(f, backend=counter, **k))
    yield counter
    torch.compiler.reset()


@pytest.mark.parametrize("family", ["roberta", "deberta-v3"])
def test_whole_layers_compile_once_for_all_shapes(tmp_path, flash, compilations, caplog, family):
    hardware = like_gpu(True, "bfloat16")
    plain, compiled = (
        Setting(tmp_path, family, hardware=hardware, compile=each) for each in (False, True)
    )
    for max_tokens in (60, 200, 900):
        plain.classifier.max_tokens = compiled.classifier.max_tokens = max_tokens
        assert distance(compiled.gradients()[1], plain.gradients()[1]) < 0.02
    close(compiled.scores(), plain.scores())
    assert "runs without" not in caplog.text
    # One graph with dropout for training, and one without for the check.
    assert (compilations.frame_count, dict(counters["graph_break"])) == (2, {})


def test_layers_that_do_not_compile_run_as_they_are(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(torch, "compile", lambda *given, **others: None)
    found = Setting(tmp_path, hardware=like_gpu(False), compile=True).gradients()
    close(found, Setting(tmp_path).gradients())
    assert "without compiled layers" in caplog.text


def test_gradients_accumulate_in_the_buffer_that_cuda_graphs_need(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda forward, **others: forward)
    setting = Setting(tmp_path, hardware=like_gpu(False), compile=True)
    setting.classifier._compiled._compile(graphed=True)
    setting.classifier.max_tokens, expected = 200, Setting(tmp_path).gradients()
    for _ in range(2):
        close(setting.gradients(), expected)
