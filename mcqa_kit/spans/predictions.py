"""Reads and writes predictions in any of the three formats, by the turns of a table."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ..errors import DataError, UsageError
from ..files.json_files import broken_json, json_bytes, read_json_lines
from ..files.source import SourceFile
from ..notices import Notice, count_notice
from ..tables.reading import Table
from .dialogs import Dialog, dialogs_of, in_random_order, layout_of, order_seed
from .formats import LAYOUTS
from .formats.layout import Layout, PlacedError, Prediction


@dataclass(frozen=True)
class _PredictionFile:
    file: Path
    layout: Layout
    by_key: dict[Any, Prediction]


@dataclass(frozen=True)
class Matched:
    #: By the ids of the table's rows.
    by_id: dict[str, Prediction]
    missing: int
    unknown: int

    @property
    def notices(self) -> list[Notice]:
        return match_notices(self.missing, self.unknown)


def match_notices(missing: int, unknown: int) -> list[Notice]:
    return count_notice("missing_predictions", missing) + count_notice(
        "unknown_predictions", unknown
    )


def read_json(path: Path) -> Any:
    """A JSON file's value, or the list of a JSON Lines file's objects."""
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    file = SourceFile(path)
    content = json_bytes(file)
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\S", content):
            return [fields for _, fields in read_json_lines(file)]
        raise broken_json(file, content, error) from None


def _read(path: Path, gold: str) -> _PredictionFile:
    content = read_json(path)
    if isinstance(content, dict) and {"qid", "turn_id"} & content.keys():
        content = [content]
    match content:
        case [{"qid": _}, *_]:
            layout = LAYOUTS["quac"]
        case [{"turn_id": _}, *_]:
            layout = LAYOUTS["coqa"]
        case dict() if content and not isinstance(content.get("data"), list):
            layout = LAYOUTS["squad2"]
        case _:
            raise DataError(
                f"{path} holds no predictions in a known format. Use SQuAD's {{id: text}}, CoQA's "
                "[{id, turn_id, answer}], or QuAC's lines with qid and best_span_str."
            )
    by_key: dict[Any, Prediction] = {}
    try:
        for key, given in layout.read_predictions(content, gold):
            if by_key.setdefault(key, given) != given:
                raise DataError(f"{path} has two different predictions for {key!r}. Keep one.")
    except PlacedError as error:
        raise DataError(
            f"{path}, at {error.place or 'its top'}: {error.text}. "
            f"Correct it to {layout.title}'s format."
        ) from None
    return _PredictionFile(path, layout, by_key)


def read_predictions(path: Path, table: Table) -> Matched:
    """The predictions may have been made on the table's source, or on any export of it."""
    dialogs, source = dialogs_of(table.rows), layout_of(table.rows)
    predictions = _read(path, source or "")
    ids = _row_ids(dialogs, predictions.layout, source)
    strange = [key if isinstance(key, str) else key[0] for key in predictions.by_key.keys() - ids]
    for seed in sorted({seed for seed in map(order_seed, strange) if seed is not None}):
        reordered = [in_random_order(dialog, seed) for dialog in dialogs]
        ids = _row_ids(reordered, predictions.layout, source) | ids
    by_id: dict[str, Prediction] = {}
    unknown = 0
    for key, given in predictions.by_key.items():
        if key not in ids:
            unknown += 1
        elif by_id.setdefault(ids[key], given) != given:
            raise DataError(
                f"{predictions.file} has two different predictions for {ids[key]!r}. Keep one."
            )
    if not by_id:
        info = table.info
        raise DataError(
            f"No id in {predictions.file} is one of {info.dataset} {info.split}: it has "
            f"{next(iter(predictions.by_key), None)!r}, where ids look like "
            f"{next(reversed(ids))!r}. Check --dataset and --split."
        )
    return Matched(by_id, len(table.rows) - len(by_id), unknown)


def written_predictions(table: Table, by_id: dict[str, Prediction], layout: Layout) -> bytes:
    gold = layout_of(table.rows) or ""
    dialogs = [
        {
            key: by_id[row["id"]]
            for row, key in zip(dialog, layout.keys(dialog, gold == layout.name), strict=True)
            if row["id"] in by_id
        }
        for dialog in dialogs_of(table.rows)
    ]
    return layout.write_predictions([dialog for dialog in dialogs if dialog], gold)


def _row_ids(dialogs: list[Dialog], layout: Layout, source: str | None) -> dict[Any, str]:
    # SQuAD's and QuAC's formats both name a turn by a text, and tools write either kind in both.
    others = [] if layout.name == "coqa" else [LAYOUTS["squad2"], LAYOUTS["quac"]]
    return {
        key: row["id"]
        for each in (*(other for other in others if other is not layout), layout)
        for dialog in dialogs
        for row, key in zip(dialog, each.keys(dialog, each.name == source), strict=True)
    }
