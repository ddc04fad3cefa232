import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import mcqa_kit
from mcqa_kit.tables.sampling import hold_out

ROWS = [
    {"question": f"Number {n}?", "choices": ["a", "b"], "group_id": str(n // 4)} for n in range(40)
]


def test_without_a_dataset_it_takes_the_sample_then_the_only_one_then_asks(tiny, cli, own_table):
    line = f"train --method team --model {tiny()} --epochs 1 --limit 4 --eval-limit 4"
    assert cli(line).stderr.startswith("Training TEAM on sample")
    for split in ("train", "validation"):
        own_table(f"mcqa_work/tables/mine/{split}.parquet", ROWS)
    own_table("mcqa_work/tables/scored_only/validation.parquet", ROWS)
    assert cli(line).stderr.startswith("Training TEAM on mine")
    own_table("mcqa_work/tables/other/train.parquet", ROWS)
    assert "mine, other" in cli(line, status=2).stderr


def test_without_a_train_split_it_offers_the_ways_out(data, cli):
    message = cli("train --method team --dataset cicero_v2", status=2).stderr
    assert "--train-split validation --eval-split test" in message
    assert "--train-split validation --holdout 0.1" in message


def test_a_hold_out_keeps_groups_whole_and_is_what_evaluate_scores(tiny, own_table):
    table = own_table("mine/train.parquet", ROWS)
    result = mcqa_kit.train("score", table, model=tiny(), epochs=1, holdout=0.2)
    held = pd.read_parquet(result.run / "scores")
    trained = pd.read_parquet(result.run / "trained_on.parquet")
    assert held.group_id.value_counts().tolist() == [4, 4]
    assert sorted(map(int, [*held.id, *trained.id])) == list(range(40))
    again = mcqa_kit.evaluate(result.run)
    assert (again.n, again.accuracy) == (8, result.accuracy)
    assert "32 of the 40 rows were also trained on." in (
        mcqa_kit.evaluate(result.run, split="train").warnings
    )


def test_a_split_without_labels_cannot_be_scored(tiny, own_table, cli):
    run = mcqa_kit.train("score", "sample", model=tiny(), epochs=1, limit=4, eval_limit=4).run
    table = own_table("test.parquet", [{"choices": ["a", "b"], "label": None}])
    assert "nothing to score" in cli(f"evaluate {run} --dataset {table}", status=2).stderr


@given(
    groups=st.lists(st.sampled_from("abcdef"), min_size=2).filter(lambda g: len(set(g)) > 1),
    share=st.floats(0.01, 0.99),
    seed=st.integers(0, 9),
)
def test_no_group_is_on_both_sides_of_a_hold_out(groups, share, seed):
    kept, held = hold_out([{"group_id": group} for group in groups], share, seed)
    assert kept
    assert held
    assert len(kept) + len(held) == len(groups)
    assert {row["group_id"] for row in kept}.isdisjoint(row["group_id"] for row in held)
