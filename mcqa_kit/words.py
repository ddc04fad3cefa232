"""Names and texts without the differences that people introduce in typing."""

import re


def folded(name: str) -> str:
    """A field's name without the differences of case and spacing that people introduce."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def plain(text: str) -> str:
    """In one letter case, with single spaces."""
    return " ".join(text.casefold().split())
