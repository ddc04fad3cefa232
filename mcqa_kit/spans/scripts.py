"""Prepares text beyond ASCII, so that every script's words can be compared."""

import functools
import unicodedata

import regex

_UNSPACED = "".join(
    rf"\p{{{script}}}"
    for script in ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
)
# A character keeps its combining marks. The full-width punctuation of these scripts, and Japanese
# marks of length, belong to no one script.
_CHARACTER = regex.compile(rf"([{_UNSPACED}\u3001-\u303f\u30fc\uff01-\uff0f\uff1a-\uff1f]\p{{M}}*)")
_LETTER = regex.compile(f"[{_UNSPACED}]")
_PUNCTUATION = regex.compile(r"(?![ -~])\p{P}")
#: An English passage may quote a name in such a script, and is still scored by words.
_SHARE = 0.3


def spaced(text: str) -> str:
    """The text in composed form, with spaces around each character of a script that has none."""
    if text.isascii():
        return text
    return str(_CHARACTER.sub(r" \1 ", unicodedata.normalize("NFC", text)))


@functools.lru_cache(maxsize=256)
def is_unspaced(text: str) -> bool:
    """Whether the text is written in a script without spaces, such as Chinese or Japanese."""
    return (
        not text.isascii()
        and len(_LETTER.findall(text)) >= _SHARE * sum(map(str.isalpha, text)) > 0
    )


def by_character(text: str) -> str:
    """An answer for the official scorers, which split at spaces and drop only ASCII punctuation."""
    return spaced(_PUNCTUATION.sub("", text))
