"""Reads JSON Lines, and whole JSON documents."""

import codecs
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import msgspec

from ..errors import DataError, OnFault, RowError, stop
from . import limits
from .source import SourceFile

# With Decimal, a choice such as 1.50 keeps its digits.
_DECODERS = [msgspec.json.Decoder(dict[str, Any], float_hook=hook) for hook in (None, Decimal)]
_TOO_DEEP = f"this is nested over {limits.NESTING} deep. Flatten it."


def read_json_lines(
    file: SourceFile, fault: OnFault = stop, *, exact_numbers: bool = False
) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            fields = decode_record(line, file, number, fault, exact_numbers=exact_numbers)
            if fields is not None:
                yield number, fields


def decode_record(
    text: Any, file: SourceFile, number: int, fault: OnFault, *, exact_numbers: bool
) -> dict[str, Any] | None:
    """`text` is a line, or the bytes of an entry in a list."""
    try:
        fields = _DECODERS[exact_numbers].decode(text)
        if (
            len(text) < 2 * limits.NESTING
            or not _may_be_deep(text)
            or not limits.is_too_deep(fields)
        ):
            return fields
        cause, code = _TOO_DEEP, "nesting"
    except RecursionError:
        cause, code = _TOO_DEEP, "nesting"
    except (msgspec.DecodeError, UnicodeDecodeError, ArithmeticError) as error:
        cause, code = _record_fault(text if isinstance(text, str) else "", error), "json"
    fault(RowError(file.at(number), cause, code))
    return None


def _may_be_deep(text: Any) -> bool:
    marks = "[{" if isinstance(text, str) else b"[{"
    return bool(text.count(marks[0]) + text.count(marks[1]) > limits.NESTING)


def _impostor(start: str) -> str | None:
    """What a file holds instead of its data, where its start tells."""
    if start.lstrip().startswith("<"):
        return f"this is a web page and not JSON ({start.strip()[:60]!r}). Download the file again."
    if re.match(r"\s*((var|let|const) )?[\w.]+\s*=\s*['\[{]", start):
        return "this is JavaScript and not JSON. Keep only the data after the equals sign."
    if start.startswith("version https://git-lfs"):
        return "this is a Git LFS pointer and not the data. Run `git lfs pull`."
    return None


def _record_fault(line: str, error: Exception) -> str:
    if line.lstrip().startswith("[") or line.strip() == "{":
        return "this is not JSON Lines. Save the file with one whole JSON object on each line."
    return _impostor(line) or (
        f"this is not a whole JSON object ({error}). Correct it, or download the file again if it "
        "is truncated."
    )


def json_bytes(file: SourceFile) -> bytes:
    """The whole file, in UTF-8."""
    with file.open() as stream:
        large = file.member is None and file.path.stat().st_size > limits.DOCUMENT
        content = b"" if large else b"".join(_chunks(stream))
    if large or len(content) > limits.DOCUMENT:
        raise DataError(
            f"{file} is one JSON document of over {limits.DOCUMENT // limits.MIB} MiB. "
            "Split it, or save it as JSON Lines."
        )
    try:
        content = content.decode(file.encoding).encode() if file.encoding else content
    except UnicodeError as error:
        raise broken_json(file, content, error) from None
    return content.removeprefix(codecs.BOM_UTF8)


def _chunks(stream: Any) -> Iterator[bytes]:
    for _ in range(limits.DOCUMENT // (16 * limits.MIB) + 1):
        yield stream.read(16 * limits.MIB)


def broken_json(file: SourceFile, content: bytes, error: Exception) -> DataError:
    if isinstance(error, UnicodeError) or b"\0" in content[:4]:
        return DataError(f"{file}: {file.wrong_encoding}")
    if isinstance(error, RecursionError):
        return DataError(f"{file}: {_TOO_DEEP}")
    byte = re.search(r"\(byte (\d+)\)", str(error))
    line = content.count(b"\n", 0, int(byte[1]) if byte else len(content.rstrip())) + 1
    cause = _impostor(content[:200].decode(errors="replace")) or (
        f"this is not whole JSON ({error}). Correct it, or get the file again if it is truncated."
    )
    return DataError(f"{file}, line {line:,}: {cause}")


def read_articles(file: SourceFile) -> tuple[dict[str, Any], Iterator[Any]]:
    """The file's other fields, and its entries. Only one entry is held as objects at a time."""
    content = json_bytes(file)

    def decoded(raw: bytes | msgspec.Raw, kind: Any = Any) -> Any:
        try:
            value = msgspec.json.decode(raw, type=kind)
            if isinstance(value, dict | list) and limits.is_too_deep(value):
                raise RecursionError
            return value
        except msgspec.ValidationError:
            raise _no_data(file) from None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise broken_json(file, content, error) from None

    fields = decoded(content, dict[str, msgspec.Raw])
    if "data" not in fields:
        raise _no_data(file)
    entries = decoded(fields.pop("data"), list[msgspec.Raw])
    return {name: decoded(raw) for name, raw in fields.items()}, map(decoded, entries)


def _no_data(file: SourceFile) -> DataError:
    return DataError(
        f"{file} is not in the layout of CoQA, QuAC or SQuAD, which is one JSON object with a "
        "list called data. Check that it is the dataset, and not predictions."
    )
