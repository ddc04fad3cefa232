"""Reads answers to a choice table from this package's files, from lists, or from other tools."""

import math
import re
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
from ..errors import DataError, UsageError, stop
from ..files import delimited
from ..files.columnar import read_columnar
from ..files.hashing import sha256
from ..files.names import folded, normalized
from ..files.source import COLUMNAR, SourceFile
from ..plugins import Record, RecordError, label_position
from ..plugins.registry import converters
from ..results import Signature
from ..spans.predictions import read_json
from ..tables.info import METADATA_KEY
from ..tables.reading import Table
from ..tables.schema import Row
from .ranking import probabilities, ranking

#: HistoryAnswerEmbedding a record whose prediction is known to count from 0.
_POSITION = "(position)"
_IDS = ("id", "source_id", "qid", "question_id")
_PREDICTED = re.compile(r"pred.*|.*predictions?|.*pred|output|model(answer|output|choice)")
# Beside a prediction, these are the right answer.
_ANSWERS = ("answer", "choice", "label")


class PredictedChoices(NamedTuple):
    #: For each row's id: its `prediction`, its `ranking`, and its `probabilities` or None.
    by_id: dict[str, Row]
    #: The number of predictions for no row.
    unknown: int
    #: The table, the file, and the way in which its answers were read.
    identity: Signature


def read_choices(path: Path, table: Table, labels: str | None) -> PredictedChoices:
    if not path.is_file():
        raise UsageError(f"{path} is not a file. Check the path.")
    if labels is not None and labels not in answers.WORDS:
        raise UsageError(f"--labels cannot be {labels!r}. Use {', '.join(answers.WORDS)}.")
    try:
        records = list(_records(path, table))
        if records and "filtered_resps" in records[0]:
            records = [_from_harness(each, table) for each in records]
        elif records and {"group_id", "ranking", "probabilities", "answer"} <= records[0].keys():
            rows = {row["id"]: row for row in table.rows}
            records = [_from_predict(each, rows) for each in records]
        elif table.info.remarks.get(MOVED_UP):
            raise RecordError(
                "the table left out empty choices before others, so a letter or a position could "
                "mean two choices. Close those gaps in its file"
            )
        way = "0" if records and _POSITION in records[0] else labels
        pairs, unknown = _paired(records, table)
        evidence = ((RawChoices(row["choices"]), {"the file": value}) for row, value, _ in pairs)
        _, way = answers.decide(evidence, way) or ("", "text")
        given: dict[str, Row] = {}
        for row, value, chances in pairs:
            found = answers.positions(way, value, RawChoices(row["choices"]))
            if found is None:
                raise RecordError(
                    f"the answer {value!r} to {row['id']} is none of its choices, read as "
                    f"{answers.WORDS[way]}. Check --dataset, and --labels"
                )
            # Of several, as in a competition's file, the first is the answer.
            if not found:
                continue
            if given.setdefault(row["id"], _ranked(row, found, chances))["prediction"] != found[0]:
                raise RecordError(f"{row['id']} has two different answers. Keep one")
    except RecordError as error:
        raise DataError(f"{path}: {error}.") from None
    identity = {"data": table.info.signature, "predictions": sha256(path)[:8], "labels": way}
    return PredictedChoices(given, unknown, Signature(identity))


def _ranked(row: Row, found: Sequence[int], chances: list[float] | None) -> Row:
    """Scores give the whole ranking, unless the file's own answer is not their best."""
    if chances and len(chances) != len(row["choices"]):
        raise RecordError(f"{row['id']} does not have one score for each choice. Check --dataset")
    if not chances or chances[found[0]] < max(chances):
        return {"prediction": found[0], "ranking": list(found), "probabilities": None}
    order = list(dict.fromkeys([*found, *ranking(row, chances, 0)]))
    return {"prediction": found[0], "ranking": order, "probabilities": chances}


def _probabilities(record: Record) -> list[float] | None:
    stated = parsed(record.take("probabilities", "probs", default=None))
    values = stated or parsed(record.take("scores", "logits", default=None))
    if not isinstance(values, list) or not values:
        return None
    if not all(isinstance(each, int | float | Decimal) and math.isfinite(each) for each in values):
        raise RecordError(f"the scores {str(values)[:60]} are not all finite numbers")
    return list(map(float, values)) if stated else probabilities(list(map(float, values)))


def _records(path: Path, table: Table) -> Iterator[dict[str, Any]]:
    file = SourceFile(path)
    if file.place.suffix in COLUMNAR:
        records = [fields for _, fields in read_columnar(file)]
        stated = pq.read_metadata(path).metadata if path.suffix == ".parquet" else None
        made_on = msgspec.json.decode((stated or {}).get(METADATA_KEY.encode(), b"{}")).get("table")
        if made_on and made_on["fingerprint"] != table.info.fingerprint:
            raise RecordError(
                f"these are for another table, of {made_on['dataset']} {made_on['split']}"
            )
        yield from records
    elif file.place.suffix in (".json", ".jsonl"):
        content = read_json(path)
        if isinstance(content, dict) and not {"doc_id", *_IDS} & content.keys():
            content = [{"id": key, "prediction": value} for key, value in content.items()]
        content = content if isinstance(content, list) else [content]
        if not all(isinstance(each, dict) for each in content):
            raise RecordError("the entries are not objects. Give each an id and a prediction")
        yield from content
    elif header := delimited.find_header(file, _has_id):
        cells = delimited.cell_rows(file, header, stop)
        yield from (fields for _, fields in delimited.named_rows(file, header, cells, stop))
    else:
        yield from _from_leaderboard(file, table)


def _has_id(names: list[str]) -> bool:
    return bool(set(map(folded, names)) & set(map(folded, _IDS)))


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
        or (position, record["answer"]) not in list(enumerate(row["choices"]))
    ):
        raise RecordError(f"{row['id']} is of another table. Check --dataset and --split")
    kept = {name: record.get(name) for name in ("id", "probabilities")}
    return kept | {
        "prediction": record["ranking"] if position == record["ranking"][0] else position,
        _POSITION: True,
    }


def _answer_column(names: list[str]) -> str:
    found = [name for name in names if _PREDICTED.fullmatch(folded(name))]
    exact = [name for name in found if folded(name) == "prediction"]
    others = [name for name in names if folded(name) not in map(folded, _IDS)]
    # Among further columns, `label` or `answer` may well be the right answer.
    lone = [name for name in others if folded(name) in _ANSWERS] if len(others) == 1 else []
    if len(found := exact or found or lone) != 1:
        raise RecordError(
            f"it is unclear which of {', '.join(names)} is the prediction. Call it prediction"
        )
    return found[0]


def _from_harness(sample: dict[str, Any], table: Table) -> dict[str, Any]:
    """A logged sample of lm-evaluation-harness, whose rows are in the source's order."""
    try:
        scores = [float(response[0]) for response in sample["filtered_resps"]]
        row = table.rows[sample["doc_id"]]
        asked = " ".join(map(normalized, _texts(sample["doc"])))
    except (LookupError, TypeError, ValueError):
        raise RecordError("these are not samples of a multiple-choice task on this table") from None
    same = (
        len(scores) == len(row["choices"])
        and normalized(row["question"] or row["context"][:40]) in asked
    )
    if not same or (str(sample["target"]).isdecimal() and int(sample["target"]) != row["label"]):
        raise RecordError(
            f"sample {sample['doc_id']} is not the table's row {row['id']}. Check --dataset"
        )
    return {
        "id": row["id"],
        "prediction": ranking(row, scores, 0),
        "scores": scores,
        _POSITION: True,
    }


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)


def _paired(records: list[dict[str, Any]], table: Table) -> tuple[list[tuple[Row, Any, Any]], int]:
    """An id is a row's own, or else its source's. A source id that repeats is taken in order."""
    by_id = {row["id"]: row for row in table.rows}
    by_source: dict[str, list[Row]] = {}
    for row in table.rows:
        by_source.setdefault(row["source_id"], []).append(row)
    column = _answer_column(list(records[0])) if records else ""
    taken = [
        (str((r := Record(each)).take(*_IDS)), r.take(column), _probabilities(r))
        for each in records
    ]
    counts = Counter(key for key, *_ in taken)
    numbers = [str(number) for number in range(len(table.rows) + 1)]
    if list(by_id) == numbers[:-1] and counts.keys() == set(numbers[1:]):
        raise RecordError("its ids count from 1, and the table's from 0. Lower each by one")
    pairs, seen = [], Counter[str]()
    for key, value, chances in taken:
        if len(by_source.get(key, ())) == counts[key]:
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
