"""The letters and numbers that people write before choices, such as (A), b) and 1."""

import re
from collections.abc import Sequence

# A digit after the mark makes a number or a ratio, and a letter with a dot an abbreviation.
_ENUMERATOR = (
    r"[(\[\uff08]?(?P<key>[A-Za-z]|\d{1,2})"
    r"(?: ?[)\]\uff09][.:]?|[\u3001\uff0e\uff1a]|(?<=\d)(?:\.(?!\d)|:(?! ?\d))"
    r"|(?<!\d)[.:](?![A-Za-z]\.)|(?<=[A-Z]) - (?=\w\w))"
)
_LEADING = re.compile(rf"{_ENUMERATOR}\s*")
_AT_LINE_START = re.compile(rf"^[ \t]*{_ENUMERATOR}", re.MULTILINE)
_AFTER_SPACE = re.compile(rf"(?<!\S){_ENUMERATOR}")
#: In "(a) and (b)", "(a) only" and "(1)(2)", the marks name statements in the question.
_REFERENCE = re.compile(
    r"\(?\w\) ?(?:and|or|but not|[,&+]) ?\(?\w\)|\(\w\) only\.?$"
    r"|\(\d\) ?\(\d\)|\([a-z]\) ?\([a-z]\)"
)
#: The other forms also start real texts: "A. thaliana", "1. Mai", "A:B", "(1) alone".
_UNMISTAKABLE = re.compile(r"[(\uff08]?[Aa] ?[)\uff09]|1\)")


def _position(found: re.Match[str]) -> int:
    key = found["key"]
    return int(key) - 1 if key.isdecimal() else ord(key.lower()) - ord("a")


def split_enumerator(text: str) -> tuple[int, str] | None:
    """The position that the text's enumerator names, and the rest of the text."""
    found = _LEADING.match(text)
    return found and (_position(found), text[found.end() :])


def without_enumerators(texts: Sequence[str], any_form: bool = True) -> list[str] | None:
    """None unless each trimmed text has the next enumerator."""
    if not texts or not (_LEADING if any_form else _UNMISTAKABLE).match(texts[0]):
        return None
    rests = []
    for position, text in enumerate(texts):
        found, rest = split_enumerator(text) or (None, "")
        if text and (found != position or _REFERENCE.match(text)):
            return None
        rests.append(rest)
    return rests if sum(map(bool, rests)) > 1 else None


def _are_statements(run: list[re.Match[str]], text: str) -> bool:
    """Whether these are numbered lines, below which the lettered choices share a line."""
    below = text[run[-1].end() :].partition("\n")[2] if run[0]["key"].isdecimal() else ""
    return [found["key"].lower() for found in _AFTER_SPACE.finditer(below)][:2] == ["a", "b"]


def split_options(text: str) -> tuple[str, list[str]] | None:
    """What precedes the last enumerated list in a text, and that list's items."""
    for pattern in (_AT_LINE_START, _AFTER_SPACE):
        runs: dict[str, list[re.Match[str]]] = {}
        last: list[re.Match[str]] = []
        for found in pattern.finditer(text):
            # A list keeps one style, so the A. of a name does not interrupt one of (A), (B), (C).
            style = re.sub("[A-Z]", "A", re.sub("[a-z]", "a", re.sub(r"\d+", "1", found[0])))
            run = runs.setdefault(style.strip(), [])
            if _position(found) == len(run):
                run.append(found)
                last = run if len(run) > 1 else last
            elif _position(found) == 0 and (pattern is _AT_LINE_START or run is not last):
                runs[style.strip()] = [found]
        if last and not (pattern is _AT_LINE_START and _are_statements(last, text)):
            ends = [*(each.start() for each in last[1:]), len(text)]
            items = [text[each.end() : end].strip() for each, end in zip(last, ends, strict=True)]
            if all(each.endswith((",", ";")) for each in items[:-1]):
                items[:-1] = [each[:-1].rstrip() for each in items[:-1]]
            return text[: last[0].start()].strip(), items
    return None
