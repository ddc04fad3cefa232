"""Reads and writes predictions in any of the three formats, by the turns of a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import DataError, RecordError
from ..files.names import folded
from ..files.source import COLUMNAR, SourceFile
from ..notices import Notice, count_notice
from ..tables.predictions import IDS, prediction_column, read_json, read_rows, with_ids
from ..tables.reading import Table
from ..tables.schema import Row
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


def _read(path: Path, gold: str, rows: list[Row]) -> _PredictionFile:
    tabular = SourceFile(path).place.suffix in (".csv", ".tsv", *COLUMNAR)
    content = read_rows(path) if tabular else read_json(path)
    if isinstance(content, dict) and {"qid", "turn_id", "prediction_text"} & content.keys():
        content = [content]
    try:
        content = _as_official(content, rows)
    except RecordError as error:
        raise DataError(f"{path}: {error}.") from None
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
                "[{id, turn_id, answer}], QuAC's lines with qid and best_span_str, or rows with an "
                "id and a prediction."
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


def _as_official(content: Any, rows: list[Row]) -> Any:
    """Rows of ids and answers, and n-best lists, in SQuAD's format. Others stay as they are."""
    match content:
        case [{"qid": list()} | {"turn_id": _} | {"best_span_str": _}, *_]:
            return content
        case [_, *_]:
            column = prediction_column(list((records := with_ids(content, rows))[0]))
            texts: dict[str, Any] = {}
            for record in records:
                named = {folded(name): value for name, value in record.items()}
                key = next((str(named[n]) for n in map(folded, IDS) if n in named), "")
                text = _best(record.get(column))
                if texts.setdefault(key, text) != text:
                    raise RecordError(f"there are two different predictions for {key!r}. Keep one")
            return {key: text for key, text in texts.items() if text is not None}
        case dict() if not isinstance(content.get("data"), list):
            return {key: _best(value) for key, value in content.items()}
    return content


def _best(given: Any) -> Any:
    """The likeliest text of an n-best list, or else its first."""
    if not (given and isinstance(given, list) and all(isinstance(e, dict) for e in given)):
        return given
    chances = [each.get("probability", each.get("score", 0)) for each in given]
    if not all(isinstance(each, int | float) for each in chances):
        raise RecordError("an n-best list has a probability that is not a number. Correct it")
    best = given[chances.index(max(chances))]
    return best.get("text", best.get("answer", best))


def read_predictions(path: Path, table: Table) -> Matched:
    """The predictions may have been made on the table's source, or on any export of it."""
    dialogs, source = dialogs_of(table.rows), layout_of(table.rows)
    predictions = _read(path, source or "", table.rows)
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
