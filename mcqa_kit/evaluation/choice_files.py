"""Reads answers to a choice table from this package's files, from lists, or from other tools."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import pyarrow.parquet as pq

from ..data.custom import answers
from ..data.custom.mapping import MOVED_UP
from ..data.custom.values import RawChoices, parsed
from ..errors import DataError, UsageError
from ..files.hashing import sha256
from ..files.names import folded
from ..files.source import SourceFile
from ..plugins import Record, RecordError, label_position
from ..plugins.registry import converters
from ..results import Signature
from ..tables.info import METADATA_KEY
from ..tables.predictions import IDS, prediction_column, read_json, read_rows, with_ids
from ..tables.reading import Table
from ..tables.schema import Row
from .answer_parsing import parse_choice
from .harness import from_samples
from .ranking import probabilities, ranking

#: Marks a record whose prediction is known to count from 0.
_POSITION = "(position)"


class PredictedChoices(NamedTuple):
    #: For each row's id: its `prediction`, its `ranking`, and its `probabilities` or None.
    by_id: dict[str, Row]
    #: The number of predictions for no row.
    unknown: int
    #: The ids of the rows whose prediction names none of their choices.
    invalid: set[str]
    #: The table, the file, and the way in which its answers were read.
    identity: Signature


def read_choices(path: Path, table: Table, labels: str | None) -> PredictedChoices:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    if labels is not None and labels not in answers.WORDS:
        raise UsageError(f"--labels cannot be {labels!r}. Use {', '.join(answers.WORDS)}.")
    try:
        records = _records(path, table)
        if records and "filtered_resps" in records[0]:
            records = [each | {_POSITION: True} for each in from_samples(records, table)]
        elif records and {"group_id", "ranking", "probabilities", "answer"} <= records[0].keys():
            rows = {row["id"]: row for row in table.rows}
            records = [_from_predict(each, rows) for each in records]
        elif table.info.remarks.get(MOVED_UP):
            raise RecordError(
                "the table left out empty choices before others, so a letter or a position could "
                "mean two choices. Close those gaps in its file"
            )
        way = stated = "0" if records and _POSITION in records[0] else labels
        pairs, unknown = _paired(with_ids(records, table.rows), table)
        evidence = ((RawChoices(row["choices"]), {"the file": value}) for row, value, _ in pairs)
        _, way = answers.decide(evidence, way) or ("", "text")
        given: dict[str, Row] = {}
        invalid: dict[str, Any] = {}
        for row, value, chances in pairs:
            found = answers.positions(way, value, RawChoices(row["choices"]))
            if found is None and way in ("letters", "text") and isinstance(value, str):
                named = parse_choice(value, row["choices"])
                found = None if named is None else (named,)
            if found is None:
                invalid[row["id"]] = value
            # Of several, as in a competition's file, the first is the answer.
            if not found:
                continue
            if given.setdefault(row["id"], _ranked(row, found, chances))["prediction"] != found[0]:
                raise RecordError(f"{row['id']} has two different answers. Keep one")
        if both := invalid.keys() & given.keys():
            raise RecordError(f"{min(both)} has two different answers. Keep one")
        _check_few(invalid, len(given), way, certain=bool(stated))
    except RecordError as error:
        raise DataError(f"{path}: {error}.") from None
    return PredictedChoices(given, unknown, set(invalid), file_identity(path, table, way))


def file_identity(path: Path, table: Table, way: str) -> Signature:
    return Signature({"data": table.info.signature, "predictions": sha256(path)[:8], "labels": way})


def _check_few(invalid: dict[str, Any], valid: int, way: str, certain: bool) -> None:
    """Many invalid answers mean that the file is misread. Counting from the wrong end gives few."""
    allowed = 1 if certain else 0.1 if way in ("0", "1") else 0.5
    if invalid and (not valid or len(invalid) > max(1, allowed * (len(invalid) + valid))):
        key, value = next(iter(invalid.items()))
        raise RecordError(
            f"{len(invalid):,} answers are none of their choices, read as {answers.WORDS[way]}, "
            f"such as {str(value)[:60]!r} for {key}. Check --dataset, or say how they are written "
            "with --labels, and invalid ones then count as wrong"
        )


def _ranked(row: Row, found: Sequence[int], chances: list[float] | None) -> Row:
    """Scores give the whole ranking, unless the file's own answer is not their best."""
    if chances and len(chances) != len(row["choices"]):
        raise RecordError(f"{row['id']} does not have one score for each choice. Check --dataset")
    if not chances or chances[found[0]] < max(chances):
        return {"prediction": found[0], "ranking": list(found), "probabilities": None}
    order = list(dict.fromkeys([*found, *ranking(row, chances, 0)]))
    return {"prediction": found[0], "ranking": order, "probabilities": chances}


def _probabilities(stated: Any, scores: Any) -> list[float] | None:
    stated = parsed(stated)
    values = stated or parsed(scores)
    if not isinstance(values, list) or not values:
        return None
    if not all(isinstance(each, int | float | Decimal) and math.isfinite(each) for each in values):
        raise RecordError(f"the scores {str(values)[:60]} are not all finite numbers")
    return list(map(float, values)) if stated else probabilities(list(map(float, values)))


def _records(path: Path, table: Table) -> list[dict[str, Any]]:
    file = SourceFile(path)
    if file.place.suffix in (".json", ".jsonl"):
        content = read_json(path)
        if isinstance(content, dict) and not {"doc_id", "prediction", *IDS} & content.keys():
            content = [{"id": key, "prediction": value} for key, value in content.items()]
        content = content if isinstance(content, list) else [content]
        return [each if isinstance(each, dict) else {"prediction": each} for each in content]
    records = read_rows(path)
    stated = pq.read_metadata(path).metadata if path.suffix == ".parquet" else None
    made_on = msgspec.json.decode((stated or {}).get(METADATA_KEY.encode(), b"{}")).get("table")
    if made_on and made_on["fingerprint"] != table.info.fingerprint:
        raise RecordError(
            f"these are for another table, of {made_on['dataset']} {made_on['split']}"
        )
    converter = converters.by_name.get(table.info.dataset)
    # A leaderboard's file may have one column with a header too, and has its own labels.
    header = [folded(name) for name in records[0]] if records else []
    if records is None or (converter and header == [converter.submission_header]):
        return list(_from_leaderboard(file, table))
    return records


def _from_leaderboard(file: SourceFile, table: Table) -> Iterator[dict[str, Any]]:
    converter = converters.by_name.get(table.info.dataset)
    lines = [line.strip().rpartition(",") for line in file.lines() if line.strip()]
    if converter is None or not converter.labels:
        raise RecordError("there is no header. Name the columns id and prediction")
    if lines and folded(lines[0][2].strip('"')) == converter.submission_header:
        del lines[0]
    by_id = all(key for key, _, _ in lines)
    if not by_id and len(lines) != len(table.rows):
        raise RecordError(
            f"there are {len(lines):,} labels for {len(table.rows):,} rows. Check --split"
        )
    if not by_id and any(key for key, _, _ in lines):
        raise RecordError("only some lines have an id. Give one on every line, or on none")
    for number, (key, _, label) in enumerate(lines):
        key = key if by_id else table.rows[number]["id"]
        yield {"id": key, "prediction": label_position(label, converter.labels), _POSITION: True}


def _from_predict(record: dict[str, Any], rows: dict[str, Row]) -> dict[str, Any]:
    """Row numbers are ids in every split, so all else that the record tells is checked too."""
    row, position = rows.get(record.get("id", "")), record.get("prediction")
    if row and (
        (row["group_id"], row["label"]) != (record["group_id"], record.get("label"))
        or (position, record["answer"]) not in [*enumerate(row["choices"]), (None, None)]
    ):
        raise RecordError(f"{row['id']} is of another table. Check --dataset and --split")
    kept = {name: record.get(name) for name in ("id", "probabilities")}
    if position is None:
        return kept | {"prediction": "[invalid]", _POSITION: True}
    return kept | {
        "prediction": record["ranking"] if position == record["ranking"][0] else position,
        _POSITION: True,
    }


def _paired(records: list[dict[str, Any]], table: Table) -> tuple[list[tuple[Row, Any, Any]], int]:
    """An id is a row's own, or else its source's. A source id that repeats is taken in order."""
    by_id = {row["id"]: row for row in table.rows}
    by_source: dict[str, list[Row]] = {}
    for row in table.rows if any(row["source_id"] != row["id"] for row in table.rows) else ():
        by_source.setdefault(row["source_id"], []).append(row)
    column = prediction_column(list(records[0])) if records else ""

    @functools.cache
    def spelled(names: tuple[str, ...]) -> tuple[str, str, str | None, str | None]:
        take = Record(dict(zip(names, names, strict=True))).take
        optional = (
            take("probabilities", "probs", default=None),
            take("scores", "logits", default=None),
        )
        return take(*IDS), take(column), *optional

    taken = []
    for each in records:
        key, value, stated, scores = spelled(tuple(each))
        chances = (stated or scores) and _probabilities(
            each.get(stated or ""), each.get(scores or "")
        )
        taken.append((str(each[key]), each[value], chances or None))
    counts = Counter(key for key, _, _ in taken)
    if "0" not in counts and str(len(by_id)) in counts:
        numbers = [str(number) for number in range(len(by_id) + 1)]
        if list(by_id) == numbers[:-1] and counts.keys() == set(numbers[1:]):
            raise RecordError("its ids count from 1, and the table's from 0. Lower each by one")
    pairs, seen = [], Counter[str]()
    for key, value, chances in taken:
        if key in by_source and len(by_source[key]) == counts[key]:
            pairs.append((by_source[key][seen[key]], value, chances))
            seen[key] += 1
        elif key in by_id:
            pairs.append((by_id[key], value, chances))
    if not pairs:
        info = table.info
        raise RecordError(
            f"no id is one of {info.dataset} {info.split}, where they look like "
            f"{table.rows[0]['id']!r}. Check --dataset and --split"
        )
    return pairs, len(taken) - len(pairs)
