"""Values as they are written into CSV files."""

import csv
import io
import re
import string
from collections.abc import Iterable


def as_text(cell: str) -> str:
    """CSV has no types, and a spreadsheet would run a cell that starts like a formula."""
    risky = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-?[\d.]+", cell)
    return f"'{cell}" if risky else cell


def csv_bytes(
    lines: Iterable[Iterable[str]], encoding: str = "utf-8", verbatim: bool = False
) -> bytes:
    """Excel takes a file for UTF-8 only with the mark of `utf-8-sig`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        lines if verbatim else (map(as_text, line) for line in lines)
    )
    return text.getvalue().encode(encoding)


def letter(position: int) -> str:
    """A to Z, then AA, AB and so on."""
    rounds, last = divmod(position, 26)
    return (letter(rounds - 1) if rounds else "") + string.ascii_uppercase[last]
