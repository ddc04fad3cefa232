import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_models import FAMILIES, MINILM
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import mcqa_kit

QUICK = {"epochs": 1, "limit": 8, "eval_limit": 8}


def scores_of(result):
    (path,) = (result.run / "scores").iterdir()
    return pd.read_parquet(path)


def changed(model, change):
    """A copy of a model whose weights have gone through `change`."""
    weights = Path(shutil.copytree(model, "changed"), "model.safetensors")
    save_file({k: change(v) for k, v in load_file(weights).items()}, weights, {"format": "pt"})
    return weights.parent


@pytest.fixture
def ragged(own_table):
    rows = [
        {
            "context": "It is [cold] outside." * (n % 2),
            "question": f"What is number {n}?",
            "choices": [f"word {n} and {k}" + " more" * k for k in range(2 + n % 4)],
            "label": n % 2,
        }
        for n in range(24)
    ]
    own_table("ragged/train.parquet", rows[:16])
    return own_table("ragged/validation.parquet", rows[16:]).parent


@pytest.mark.parametrize("method", [pytest.param("score", marks=pytest.mark.slow), "team"])
def test_both_methods_learn_the_sample(method):
    result = mcqa_kit.train(method, "sample", model=MINILM, epochs=2, lr=1e-4, batch_size=8)
    assert result.accuracy > 55
    assert (result.n, result.train_questions, result.warnings) == (120, 480, [])


@pytest.mark.parametrize("method", ["score", "team"])
@pytest.mark.parametrize("family", FAMILIES)
def test_plain_transformers_gives_the_stored_scores(tiny, ragged, family, method):
    start = tiny(family, initializer_range=0.2)
    result = mcqa_kit.train(method, ragged, model=start, epochs=1, precision="float32")
    tokenizer = AutoTokenizer.from_pretrained(result.run / "model")
    model = AutoModelForSequenceClassification.from_pretrained(result.run / "model")
    stored = scores_of(result)
    gap = "" if tokenizer.sep_token else " "
    for row, scores in zip(mcqa_kit.load(ragged), stored.scores, strict=True):
        prompt = f"{row['context']} {row['question']}".strip()
        inputs = [tokenizer(prompt, gap + c, return_tensors="pt") for c in row["choices"]]
        logits = torch.cat([model(**each).logits for each in inputs])
        logits += torch.tensor(getattr(model.config, "mcqa_kit_logit_offset", 0))
        expected = logits[:, 0] if method == "score" else logits[:, 1] - logits[:, 0]
        assert list(scores) == pytest.approx(expected.tolist(), abs=1e-4)
    right = [s.argmax() == label for s, label in zip(stored.scores, stored.label, strict=True)]
    assert result.accuracy == 100 * sum(right) / 8


def test_a_seed_fixes_the_run_and_not_the_sample(tiny):
    first, again, other = (
        scores_of(mcqa_kit.train("team", "sample", model=tiny(), seed=seed, out=out, **QUICK))
        for seed, out in ((1, "a"), (1, "b"), (2, "c"))
    )
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert first.id.equals(other.id)
    assert first.scores[0].tolist() != other.scores[0].tolist()


def test_the_run_folder_tells_what_was_done(tiny, cli):
    line = f"train --method score --model {tiny()} --epochs 2 --limit 8 --eval-limit 5 --json"
    result = cli(line).json
    setup = json.loads(Path(result["run"], "run.json").read_text())["setup"]
    assert (result["n"], result["train_questions"], setup["options"]["limit"]) == (5, 16, 8)
    assert setup["versions"]["torch"] == torch.__version__
    assert setup["train"][0]["table"]["fingerprint"][:8] in result["signature"]
    assert "sample=8" in result["signature"]


def test_a_finished_run_is_replaced_only_when_asked(tiny, cli):
    line = f"train --method team --model {tiny()} --epochs 1 --limit 4 --eval-limit 4 --out run"
    cli(line)
    before = Path("run/run.json").read_text()
    assert "--overwrite" in cli(line, status=2).stderr
    assert Path("run/run.json").read_text() == before
    cli(f"{line} --overwrite")
    assert Path("run/run.json").read_text() != before
    Path("run/notes.txt").touch()
    assert "not a run: notes.txt" in cli(f"{line} --overwrite", status=2).stderr


@pytest.mark.parametrize(("bias", "odds"), [("prior", 0.5), ("zero", 1)])
def test_teams_bias_starts_at_the_share_of_true_sequences(tiny, bias, odds):
    result = mcqa_kit.train("team", "sample", model=tiny(), lr=1e-9, team_bias=bias, **QUICK)
    false, true = load_file(result.run / "model/model.safetensors")["classifier.bias"]
    assert (true - false).exp() == pytest.approx(odds, abs=1e-4)


def test_a_long_context_is_cut_before_the_choices_at_the_models_real_limit(tiny, own_table, caplog):
    rows = [{"context": f"Day {n}. " + "Rain. " * 200, "choices": ["wet", "dry"]} for n in range(4)]
    own_table("long/train.parquet", rows[:3])
    folder = own_table("long/validation.parquet", rows[3:]).parent
    result = mcqa_kit.train("score", folder, model=tiny("roberta", initializer_range=0.2), epochs=1)
    assert len(set(scores_of(result).scores[0])) == 2
    assert "3 of 3 training questions are truncated to fit 64 tokens" in caplog.text
    assert "1 of the 1 rows were truncated to fit the model." in result.warnings


def test_a_collapsed_model_is_marked_and_scores_chance_when_the_answer_is_always_first(
    tiny, own_table
):
    rows = [{"question": f"Number {n}?", "choices": list("abcd")} for n in range(404)]
    own_table("first/train.parquet", rows[:4])
    folder = own_table("first/validation.parquet", rows[4:]).parent
    model = changed(tiny(), torch.zeros_like)
    (result,) = mcqa_kit.study(folder, model=model, epochs=1, lr=1e-12, metrics="bleu").results
    assert result.arms[0].status == "collapsed"
    assert result.delta is None
    assert 19 < result.comparison.b < 31


def test_nan_stops_the_run_and_leaves_no_folder(tiny, cli):
    model = changed(tiny(), lambda weight: weight * torch.nan)
    assert "NaN" in cli(f"train --method team --model {model}", status=1).stderr
    assert list(Path("mcqa_work/runs").glob("[!.]*")) == []


def test_a_half_precision_checkpoint_trains_in_float32(tiny):
    result = mcqa_kit.train("score", "sample", model=tiny(dtype="bfloat16"), **QUICK)
    weights = load_file(result.run / "model/model.safetensors").values()
    assert {weight.dtype for weight in weights} == {torch.float32}


def test_bfloat16_is_never_used_on_a_cpu_without_the_instructions(tiny, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True})
    options = QUICK | {"model": tiny(), "device": "cpu"}
    assert "precision:float32" in mcqa_kit.train("score", "sample", **options).signature
    with pytest.raises(mcqa_kit.UsageError, match="no bfloat16 instructions"):
        mcqa_kit.train("score", "sample", precision="bfloat16", **options)


def test_a_models_own_code_is_not_run(tiny, cli):
    config = Path(shutil.copytree(tiny(), "custom"), "config.json")
    own = {"model_type": "custom", "auto_map": {"AutoConfig": "code.Config"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | own))
    Path("custom/code.py").write_text("open('ran', 'w')")
    assert "--trust-remote-code" in cli("train --method team --model custom", status=1).stderr
    assert not Path("ran").exists()


def test_a_run_takes_its_permissions_from_the_umask(tiny):
    former = os.umask(0o027)
    try:
        run = mcqa_kit.train("reader", "sample_dialogs", model=tiny(), epochs=1, limit=1).run
    finally:
        os.umask(former)
    assert {path.stat().st_mode & 0o777 for path in run.rglob("*") if path.is_file()} == {0o640}


def test_the_summary_counts_each_question_once(tiny, cli):
    line = f"train --method score --model {tiny()} --limit 10 --eval-limit 4 --epochs 3"
    assert "Trained on 10 questions for 3 epochs" in cli(line).stdout
    assert "each fold on about 10 questions for 3 epochs" in cli(f"{line} --folds 2").stdout


def test_a_run_whose_scores_are_close_but_right_has_not_collapsed(tiny):
    run = mcqa_kit.train("score", "sample", model=tiny(), epochs=1, limit=1).run
    weights = load_file(run / "model/model.safetensors")
    weights["classifier.weight"] *= 0.01
    save_file(weights, run / "model/model.safetensors", {"format": "pt"})
    rows = mcqa_kit.load("sample").to_list()
    made = pd.read_parquet(mcqa_kit.predict(run, precision="float32").path)
    assert 0 < made.scores.map(lambda each: each.max() - each.min()).median() < 1e-3
    for name, labels in (("right", made.prediction), ("wrong", made.ranking.str[-1])):
        mcqa_kit.convert([r | {"label": n} for r, n in zip(rows, labels, strict=True)], name=name)
    right, wrong = (mcqa_kit.evaluate(run, n, precision="float32") for n in ("right", "wrong"))
    assert (right.accuracy, right.collapsed, wrong.collapsed) == (100, False, True)


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ("--method tean", "letters, reader, score, team"),
        ("--method team --epochs 0", "--epochs cannot be 0"),
        ("--method team --lr nan", "--lr cannot be nan"),
        ("--method team --device tpu", "no device 'tpu'"),
        ("--method team --eval-split train", "--holdout"),
    ],
)
def test_bad_options_exit_with_2(cli, options, cure):
    assert cure in cli(f"train {options}", status=2).stderr
