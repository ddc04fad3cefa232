"""Writes a span table, or predictions on it, in the format of CoQA, QuAC or SQuAD."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec

from ..errors import UsageError
from ..files.atomic import write_output
from ..files.paths import is_folder
from ..spans.dialogs import Dialog, dialogs_of, in_random_order, layout_of, with_history
from ..spans.formats import LAYOUTS
from ..spans.formats.layout import Layout, meta_of, restored
from ..spans.predictions import read_predictions, written_predictions
from ..spans.references import MOVED, written_type
from ..tables.reading import Table
from ..tables.schema import Row
from .writing import Conversion, ConvertedTable


@dataclass(frozen=True)
class ExportOptions:
    #: The turns that go before each question. None is the usual number for the target.
    history: int | None
    shuffle: bool
    #: In words.
    max_context: int | None
    seed: int

    @classmethod
    def checked(
        cls, history: int | None, shuffle: bool, max_context: int | None, seed: int
    ) -> Self:
        if min(history or 0, seed) < 0 or (max_context is not None and max_context < 1):
            raise UsageError("--history and --seed count from 0, and --max-context from 1.")
        return cls(history, shuffle, max_context, seed)


def _target(row: Row) -> str | None:
    return (
        None if row["span_start"] is None else row["context"][row["span_start"] : row["span_end"]]
    )


def _kinds(row: Row) -> set[bool]:
    return {each["answer_type"] == "unanswerable" for each in row["references"]}


#: What an export loses: the targets that lose it, and the rows that have it.
_LOSSES: dict[str, tuple[tuple[str, ...], Callable[[Row], object]]] = {
    "written answers become the span that is closest to them": (
        ("quac", "squad2"),
        lambda row: row["answer_type"] == "span" and _target(row) not in (row["answer"], None),
    ),
    "answers have no span, and become unanswerable": (
        ("quac", "squad2"),
        lambda row: row["answer_type"] in ("span", "yes", "no") and _target(row) is None,
    ),
    "turns lose their rationales": (
        ("quac", "squad2"),
        lambda row: any(each["rationale"] for each in row["references"]),
    ),
    "turns lose their domain": (("quac", "squad2"), lambda row: row["domain"]),
    "yes/no answers keep only their span": (
        ("squad2",),
        lambda row: row["answer_type"] in ("yes", "no"),
    ),
    "turns lose the references that disagree on whether there is an answer": (
        ("squad2",),
        lambda row: len(_kinds(row)) > 1,
    ),
    "turns lose the references that disagree on yes or no": (
        ("quac",),
        lambda row: len({each["answer_type"] for each in row["references"]} - {"unanswerable"}) > 1,
    ),
    "turns lose their follow-up flag": (("coqa", "squad2"), lambda row: row["followup"]),
    "turns have no follow-up flag, and get m for maybe": (
        ("quac",),
        lambda row: row["answer_type"] and not row["followup"],
    ),
    "turns lose their background and section title": (
        ("coqa", "squad2"),
        lambda row: row["background"] or row["section_title"],
    ),
    "turns lose their plausible answers": (
        ("coqa", "quac"),
        lambda row: '"plausible_answers"' in row["meta"],
    ),
    "yes/no answers become the word, with their span as its rationale": (
        ("coqa",),
        lambda row: row["answer_type"] in ("yes", "no"),
    ),
    "spans will be read as the answer yes, no or unknown": (
        ("coqa",),
        lambda row: row["answer_type"] == "span" and written_type(row["answer"]) != "span",
    ),
    "turns have no domain, and get wikipedia": (("coqa",), lambda row: not row["domain"]),
}


def export(
    dataset: str, table: Table, layout: Layout, options: ExportOptions, path: Path, overwrite: bool
) -> tuple[ConvertedTable, str]:
    """The written file, and what a reader must know about scores on it.

    `dataset` is how a command names the table's dataset.
    """
    info, source = table.of_kind("span").info, layout_of(table.rows)
    native = source == layout.name
    dialogs = _arranged(table, source, options)
    rows = [row for dialog in dialogs for row in dialog]
    heading = restored(layout.heading, meta_of(rows[0], native).get("file"))
    data = [msgspec.Raw(msgspec.json.encode(each)) for each in layout.write(dialogs, native)]
    write_output(path, msgspec.json.encode(heading | {"data": data}), overwrite=overwrite)
    kept = {"offsets are as wrong as the source had them": info.remarks.get(MOVED, 0)}
    lost = kept if native else _losses(dialogs, layout, options)
    dropped = {f"a context over {options.max_context} words": info.rows - len(rows)}
    marks: dict[str, object] = {
        "history": options.history,
        "order": options.seed if options.shuffle else None,
    }
    marks |= {"max_context": options.max_context, "to": layout.name}
    written = msgspec.structs.replace(
        info,
        rows=len(rows),
        dropped=dropped if len(rows) < info.rows else {},
        remarks={phrase: count for phrase, count in lost.items() if count},
        options={name: value for name, value in marks.items() if value is not None},
    )
    note = (
        f"Scores on this export are not official scores of {info.dataset}. For those, run "
        f"`mcqa-kit evaluate --predictions FILE --dataset {shlex.quote(dataset)} "
        f"--split {info.split}`."
    )
    same = native and not options.history and len(rows) == info.rows
    return ConvertedTable.of(path, written), "" if same else note


def _arranged(table: Table, source: str | None, options: ExportOptions) -> list[Dialog]:
    dialogs = dialogs_of(table.rows)
    if options.max_context:
        dialogs = [d for d in dialogs if len(d[0]["context"].split()) <= options.max_context]
        if not dialogs:
            raise UsageError(
                f"Every context is over {options.max_context} words. Raise --max-context."
            )
    if options.shuffle:
        if source != "squad2":
            raise UsageError(
                f"The turns of {table.info.dataset} depend on their order. --shuffle is for "
                "datasets in SQuAD's layout."
            )
        dialogs = [in_random_order(dialog, options.seed) for dialog in dialogs]
    return [with_history(d, options.history) for d in dialogs] if options.history else dialogs


def _losses(dialogs: list[Dialog], layout: Layout, options: ExportOptions) -> dict[str, int]:
    lost = {
        phrase: sum(bool(has(row)) for dialog in dialogs for row in dialog)
        for phrase, (targets, has) in _LOSSES.items()
        if layout.name in targets
    }
    if layout.name == "squad2" and not options.history:
        lost["questions lose the turns before them (see --history)"] = sum(
            len(dialog) - 1 for dialog in dialogs
        )
    if layout.name == "coqa":
        counts = [[max(len(row["references"]), 1) for row in dialog] for dialog in dialogs]
        lost["turns repeat references, as CoQA's script wants as many in each turn"] = sum(
            count < max(each) for each in counts for count in each
        )
    return lost


def export_predictions(
    table: Table, file: Path, to: Layout | None, out: Path | None, folder: Path, overwrite: bool
) -> Conversion:
    info, gold = table.of_kind("span").info, layout_of(table.rows) or ""
    layout = to or LAYOUTS.get(gold)
    if layout is None:
        raise UsageError(f"{table.path} does not tell its layout. Name one with --to.")
    matched = read_predictions(file, table)
    name = f"{file.stem}-{info.dataset}-{info.split}-{layout.name}{layout.prediction_suffix}"
    path = (out or folder) / name if out is None or is_folder(out) else out
    content = written_predictions(table, matched.by_id, layout)
    write_output(path, content, overwrite=overwrite or not out)
    notes = list(map(str, matched.notices))
    if layout.name == "squad2" and gold == "quac":
        notes = [*notes, "SQuAD's format cannot hold the yes/no and follow-up flags."]
    if layout.name == "squad2" and gold != "squad2":
        empty = sum(given.text == "" for given in matched.by_id.values())
        notes += [f"{empty:,} empty answers now read as no answer."] * bool(empty)
    return Conversion(info.dataset, path=path, notes=notes)
