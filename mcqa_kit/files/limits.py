"""What an input may hold. Each limit is far above real use, and is checked before the work."""

from typing import Any

from ..errors import DataError

MIB = 2**20
#: Characters in one line, cell or question.
RECORD = 16 * MIB
CHOICES = 1000
NESTING = 100
#: Bytes of a file that must be read whole: a JSON document, or what a workbook unpacks to.
DOCUMENT = 512 * MIB
#: Rows times columns of a worksheet, empty cells included.
CELLS = 20_000_000
ARCHIVE_MEMBERS = 100_000
#: Anything may unpack to `UNPACKED`, and beyond that to `RATIO` times its packed size.
UNPACKED, RATIO = 32 * MIB, 500


def check_unpacked(file: object, unpacked: int, packed: int) -> None:
    if unpacked > max(UNPACKED, RATIO * packed):
        raise DataError(
            f"{file} unpacks to over {RATIO} times its size, which no real dataset does. If you "
            "trust it, unpack it yourself."
        )


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [part for each in inside for part in each if isinstance(part, dict | list)]
        if not level:
            return False
    return True
