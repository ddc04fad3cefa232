import random

import pytest
from tiny_models import MINILM

import mcqa_kit


def clean(count=600, seed=0):
    draw = random.Random(seed)

    def words(number):
        return " ".join(
            "".join(draw.choices("abcdefghijk", k=draw.randint(3, 8))) for _ in range(number)
        )

    return [
        {
            "question": words(9),
            "choices": [words(draw.randint(1, 4)) for _ in range(4)],
            "label": draw.randrange(4),
        }
        for _ in range(count)
    ]


def findings(**splits):
    mcqa_kit.convert(splits, name="mine", overwrite=True)
    return {each.kind: each for each in mcqa_kit.audit("mine", model=MINILM).findings}


@pytest.mark.parametrize("seed", range(4))
def test_a_clean_dataset_has_no_finding(seed):
    assert findings(train=clean(seed=seed), validation=clean(80, seed + 10)) == {}


def test_each_fault_in_single_rows_is_found_with_its_rows():
    rows, others = clean(), clean(100, 1)
    rows[1] |= {"choices": ["a", "b", "b", "c"], "label": 0}
    rows[2] |= {"choices": ["a", "b", "a", "c"], "label": 0}
    rows[10] = rows[3] | {"question": f" {rows[3]['question'].upper()}"}
    rows[11] = rows[4] | {"question": "x" + rows[4]["question"][1:]}
    rows[12] = rows[5] | {"choices": rows[5]["choices"][1:] + rows[5]["choices"][:1]}
    rows[13] = rows[13] | {"context": "word " * 600}
    rows[14]["context"] = others[9]["context"] = "One passage."
    others[7], others[8] = rows[6], rows[7] | {"question": rows[7]["question"] + "?"}
    found = {
        kind: (each.split, each.rows) for kind, each in findings(train=rows, dev=others).items()
    }
    assert found == {
        "repeated_choices": ("train", ["1", "2"]),
        "correct_also_wrong": ("train", ["2"]),
        "duplicate_questions": ("train", ["10", "12"]),
        "near_duplicate_questions": ("train", ["11"]),
        "conflicting_labels": ("train", ["5", "12"]),
        "cut_rows": ("train", ["13"]),
        "split_overlap": ("validation", ["7", "8"]),
        "shared_passages": ("validation", ["9"]),
    }


def with_right(row, text):
    row["choices"][row["label"]] = text


@pytest.mark.parametrize(
    ("kind", "plant"),
    [
        ("position_skew", lambda row: row.update(label=2)),
        ("guesser_position", lambda row: row.update(label=2)),
        ("guesser_longest", lambda row: with_right(row, row["question"][::-1])),
        ("guesser_shortest", lambda row: with_right(row, row["question"][:2])),
        ("guesser_overlap", lambda row: with_right(row, row["question"].split()[0])),
        ("guesser_choices_only", lambda row: with_right(row, row["question"][:3] + " indeed")),
        (
            "guesser_not_repeated",
            lambda row: row.update(
                choices=[c if n == row["label"] else "same" for n, c in enumerate(row["choices"])]
            ),
        ),
    ],
)
def test_each_shortcut_is_found(kind, plant):
    rows = clean()
    for row in rows[::2]:
        plant(row)
    assert "0" in findings(train=rows)[kind].rows


def test_strict_makes_findings_fail(cli):
    mcqa_kit.convert(clean(30), name="good")
    mcqa_kit.convert(clean(30) * 2, name="bad")
    assert "(train 30 rows): none." in cli("audit --dataset good --strict").stdout
    assert "Keep one of each." in cli("audit --dataset bad").stdout
    assert cli("audit --dataset bad --strict --json", status=1).json["findings"][0]["count"] == 30


def test_real_datasets_show_their_known_faults(data):
    counts = {f.kind: f.count for f in mcqa_kit.audit("commonsense_qa", split="dev").findings}
    assert (counts["repeated_choices"], counts["correct_also_wrong"]) == (24, 6)
    result = mcqa_kit.audit("cicero_v2", split="dev", model=MINILM)
    (guesser,) = (each for each in result.baselines if each.name == "not_repeated")
    assert (guesser.accuracy, guesser.chance) == pytest.approx((49.6, 33.3), abs=0.5)
    assert "guesser_not_repeated" in {each.kind for each in result.findings}
    (overlap,) = (
        f
        for f in mcqa_kit.audit("swag").findings
        if (f.kind, f.split) == ("split_overlap", "validation")
    )
    assert overlap.count == 4


def test_a_span_dataset_is_checked_for_repeats(write_json):
    asked = [{"id": n, "question": "Why?", "answers": []} for n in range(2)]
    file = write_json("a.json", {"data": [{"paragraphs": [{"context": "A cat.", "qas": asked}]}]})
    assert [(f.kind, f.rows) for f in mcqa_kit.audit(file).findings] == [
        ("duplicate_questions", ["1"])
    ]


def test_every_copy_of_a_nearly_leaked_question_is_counted(own_table):
    asked = {"question": "Which of these metals is liquid in a warm room?", "choices": ["Hg", "Fe"]}
    own_table("data/train.parquet", [asked])
    own_table("data/validation.parquet", [asked | {"question": f"{asked['question']}?"}] * 2)
    found = {each.kind: each.count for each in mcqa_kit.audit("data").findings}
    assert found["split_overlap"] == 2


@pytest.mark.parametrize(("split", "rows"), [("train", ["6"]), ("validation", ["7"])])
def test_one_split_is_still_compared_with_the_others(split, rows):
    train, others = clean(50), clean(20, 1)
    others[7] = train[6]
    mcqa_kit.convert({"train": train, "dev": others}, name="mine")
    result = mcqa_kit.audit("mine", split=split)
    (found,) = result.findings
    assert (found.kind, found.rows, list(result.splits)) == ("split_overlap", rows, [split])
    assert found.advice == "Remove them from train."


def test_a_baseline_that_one_large_group_carries_is_no_finding():
    rows = [row | {"group_id": str(n)} for n, row in enumerate(clean(100))]
    rows += [
        r | {"group_id": "large", "choices": ["a", "b", "c", "long"], "label": 3}
        for r in clean(300, 1)
    ]
    mcqa_kit.convert(rows, name="mine")
    (longest,) = (each for each in mcqa_kit.audit("mine").baselines if each.name == "longest")
    assert longest.ci_low < 25 < 75 < longest.accuracy


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        (" {}", "{}", "has a leading space"),
        ("X{}", "x{}", "has a capital"),
        ("{}", "{}.", "lacks a final full stop"),
        ("X{}.", "X{}.", None),
    ],
)
def test_a_mark_of_form_that_gives_the_answer_away_is_found(own_table, right, wrong, words):
    def choices(n):
        return [(right if k == n % 4 else wrong).format(f"w{n}{k}") for k in range(4)]

    table = own_table("t.parquet", [{"choices": choices(n), "label": n % 4} for n in range(12)])
    found = [each for each in mcqa_kit.audit(table).findings if each.kind == "form_marks"]
    assert [(each.count, words in each.message) for each in found] == [(12, True)] * bool(words)
