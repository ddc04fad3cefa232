from pathlib import Path

from span_files import story

import mcqa_kit


def test_all_faults_are_listed_by_kind_with_their_lines(cli):
    lines = (
        ["q,x,y,A"] * 60
        + [f"q,x,y,{letter}" for letter in "EF" * 15]
        + ["q,x,A", ",x,y,A", "q,x,y,"]
    )
    Path("a.csv").write_text("\n".join(["question,A,B,answer", *lines]))
    result = cli("validate a.csv --json", status=1).json
    assert [(each["count"], len(each["rows"]), each["rows"][0]) for each in result["errors"]] == [
        (30, 20, "a.csv, line 62"),
        (1, 1, "a.csv, line 92"),
        (1, 1, "a.csv, line 93"),
    ]
    assert (result["rows"], result["warnings"][0]["message"]) == (
        61,
        "In train, 1 rows have no label.",
    )
    assert "line 81; and 10 more." in cli("validate a.csv", status=1).stdout
    assert not Path("mcqa_work").exists()


def test_a_known_datasets_source_keeps_its_labels_in_step_past_a_broken_line(piqa):
    first, _, third = (piqa / "dev.jsonl").read_text().splitlines()
    (piqa / "dev.jsonl").write_text(f'{first}\n{{"goal\n{third}\n')
    (piqa / "dev-labels.lst").write_text("0\n1\n7\n")
    errors = mcqa_kit.validate("piqa", source=piqa).errors
    assert [Path(each.rows[0]).name for each in errors] == [
        "dev.jsonl, line 2",
        "dev-labels.lst, line 3",
    ]


def test_a_table_and_a_span_file_are_checked_too(own_table, write_json, cli):
    table = own_table("t.parquet", [{"choices": ["a", "b"], "label": label} for label in (0, 2, 3)])
    result = mcqa_kit.validate(table)
    assert (result.rows, [each.count for each in result.errors]) == (1, [2])
    made = story("s", "A cat.", [("Why?", ("cat", "A cat"))] * 2) | {"story": "A dog."}
    (problem,) = mcqa_kit.validate(write_json("a.json", {"data": [made]})).errors
    assert problem.rows == ["a.json, data[0].answers[0]", "a.json, data[0].answers[1]"]
    cli("convert sample")
    assert "Valid rows: 360. Errors: 0." in cli("validate mcqa_work/tables/sample").stdout
