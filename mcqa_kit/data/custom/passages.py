"""Looks for a passage or a question among the columns that would go to `meta`, unseen by models."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ...errors import RecordError
from ...files.names import folded, normalized
from .columns import LIKELY_CONTEXT, Columns

#: These explain or describe a question, and may give its answer away.
_ABOUT = re.compile(
    "expl|^exp$|support|rational|reason|solution|fact|hint|feedback|comment|note|justif|analysis"
    "|evidence|lecture|answer|correct|^cot|thought|url|link|title|(?<![ns])tag|categor|licen|^meta"
    "|output|response|completion|(source|topic)(?!text|passage|document)"
)
_WORDS = 7

Records = Sequence[dict[str, Any]]


def unnamed_passage(
    records: Records, unused: Sequence[str], shown: Sequence[list[str]]
) -> str | None:
    """The column to take as the context. `shown` has each record's question and its choices."""
    long = [
        name
        for name, texts in _own_texts(records, unused, shown).items()
        if _mean_words(texts) >= (3 if folded(name) in LIKELY_CONTEXT else _WORDS)
    ]
    if len(likely := [name for name in long if folded(name) in LIKELY_CONTEXT]) == 1:
        return likely[0]
    if long:
        raise RecordError(
            f"the long text in {', '.join(long)} could be a passage, and no model would see it. "
            f"Take it with --context {long[0]}, or leave it out with --context none"
        )
    return None


def refuse_unnamed_question(
    records: Records, unused: Sequence[str], shown: Sequence[list[str]]
) -> None:
    """For records without a question. `shown` has each one's context and its choices."""
    for name, texts in _own_texts(records, unused, shown).items():
        if _mean_words(texts) >= _WORDS or 2 * sum(t.endswith("?") for t in texts) > len(texts):
            raise RecordError(
                f"the text in {name} could be the question, and no model would see it. Take it "
                f"with --question {name}, or leave it out with --question none"
            )


def refuse_conflicts(
    records: Records, unused: Sequence[str], prompts: list[str], columns: Columns
) -> None:
    """If most questions recur with another answer, a column that tells them apart is missing."""
    answers = defaultdict(set)
    for prompt, record in zip(prompts, records, strict=True):
        answers[prompt].add(str(record.get(columns.answers[0])))
    if 2 * sum(len(answers[prompt]) > 1 for prompt in prompts) <= len(prompts):
        return
    for name in unused:
        pairs = {(p, str(each.get(name))) for p, each in zip(prompts, records, strict=True)}
        if len(pairs) > len(answers) and any(" " in text for _, text in pairs):
            raise RecordError(
                f"the same question has different answers, and no model would see that {name} "
                f"differs. Take it with --context {','.join([*columns.context, name])}, or leave "
                f"it out with --context {','.join(columns.context) or 'none'}"
            )


def refuse_references(shown: Sequence[list[str]]) -> None:
    """For `answers` of which none is called correct. `shown` has each context and its answers."""
    if 2 * sum(bool(texts) and texts[0] in context for context, *texts in shown) > len(shown):
        raise RecordError(
            "the answers quote the context, but have no offsets. For span questions, give each a "
            "text and an answer_start. If they are choices, say so with --choices answers"
        )


def _own_texts(
    records: Records, unused: Sequence[str], shown: Sequence[list[str]]
) -> dict[str, list[str]]:
    """The texts of each column that mostly says what the model would not see otherwise."""
    found = {}
    for name in (name for name in unused if not _ABOUT.search(folded(name))):
        texts = [normalized(_text(each.get(name))) for each in records]
        filled = [(text, own) for text, own in zip(texts, shown, strict=True) if text]
        # A formatted prompt repeats the question, and a copy of the answer is a choice.
        new = [text for text, own in filled if not _repeats(text, *map(normalized, own))]
        if 2 * len(new) > len(filled):
            found[name] = new
    return found


def _mean_words(texts: list[str]) -> float:
    """A script without spaces has about two characters in a word."""
    words = (max(text.count(" ") + 1, sum(c > "\u2e80" for c in text) // 2) for text in texts)
    return sum(words) / len(texts)


def _text(value: Any) -> str:
    """Of an object's fields, such as a turn's speaker and words, only the longest counts."""
    if isinstance(value, dict):
        parts = (_text(each) for name, each in value.items() if not _ABOUT.search(folded(name)))
        return max(parts, key=len, default="")
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return value[:5000] if isinstance(value, str) else ""


def _repeats(text: str, question: str = "", *choices: str) -> bool:
    if text in choices or text in question:
        return True
    return question in text and (
        len(text) < 2 * len(question) or all(choice in text for choice in choices)
    )
