import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mcqa_kit


def suspects(result):
    (found,) = (each for each in result.findings if each.kind == "suspect_labels")
    return found.rows


def test_mmlus_wrong_keys_are_found_more_often_than_by_counting_disagreement(shared, cli):
    folder = shared / "data" / "_label_errors"
    marks, files = json.loads((folder / "marks.json").read_text()), [*folder.glob("*/*.csv")]
    line = f"audit --dataset {folder / 'test.jsonl'} --systems {' '.join(map(str, files))} --json"
    ranked = cli(line).json["findings"][-1]["rows"]
    found = sum(marks.get(key) == "wrong_groundtruth" for key in ranked[:50])
    keys = pd.read_json(folder / "test.jsonl", lines=True).set_index("id").answer
    against = sum(pd.read_csv(file, index_col="id").prediction != keys for file in files)
    wrong, edge = against.index.map(marks) == "wrong_groundtruth", against.nlargest(50).min()
    # The rows that tie at the fiftieth place count by their share.
    counted = wrong[against > edge].sum()
    counted += wrong[against == edge].mean() * (50 - (against > edge).sum())
    assert found >= max(18, 1.3 * counted)


@pytest.fixture
def flipped(own_table, write_jsonl):
    """Every twentieth key is wrong. One system is good and knows when it is sure, and three poor
    ones share their errors."""
    draw, truth = np.random.default_rng(0), np.arange(600) % 4
    rows = [
        {"question": f"=Q{n}", "choices": [f"{k}{n}" for k in "wxyz"], "label": int(label)}
        for n, label in enumerate((truth + (np.arange(600) % 20 == 0)) % 4)
    ]
    shared = draw.normal(size=(600, 4))
    for number, (skill, noise) in enumerate(
        [(2.5, draw.normal(size=(600, 4))), *[(0.4, shared)] * 3]
    ):
        scores = skill * np.eye(4)[truth] + noise
        lines = [
            {"id": n, "prediction": "ABCD"[own.argmax()]} | ({} if number else {"scores": [*own]})
            for n, own in enumerate(scores)
        ]
        write_jsonl(f"systems/{number}.jsonl", lines)
    return own_table("quiz/validation.parquet", rows)


def test_skill_and_margins_outweigh_a_majority_that_shares_its_errors(flipped):
    result = mcqa_kit.audit(flipped, systems="systems", strict=True)
    ranked = suspects(result)
    assert (len(ranked), result.failed) == (50, True)
    assert sum(int(key) % 20 == 0 for key in ranked[:30]) >= 21
    rows = result.by_row(metrics=[]).set_index("id").loc[ranked]
    assert rows.suspicion.is_monotonic_decreasing
    assert all("suspect_labels" in each for each in rows.findings)


def test_a_reviewed_sheet_gives_a_new_table_that_names_its_sources(flipped, cli):
    result = mcqa_kit.audit("quiz", systems="systems")
    sheet = pd.read_csv(result.sheet, dtype=str, keep_default_na=False)
    assert sheet.question[0].startswith("'=Q")
    line = f"convert quiz --corrections {result.sheet}"
    assert "has no corrections" in cli(line, status=1).stderr
    sheet.loc[:2, "correction"] = [f" {sheet.suggested[0].lower()}", "Drop", "keep"]
    sheet[::-1].to_csv(result.sheet, index=False, sep=";")
    filled, before = result.sheet.read_bytes(), flipped.read_bytes()
    assert mcqa_kit.audit("quiz", systems="systems").sheet.read_bytes() == filled
    assert "1 labels were corrected" in cli(line).stdout
    old, new = (
        mcqa_kit.load(name).to_pandas().set_index("id") for name in ("quiz", "quiz_corrected")
    )
    changed, dropped = suspects(result)[:2]
    assert (new.label[changed], dropped in new.index) == (int(changed) % 4, False)
    assert json.loads(new.meta[changed]) == {"original_label": old.label[changed]}
    pd.testing.assert_frame_equal(old.drop([changed, dropped]), new.drop(changed))
    assert flipped.read_bytes() == before
    scored = mcqa_kit.evaluate(dataset="quiz_corrected", predictions="systems/0.jsonl")
    assert "(own,corrects=quiz,sheet=" in scored.signature
    assert "as it is now" in cli(line.replace("quiz", "quiz_corrected", 1), status=1).stderr
    for column, value, cause in (("correction", "E", "from A to D"), ("key", "Z", "and not Z")):
        sheet.assign(**{column: value}).to_csv("bad.csv", index=False)
        assert cause in cli("convert quiz --corrections bad.csv", status=1).stderr
    sheet.to_csv("other.csv", index=False)
    assert "--overwrite" in cli("convert quiz --corrections other.csv", status=2).stderr


def test_a_system_has_no_vote_on_the_rows_that_it_was_trained_on(tiny, cli):
    quick = {"model": tiny(initializer_range=0.3), "epochs": 1}
    run = mcqa_kit.train("score", "sample", limit=100, eval_limit=5, out="part", **quick).run
    rows = mcqa_kit.audit("sample", split="train", systems=run).by_row(metrics=[])
    seen = rows.id.isin(pd.read_parquet(run / "trained_on.parquet").id)
    assert (rows.part_prediction.isna() == seen).all()
    assert (rows.suspicion[seen].count(), seen.sum()) == (0, 100)
    mcqa_kit.train("score", "sample", eval_limit=5, out="all", **quick)
    line = "audit --dataset sample --split train --systems all"
    assert "out-of-fold" in cli(line, status=2).stderr
    folds = mcqa_kit.train("score", "sample", folds=2, limit=8, out="folds", **quick)
    result = mcqa_kit.audit("sample", systems=[folds.out_of_fold, "all"], sheet="s.csv")
    assert (result.splits, Path("s.csv").is_file()) == ({"train": 240}, True)
    assert 100 * result.by_row().folds_correct.mean() == pytest.approx(folds.accuracy)
