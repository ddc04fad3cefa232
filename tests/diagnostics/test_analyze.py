import json
from pathlib import Path

import pandas as pd
import pytest
from span_files import story

import mcqa_kit


def test_coqa_gives_the_reference_values(data, cli):
    found = cli("analyze --dataset coqa --json").json
    expected = {"unanswerable": 0.84, "yes_no": 20.28, "max_f1": 97.80, "max_official_f1": 96.86}
    expected |= {"max_first_f1": 93.81, "max_first_f1_in_rationale": 92.23}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.005)
    assert found["sentence_coverage"] == pytest.approx(61, abs=1)


def test_datasets_stand_side_by_side(data, cli):
    quac = mcqa_kit.convert("quac", split="train").path
    first, second = mcqa_kit.analyze([quac, "squad2"]).results
    assert (first.unanswerable, second.unanswerable) == pytest.approx((17.40, 52.12), abs=0.005)
    assert (first.max_f1, first.sentence_coverage) == pytest.approx((100, 32), abs=1)
    shown = cli(f"analyze --dataset {quac} --dataset squad2").stdout
    assert shown.splitlines()[0].split() == ["quac", "train", "squad2", "validation"]
    assert "estimated by rules" in shown


def test_abstractive_kinds_are_estimated():
    estimates = mcqa_kit.analyze("sample_dialogs").results[0].abstractive_estimates
    counts = {kind: round(share * 13 / 100) for kind, share in estimates.items() if share}
    assert counts == {"yes/no": 3, "coreference": 1, "counting": 1, "picking": 1}


@pytest.fixture
def filled():
    mcqa_kit.analyze("sample_dialogs", sheet="blank.csv")
    frame = pd.read_csv("blank.csv", keep_default_na=False).assign(
        dialog="none", abstractive="none"
    )
    frame.loc[[1, 2, 8], "dialog"] = ["Drill-Down", "topic shift + drill down", " drill down "]
    frame.loc[4, "unanswerable"] = "Missing information"
    return frame


@pytest.mark.parametrize("form", ["csv", "semicolons", "xlsx"])
def test_labels_are_read_as_a_spreadsheet_saves_them(filled, cli, form):
    filled = filled.iloc[::-1].rename(columns=str.title)
    file = "filled.xlsx" if form == "xlsx" else "filled.csv"
    if form == "xlsx":
        filled.to_excel(file, index=False, startrow=2, engine="xlsxwriter")
    else:
        text = filled.to_csv(index=False, sep="," if form == "csv" else ";")
        Path(file).write_text("\ufeffMy labels\n\n" + text, newline="\r\n")
    line = f"analyze --dataset sample_dialogs --labels {file}"
    labelled = cli(f"{line} --json").json["labelled"]
    drill = labelled["dialog"]["drill down"]
    assert (drill["count"], drill["of"], labelled["dialog"]["topic shift"]["count"]) == (3, 13, 1)
    # Two dialogs say next to nothing of how dialogs differ.
    assert (drill["contexts"], drill["ci_low"], drill["ci_high"]) == (2, 0, 100)
    assert labelled["unanswerable"]["missing information"]["share"] == 100
    assert "23.1 (0.0 to 100.0)" in cli(line).stdout


def test_labels_that_go_by_dialog_widen_the_interval(filled):
    filled.assign(dialog=["definition"] * 7 + ["none"] * 6).to_csv("f.csv", index=False)
    (result,) = mcqa_kit.analyze("sample_dialogs", labels="f.csv").results
    share = result.labelled["dialog"]["definition"]
    assert share.ci_high - share.ci_low > 80


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("dialog", "dril down", "'dril down' is not a category"),
        ("dialog", "", "Type none"),
        ("item", "coqa:1", "none of these tables"),
    ],
)
def test_a_faulty_label_is_refused_with_its_line(filled, cli, column, value, cause):
    filled.loc[3, column] = value
    filled.to_csv("f.csv", index=False)
    message = cli("analyze --dataset sample_dialogs --labels f.csv", status=1).stderr
    assert "line 5" in message
    assert cause in message


def test_a_sheet_is_seeded_and_a_filled_one_is_never_replaced(data, cli):
    line = "analyze --dataset quac --split train --sample 50 --sheet"
    for name in ("a.csv", "a.csv", "a.xlsx", "a.xlsx", "b.csv --data-seed 1"):
        cli(f"{line} {name}")
    first, other = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert first.context.count() == 50
    assert set(first.item) != set(other.item)
    first.assign(dialog="none").to_csv("a.csv")
    assert "--overwrite" in cli(f"{line} a.csv", status=2).stderr


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_text_in_a_sheet_is_never_a_formula():
    made = story("s", "=1+1 is <b>", [("@SUM(A1)", ("-2+A1", "=1+1"))])
    Path("a.json").write_text(json.dumps({"data": [made]}))
    for name in ("s.csv", "s.xlsx"):
        mcqa_kit.analyze("a.json", sheet=name)
    typed = ["=1+1 is <b>", "@SUM(A1)", "-2+A1", "=1+1"]
    assert pd.read_excel("s.xlsx", engine="calamine", dtype=str).iloc[0, 1:5].tolist() == typed
    assert pd.read_csv("s.csv").iloc[0, 1:5].tolist() == [f"'{cell}" for cell in typed]
