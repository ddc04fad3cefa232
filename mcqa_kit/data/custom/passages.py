"""Looks for a passage among the columns that would go to `meta`, where no model sees it."""

import re
from collections.abc import Sequence
from typing import Any

from ...errors import RecordError
from ...files.names import folded, normalized

#: These names often mean a passage, but only where they hold a text of its own.
_LIKELY: tuple[str, ...] = (
    "text",
    "ctx",
    "scenario",
    "dialogue",
    "dialog",
    "narrative",
    "vignette",
    "reading",
)
_LIKELY += ("passagetext", "contexttext", "storytext", "articletext")
#: These explain or describe a question, and may give its answer away.
_ABOUT = re.compile(
    "expl|^exp$|support|rational|reason|solution|fact|hint|feedback|comment|note|justif|analysis"
    "|evidence|lecture|answer|correct|^cot|thought|source|url|link|title|topic|tag|categor|licen"
)
_WORDS = 7


def unnamed_passage(
    records: Sequence[dict[str, Any]], unused: Sequence[str], shown: Sequence[list[str]]
) -> str | None:
    """The column to take as the context. `shown` has each record's question and its choices."""
    long = []
    for name in (name for name in unused if not _ABOUT.search(folded(name))):
        texts = [(_text(each.get(name)), own) for each, own in zip(records, shown, strict=True)]
        texts = [(text, own) for text, own in texts if text]
        # A formatted prompt repeats the question, and a copy of the answer is a choice.
        new = [text for text, own in texts if not _repeats(text, *map(normalized, own))]
        if 2 * len(new) <= len(texts):
            continue
        # A script without spaces has about two characters in a word.
        words = sum(max(text.count(" ") + 1, sum(c > "\u2e80" for c in text) // 2) for text in new)
        if words >= (3 if folded(name) in _LIKELY else _WORDS) * len(new):
            long.append(name)
    if len(likely := [name for name in long if folded(name) in _LIKELY]) == 1:
        return likely[0]
    if long:
        raise RecordError(
            f"the long text in {', '.join(long)} could be a passage, and no model would see it. "
            f"Take it with --context {long[0]}, or leave it out with --context none"
        )
    return None


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    return normalized(" ".join(part[:5000] for part in parts if isinstance(part, str)))


def _repeats(text: str, question: str = "", *choices: str) -> bool:
    if text in choices or text in question:
        return True
    return question in text and (
        len(text) < 2 * len(question) or all(choice in text for choice in choices)
    )
