"""The ways in which a file can name the correct choice, and which of them a file uses."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...errors import RecordError
from ...files.names import folded, normalized
from .columns import CHOICE_WORD
from .enumerators import split_enumerator
from .values import RawChoices, parsed

Positions = tuple[int, ...]
#: For each row: its choices, and the value in each column that might be the answer.
Evidence = Iterator[tuple[RawChoices, dict[str, Any]]]

WORDS = {
    "letters": "letters or names of choices",
    "0": "positions from 0",
    "1": "positions from 1",
    "text": "the text of a choice",
    "marks": "a true or false for each choice",
}
_HIDDEN = ("", "-1", "-1.0", "-", "?", "hidden")
_SAMPLE = 1000


@functools.lru_cache(maxsize=4096)
def _bare(text: str) -> tuple[str, str]:
    """An answer without its marks, and the same without a word such as "option"."""
    whole = folded(text.strip().strip("().:").strip())
    return whole, re.sub(rf"^(?:{CHOICE_WORD})(?=[a-z]$)", "", whole)


def _by_letter(text: str, offered: RawChoices) -> int | None:
    if len(text) == 1 and (key := text.lower()) in offered.keys:
        return offered.keys.index(key)
    whole, letter = _bare(text)
    for key in (whole, letter):
        if key and key in offered.keys:
            return offered.keys.index(key)
    if any(len(key) == 1 and key.isalpha() for key in offered.keys):
        return None
    return ord(letter) - 97 if len(letter) == 1 and "a" <= letter <= "z" else None


def _by_number(first: int, text: str, offered: RawChoices) -> int | None:
    digits, _, decimals = text.strip().partition(".")
    if decimals.strip("0"):
        return None
    # Where a record numbers its own choices, those numbers are their names.
    if not digits.isdecimal() or len(digits) > 6 or digits in offered.keys:
        return None
    return int(digits) - first


def _by_text(text: str, offered: RawChoices) -> int | None:
    if text in offered.texts:
        return offered.texts.index(text)
    for form in (str.strip, normalized):
        found = {each for each in offered.texts if form(each) == form(text)}
        if len(found) == 1:
            return offered.texts.index(found.pop())
    # The answer may have kept the enumerator that its choice has lost.
    position, rest = split_enumerator(text.strip()) or (-1, "")
    if rest and 0 <= position < len(offered.texts):
        return position if normalized(rest) == normalized(offered.texts[position]) else None
    return None


_WAYS: dict[str, Callable[[str, RawChoices], int | None]] = {
    "letters": _by_letter,
    "0": functools.partial(_by_number, 0),
    "1": functools.partial(_by_number, 1),
    "text": _by_text,
}


def positions(way: str, value: Any, offered: RawChoices) -> Positions | None:
    """Empty for a hidden answer, and None for one that cannot be read in this way."""
    if way in _WAYS and not isinstance(value, (list, dict)):
        text = "" if value is None else str(value)
        if (found := _usable(_WAYS[way](text, offered), offered)) is not None:
            return (found,)
    if value is None or value == [] or str(value).strip() in _HIDDEN:
        return ()
    if isinstance(value := parsed(value), str):
        letters = way == "letters" and re.fullmatch(r"[A-Z]{2,}", value.strip())
        gap = r"\s*[;|]\s*" if way == "text" else r"\s*[,;|/&+]\s*|\s+"
        value = list(value.strip()) if letters else re.split(gap, value.strip())
    if not isinstance(value, list):
        return None
    if way == "marks":
        marks = [str(each).lower() for each in value]
        fits = len(marks) == len(offered.texts) and set(marks) <= {"0", "1", "true", "false"}
        several = [n for n, mark in enumerate(marks) if mark in ("1", "true")] if fits else [-1]
    else:
        several = [-1 if (n := _WAYS[way](str(each), offered)) is None else n for each in value]
    usable = all(_usable(each, offered) is not None for each in several)
    return tuple(several) if usable and len(set(several)) == len(several) else None


def _usable(position: int | None, offered: RawChoices) -> int | None:
    inside = position is not None and 0 <= position < len(offered.texts)
    return position if inside and offered.texts[position or 0].strip() else None


def decide(evidence: Evidence, way: str | None) -> tuple[str, str] | None:
    """The answer's column and its way, or None without such a column.

    The way that fails on the fewest rows wins. Rows are read for as long as several are level.
    """
    sample = list(itertools.islice(evidence, _SAMPLE))
    ways = [way] if way else list(WORDS)
    names = dict.fromkeys(name for _, values in sample for name in values)
    read = {name: _best_readings(name, ways, sample) for name in names}
    if not read:
        return None
    # Beside the answer there may be a column of the same name that holds, say, a topic.
    fitting = [name for name, each in read.items() if _mostly_fits(next(iter(each.values())))]
    column = min(fitting or read, key=lambda name: len(set(read[name].values())))
    if any(set(read[name].values()).isdisjoint(read[column].values()) for name in fitting):
        raise RecordError(f"{' or '.join(fitting)} could be the answer. Name one with --answer")
    level = list(read[column])
    while len(level) > 1 and (sample := list(itertools.islice(evidence, _SAMPLE))):
        readings = _best_readings(column, level, sample)
        level = list(readings)
        for each in level:
            read[column][each] += (hash(readings[each]),)
    if len({read[column][each] for each in level}) > 1 and column in fitting:
        raise RecordError(
            f"the answers in {column} could be {' or '.join(WORDS[each] for each in level)}. Say "
            f"which with {' or '.join(f'--labels {each}' for each in level)}"
        )
    return column, level[0]


def _best_readings(
    column: str, ways: Sequence[str], rows: Sequence[tuple[RawChoices, dict[str, Any]]]
) -> dict[str, tuple[Any, ...]]:
    read = {
        way: tuple(positions(way, values.get(column), offered) for offered, values in rows)
        for way in ways
    }
    fewest = min(each.count(None) for each in read.values())
    # A few mistyped texts must not hand a file of numeric answers to a reading by position.
    texts = read.get("text", ())
    spared = 2 * texts.count(()) < len(texts) and texts.count(None) <= fewest + len(rows) // 50
    kept = [way for way, each in read.items() if each.count(None) == fewest]
    return {way: read[way] for way in (*kept, *["text"] * spared)}


def _mostly_fits(reading: Sequence[Positions | None]) -> bool:
    kinds = Counter(each is None for each in reading if each != ())
    return kinds[False] >= kinds[True] and kinds[False] > 0
