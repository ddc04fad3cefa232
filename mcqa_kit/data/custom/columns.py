"""Tells from the names of a record's fields which holds what."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...errors import RecordError
from ...files.names import folded
from ..options import ConvertOptions

_QUESTION: tuple[str, ...] = (
    "question",
    "prompt",
    "query",
    "stem",
    "sentence",
    "goal",
    "problem",
    "input",
    "q",
)
_QUESTION += ("questiontext", "questionstem")
# Only names that mean a passage. `support`, `facts` or `explanation` would give the answer away.
_CONTEXT = ("context", "passage", "article", "paragraph", "story", "premise", "document")
#: These names often mean a passage, but only where they hold a text of its own.
LIKELY_CONTEXT: tuple[str, ...] = ("text", "ctx", "scenario", "situation", "dialogue", "dialog")
LIKELY_CONTEXT += ("narrative", "vignette", "reading")
LIKELY_CONTEXT += ("passagetext", "contexttext", "storytext", "articletext")
_ID = ("id", "qid", "questionid", "uid", "idx", "exampleid")
_LIST = ("choices", "options", "endings", "candidates", "alternatives", "answerchoices", "answers")
_ANSWER: tuple[str, ...] = (
    "answer",
    "answerkey",
    "label",
    "correct",
    "correctanswer",
    "rightanswer",
    "gold",
)
_ANSWER += ("answerindex", "answeridx", "answerletter", "correctoption", "correctchoice", "ans")
_ANSWER += ("correctindex", "goldlabel", "target", "key", "solution", "correctanswers", "answers")
_ANSWER += ("labels", "cop", "bestanswer")
#: These names count only where a record has none of the usual ones.
_OTHER_QUESTION: tuple[str, ...] = (
    "statement",
    "questiontitle",
    "problemtext",
    "claim",
    "hypothesis",
    "askfor",
)
_OTHER_QUESTION += ("asksfor",)
_OTHER_LIST = re.compile(
    r".*(choices|options)(list)?|choice|option|(possible|all)answers|targetscores|mc\d?targets"
)
_OTHER_ANSWER = re.compile(
    r"(correct|right|gold|good|true)(answer|ans|option|choice|ending|)s?"
    r"(id|idx|index|key|letter|label|no|num|number|position|text|)"
    r"|(answer|ans)(id|no|num|number|position|label|text|option|choice)|groundtruth|gt"
    r"|correctanswers?oneormore"
)
#: A note that a template adds to a name: "Answer 1 - up to 60 letters", "Correct answer(s)".
_NOTE = re.compile(r"\s+[-\u2013]\s.{3,}|\s*\((?:s|[^()]{3,})\)", re.DOTALL | re.IGNORECASE)
CHOICE_WORD = "option|opt|op|choice|answer|ans|ending|solution|sol|alternative|candidate|hypothesis"
_ONE_CHOICE = re.compile(rf"({CHOICE_WORD}|)\(?([a-z]|\d{{1,4}})[).:]?")
_WRONG = re.compile(r"(distractor|(incorrect|wrong)(answer|option|choice)?)(s|\d*|[a-z])")


class Unclear(RecordError):
    """The names allow two readings."""


@dataclass(frozen=True)
class Columns:
    question: str | None
    #: A passage may be spread over several columns.
    context: tuple[str, ...]
    id: str | None
    group: str | None
    #: One column that holds all choices, or one for each. Empty beside `distractors`.
    choices: tuple[str, ...]
    distractors: tuple[str, ...]
    #: Those that might be the answer, the likeliest first.
    answers: tuple[str, ...]


def find_columns(
    names: Sequence[str],
    options: ConvertOptions,
    *,
    needs_prompt: bool = True,
    needs_choices: bool = True,
) -> Columns:
    """An option that names a column which this record lacks gives nothing."""
    spelled = _spellings(names)

    def given(option: str | None) -> tuple[str, ...]:
        keys = [folded(option or "")] if folded(option or "") in spelled else listed(option)
        return tuple(spelled[key] for key in keys if key in spelled)

    # A passage or a question may be the group too, so naming it for that does not use it up.
    roles = set(options.COLUMNS) - {"group"}
    stated = {name for role in roles for name in given(getattr(options, role))}
    free = {key: name for key, name in spelled.items() if name not in stated}

    def known(keys: Sequence[str]) -> tuple[str, ...]:
        return tuple(free[key] for key in keys if key in free)

    def matching(pattern: re.Pattern[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(known([key for key in free if pattern.fullmatch(key)])))

    def one(role: str, keys: Sequence[str]) -> str | None:
        option = getattr(options, role)
        found = known(keys) if option is None else given(option)
        if len(found) > 1 and (option or folded(found[0]) != role):
            raise Unclear(f"{' or '.join(found)} could be the {role}. Name one with --{role}")
        return found[0] if found else None

    choices, wrong = given(options.choices), given(options.distractors)
    if options.choices is None and options.distractors is None:
        choices, wrong = _choices(free, known(_LIST))
        if not (choices or wrong):
            choices, wrong = _choices({}, matching(_OTHER_LIST))
    question = one("question", _QUESTION)
    context = given(options.context) or tuple(filter(None, [one("context", _CONTEXT)]))
    if not question and options.question is None:
        # Beside a passage, a text or a title may be the passage's.
        question = next(iter(known(_OTHER_QUESTION + (() if context else ("text", "title")))), None)
    if needs_choices and not (choices or wrong):
        cure = "Name them with --choices"
        if not question:
            cure += "; or, if the question lists them or is true or false, name it with --question"
        raise RecordError(f"no choices are among the columns {_shown(names)}. {cure}")
    if needs_prompt and not (question or context):
        raise RecordError(
            f"no question is among the columns {_shown(names)}. Name it with --question"
        )
    answers = known(_ANSWER) if options.answer is None else given(options.answer)
    answers = tuple(name for name in answers if name not in choices)
    if not answers and options.answer is None:
        answers = tuple(name for name in matching(_OTHER_ANSWER) if name not in choices)
    key = one("id", _ID) if options.id is not None else next(iter(known(_ID)), None)
    return Columns(question, context, key, one("group", ("groupid",)), choices, wrong, answers)


def choiceless_columns(names: Sequence[str], options: ConvertOptions) -> Columns | None:
    """The columns of a record that has a question but no column for its choices."""
    try:
        columns = find_columns(names, options, needs_choices=False)
    except RecordError:
        return None
    named = options.choices or options.distractors
    return None if columns.choices or columns.distractors or named else columns


def id_column(names: Sequence[str]) -> str | None:
    spelled = {folded(name): name for name in names}
    return next((spelled[key] for key in _ID if key in spelled), None)


def names_a_passage(names: Iterable[str]) -> bool:
    return any(folded(name) in (*_CONTEXT, *LIKELY_CONTEXT) for name in names)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).replace("_", " ")


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """Each name by its folded form, and also without its note where that leaves no two alike."""
    whole = {key: name for name in names if (key := folded(name))}
    short = {name: folded(_NOTE.sub("", _plain(name))) for name in whole.values()}
    counts = Counter(short.values())
    return whole | {key: name for name, key in short.items() if key and counts[key] == 1}


def names_a_prompt(names: Sequence[str], options: ConvertOptions) -> bool:
    given = (*listed(options.question), *listed(options.context))
    return any(folded(name) in (*_QUESTION, *_CONTEXT, *given) for name in names)


def listed(option: str | None) -> list[str]:
    return [folded(name) for name in (option or "").split(",") if name.strip()]


def names_a_choice(name: str) -> bool:
    return bool(_ONE_CHOICE.fullmatch(folded(name)))


def key_of(name: str) -> str:
    """What an answer may call a choice's column: its letter, or else its whole name."""
    found = _ONE_CHOICE.fullmatch(folded(name))
    return found[2] if found and found[2].isalpha() else folded(name)


def _choices(
    free: dict[str, str], lists: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    series: dict[tuple[str, bool], dict[int, str]] = defaultdict(dict)
    for key, name in free.items():
        if found := _ONE_CHOICE.fullmatch(key):
            word, mark = found.groups()
            series[word, mark.isalpha()][ord(mark) - 96 if mark.isalpha() else int(mark)] = name
    readings = [each for (_, _), numbered in series.items() if (each := _in_order(numbered))]
    wrong = tuple(sorted((name for key, name in free.items() if _WRONG.fullmatch(key)), key=folded))
    # Beside other choices, `answers` lists the correct ones.
    if len(lists) + len(readings) + bool(wrong) > 1:
        lists = tuple(name for name in lists if folded(name) != "answers")
    readings += [(name,) for name in lists]
    if len(readings) + bool(wrong) > 1:
        ways = " or ".join(",".join(each) for each in (*readings, wrong) if each)
        raise Unclear(f"{ways} could be the choices. Name them with --choices or --distractors")
    return (readings[0] if readings else ()), wrong


def _in_order(numbered: dict[int, str]) -> tuple[str, ...]:
    # Bare letters late in the alphabet are other things, such as q or x.
    first = min(numbered)
    run = [number for position, number in enumerate(sorted(numbered), first) if number == position]
    near = [number for number in numbered if run[-1] < number <= run[-1] + 3]
    if first > 3 or len(run) + len(near) < 2:
        return ()
    if near or first > 1:
        names = ", ".join(numbered[number] for number in sorted(numbered))
        raise Unclear(f"a column is missing among {names}. Restore it, or list them with --choices")
    return tuple(numbered[number] for number in run)


def _shown(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:30]) for name in names[:12]) + ", …" * (len(names) > 12)
