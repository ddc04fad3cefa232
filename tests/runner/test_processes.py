"""Several processes on the CPU, under the manual's launch lines and with a launcher's variables."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from children import free_port, job
from safetensors.torch import load_file

PAGE = (Path(__file__).parents[2] / "docs/gpu.md").read_text()
LINES = re.findall(r"(?m)^(?:torchrun|accelerate) .*", PAGE)
SCRIPT = re.search(r"```bash\n(.*?)```", PAGE, re.DOTALL)[1]


@pytest.fixture
def small(tiny):
    # The last step has one question, so that one process has nothing to do.
    return (
        f"--model {tiny(initializer_range=0.2)} --epochs 2 --limit 25 --batch-size 6 --lr 2e-3 "
        "--eval-limit 31 --dropout 0 --precision float32 --device cpu --json"
    )


def assert_same(one, two):
    first, second = (json.loads(Path(run, "run.json").read_text()) for run in (one, two))
    assert (second["processes"], second["losses"]) == (2, pytest.approx(first["losses"], abs=2e-5))
    tables = [pd.read_parquet(Path(run, "scores")) for run in (one, two)]
    assert tables[0].id.tolist() == tables[1].id.tolist()
    if "probabilities" in tables[0]:
        found = (each.probabilities.map(list).tolist() for each in tables)
        torch.testing.assert_close(*found, atol=1e-3, rtol=0)


def shell(command, **variables):
    path = os.pathsep.join([str(Path.cwd()), str(Path(sys.executable).parent), os.environ["PATH"]])
    local = {"PATH": path, "HOST": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.Popen(
        ["bash", "-c", command],
        env=os.environ | local | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.parametrize(
    "line",
    [pytest.param(line, marks=[pytest.mark.slow] * (n in (0, 3))) for n, line in enumerate(LINES)],
    ids=lambda line: line[:8] + "-nodes" * ("$NODE" in line),
)
def test_the_manuals_launch_lines_match_one_process(cli, small, line):
    line, port = f"{line.replace('swag', 'sample')} {small}", free_port()
    one = cli(f"{line.partition('-m mcqa_kit ')[2]} --out one").json
    nodes, each = ("01", "1") if "$NODE" in line else ("0", "2")
    started = [shell(f"{line} --out two", NODE=node, GPUS=each, PORT=port) for node in nodes]
    outputs = [process.communicate(timeout=200) for process in started]
    assert [process.returncode for process in started] == [0] * len(nodes), outputs
    two = json.loads("".join(out for out, _ in outputs))
    assert (two["n"], two["train_questions"], two["accuracy"]) == (31, 50, one["accuracy"])
    assert_same("one", "two")


def test_the_slurm_script_saves_on_sigterm_and_fails_the_job(cli, small):
    stand_ins = {
        "scontrol": "echo 127.0.0.1",
        "srun": 'for n in 0 1; do SLURM_NODEID=$n "$@" & echo $! >> tasks; done\n'
        "for task in $(cat tasks); do wait $task || status=$?; done; exit $status",
    }
    for name, code in stand_ins.items():
        Path(name).write_text(f"#!/bin/bash\n{code}\n")
        Path(name).chmod(0o755)
    script = SCRIPT.replace("dataset swag", f"dataset sample {small} --epochs 9999")
    process = shell(script, SLURM_NNODES="2", SLURM_GPUS_ON_NODE="1", PORT=free_port())
    try:
        assert any(line.startswith("Epoch 1 ") for line in process.stderr)
    finally:
        for task in Path("tasks").read_text().split():
            os.kill(int(task), signal.SIGTERM)
    assert "continues from it with --resume" in process.communicate(timeout=100)[1]
    assert process.returncode != 0
    assert len(list(Path("runs/swag.unfinished").glob("step-*.pt"))) == 1


#: Runs `FAULT` in one process, in the middle of its third backward pass.
IN_BACKWARD = """
import itertools, os, signal, torch
from mcqa_kit.engine import step
start, calls = step.TrainingStep.__init__, itertools.count(1)
def fail(gradient):
    if RANK == 1 and next(calls) == 3:
        FAULT
def started(self, *given):
    start(self, *given)
    self.weights["bert.encoder.layer.0.output.dense.weight"].register_hook(fail)
step.TrainingStep.__init__ = started
"""


def results(line, prelude=""):
    return list(zip(*(child.result() for child in job(line, prelude)), strict=True))


def test_one_process_runs_out_of_memory_while_gradients_are_reduced(cli, small):
    line = f"train --method score --dataset sample {small}"
    cli(f"{line} --out one")
    fault = "open('failed', 'w'); raise torch.OutOfMemoryError"
    statuses, _, errors = results(f"{line} --out two", IN_BACKWARD.replace("FAULT", fault))
    assert (statuses, Path("failed").exists()) == ((0, 0), True), errors
    assert_same("one", "two")


def test_weights_that_no_process_uses_stay_as_in_one_process(cli, tiny):
    line = (
        f"train --method reader --dataset sample_dialogs --model {tiny()} --history 0 --epochs 1 "
        "--limit 12 --eval-limit 8 --batch-size 4 --lr 1e-3 --dropout 0 --precision float32"
    )
    cli(f"{line} --out one")
    assert results(f"{line} --out two")[0] == (0, 0)
    assert_same("one", "two")
    marks = (load_file(f"{run}/model/reader.safetensors")["marks.weight"] for run in ("one", "two"))
    assert torch.equal(*marks)


def test_an_error_in_one_process_ends_both_with_its_message(small):
    prelude = IN_BACKWARD.replace("FAULT", "raise ValueError('a cable is loose')")
    statuses, _, errors = results(f"train --method team --dataset sample {small}", prelude)
    assert statuses == (1, 1)
    assert "Error: Process 1 failed. ValueError: a cable is loose" in errors[0]


def test_a_signal_to_one_process_saves_and_a_refusal_by_the_first_ends_both(cli, small):
    line = f"train --method team --dataset sample {small}"
    cli(f"{line} --out one")
    # Slurm and torchrun each send one.
    fault = "[signal.raise_signal(signal.SIGTERM) for _ in range(2)]"
    assert results(f"{line} --out two", IN_BACKWARD.replace("FAULT", fault))[0] == (130, 130)
    statuses, _, errors = results(f"{line} --out two")
    assert (statuses, ["an interrupted run" in each for each in errors]) == ((2, 2), [True, True])
    statuses, _, errors = results(f"{line} --out two --resume")
    assert (statuses, "Resuming after step 3" in errors[0]) == ((0, 0), True)
    assert_same("one", "two")


def test_a_study_goes_on_after_a_run_that_fails_in_one_process(small):
    prelude = IN_BACKWARD.replace("FAULT", "raise step.ModelError('a cable is loose')")
    _, outputs, errors = results(
        f"study sample_near --seeds 2 --metrics bleu {small} --epochs 1", prelude
    )
    found = json.loads(outputs[0])
    assert (len(found["results"]), outputs[1]) == (1, ""), errors
    assert ["a cable is loose" in each for each in found["failures"]] == [True]


def test_a_transfer_runs_in_two_processes(layouts, tiny):
    line = f"transfer as_quac as_squad2 --model {tiny()} --epochs 1 --limit 4 --eval-limit 4 --json"
    statuses, outputs, errors = results(line)
    assert statuses == (0, 0), errors
    assert len(json.loads(outputs[0])["results"]) == 6
