"""Reads the commonest file of predictions by column: `id,prediction`, with one line for each row.

Any other file, and any fault, is left to `read_choices`, which gives the same answers.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.custom import answers
from ..data.custom.mapping import MOVED_UP
from ..data.custom.values import RawChoices
from ..errors import RecordError
from ..results import Signature
from ..tables.reading import ArrowRows, Table
from .answers import NONE, Answers
from .choice_files import file_identity

_HEADER = b"id,prediction"
#: The ways of naming a choice that do not depend on its text.
_WAYS = ("letters", "0", "1")
_ANY_CHOICES = RawChoices(["text"] * 26)


def read_answer_columns(
    path: Path, table: Table, labels: str | None
) -> tuple[Answers, Signature] | None:
    suits = table.info.kind == "choice" and MOVED_UP not in table.info.remarks
    if not (suits and path.suffix == ".csv" and labels in (None, *_WAYS)):
        return None
    with suppress(OSError, pa.ArrowInvalid, RecordError):
        content = path.read_bytes()
        if content[:16].splitlines()[:1] == [_HEADER] and b'"' not in content:
            texts = pyarrow.csv.ConvertOptions(
                column_types={"id": "string", "prediction": "string"}
            )
            return _read(
                pyarrow.csv.read_csv(pa.BufferReader(content), None, None, texts),
                path,
                table,
                labels,
            )
    return None


def _read(
    file: pa.Table, path: Path, table: Table, labels: str | None
) -> tuple[Answers, Signature] | None:
    rows = table.columns("id", "source_id", "group_id", "choices", "label")
    if len(file) != len(rows) or rows["label"].null_count or rows["id"] != rows["source_id"]:
        return None
    lines = pc.index_in(rows["id"], file["id"].combine_chunks())
    if lines.null_count:
        return None
    given, choices = file["prediction"].take(lines), rows["choices"]
    in_file_order = pa.table(
        {"choices": choices.take(pc.sort_indices(lines)), "value": file["prediction"]}
    )
    evidence = (
        (RawChoices(r["choices"]), {"the file": r["value"]}) for r in ArrowRows(in_file_order)
    )
    _, way = answers.decide(evidence, labels) or ("", "")
    distinct = given.combine_chunks().dictionary_encode()
    if way not in _WAYS or len(distinct.dictionary) > 100:
        return None
    found = [
        answers.positions(way, each, _ANY_CHOICES) or () for each in distinct.dictionary.to_pylist()
    ]
    if any(len(each) != 1 for each in found):
        return None
    predictions = np.ravel(found)[np.from_dlpack(distinct.indices).astype(int)]
    counts, keys = (
        np.from_dlpack(each.combine_chunks())
        for each in (pc.list_value_length(choices), rows["label"])
    )
    shortest = pc.min(pc.binary_length(pc.utf8_trim_whitespace(pc.list_flatten(choices))))
    if (predictions >= counts).any() or not shortest.as_py():
        return None
    ids, groups = (np.array(rows[name].to_pylist(), object) for name in ("id", "group_id"))
    scores, no_probabilities = 100.0 * (predictions == keys), np.full((1, len(rows)), NONE)
    read = Answers(
        ids, groups, scores[None], predictions[None], no_probabilities, np.array([np.nan])
    )
    return read, file_identity(path, table, way)
