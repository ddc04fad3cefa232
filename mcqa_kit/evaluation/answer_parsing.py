"""Finds the choice that a generated text names."""

import re
from collections.abc import Sequence

from ..files.names import normalized

_THINKING = re.compile(r"(?s)\A.*</think>|<think>.*")
_MARKUP = re.compile(r"\*\*|[`$]|\\(?:text\w*|math\w+)(?=\{)")
_ANNOUNCEMENT = re.compile(
    r"(?:\banswer\b(?: is| would be|\s*[:=])|\b(?:correct|right|best) (?:option|choice)(?: is|:)"
    r"|\\boxed|<answer>|答案[是为]?)[\s:\uff1a]*",
    re.IGNORECASE,
)
# "A" and "I" are words too, and "B. subtilis" is a name, so a letter must be set off.
_LETTER = re.compile(
    r"(?i:(?:option|choice|letter) )?(?:[(\[{\uff08]+([A-Za-z])[)\]}\uff09]+[.:]?"
    r"|([A-Za-z])(?:[).:,\u3002](?![A-Za-z]\.)|$|(?=</| - ))|([B-HJ-Z]|A(?= (?:because|is)\b)) )"
)
_ANOTHER_LETTER = re.compile(
    r"\s*(?:(?:or|and|maybe|[,/&])\s*)*\(?[A-Z]\)?(?:[.,]|$| (?:or|and|are)\b)"
)
_NEXT_QUESTION = re.compile(r"\n(?=(?:Question|Q):)")
_DENIAL = re.compile(r"\s*is(?:n't| not| wrong| incorrect)\b")


def parse_choice(text: str, choices: Sequence[str]) -> int | None:
    """The position that `text` names by its letter or its text, or None if it names no single one.

    The last announcement, such as "The answer is", counts. Without one, the first line does.

    >>> tools = ["kettle", "spade"]
    >>> [parse_choice(text, tools) for text in ("B", "(b) spade", "The answer is B.", "Spade.")]
    [1, 1, 1, 1]
    >>> [parse_choice(text, tools) for text in ("C", "A or B", "A spade, I think")]
    [None, None, None]
    """
    # A model may run on, and answer a question of its own.
    parts = _NEXT_QUESTION.split(_THINKING.sub("", text))
    found = (_named(part.strip(), choices) for part in parts)
    return next((position for position in found if position is not None), None)


def _named(text: str, choices: Sequence[str]) -> int | None:
    if len(_bare(text)) > 1 and (whole := _by_text(text, choices)) is not None:
        return whole
    last = _ANNOUNCEMENT.split(_MARKUP.sub("", text))[-1]
    line = last.strip().partition("\n")[0].strip()
    named = _by_text(line, choices)
    letter = _LETTER.match(line)
    if letter is None or (named is not None and len(_bare(line)) > 1):
        return named
    position = ord(letter[letter.lastindex or 0].lower()) - ord("a")
    if position >= len(choices):
        return named
    rest = line[letter.end() :]
    if _bare(rest) == _bare(choices[position]):
        return position
    doubted = _DENIAL.match(rest) or _ANOTHER_LETTER.match(rest)
    contradicted = doubted or _by_text(rest, choices) is not None
    return None if contradicted else position


def _bare(text: str) -> str:
    return normalized(_MARKUP.sub("", text)).rstrip(".\u3002").strip("\"' ")


def _by_text(text: str, choices: Sequence[str]) -> int | None:
    for form in (str.strip, _bare):
        wanted = form(text)
        found = [each for each in choices if wanted and form(each) == wanted]
        if len(set(found)) == 1:
            return choices.index(found[0])
    return None
