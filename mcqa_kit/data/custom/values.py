"""Takes a record's choices out of the shapes that they come in."""

import ast
import functools
import io
import re
import tokenize
import warnings
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from ...errors import RecordError
from ...files import limits
from ...files.names import folded
from ...files.number_formats import Unshown
from .columns import names_a_choice
from .enumerators import split_options, without_enumerators

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_TEXT: tuple[str, ...] = (
    "text",
    "content",
    "value",
    "answer",
    "option",
    "choice",
    "answertext",
    "optiontext",
)
_TEXT += ("choicetext", "caption", "body", "title", "name", "label")
_KEY = ("label", "key", "id", "letter", "aid", "answerid", "optionid", "choiceid")
_FLAG = re.compile("(is)?(correct|right|true)(answer|option|choice)?|isanswer")


class RawChoices(msgspec.Struct, frozen=True, gc=False):
    #: With the empty ones, which still count for a label's position.
    texts: list[str]
    #: What the record itself calls each choice, in folded form, where it does.
    keys: Sequence[str] = ()
    #: The positions of those that are marked as correct, where the choices carry marks.
    correct: tuple[int, ...] | None = None


def text_of(value: Any, what: str) -> str:
    if type(value) is str:
        return value
    if isinstance(value, Unshown):
        raise RecordError(
            f"{what} in the cell {value.cell} is stored as {value}, and its format may show "
            "something else. Type it again in a cell that is formatted as text, or save as CSV"
        )
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal):
        return str(value)
    raise RecordError(
        f"{what} is not text, but {str(value)[:60]}. Correct it, or name another column"
    )


def passage_of(value: Any) -> str:
    """A passage may be a list of its sentences or turns."""
    if isinstance(value, list):
        return "\n".join(text_of(each, "the context") for each in value)
    return text_of(value, "the context")


def cleaned(texts: list[str], any_form: bool = True) -> tuple[list[str], bool]:
    """Without outer spaces and enumerators, and whether there were any enumerators."""
    trimmed = list(map(str.strip, texts))
    if bare := without_enumerators(trimmed, any_form):
        return bare, True
    # Spaces may be all that the question is about.
    if trimmed != texts and len(set(trimmed) - {""}) < len(set(filter(str.strip, texts))):
        return [text if text.strip() else "" for text in texts], False
    return trimmed, False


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


def from_one_column(value: Any, separator: str | None = None, name: str = "") -> RawChoices:
    """`separator` parts choices that are joined in one text, and `name` is the column's."""
    texts: Sequence[Any]
    keys: Sequence[Any] = ()
    marks: Sequence[Any] | None = None
    match value := parsed(value):
        case [dict(), *_] if all(isinstance(each, dict) for each in value):
            texts, keys, marks = _from_objects(value)
        case list() | tuple():
            texts = value
        case {"text": list(texts), "label": list(keys)} if len(texts) == len(keys):
            pass
        case {"choices": list(texts), "labels": list(marks)} if len(texts) == len(marks):
            pass
        case {"text": list(texts)}:
            pass
        case dict() if _maps_text_to_mark(value, name):
            # Arrow gives each row the keys of all rows.
            texts = [text for text, mark in value.items() if mark is not None]
            marks = [value[text] for text in texts]
        case dict():
            keys, texts = list(value), list(value.values())
            # The order of an object's keys means nothing, and some writers change it.
            if all(isinstance(key, str) and len(key) == 1 for key in keys):
                keys = sorted(keys, key=str.lower)
                texts = [value[key] for key in keys]
        case str() if separator:
            texts = [text.strip() for text in value.split(separator)]
        case str() if (found := split_options(value)) and not found[0]:
            texts = found[1]
        case _:
            raise RecordError(
                f"the choices are not a list, but {str(value)[:60]!r}. Say what separates them "
                "with --choice-separator, or write them as a JSON list"
            )
    return RawChoices(
        [text if type(text) is str else text_of(text, "a choice") for text in texts],
        keys and [folded(str(key)) for key in keys],
        None if marks is None else _marked(marks),
    )


def _truth(mark: Any) -> bool | None:
    return _TRUTH.get(str(mark).strip().lower().removesuffix(".0"))


def _marked(marks: Sequence[Any]) -> tuple[int, ...]:
    if unclear := [mark for mark in marks if mark is not None and _truth(mark) is None]:
        raise RecordError(
            f"a choice has the mark {unclear[0]}. Mark each as 1 or 0, or true or false"
        )
    return tuple(position for position, mark in enumerate(marks) if _truth(mark))


def _maps_text_to_mark(value: dict[Any, Any], column: str) -> bool:
    """In {"A": 1, "B": 0}, the numbers are the choices, unless the column's name says otherwise."""
    marks = [mark for mark in value.values() if mark is not None]
    if any(isinstance(mark, str) and _truth(mark) is None for mark in marks):
        return False
    if re.search("target|score", column, re.IGNORECASE):
        return True
    # No question offers 1, 0 and 0 again.
    if len(marks) > 2 and None not in map(_truth, marks):
        return True
    keys = [str(key) for key in value]
    numbers = sorted(int(key) for key in keys if key.isdecimal() and len(key) < 9)
    if len(numbers) == len(keys):
        return numbers not in (list(range(len(keys))), list(range(1, len(keys) + 1)))
    return not all(map(names_a_choice, keys))


def _from_objects(objects: list[dict[str, Any]]) -> tuple[list[Any], list[Any], list[Any] | None]:
    """The texts, the names and the marks of choices that are objects."""
    text, key, flag, label = _parts(tuple(dict.fromkeys(name for each in objects for name in each)))

    def column(name: str) -> list[Any]:
        return [each.get(name) for each in objects]

    # MultiRC's labels are marks, and AI2's are names.
    if label and not flag and all(type(each.get(label)) in (int, bool) for each in objects):
        flag = label if set(column(label)) <= {0, 1} else ""
    keys = [each.get(key, "") for each in objects] if key != flag else []
    return column(text), keys, column(flag) if flag else None


@functools.lru_cache(maxsize=256)
def _parts(names: tuple[str, ...]) -> tuple[str, str, str, str]:
    spelled = {folded(name): name for name in names}
    text = next((spelled.pop(key) for key in _TEXT if key in spelled), None)
    if text is None:
        raise RecordError(f"no text is among a choice's fields {', '.join(names)}. Call it text")
    key = next((spelled[key] for key in _KEY if key in spelled), "")
    flag = next((name for key, name in spelled.items() if _FLAG.fullmatch(key)), "")
    return text, key, flag, spelled.get("label", "")
