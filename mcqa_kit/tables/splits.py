"""The three splits, and the other names that people give them."""

import re

from ..errors import UsageError

SPLITS = ("train", "validation", "test")
_NAMES = {split: split for split in SPLITS} | dict.fromkeys(("dev", "val", "valid"), "validation")


def split_named(name: str) -> str:
    try:
        return _NAMES[name.strip().lower()]
    except KeyError:
        raise UsageError(f"There is no split {name!r}. Use train, validation or test.") from None


def split_mentioned(text: str) -> str | None:
    """The split that a file or folder name mentions, if it mentions exactly one."""
    found = {_NAMES[word] for word in re.findall("[a-z]+", text.lower()) if word in _NAMES}
    return found.pop() if len(found) == 1 else None
