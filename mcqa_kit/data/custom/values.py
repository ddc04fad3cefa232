"""Takes a record's choices out of the shapes that they come in."""

import ast
import io
import tokenize
import warnings
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from ...errors import RecordError
from ...files import limits
from ...files.names import folded
from ...plugins.converter import Record

_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class RawChoices(NamedTuple):
    #: With the empty ones, which still count for a label's position.
    texts: list[str]
    #: What the record itself calls each choice, in folded form, where it does.
    keys: Sequence[str] = ()


def text_of(value: Any, what: str) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal):
        return str(value)
    raise RecordError(
        f"{what} is not text, but {str(value)[:60]}. Correct it, or name another column"
    )


def unnested(fields: dict[str, Any]) -> dict[str, Any]:
    """AI2's files hold the question's text and its choices inside `question`."""
    inner = fields.get("question")
    if not isinstance(inner, dict):
        return fields
    del fields["question"]
    return fields | {"question" if name == "stem" else name: v for name, v in inner.items()}


def parsed(value: Any) -> Any:
    """A list or a mapping that a CSV cell holds as JSON, or as Python or NumPy prints it."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return _decode(value)
    except (msgspec.DecodeError, RecursionError, ArithmeticError):
        return _printed(value) if len(value) < limits.MIB else value


def _printed(text: str) -> Any:
    try:
        pieces: list[str] = []
        last = None
        for token in tokenize.generate_tokens(io.StringIO(text.strip()).readline):
            if token.type != tokenize.NL:
                # NumPy writes no commas, and Python would join such neighbours into one text.
                pieces += [","] * (token.type == last == tokenize.STRING) + [token.string]
                last = token.type
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(" ".join(pieces).strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, tokenize.TokenError):
        return text


def from_one_column(value: Any) -> RawChoices:
    match value := parsed(value):
        case {"text": list(texts), "label": list(keys)} if len(texts) == len(keys):
            pass
        case {"text": list(texts)}:
            keys = []
        case dict():
            keys, texts = list(value), list(value.values())
            # The order of an object's keys means nothing, and some writers change it.
            if all(isinstance(key, str) and len(key) == 1 for key in keys):
                keys = sorted(keys, key=str.lower)
                texts = [value[key] for key in keys]
        case [dict(), *_] if all(isinstance(each, dict) for each in value):
            records = [Record(dict(each)) for each in value]
            texts = [each.take("text", "content", "value") for each in records]
            keys = [each.take("label", "key", "id", default="") for each in records]
        case list() | tuple():
            keys, texts = [], list(value)
        case _:
            raise RecordError(
                f"the choices are not a list, but {str(value)[:60]!r}. Write them as JSON"
            )
    return RawChoices([text_of(text, "a choice") for text in texts], [folded(str(k)) for k in keys])
