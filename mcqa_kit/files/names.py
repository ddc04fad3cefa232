"""Names and texts without the differences that people introduce in typing."""

import re
from collections.abc import Iterable


def folded(name: str) -> str:
    """A field's name without the differences of case and spacing that people introduce."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def normalized(text: str) -> str:
    """In one letter case, with single spaces."""
    return " ".join(text.casefold().split())


def enumerated(names: Iterable[str]) -> str:
    """A, B and C."""
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
