"""Methods from outside the package, as docs/methods.md has them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mcqa_kit
from mcqa_kit.engine.checkpoints import Checkpoints
from mcqa_kit.methods.team import Team
from mcqa_kit.plugins import (
    ChoiceMethod,
    ClassifierMethod,
    Output,
    SpanMethod,
    SpanPrediction,
    option,
)
from mcqa_kit.plugins.registry import Registry, methods

PAGE = (Path(__file__).parents[2] / "docs" / "methods.md").read_text()
TORCHRUN = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
TORCHRUN += " --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("margin")
    for name, code in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL):
        (folder / name).write_text(code)
    pip = "-m pip install -q --no-index --no-deps --no-build-isolation --target site ."
    subprocess.run([sys.executable, *pip.split()], cwd=folder, check=True)
    return folder / "site"


@pytest.fixture
def margin(package, monkeypatch):
    """The manual's package, installed."""
    monkeypatch.syspath_prepend(package)
    monkeypatch.setenv("PYTHONPATH", str(package))
    monkeypatch.setattr(methods, "by_name", Registry(methods.group, methods.accepts).by_name)


class Longest(ChoiceMethod):
    name, title = "longest", "Longest <choice>"

    sign: int = option(1, "-1 for the shortest.")

    def predict(self, network, rows):
        return Output([[self.sign * len(choice) for choice in row["choices"]] for row in rows])


def test_an_installed_method_works_with_every_command(margin, tiny, cli):
    small = f"--model {tiny()} --epochs 1 --limit 16 --eval-limit 45"
    assert "Options of margin:\n  --margin" in cli("train --help").stdout
    assert "above 0" in cli("train --method margin --margin 0", status=2).stderr
    trained = cli(f"train --method margin --margin 0.5 {small} --out run --json").json
    assert "|margin:0.5|code:" in trained["signature"]
    # An untrained head scores all choices alike, so each of two wrong ones costs the margin.
    assert json.loads(Path("run/run.json").read_text())["losses"] == pytest.approx([1], abs=0.05)
    assert cli("evaluate run --eval-limit 45 --json").json["accuracy"] == trained["accuracy"]
    assert cli("predict run --json").json["n"] == 120
    done = cli(f"study sample_near --methods score,team,margin {small} --metrics bleu --json").json
    lines = done["results"]
    assert [(each["baseline"], each["method"]) for each in lines] == [
        ("score", "team"),
        ("score", "margin"),
    ]
    compared = cli("compare *-margin-* *-score-* --json").json
    assert compared["delta"] == pytest.approx(lines[1]["margin"] - lines[1]["score"])
    del methods.by_name["margin"]
    page = Path(cli("report --metrics bleu --json").json["report"]).read_text()
    assert "Margin - Score" in page
    assert "Install its plug-in" in cli("evaluate run", status=2).stderr


def test_an_installed_method_resumes_and_runs_in_two_processes(margin, tiny, cli, monkeypatch):
    line = f"train --method margin --model {tiny(initializer_range=0.2)} --epochs 2 --limit 20"
    line += " --eval-limit 9"
    line += " --batch-size 6 --lr 1e-3 --dropout 0 --precision float32 --device cpu --resume"
    cli(f"{line} --out whole")
    command = [sys.executable, *f"{TORCHRUN} -m mcqa_kit {line} --out two".split()]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=200)
    save = Checkpoints.save

    def interrupt(self, step, state):
        save(self, step, state)
        self.interrupted = True

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", interrupt)
        cli(f"{line} --out resumed --checkpoint-steps 3", status=130)
    assert "Resuming after step 3" in cli(f"{line} --out resumed").stderr
    whole, two, resumed = (
        json.loads(Path(r, "run.json").read_text()) for r in ("whole", "two", "resumed")
    )
    assert resumed["losses"] == whole["losses"] == pytest.approx(two["losses"], abs=1e-4)


def test_the_manuals_method_that_only_predicts():
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[-1], {})
    (run,) = Path("mcqa_work/runs").glob("sample-longest-*")
    assert mcqa_kit.load_run(run).ask("Which?", ["a", "longer", "bb"]).answer == "longer"


def test_a_method_that_only_predicts_is_run_once_and_meets_every_seed(tiny, cli):
    rows = [
        {"question": f"Q{n}", "choices": ["a", "bbb"], "label": int(n % 4 > 0)} for n in range(40)
    ]
    mcqa_kit.convert({"train": rows, "validation": rows}, name="quiz")
    assert mcqa_kit.evaluate(method=Longest(sign=-1), dataset="quiz", out="short").accuracy == 25
    options = {"model": tiny(), "epochs": 1, "seeds": 2, "metrics": "bleu"}
    (line,) = mcqa_kit.study("quiz", methods=["score", Longest], **options).results
    assert (line.comparison.a_by_seed, len(line.comparison.b_by_seed)) == ([75], 2)
    assert not line.has_one_seed
    assert mcqa_kit.compare("*-longest-*", "short").delta == 50
    turned = mcqa_kit.report(methods="longest,score", metrics="bleu")
    assert turned.results[0].comparison.delta == pytest.approx(-line.comparison.delta)
    assert "<choice>" not in turned.path.read_text()
    assert "needs no training" in cli("train --method longest", status=2).stderr
    assert "must be trained" in cli("evaluate --method team --dataset quiz", status=2).stderr
    assert (
        "--epochs does not"
        in cli("study quiz --methods longest,longest --epochs 2", status=2).stderr
    )


def test_a_span_method_that_only_predicts():
    class Abstains(SpanMethod):
        name = "abstains"

        def predict_spans(self, network, turns, always_answer, advance):
            return Output([SpanPrediction(None) for _ in turns])

    rows = mcqa_kit.load("sample_dialogs")
    expected = mcqa_kit.score(
        "coqa", ["unknown"] * len(rows), [[r["text"] for r in each] for each in rows["references"]]
    )
    result = mcqa_kit.evaluate(method=Abstains, dataset="sample_dialogs")
    assert result.f1 == pytest.approx(expected.f1)
    assert mcqa_kit.report().transfers[0].lines[0].f1 == pytest.approx(expected.f1)


def test_readers_can_be_studied_at_their_own_learning_rates(tiny):
    done = mcqa_kit.study("sample_dialogs", methods="reader,bidaf", model=tiny(), epochs=1)
    (line,) = done.results
    assert (line.difference, line.comparison.differences["lr"]) == (
        "BiDAF++ - Reader",
        [1e-3, 2e-5],
    )
    assert "BiDAF++ was trained with its own default, --lr 0.001." in line.comparison.warnings
    assert done.report.is_file()


def test_an_edited_method_is_another_method():
    found = []
    for value in ("len(c)", "-len(c)"):
        names = {"ChoiceMethod": ChoiceMethod, "Output": Output}
        body = f"Output([[{value} for c in row['choices']] for row in rows])"
        exec(
            f"class M(ChoiceMethod):\n name = 'm'\n def predict(self, _, rows): return {body}",
            names,
        )
        found.append(mcqa_kit.evaluate(method=names["M"], dataset="sample"))
    assert found[0].run != found[1].run
    assert found[0].accuracy != found[1].accuracy
    assert ",now=" in mcqa_kit.evaluate(found[0].run).signature
    assert mcqa_kit.compare(found[0].run, found[1].run).a == found[0].accuracy


def test_a_loss_that_is_a_mean_is_refused(tiny):
    class Mean(ClassifierMethod):
        name = "mean"

        def loss(self, logits, targets):
            return logits.mean()

    with pytest.raises(mcqa_kit.ModelError, match="one value for each example"):
        mcqa_kit.train(Mean, "sample", model=tiny(), limit=8)


@pytest.mark.parametrize("edit", ["SIGN = -1", "def size(c): return -len(c)", "M.sign = -1"])
def test_a_notebooks_method_changes_with_the_names_that_it_uses(edit):
    names = {"ChoiceMethod": ChoiceMethod, "Output": Output, "__name__": "notebook"}
    exec(
        "SIGN = 1\ndef size(c): return len(c)\nclass M(ChoiceMethod):\n name, sign = 'm', 1\n"
        " def predict(self, _, rows):\n"
        "  return Output([[self.sign * SIGN * size(c) for c in r['choices']] for r in rows])",
        names,
    )
    first, again = (mcqa_kit.evaluate(method=names["M"], dataset="sample") for _ in range(2))
    exec(edit, names)
    edited = mcqa_kit.evaluate(method=names["M"], dataset="sample")
    assert first.run == again.run != edited.run
    assert first.accuracy != edited.accuracy


def test_a_preset_beats_a_methods_defaults_and_not_an_instances_values(tiny):
    class Own(Team):
        name, defaults = "own", {"weight_decay": 0.5}
        presets = {"paper": {"size": 2}}  # noqa: RUF012
        size: int = option(1, "Unused.", ge=1)

    def signature(method, **options):
        small = {"model": tiny(), "epochs": 1, "limit": 2, "eval_limit": 2}
        return mcqa_kit.train(method, "sample", **small, **options).signature

    assert "decay:0.5" in signature(Own)
    assert re.search(r"decay:0(?!\.5).*size:2", signature(Own, preset="paper"))
    assert "size:3" in signature(Own(size=3), preset="paper")
    with pytest.raises(mcqa_kit.UsageError, match="at least 1"):
        signature(Own(size=0))


def test_a_method_that_only_predicts_meets_the_runs_of_every_model(tiny):
    small = {"epochs": 1, "limit": 2, "eval_limit": 9, "metrics": "bleu"}
    models = [tiny(), tiny(initializer_range=0.2)]
    done = mcqa_kit.study("sample_near", methods=["score", Longest], model=models, **small)
    assert (len(done.results), done.failures) == (2, [])
