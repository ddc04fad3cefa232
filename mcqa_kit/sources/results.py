"""Tells the results that lie in a folder of sources from the questions."""

import logging
import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import DataError
from ..splits import split_mentioned
from ..words import folded
from .files import COLUMNAR, SourceFile

log = logging.getLogger(__name__)

_WORD = re.compile(r"preds?|predictions?|predicted|submissions?")
#: Fields that only what `predict` writes, and lm-evaluation-harness's samples, have.
_OUTPUT_FIELDS = {"ranking", "probabilities"}, {"noanswerprobability"}, {"filteredresps"}
_FIELD = re.compile(r'"([\w -]+)"\s*:')


def holds_predictions(file: SourceFile, folders: tuple[str, ...]) -> bool:
    """By its name, the `folders` that lead to it inside the source, or its first record."""
    words = re.findall("[a-z]+", file.place.stem)
    # A file that is called just `test` may well keep a model's prediction beside each question.
    plain = len(words) == 1 and bool(split_mentioned(words[0]))
    found = any(map(_WORD.fullmatch, (*words, *folders)))
    if not found:
        names = set(map(folded, _first_names(file)))
        predicted = {name for name in names if _WORD.fullmatch(name)}
        found = any(fields <= names for fields in _OUTPUT_FIELDS) or bool(
            predicted and (not plain or len(names) <= 2)
        )
    if found:
        log.info(f"{file} is left out, as it holds predictions. To convert it, name it alone.")
    return found


def _first_names(file: SourceFile) -> list[str]:
    """A file that cannot be read is reported when it is converted."""
    with suppress(DataError, pa.ArrowException):
        if file.place.suffix == ".parquet":
            with file.open(as_input=False) as stream:
                return list(pq.read_schema(stream).names)
        if file.place.suffix not in COLUMNAR:
            with file.open(as_input=False) as stream:
                line = stream.readline(2**20).decode("utf-8-sig", "replace")
            if line.lstrip().startswith(("{", "[")):
                return _FIELD.findall(line)
            cells = [cell.strip('" \r\n') for cell in re.split(r"[,;\t|]", line)]
            # A first line with a sentence is a question, and not a header.
            return [] if any(cell.count(" ") > 2 for cell in cells) else cells
    return []
