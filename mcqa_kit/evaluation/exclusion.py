"""Leaves the rows of an audit's findings out of a score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..errors import DataError, UsageError
from ..files.hashing import digest
from ..files.paths import as_path
from ..notices import Notice, notice_if
from ..results import Result, to_json
from ..tables.info import TableInfo
from ..tables.predictions import read_json
from .answers import Answers
from .choices import ChoiceEvaluation, chance, compute_metrics, is_near_chance
from .results import Found
from .rows import AnsweredRows
from .slices import measured

SUSPECT_LABELS = "suspect_labels"
#: The findings that are faults of single rows. The others are shortcuts through a whole split.
_FAULTS = (
    *("duplicate_questions", "near_duplicate_questions", "conflicting_labels", "split_overlap"),
    *("correct_also_wrong", SUSPECT_LABELS),
)


class _Finding(msgspec.Struct):
    kind: str
    split: str
    rows: list[str]


class _Audit(msgspec.Struct):
    fingerprints: dict[str, str]
    findings: list[_Finding]


@dataclass(frozen=True)
class Exclusion:
    ids: frozenset[str]
    kinds: list[str]

    def kept(self, answers: Answers) -> Answers:
        if not (inside := np.array([key not in self.ids for key in answers.ids])).any():
            raise UsageError("The findings name every row. Choose fewer with --findings.")
        return answers.take(inside)

    def noted(self, result: Found, whole: AnsweredRows) -> Found:
        """The result on the rows that are kept, with its score on those and on the `whole`."""
        systems = list(whole.systems.values())
        both = [measured("all rows", systems), measured("kept rows", [*map(self.kept, systems)])]
        told = {"count": both[0].n - both[1].n, "total": both[0].n}
        notices = [Notice("excluded", told | {"kinds": ", ".join(self.kinds) or "none"})]
        notices += notice_if(SUSPECT_LABELS in self.kinds, "circular")
        identity = result.identity | {"excluded": f"{told['count']}@{digest(sorted(self.ids))[:8]}"}
        return replace(result, exclusion=both, notices=result.notices + notices, identity=identity)

    def applied(self, result: ChoiceEvaluation) -> ChoiceEvaluation:
        """A method's further metrics, and the scores of folds, are of all rows, and are dropped."""
        whole = result.answered
        noted, rows = (
            self.noted(result, whole),
            [r for r in result.scored if r["id"] not in self.ids],
        )
        metrics, even = (
            compute_metrics(rows),
            chance([r for r in whole.questions if r["id"] not in self.ids]),
        )
        near = is_near_chance(metrics["accuracy"], even, len(rows))
        return replace(
            noted,
            **metrics,
            n=len(rows),
            chance=even,
            near_chance=near,
            scored=rows,
            metrics={},
            parts=[],
        )


def exclusion(audit: Any, kinds: str | Sequence[str] | None, table: TableInfo) -> Exclusion:
    """`audit` is what `audit` returned, or the file of its JSON."""
    if audit is None:
        raise UsageError("--findings chooses among those of an audit. Name that with --exclude.")
    if table.kind != "choice":
        raise UsageError("--exclude is for multiple choice. Leave it out.")
    name: Path | str = "The audit" if isinstance(audit, Result) else as_path(audit)
    try:
        found = msgspec.convert(
            read_json(name) if isinstance(name, Path) else to_json(audit), _Audit
        )
    except msgspec.ValidationError as error:
        raise DataError(
            f"{name} is not an audit ({error}). Write one with `mcqa-kit audit --out FILE.json`."
        ) from None
    splits = [split for split, own in found.fingerprints.items() if own == table.fingerprint]
    if not splits:
        raise UsageError(f"{name} is not of {table.signature}. Audit that table.")
    own = [each for each in found.findings if each.split in splits]
    named = [k.strip() for k in kinds.split(",")] if isinstance(kinds, str) else kinds
    if absent := set(named or ()) - {each.kind for each in own}:
        offered = ", ".join(dict.fromkeys(each.kind for each in own)) or "none"
        raise UsageError(f"{name} has no finding {min(absent)} in this split. It has: {offered}.")
    chosen = [each for each in own if each.kind in (named or _FAULTS)]
    ids = frozenset(key for each in chosen for key in each.rows)
    return Exclusion(ids, list(dict.fromkeys(each.kind for each in chosen)))
