"""The readers' fast paths against plain ones, on the GPU where there is one."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForQuestionAnswering

from benchmarks.random_models import SMALL_FAMILIES, save_random_model
from mcqa_kit.engine.distributed import ProcessGroup
from mcqa_kit.engine.hardware import choose_hardware
from mcqa_kit.engine.options import TrainOptions
from mcqa_kit.engine.trainer import TrainingLoop
from mcqa_kit.methods.readers import BidafMethod, TransformerMethod
from mcqa_kit.methods.readers.decoding import predict_spans
from mcqa_kit.methods.readers.targets import make_targets
from mcqa_kit.methods.readers.windows import CONTEXT, PARTS
from mcqa_kit.plugins.method import HistoryTurn, ReaderInput, SpanLabel

EXACT = choose_hardware(precision="float32")
READERS = {"reader": TransformerMethod(overlap=8), "bidaf": BidafMethod(overlap=8)}
ENCODERS = ["bert", "roberta", "electra", "distilbert", "modernbert", "deberta-v3"]


def made(folder, family, method, hardware=EXACT, history=()):
    kind, settings = SMALL_FAMILIES[family]
    name = save_random_model(folder / family, kind, 300, **settings)
    reader = READERS[method].load(name, hardware, TrainOptions(dropout=0.0, max_length=128))
    reader.train_flags(["yesno"])
    turns = [
        ReaderInput(" ".join(f"w{100 + n + k}" for k in range(length)), f"w{n} w9", history)
        for n, length in enumerate([70, 41, 20, 5])
    ]
    return reader, reader.encode(turns)


@pytest.mark.parametrize("family", ENCODERS)
def test_the_saved_reader_gives_transformers_the_same_logits(tmp_path, family):
    reader, turns = made(tmp_path, family, "reader")
    sequences = [each.sequences[0] for each in turns]
    found = reader.logits(sequences).spans.cpu()
    reader.save(tmp_path / "saved")
    plain = AutoModelForQuestionAnswering.from_pretrained(tmp_path / "saved")
    for own, sequence in zip(found, sequences, strict=True):
        output = plain(torch.tensor(sequence[:1]).long())
        places = [0, *np.flatnonzero(sequence[PARTS] == CONTEXT)]
        expected = torch.stack([output.start_logits[0], output.end_logits[0]], 1)[places]
        torch.testing.assert_close(own[: len(places)], expected, atol=1e-4, rtol=1e-3)
        assert own[len(places) :].isneginf().all()


@pytest.mark.parametrize("method", READERS)
@pytest.mark.parametrize("family", ["roberta", "modernbert", "deberta-v3"])
def test_a_window_gives_the_same_logits_alone_and_among_others(tmp_path, family, method):
    reader, turns = made(tmp_path, family, method, history=[HistoryTurn("w3", (5, 14))])
    sequences = [each.sequences[0] for each in turns]
    together = reader.logits(sequences)
    for number, sequence in enumerate(sequences):
        spans, flags = reader.logits([sequence])
        among = together.spans[number, : spans.shape[1]], together.flags[number]
        torch.testing.assert_close(among, (spans[0], flags[0]), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", READERS)
def test_a_reader_learns_in_the_devices_precision_and_spares_the_rest(tmp_path, method):
    hardware = choose_hardware()
    reader, turns = made(tmp_path, "bert", method, hardware)
    golds = [
        SpanLabel(True, (50, 64), "x"),
        SpanLabel(False, None, "x"),
        SpanLabel(True, (0, 4), "y"),
    ]
    golds.append(SpanLabel(True, (10, 24), "n"))
    spared = [reader.parts["followup"], *[reader.model] * (method == "bidaf")]
    before = [weight.clone() for module in spared for weight in module.parameters()]
    options = TrainOptions(epochs=80, lr=3e-3)
    TrainingLoop(
        reader,
        READERS[method],
        options,
        list(map(make_targets, turns, golds)),
        ProcessGroup(hardware),
    ).run("")
    found = predict_spans(reader, turns, False, lambda amount: None)
    assert [each[:3] for each in found] == [gold[1:4] for gold in golds]
    after = [weight for module in spared for weight in module.parameters()]
    torch.testing.assert_close(after, before, atol=0, rtol=0)
