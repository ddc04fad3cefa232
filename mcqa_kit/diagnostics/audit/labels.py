"""Ranks the rows whose key is probably wrong, from what systems answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...data.corrections import Suspect
from ...errors import UsageError
from ...evaluation.answers import NONE, Answers
from ...evaluation.choices import accuracy_of, evaluate_choices
from ...evaluation.rows import AnsweredRows
from ...evaluation.slices import slices_of
from ...files.paths import PathLike
from ...plugins import MetricOptions
from ...results import Signature
from ...runner.folder import read_scores, read_trained_on, text_hash
from ...runner.members import Member, Side, members_on, paths_of, read_runs, table_for
from ...tables.reading import Table
from ...tables.schema import Row
from .label_noise import suspicion

_FEWEST_SUSPECTS = 50
#: The fields of `meta` that are taken for a row's subject.
_SUBJECTS = ("subject", "category", "domain", "topic")


@dataclass(frozen=True)
class Review:
    answered: AnsweredRows
    #: The likeliest to be wrong come first.
    suspects: list[Suspect]
    notes: list[str]
    identity: Signature


def review(
    systems: Side,
    dataset: PathLike,
    split: str | None,
    labels: str | None,
    by: str | None,
    workdir: PathLike | None,
) -> Review:
    paths = paths_of(systems, workdir, mixed=True)
    runs = {path: read_runs(path) for path in paths if path.is_dir()}
    files = [path for path in paths if path not in runs]
    table = table_for(runs, dataset, split, workdir, files).of_kind("choice")
    given, parts, notes = {}, [], []
    for path in paths:
        if path in files:
            scored = evaluate_choices(table, path, labels)
            own, identity, notices = scored.scored, scored.identity, scored.notices
            notes += [str(notice.about(path.name)) for notice in notices]
        else:
            member = members_on({path: runs[path]}, table, workdir, {}, whole=True)[path]
            own, identity = _unseen(member, table), member.identity
            if seen := len(member.rows) - len(own):
                notes.append(
                    f"{path.name} was trained on {seen:,} of the rows, and has no vote there."
                )
        given[path] = _on_every_row(own, table)
        parts.append(identity)
    rows = AnsweredRows(table, dict(zip(_names(paths), given.values(), strict=True)))
    votes = np.concatenate([each.predictions for each in given.values()])
    if (votes == NONE).all():
        raise UsageError(
            f"The systems were trained on every row of {table.info.split} that they answer. Give "
            "out-of-fold predictions, which `mcqa-kit train --folds 5` makes."
        )
    if unanswered := int((votes == NONE).all(0).sum()):
        notes.append(f"No system has a vote on {unanswered:,} rows, whose keys are not checked.")
    by = by or next((name for name in _SUBJECTS if _has_few_values(rows, name)), None)
    subjects = slices_of(rows, by, MetricOptions())[1] if by else np.zeros(votes.shape[1], int)
    wrong, favoured = suspicion(rows.questions, [*given.values()], subjects)
    suspects: list[Suspect] = []
    for number in np.argsort(-wrong, kind="stable"):
        row, picks = rows.questions[number], votes[:, number]
        if len(suspects) >= _FEWEST_SUSPECTS and wrong[number] < 0.5:
            break
        if row["choices"][favoured[number]] != row["choices"][row["label"]]:
            counts = np.bincount(picks[picks != NONE]).tolist()
            suspects.append(Suspect(row, int(favoured[number]), float(wrong[number]), counts))
    if not suspects:
        notes.append(
            "The systems agree with the keys, or are too weak to doubt any, so no sheet is written."
        )
    return Review(rows, suspects, notes, Signature({"subject": by}, parts))


def _names(paths: Sequence[Path]) -> list[str]:
    short = [path.stem if path.is_file() else path.name for path in paths]
    return short if len(set(short)) == len(short) else list(map(str, paths))


def _has_few_values(rows: AnsweredRows, field: str) -> bool:
    try:
        return len(slices_of(rows, field, MetricOptions())[0]) > 1
    except UsageError:
        return False


def _unseen(member: Member, table: Table) -> list[Row]:
    """A model repeats the keys that it was trained on, even under another id."""
    texts, seen = {row["id"]: text_hash(row) for row in table.rows}, set()
    for _, record in member.parts:
        trained_on = set(read_trained_on(record.run)["text"])
        seen |= {row["id"] for row in read_scores(record) if texts[row["id"]] in trained_on}
    return [row for row in member.rows if row["id"] not in seen]


def _on_every_row(answered: Sequence[Row], table: Table) -> Answers:
    by_id = {row["id"]: row for row in answered}
    rows = [by_id.get(row["id"]) or row | {"prediction": None} for row in table.labelled]
    return Answers.of([rows], lambda row: accuracy_of(row) if row["id"] in by_id else None)
