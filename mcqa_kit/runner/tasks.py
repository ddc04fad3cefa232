"""Tells a method that only predicts about a table: its dataset's prompt, and its train split."""

import functools
from collections.abc import Sequence
from typing import Any

from ..data.resolve import tables_of
from ..data.table_sets import CustomTables, Tables
from ..errors import UsageError
from ..plugins.method import Method, ReaderInput, SpanMethod, Task
from ..plugins.registry import converters
from ..spans.dialogs import dialogs_of, layout_of
from ..tables.reading import Table
from .history import gold_answers, labelled_turns, reader_input, training_history


def task_of(table: Table, method: Method, seed: int) -> Task:
    info = table.info

    @functools.cache
    def train() -> tuple[str, Sequence[Any]]:
        tables = _tables_beside(table)
        if "train" not in tables.splits() or not tables.is_labelled("train"):
            raise UsageError(
                f"{info.dataset} has no labelled train split to draw examples from. Give "
                "--dataset a folder that also has a train file, or leave out --shots."
            )
        source = tables.table("train").of_kind(info.kind)
        if isinstance(method, SpanMethod) and info.kind == "span":
            return source.info.signature, labelled_turns(source, source.labelled, method)
        return source.info.signature, source.labelled

    # A user's own span file has the prompt of the dataset whose layout it has.
    name = (
        layout_of(table.rows)
        if info.kind == "span"
        else info.options.get("corrects", info.converter)
    )
    converter = converters.by_name.get(name or "")
    return Task(info.dataset, info.kind, converter.prompt if converter else None, train, seed)


def _tables_beside(table: Table) -> Tables:
    """Those in the work folder are converted again if their source has changed."""
    folder, name = table.path.parent, table.info.dataset
    if folder.parent.name == "files" and folder.name.rpartition("-")[0] == name:
        return CustomTables(name, folder)
    is_named = folder.parent.name == "tables"
    return tables_of(folder.name if is_named else table.path, folder.parent.parent)


def example_turn(table: Table, method: SpanMethod) -> ReaderInput:
    """A late turn of the first dialog, which shows the history too."""
    dialog = dialogs_of(table.rows)[0]
    history, answers = training_history(table, method), gold_answers([dialog])
    return reader_input(dialog, min(len(dialog) - 1, 2) if answers else 0, history, answers)
