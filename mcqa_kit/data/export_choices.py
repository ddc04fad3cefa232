"""Writes a choice table in the formats that other tools read."""

import shlex
from pathlib import Path

import msgspec

from ..errors import UsageError
from ..files.atomic import write_output
from ..files.cells import as_text, choice_columns, csv_bytes, is_formula
from ..tables.reading import Table
from ..tables.schema import Row
from .table_sets import Tables
from .writing import Conversion, ConvertedTable

#: With the ending of their files.
CHOICE_FORMATS = {"jsonl": ".jsonl", "csv": ".csv", "team": ".jsonl", "lm_eval": ".jsonl"}


def export_choices(table: Table, to: str, path: Path, overwrite: bool) -> ConvertedTable:
    rows, remarks = table.of_kind("choice").rows, {}
    if to == "csv":
        lines = _cells(rows)
        if guarded := sum(is_formula(cell or "") for line in lines for cell in line):
            remarks["cells start like a formula, and get an apostrophe before them"] = guarded
        cells = (["'" if cell is None else as_text(cell) for cell in line] for line in lines)
        content = csv_bytes(cells, "utf-8-sig", verbatim=True)
    else:
        shape = {"jsonl": _as_it_is, "team": _as_team_has_it, "lm_eval": _as_prompt}[to]
        content = msgspec.json.Encoder().encode_lines(map(shape, rows))
    write_output(path, content, overwrite=overwrite)
    info = msgspec.structs.replace(table.info, dropped={}, remarks=remarks, reading={})
    return ConvertedTable.of(path, info)


def export_task(tables: Tables, split: str | None, folder: Path, overwrite: bool) -> Conversion:
    """The split to score, and the train split for few-shot examples if there is one."""
    scored = tables.table_to_score(split)
    if len(scored.labelled) < len(scored.rows):
        raise UsageError(f"{tables.name} {scored.info.split} lacks labels. Choose another --split.")
    parts = {scored.info.split: scored}
    if "train" in tables.splits() and len((train := tables.table("train")).labelled) == len(
        train.rows
    ):
        parts["train"] = train
    written = [
        export_choices(t, "lm_eval", folder / f"{s}.jsonl", overwrite) for s, t in parts.items()
    ]
    name = f"mcqa_{tables.name}"
    task = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {t.split: str(t.path.resolve()) for t in written}},
        "output_type": "multiple_choice",
        "test_split": scored.info.split,
        **({"training_split": "train"} if len(parts) > 1 else {}),
        # These name columns, so that no text goes through the harness's templates.
        "doc_to_text": "prompt",
        "doc_to_choice": "choices",
        "doc_to_target": "label",
        "metric_list": [
            {"metric": metric, "aggregation": "mean", "higher_is_better": True}
            for metric in ("acc", "acc_norm")
        ],
        "metadata": {"version": 1, "table": scored.info.signature},
    }
    path = folder / f"{name}.yaml"
    write_output(path, msgspec.yaml.encode(task), overwrite=overwrite)
    command = (
        f"lm_eval --include_path {shlex.quote(str(folder))} --tasks {shlex.quote(name)} --model hf"
    )
    return Conversion(
        tables.name, written, path, [f"Run it with: {command} --model_args pretrained=MODEL"]
    )


def _cells(rows: list[Row]) -> list[list[str | None]]:
    """None is a choice that is empty, which must not look like one that the row lacks."""
    width = max(len(row["choices"]) for row in rows)
    texts = ["id", "source_id", "group_id", "context", "question"]
    names = choice_columns(width)
    header: list[str | None] = [*texts, *names, "answer", "meta"]
    return [header] + [
        [
            *(row[name] for name in texts),
            *(choice or None for choice in row["choices"]),
            *[""] * (width - len(row["choices"])),
            "" if row["label"] is None else names[row["label"]],
            row["meta"],
        ]
        for row in rows
    ]


def _as_it_is(row: Row) -> Row:
    return row


def _as_team_has_it(row: Row) -> Row:
    choices = {f"choice{n}": text for n, text in enumerate(row["choices"])}
    prompt = " ".join(filter(None, (row["context"], row["question"])))
    return {"context": prompt, **choices, "label": row["label"]}


def _as_prompt(row: Row) -> Row:
    lines = [row["context"], row["question"] and f"Question: {row['question']}", "Answer:"]
    kept = {name: row[name] for name in ("id", "choices", "label")}
    return kept | {"prompt": "\n".join(filter(None, lines))}
