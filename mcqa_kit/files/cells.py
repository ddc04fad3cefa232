"""Values as they are written into CSV files."""

import csv
import re
import string
from collections.abc import Iterable
from types import SimpleNamespace


def is_formula(cell: str) -> bool:
    return cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-?[\d.]+", cell)


def as_text(cell: str) -> str:
    """CSV has no types, and a spreadsheet would run a cell that starts like a formula.

    A cell that would look as if it had got this apostrophe gets one too, so `as_typed` is exact.
    """
    return f"'{cell}" if cell and _is_guarded(cell) else cell


def as_typed(cell: str) -> str:
    """Undoes `as_text`. A lone apostrophe is a text that is empty."""
    return cell[1:] if cell.startswith("'") and _is_guarded(cell) else cell


def _is_guarded(cell: str) -> bool:
    bare = cell.lstrip("'")
    return is_formula(bare) or not bare.strip()


def csv_bytes(
    lines: Iterable[Iterable[str]], encoding: str = "utf-8", verbatim: bool = False
) -> bytes:
    """Excel takes a file for UTF-8 only with the mark of `utf-8-sig`."""
    written: list[str] = []
    # The writer quotes a carriage return only if that is a part of its line ending.
    writer = csv.writer(SimpleNamespace(write=written.append), lineterminator="\r\n")
    writer.writerows(lines if verbatim else (map(as_text, line) for line in lines))
    return "".join(f"{line[:-2]}\n" for line in written).encode(encoding)


def letter(position: int) -> str:
    """A to Z, then AA, AB and so on."""
    rounds, last = divmod(position, 26)
    return (letter(rounds - 1) if rounds else "") + string.ascii_uppercase[last]


def choice_columns(count: int) -> list[str]:
    """What an export calls the columns of the choices."""
    return [letter(n) if count <= 26 else f"choice{n}" for n in range(count)]
