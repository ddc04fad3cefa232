import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from safetensors.torch import load_file
from tiny_models import MINILM

import mcqa_kit

PUBLISHED = "distilbert/distilbert-base-cased-distilled-squad"


def answers(run):
    return pd.read_parquet(Path(run, "scores")).drop(columns="scores")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A reader that knows the sample's training dialogs by heart."""
    options = {"model": MINILM, "epochs": 30, "lr": 2e-4, "batch_size": 6}
    folder = tmp_path_factory.mktemp("trained")
    return mcqa_kit.train("reader", "sample_dialogs", workdir=folder, **options).run


def test_a_conversation_gives_spans_yes_no_and_no_answer(trained):
    rows = mcqa_kit.load("sample_dialogs", "train").to_list()
    model, kinds = mcqa_kit.load_run(trained), set()
    for row in rows:
        if row["turn"] == 0:
            chat = model.read(row["context"])
        reply, kind = chat.ask(row["question"]), row["answer_type"]
        assert (reply.start, reply.end) == (row["span_start"], row["span_end"])
        quoted = reply.start is not None and row["context"][reply.start : reply.end]
        assert reply.answer == {"span": quoted, "unanswerable": None}.get(kind, kind)
        assert reply.followup is None
        kinds.add(kind)
    assert kinds == {"span", "yes", "no", "unanswerable"}
    with pytest.raises(mcqa_kit.UsageError, match="not text"):
        model.ask("Who?", " ")


@pytest.mark.parametrize("dataset", ["sample_dialogs", "as_quac", "as_squad2"])
def test_predictions_are_in_the_datasets_format_and_score_as_the_run(
    trained, layouts, cli, dataset
):
    on = f"--dataset {dataset} --split train --json"
    scored, written = cli(f"evaluate {trained} {on}").json, cli(f"predict {trained} {on}").json
    again = cli(f"evaluate --predictions {written['path']} {on}").json
    assert scored["f1"] == again["f1"] == written["scores"]["f1"] > 0
    assert (scored["heq_q"], scored["followup"], again["missing"]) == (again["heq_q"], None, 0)
    shape = {"sample_dialogs": '[{"id":', "as_quac": '{"qid":', "as_squad2": '{"'}[dataset]
    assert Path(written["path"]).read_text().startswith(shape)
    shown = "none" if dataset == "as_squad2" else "2-gold"
    assert f"|shown-history:{shown}|" in scored["signature"]
    assert "18 of the 18 rows were also trained on." in scored["warnings"]
    assert mcqa_kit.compare(trained, written["path"], dataset=dataset, split="train").delta == 0


def test_hidden_answers_are_replaced_by_the_readers_own(trained, cli, write_json):
    cli("convert sample_dialogs --to coqa --split validation --out dev.json")
    content = json.loads(Path("dev.json").read_text())
    bare = [{k: v for k, v in each.items() if "answers" not in k} for each in content["data"]]
    write_json("hidden_test.json", {"data": bare})
    common = f"predict {trained} --always-answer --json"
    hidden = cli(f"{common} --dataset hidden_test.json --out hidden.parquet").json
    own = cli(f"{common} --predicted-history --out own.parquet").json
    cli(f"{common} --out gold.parquet")
    frames = [pd.read_parquet(f"{name}.parquet") for name in ("hidden", "own", "gold")]
    assert frames[0].equals(frames[1])
    assert not frames[1].equals(frames[2])
    assert hidden["scores"] == {}
    assert all("|shown-history:2-predicted|" in each["signature"] for each in (hidden, own))


def test_a_turn_without_an_answer_stays_in_the_history(trained, layouts, cli, write_json):
    content = json.loads(Path("quac-validation.json").read_text())
    asked = content["data"][0]["paragraphs"][0]["qas"]
    asked[4] = {"id": asked[4]["id"], "question": asked[4]["question"]}
    write_json("partly-dev.json", content)
    cli(f"predict {trained} --dataset as_quac --out whole.parquet")
    written = cli(f"predict {trained} --dataset partly-dev.json --out partly.parquet --json").json
    # The turn had no span to mark, so nothing changes.
    assert pd.read_parquet("whole.parquet").equals(pd.read_parquet("partly.parquet"))
    scored = mcqa_kit.evaluate(trained, "partly-dev.json")
    assert (scored.f1, scored.signature) == (written["scores"]["f1"], written["signature"])
    assert "1 questions have no answers, and are left out." in scored.warnings


def test_each_format_has_its_own_default_file(trained):
    assert len({mcqa_kit.predict(trained, format=name).path for name in ("coqa", "squad2")}) == 2


def test_an_unusual_evaluation_never_stands_in_for_the_usual_one(tiny, cli):
    for seed in (1, 2):
        cli(f"train --method reader --model {tiny()} --epochs 1 --seed {seed} --out run{seed}")
    usual = cli("evaluate run1 --split train --json").json
    for option in ("--always-answer", "--history 1", "--predicted-history", "--rules squad2"):
        other = cli(f"evaluate run1 --split train {option} --json").json
        assert f"It was evaluated with {option}." in other["warnings"]
        assert other["signature"] != usual["signature"]
    assert cli("compare run1 run2 --split train --json").json["a"] == pytest.approx(usual["f1"])
    assert len(list(Path("run1/scores").iterdir())) == 6


def test_a_flag_is_learnt_only_from_a_dataset_in_which_it_varies(tiny, layouts, cli):
    content = json.loads(Path("quac-train.json").read_text())
    content["data"][0]["paragraphs"][0]["qas"][0]["followup"] = "y"
    Path("varied-train.json").write_text(json.dumps(content))
    start = f"train --method reader --epochs 1 --holdout 0.2 --json --model {tiny()}"
    for name, dataset, learned in [
        ("squad", "as_squad2", [False, False]),
        ("quac", "as_quac", [True, False]),
        ("varied", "varied-train.json", [True, True]),
    ]:
        cli(f"{start} --dataset {dataset} --out {name}")
        assert answers(name)[["yesno", "followup"]].notna().all().tolist() == learned
    cli("train --method reader --epochs 1 --init varied --dataset as_squad2 --out after")
    first, second = (load_file(f"{run}/model/reader.safetensors") for run in ("varied", "after"))
    assert first["yesno.weight"].equal(second["yesno.weight"])
    warnings = cli("evaluate after --dataset sample_dialogs --json").json["warnings"]
    assert "It was not trained on yes/no answers, which this dataset has." in warnings


def test_samples_folds_and_mixes_keep_dialogs_whole(tiny, layouts):
    options = {"model": tiny(), "epochs": 1}
    sampled = mcqa_kit.train("bidaf", "sample_dialogs", limit=1, eval_limit=1, **options)
    assert (sampled.train_questions > 3, sampled.n in (6, 7)) == (True, True)
    assert "|lr:0.001|" in sampled.signature
    with pytest.raises(mcqa_kit.UsageError, match="did not fine-tune"):
        mcqa_kit.train("reader", "as_quac", init=sampled.run)
    folded = mcqa_kit.train("reader", "as_quac", folds=3, **options)
    rows = pd.read_parquet(folded.out_of_fold)
    assert (len(rows), rows.groupby("group_id").fold.nunique().max()) == (18, 1)
    assert folded.f1 == pytest.approx(pd.json_normalize(rows.scores).f1.mean())
    mixed = mcqa_kit.train("reader", ["sample_dialogs", "as_squad2"], lora=2, **options)
    assert mixed.f1 == pytest.approx(sum(part["f1"] for part in mixed.parts.values()) / 2)
    assert mcqa_kit.evaluate(mixed.run).f1 == pytest.approx(mixed.f1)


@pytest.mark.parametrize("method", ["reader", "bidaf"])
def test_a_reader_resumes_exactly(tiny, cli, monkeypatch, method):
    from mcqa_kit.engine.checkpoints import Checkpoints

    line = f"train --method {method} --model {tiny()} --epochs 2 --batch-size 5 --lr 1e-3 --resume"
    cli(f"{line} --out whole")
    save = Checkpoints.save

    def interrupt(self, step, state):
        save(self, step, state)
        self.interrupted = True

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", interrupt)
        cli(f"{line} --out run --checkpoint-steps 5", status=130)
    assert "Resuming after step 5" in cli(f"{line} --out run").stderr
    assert answers("run").equals(answers("whole"))


def test_two_processes_read_as_one(tiny, cli):
    line = f"train --method bidaf --model {tiny()} --epochs 1 --batch-size 7 --dropout 0"
    line += " --precision float32 --device cpu"
    cli(f"{line} --out one")
    launcher = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    launcher += " --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 -m mcqa_kit"
    command = [sys.executable, *f"{launcher} {line} --out two".split()]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=200)
    pd.testing.assert_frame_equal(answers("one"), answers("two"), atol=1e-3)


@pytest.mark.slow
def test_a_published_checkpoint_is_taken_as_it_is(data, cli):
    line = f"evaluate {PUBLISHED} --dataset squad2 --always-answer --eval-limit 300 --json"
    found = cli(line).json
    assert found["parts"]["answerable"]["f1"] > 80
    assert f"|train:as-published|model:{PUBLISHED}@" in found["signature"]


def test_a_published_checkpoint_finds_an_answer_far_beyond_its_first_window():
    passage = "The field was quiet. " * 150 + "The  bridge was built in 1874 by Welsh miners."
    reply = mcqa_kit.load_run(PUBLISHED).ask("When was the bridge built?", passage)
    assert (reply.answer, reply.start) == ("1874", passage.index("1874"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("train --method reader --dataset sample", "needs a span dataset"),
        ("train --method score --dataset sample_dialogs", "needs multiple choice"),
        ("train --method score --history 2", "--history does not apply"),
        ("train --method bidaf --lora 4", "--lora does not apply"),
        ("train --method reader --preset paper", "--preset does not apply"),
        ("evaluate {run} --history 3", "trained with 2 turns"),
        ("evaluate {run} --dataset sample", "needs a span dataset"),
        ("predict {run} --out answers.csv", "writes no .csv file"),
        ("evaluate {bare} --dataset sample_dialogs", "no question-answering head"),
        ("evaluate runs/mistyped", "not a run folder"),
        ("evaluate {run}/model --dataset sample_dialogs", "not a run folder"),
        ("train --method reader --model {bare} --rules quac", "follows coqa's rules"),
    ],
)
def test_wrong_use_is_named(trained, tiny, cli, line, words):
    assert words in cli(line.format(run=trained, bare=tiny()), status=2).stderr


def test_a_decoder_and_a_run_that_lost_its_heads_are_refused(tiny, cli):
    assert "class token" in cli(f"train --method reader --model {tiny('gpt2')}", status=1).stderr
    cli(f"train --method reader --model {tiny()} --epochs 1 --out run")
    Path("run/model/reader.safetensors").unlink()
    assert "not this run's model" in cli("evaluate run", status=1).stderr
