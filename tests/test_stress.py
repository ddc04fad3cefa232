"""Whatever befalls a command, nothing finished is lost and nothing half-written is trusted."""

import json
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from children import Child

import mcqa_kit
from benchmarks.random_data import VOCABULARY, write_bank, write_dialogs
from benchmarks.random_models import save_random_model

LEARN = "--model model --epochs 1 --limit 40 --eval-limit 40 --batch-size 4"
COMMANDS = [
    "convert bank/train.csv --name other",
    "convert bank --name bank --overwrite",
    "convert bank --to csv --out exported",
    "convert dialogs --to quac --split dev --out quac.json",
    "convert dialogs --to choice",
    "similarity --dataset bank --metrics bleu --out rows.parquet --overwrite",
    "analyze --dataset dialogs --sheet labels.xlsx --overwrite",
    "show --dataset dialogs --out page.html",
    f"train --method reader --dataset dialogs {LEARN} --checkpoint-steps 3 --resume",
    f"train --method score --dataset bank {LEARN} --out mcqa_work/runs/first --overwrite",
    "evaluate first --split train",
    "predict first --out answers.jsonl --overwrite",
    f"study bank {LEARN} --metrics bleu",
    f"transfer dialogs {LEARN} --history 0,1",
    "report --metrics bleu",
]
#: What differs from one time to the next.
TIMES = ("train_seconds", "eval_seconds", "seconds")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """A folder with files, their tables, a model and two runs; and a copy to restore it from."""
    folder = tmp_path_factory.mktemp("stress") / "live"
    for name in ("bank", "dialogs"):
        (folder / name).mkdir(parents=True)
    for seed, split in enumerate(("train", "validation")):
        write_bank(folder / "bank" / f"{split}.csv", 300, seed, known_words=True)
        write_dialogs(folder / "dialogs" / f"{split}.json", 200, seed)
    size = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    save_random_model(folder / "model", "bert", VOCABULARY, num_hidden_layers=1, **size)
    for line in (
        "convert bank --name bank",
        "convert dialogs --name dialogs",
        f"train --method score --dataset bank {LEARN} --out mcqa_work/runs/first",
        f"train --method team --dataset bank {LEARN}",
    ):
        assert Child(line, folder).result()[0] == 0
    shutil.copytree(folder, folder.with_name("kept"))
    return folder


def restore(folder):
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755)
    shutil.rmtree(folder)
    shutil.copytree(folder.with_name("kept"), folder)


def files(folder):
    """Drafts and locks are hidden, and a checkpoint is no result."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = [name for name in names if "/." not in f"/{name}" and ".unfinished" not in str(name)]
    return {name: (folder / name).read_bytes() for name in shown}


def finish(line, folder):
    status, out, err = Child(f"{line} --json", folder).result()
    assert status == 0, err
    return json.loads(out, object_hook=lambda d: {k: v for k, v in d.items() if k not in TIMES})


def marked(numbers, slow):
    return [pytest.param(COMMANDS[n], marks=[pytest.mark.slow] * (n in slow)) for n in numbers]


@pytest.mark.parametrize("line", marked(range(len(COMMANDS)), slow=(5, 8, 11, 12, 13, 14)))
def test_a_command_survives_being_killed_interrupted_or_refused_the_disk(prepared, line):
    restore(prepared)
    before, start = files(prepared), time.perf_counter()
    expected = finish(line, prepared)
    seconds, whole, draw = time.perf_counter() - start, files(prepared), random.Random(line)

    def check_files():
        now = files(prepared)
        assert before.keys() <= now.keys() <= whole.keys()
        timed = ("run.json", "scores/", ".xlsx", ".pdf", ".svg", ".html")
        for name in now:
            if not any(mark in str(name) for mark in timed):
                assert now[name] in (before.get(name), whole[name]), name

    restore(prepared)
    for number in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        child = Child(line, prepared)
        time.sleep(seconds * draw.uniform(0.3, 1))
        child.signal(number)
        child.result()
        check_files()
    assert finish(line, prepared) == expected

    for fault in ("full", "read-only"):
        restore(prepared)
        for path in (prepared, *prepared.rglob("*")) if fault == "read-only" else ():
            path.chmod(0o555)
        status, _, err = Child(line, prepared, 1000 if fault == "full" else None).result()
        assert (status, "Traceback" in err) == (1, False), err
        assert "the free space and the permissions" in err
        check_files()


@pytest.mark.parametrize("line", marked((0, 4, 10, 12, 13), slow=(13,)))
def test_two_commands_share_a_work_folder(prepared, line):
    restore(prepared)
    expected = finish(line, prepared)
    restore(prepared)
    for status, _, err in [child.result() for child in [Child(line, prepared) for _ in range(2)]]:
        assert status == 0, err
    assert finish(line, prepared) == expected


def test_ctrl_c_says_what_to_do(prepared):
    restore(prepared)
    child = Child(f"train --method team --dataset bank {LEARN} --epochs 999 --out long", prepared)
    while not (prepared / "long.unfinished").exists():
        time.sleep(0.01)
    child.signal(signal.SIGINT)
    status, _, err = child.result()
    assert (status, err.splitlines()[-1].endswith("again with --resume.")) == (130, True)


@pytest.mark.parametrize("damage", [b"", b"[", b'["0000000000000000",[1.0]]', b"\xff" * 99])
def test_a_damaged_cache_only_costs_time(tiny, damage):
    expected = mcqa_kit.similarity("sample", metrics="embedding", model=str(tiny())).results[0]
    (entry,) = Path("cache").rglob("*.json")
    entry.write_bytes(damage)
    found = mcqa_kit.similarity("sample", metrics="embedding", model=str(tiny())).results[0]
    assert found.values == expected.values
