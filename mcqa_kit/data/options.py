"""The options of a conversion."""

import codecs
import difflib
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from ..errors import UsageError

_ONE_OF = {"labels": ("letters", "0", "1", "text", "marks"), "several": ("filter", "expand")}
_ONE_OF["quoting"] = ("none", "csv")


def _own(help: str) -> Any:
    return field(default=None, metadata={"help": help})


@dataclass(frozen=True)
class ConvertOptions:
    """Those with a help text are for users' own files, and each overrides one guess."""

    COLUMNS: ClassVar = ("question", "context", "choices", "distractors", "answer", "id", "group")

    #: Fixes the draws that expand a question or shuffle its distractors.
    seed: int = 0
    #: Whether an expanded row with too few wrong answers is filled up with repeats of them.
    repeats: bool = True
    question: str | None = _own("The question's column.")
    context: str | None = _own("The passage's column, its columns in order, or none.")
    choices: str | None = _own("The choices' column, or their columns in order: A,B,C.")
    choice_separator: str | None = _own(
        "What separates choices that are joined in one cell, such as ; or newline."
    )
    distractors: str | None = _own(
        "The wrong answers' columns, beside --answer with the right text."
    )
    answer: str | None = _own("The answer's column, or none.")
    id: str | None = _own("The id's column, or none.")
    group: str | None = _own("The column of what rows share, which folds keep together.")
    labels: str | None = _own(
        "How answers are written: letters, 0 or 1 (the first position), text, marks."
    )
    several: str | None = _own("What to do with several correct answers: filter or expand.")
    header: str | None = _own(
        "The columns' names, for a file without a header: question,A,B,answer."
    )
    separator: str | None = _own("A CSV file's separator, such as ; or tab.")
    quoting: str | None = _own("Whether quotes enclose cells (csv) or are a part of them (none).")
    encoding: str | None = _own("The text's encoding, if not UTF-8, such as cp1252 or utf-16.")
    sheet: str | None = _own("The worksheet's name.")
    subset: str | None = _own("A part of the paths to take, in a folder or a Hub dataset.")
    skip_bad_rows: bool | None = _own("Drop and count the rows that have a fault.")

    @classmethod
    def checked(cls, seed: int, repeats: bool, own: dict[str, Any]) -> Self:
        known = [each.name for each in fields(cls) if each.metadata]
        given: dict[str, Any] = {}
        for name, value in own.items():
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
                raise UsageError(f"There is no option {name!r}. Did you mean {close!r}?")
            if name == "skip_bad_rows":
                given[name] = bool(value) or None
            elif value is not None:
                given[name] = ",".join(value) if isinstance(value, list | tuple) else str(value)
        for name in given.keys() & _ONE_OF.keys():
            given[name] = given[name].lower()
            if given[name] not in _ONE_OF[name]:
                raise UsageError(
                    f"--{name} cannot be {own[name]!r}. Use {', '.join(_ONE_OF[name])}."
                )
        options = cls(seed, repeats, **given)
        try:
            "".encode(codecs.lookup(options.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise UsageError(f"There is no --encoding {options.encoding!r}. Try cp1252.") from None
        if options.separator is not None and not (options.separator_character or "").strip('"\r\n'):
            raise UsageError("--separator takes one character, or the word tab.")
        if options.choice_separator == "":
            raise UsageError("--choice-separator takes a text, or the word newline or tab.")
        return options

    @property
    def between_choices(self) -> str | None:
        words = {"newline": "\n", r"\n": "\n", "tab": "\t", r"\t": "\t"}
        return self.choice_separator and words.get(self.choice_separator, self.choice_separator)

    @property
    def separator_character(self) -> str | None:
        text = "\t" if self.separator in ("tab", r"\t") else self.separator
        return text if text and len(text) == 1 else None

    @property
    def for_custom_files(self) -> dict[str, Any]:
        named = (each.name for each in fields(self) if each.metadata)
        return {name: getattr(self, name) for name in named if getattr(self, name) is not None}
