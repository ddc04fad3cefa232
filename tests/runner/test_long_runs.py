import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from safetensors.torch import load_file

import mcqa_kit
from mcqa_kit.engine.checkpoints import Checkpoints
from mcqa_kit.runner import plan

COMMAND = ["-m", "mcqa_kit", "train", "--dataset", "sample", "--lr", "2e-3", "--json"]


def scores(run):
    return pd.read_parquet(Path(run, "scores")).set_index("id").scores.explode().astype(float)


def wait_for(pattern, process):
    while not any(Path().glob(pattern)):
        assert process.poll() is None, "the run ended too early"
        time.sleep(0.0005)


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one(tiny, cli):
    options = (
        f"--method team --model {tiny()} --epochs 2 --batch-size 2 --keep best --eval-limit 30"
    )
    command = [sys.executable, *COMMAND, *options.split(), "--checkpoint-steps", "3", "--resume"]
    subprocess.run([*command, "--out", "whole"], check=True, capture_output=True)
    for pattern, pause, number in [
        ("run.unfinished/step-*", random.Random(0).random() / 5, signal.SIGKILL),
        ("run.unfinished/.step-0000001*.part", 0, signal.SIGKILL),
        ("run.unfinished/step-00000015*", 0, signal.SIGTERM),
        ("run.unfinished/.run.*.part", 0, signal.SIGKILL),
    ]:
        with subprocess.Popen([*command, "--out", "run"], stderr=subprocess.PIPE) as process:
            wait_for(pattern, process)
            time.sleep(pause)
            process.send_signal(number)
            assert b"Traceback" not in process.communicate()[1]
        assert 1 <= len(list(Path("run.unfinished").glob("step-*"))) <= 2
    line = f"{' '.join(COMMAND[2:])} {options} --out run"
    assert "--resume" in cli(line, status=2).stderr
    assert "epochs (2, now 3)" in cli(f"{line} --resume --epochs 3", status=2).stderr
    assert "Resuming after step" in cli(f"{line} --resume").stderr
    pd.testing.assert_series_equal(scores("run"), scores("whole"), check_exact=True)
    assert not Path("run.unfinished").exists()
    assert "finished already" in cli(f"{line} --resume").stderr


@pytest.mark.parametrize("where", ["", "--out run", "--folds 2"])
def test_a_run_resumes_after_a_patch_release_and_records_it(tiny, cli, monkeypatch, where):
    line = f"train --method team --model {tiny()} --limit 32 --eval-limit 4 --resume --json {where}"
    save = Checkpoints.save

    def interrupt(self, step, state):
        save(self, step, state)
        self.interrupted = True

    monkeypatch.setattr(plan, "version", lambda name: "9.1.0+cpu")
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", interrupt)
        cli(f"{line} --checkpoint-steps 1".replace("--json", ""), status=130)
    if where == "--out run":
        monkeypatch.setattr(plan, "version", lambda name: "9.2.0+cpu")
        assert "torch (9.1.0+cpu, now 9.2.0+cpu)" in cli(line, status=2).stderr
    monkeypatch.setattr(plan, "version", lambda name: "9.1.1+cpu")
    done = cli(line)
    assert "Resuming after step 1" in done.stderr
    assert "began with torch 9.1.0+cpu, and goes on with 9.1.1+cpu" in done.stderr
    record = json.loads(min(Path(done.json["run"]).rglob("run.json")).read_text())
    assert record["resumed_from"] == {"torch": "9.1.0+cpu", "transformers": "9.1.0+cpu"}
    assert not list(Path().rglob("*.unfinished"))


def test_the_best_epoch_is_kept_and_the_result_says_so(tiny, own_table):
    # The splits disagree, so that the model gets worse as it learns.
    for split, label in (("train", 0), ("validation", 1)):
        rows = [
            {"question": f"{split} {n}", "choices": ["cat", "dog"], "label": label}
            for n in range(8)
        ]
        own_table(f"data/{split}.parquet", rows)
    result = mcqa_kit.train("score", "data", model=tiny(), epochs=9, patience=2, lr=1e-2)
    run = json.loads((result.run / "run.json").read_text())
    assert (result.kept_epoch, len(run["epoch_scores"]), result.train_questions) == (1, 3, 24)
    assert result.accuracy == run["epoch_scores"][0]
    for each in (result, mcqa_kit.evaluate(result.run, eval_limit=4)):
        assert (
            "The best epoch was selected on this split, so its score is optimistic."
            in each.warnings
        )
    assert "selected" not in str(mcqa_kit.evaluate(result.run, split="train").warnings)


def test_the_test_split_never_picks_an_epoch(sources, cli):
    line = "train --method team --dataset cicero_v2 --train-split dev --eval-split test --keep best"
    assert "must not select" in cli(line, status=2).stderr


def test_tensorboard_is_written_only_on_request(tiny, cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    line = f"train --method team --model {tiny()} --epochs 2 --limit 32 --eval-limit 8"
    cli(line)
    assert not list(Path().rglob("*tfevents*"))
    cli(f"{line} --report-to tensorboard --out run")
    events = EventAccumulator("run.logs").Reload()
    assert [each.step for each in events.Scalars("train/loss")] == [1, 2, 3, 4]
    assert [each.step for each in events.Scalars("validation/score")] == [2, 4]
    assert "not installed" in cli(f"{line} --report-to none --out other", status=2).stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("o.toml", 'method = "team"\npreset = "paper"\nepochs = 2\neval-limit = 4\nlr = 1e-5'),
        ("o.yaml", "method: team\npreset: paper\nEpochs: 2\neval_limit: 4\nlr: 1e-5"),
    ],
)
def test_typed_options_beat_the_file_and_the_file_beats_the_preset(tiny, cli, name, text):
    Path(name).write_text(text)
    signature = cli(f"train --config {name} --model {tiny()} --limit 4 --lr 2e-5 --json").json[
        "signature"
    ]
    for mark in ("method:team", "epochs:2", "lr:2e-05", "batch_size:8", "team_bias:zero"):
        assert mark in signature.split("|")
    Path(name).write_text(text.replace("lr", "lrate"))
    assert "Did you mean" in cli(f"train --config {name}", status=2).stderr


@pytest.mark.parametrize("family", ["roberta", "gpt2"])
def test_lora_changes_linear_layers_by_its_rank_and_saves_a_plain_model(tiny, family):
    import torch

    result = mcqa_kit.train(
        "team",
        "sample",
        model=tiny(family),
        lora=2,
        lr=1e-2,
        epochs=1,
        limit=48,
        precision="float32",
    )
    before, after = (
        load_file(f / "model.safetensors") for f in (tiny(family), result.run / "model")
    )
    after = {name.partition(".")[2]: weight for name, weight in after.items()}
    ranks = {
        name: int(torch.linalg.matrix_rank(after[name] - weight, atol=1e-6))
        for name, weight in before.items()
        if weight.ndim == 2 and name in after
    }
    assert set(ranks.values()) == {0, 2}
    assert not any(rank for name, rank in ranks.items() if "embeddings" in name or "wte" in name)
    assert mcqa_kit.evaluate(result.run, precision="float32").accuracy == result.accuracy


@pytest.mark.parametrize("method", ["score", "team"])
def test_deberta_with_a_sentencepiece_tokenizer_and_no_stated_limit(method):
    import sentencepiece
    from transformers import AutoConfig, AutoModel

    from benchmarks.random_models import DEBERTA_V3

    Path("model").mkdir()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(mcqa_kit.load("sample", "train")["context"]),
        model_prefix="model/spm",
        vocab_size=60,
        **{"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3, "minloglevel": 2},
        **{"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"},
    )
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 90}
    config = AutoConfig.for_model("deberta-v2", max_position_embeddings=24, **size | DEBERTA_V3)
    AutoModel.from_config(config).save_pretrained("model")
    result = mcqa_kit.train(method, "sample", model="model", epochs=1, limit=8, eval_limit=8)
    assert "8 of the 8 rows were truncated to fit the model." in result.warnings
