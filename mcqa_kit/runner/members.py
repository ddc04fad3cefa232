"""Finds what stands for one seed of a system: a run, all folds of one, or an ensemble."""

import difflib
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from ..data.custom.in_memory import Predicted, is_in_memory, is_path, predictions_file
from ..data.resolve import tables_of
from ..engine.options import TrainOptions
from ..errors import UsageError
from ..evaluation.choices import ChoiceEvaluation, compute_metrics, is_near_chance
from ..evaluation.ranking import averaged, to_prediction
from ..evaluation.spans import SpanEvaluation
from ..files.paths import PathLike, runs_folder
from ..notices import Notice
from ..results import Signature
from ..tables.reading import Table
from ..tables.schema import Row
from .folder import FOLD, find_run, is_run, read_run, read_scores, runs_under
from .options import HardwareKeywords, checked_options
from .record import EvaluationRecord, Run, Selection, Setup, differences
from .results import RunTable, over_folds, result_of
from .selection import sampled_rows

#: A run, a file of predictions, a folder or a pattern of either, or a list of those.
Side = Predicted | Sequence[Predicted]
OUT_OF_FOLD = "out_of_fold.parquet"


def settings_of(run: Run, evaluation: EvaluationRecord) -> dict[str, Any]:
    setup = run.setup
    # Each seed may have started from its own seed of one earlier system.
    started = f"{setup.settings.get('init', '').rpartition('@')[0]}~{setup.lineage}"
    return {
        "method": setup.method,
        "train": "+".join(each.signature for each in setup.train),
        **setup.settings,
        **({"init": started} if setup.lineage else {}),
        **setup.method_settings,
        **evaluation.protocol,
        "evaluated_on": evaluation.data.signature,
        "evaluated_in": evaluation.computed_in,
    }


@dataclass(frozen=True)
class Member:
    path: Path
    #: Its runs, each with its evaluation. A row that several have scored gets their average.
    parts: list[tuple[Run, Any]]
    data: Selection
    settings: dict[str, Any]
    identity: Signature
    source: RunTable

    @classmethod
    def of_run(cls, run: Run, record: EvaluationRecord) -> Self:
        told = record.data, settings_of(run, record), record.identity
        return cls(record.run, [(run, record)], *told, RunTable(record.run, record.data.table))

    @classmethod
    def out_of_fold(cls, path: Path, parts: list[tuple[Run, Any]]) -> Self:
        """Each row is answered by the one fold that was not trained on it."""
        first, (run, record) = cls.of_run(*parts[0]), parts[0]
        sampled = any("sample" in dict(each.data.sampling) for _, each in parts)
        steps = (("folds", len(parts)), *record.data.sampling[1:]) if sampled else ()
        data = Selection(record.data.table, sum(each.data.rows for _, each in parts), steps)
        identity = over_folds(run, record)
        settings = {"train": identity.fields["train"], "evaluated_on": data.signature}
        return cls(path, parts, data, first.settings | settings, identity, first.source)

    @classmethod
    def ensemble(cls, path: Path, members: Sequence[Self]) -> Self:
        """The mean of the members' probabilities, as `predict` gives it."""
        if len(members) == 1:
            return members[0]
        parts, first = [part for each in members for part in each.parts], members[0]
        check_same_rows(members)
        _check_can_average([run for run, _ in parts])
        settings: dict[str, Any] = {}
        for name in dict.fromkeys(name for each in members for name in each.settings):
            values = list(dict.fromkeys(each.settings.get(name) for each in members))
            settings[name] = "+".join(map(str, values)) if values[1:] else values[0]
        size = {"ensemble": len(parts)}
        identity = Signature(size, [each.identity for each in members])
        return cls(path, parts, first.data, settings | size, identity, first.source)

    @cached_property
    def rows(self) -> list[Row]:
        rows = [row for _, record in self.parts for row in read_scores(record)]
        if "ensemble" not in self.settings:
            return rows
        scores, seed = defaultdict(list), self.parts[0][0].setup.options["data_seed"]
        for row in rows:
            scores[row["id"]].append(row["scores"])
        asked = (row for row in self.source().rows if row["id"] in scores)
        return [to_prediction(row, averaged(scores[row["id"]]), seed) for row in asked]

    @property
    def notices(self) -> list[Notice]:
        return [
            notice.about(record.run.name) if self.parts[1:] else notice
            for _, record in self.parts
            for notice in record.notices
        ]

    def result(self) -> ChoiceEvaluation | SpanEvaluation:
        found = result_of(self.path, [(record, read_scores(record)) for _, record in self.parts])
        found = replace(found, identity=self.identity, scored=self.rows, source=self.source)
        if "ensemble" not in self.settings or isinstance(found, SpanEvaluation):
            return found
        metrics, n = compute_metrics(self.rows), len(self.rows)
        return replace(
            found,
            **metrics,
            n=n,
            near_chance=is_near_chance(metrics["accuracy"], found.chance, n),
            method=self.settings["method"],
            method_title=f"The ensemble of {len(self.parts)} runs",
        )


def _check_can_average(runs: Iterable[Run]) -> None:
    for run in runs:
        if run.setup.kind == "span":
            raise UsageError(
                "An ensemble needs multiple choice, since readers cannot be averaged. Name one run."
            )
        if (record := run.validation[0]).mrr is None:
            raise UsageError(f"{record.run} gives no probabilities to average. Leave it out.")


def is_several(run: Side, workdir: PathLike | None) -> bool:
    if not is_path(run):
        return True
    folder = find_run(run, workdir)
    return not is_run(folder) and ("*" in folder.name or bool(runs_under(folder)))


def evaluate_together(
    named: Side,
    dataset: PathLike | None,
    split: str | None,
    limit: int | None,
    workdir: PathLike | None,
    loading: HardwareKeywords,
) -> ChoiceEvaluation | SpanEvaluation:
    """Folds or an ensemble, as one system."""
    runs = {path: read_runs(path) for path in paths_of(named, workdir)}
    if len(runs) > 1:
        _check_can_average(own[0] for own in runs.values())
    limit = checked_options({"eval_limit": limit}).eval_limit
    table = table_for(runs, dataset, split, workdir)
    members = list(members_on(runs, table, workdir, loading, limit, whole=True).values())
    return Member.ensemble(Path(os.path.commonpath([p.absolute() for p in runs])), members).result()


def check_same_rows(members: Sequence[Member], table: Table | None = None) -> None:
    used = {each.data.key: each.data.signature for each in members}
    if len(used) > 1 or (table and any(key[0] != table.info.fingerprint for key in used)):
        found = dict.fromkeys([*used.values(), *([table.info.signature] if table else [])])
        raise UsageError(
            f"The systems were scored on different rows: {' and '.join(found)}. Score all on one "
            "table with --dataset."
        )


def paths_of(side: Side, workdir: PathLike | None, mixed: bool = False) -> list[Path]:
    """Files of predictions or runs, and if `mixed` both. A folder of folds counts as one run."""
    found: list[Path] = []
    listed: Any = [side] if is_path(side) or is_in_memory(side) else side
    for each in listed:
        path = find_run(each, workdir) if is_path(each) else predictions_file(each, workdir)
        places, before = [path], len(found)
        if "*" in path.name:
            inside = runs_folder(workdir)
            places = sorted(path.parent.glob(path.name)) or sorted(inside.glob(path.name))
        for place in (
            p for p in places if p.suffix not in (".unfinished", ".logs", ".lock", ".old")
        ):
            if place.name == OUT_OF_FOLD and _fold_folders(place.parent):
                found.append(place.parent)
            elif is_run(place) or place.is_file():
                found.append(place)
            elif place.is_dir():
                runs = [f.parent if FOLD.fullmatch(f.name) else f for f in runs_under(place)]
                found += runs or sorted(p for p in place.glob("[!.]*") if p.is_file())
        if len(found) == before:
            raise _not_a_system(each, workdir)
    if not found or (len({path.is_dir() for path in found}) > 1 and not mixed):
        raise _not_a_system(side, workdir)
    return list({path.resolve(): path for path in found}.values())


def _not_a_system(side: object, workdir: PathLike | None) -> UsageError:
    names = [folder.name for folder in runs_under(runs_folder(workdir))]
    near = difflib.get_close_matches(str(side), names, n=1, cutoff=0)
    cure = f"; runs are named like {near[0]}" if near else ""
    return UsageError(
        f"{side} is neither finished runs nor files of predictions. Check the path{cure}."
    )


def _fold_folders(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("fold-*") if FOLD.fullmatch(path.name) and is_run(path))
    return sorted(found, key=lambda path: (len(path.name), path.name))


def read_runs(path: Path) -> list[Run]:
    """A run, or all the folds in a folder."""
    if is_run(path) or not (folders := _fold_folders(path)):
        return [read_run(path)]
    runs = list(map(read_run, folders))
    check_same_folds({folder: run.setup for folder, run in zip(folders, runs, strict=True)})
    count = runs[0].setup.options["folds"]
    if [run.setup.options["fold"] for run in runs] != list(range(1, (count or 0) + 1)):
        raise UsageError(
            f"{path} does not hold each fold of one run. Train the missing ones, or name one fold."
        )
    return runs


def table_for(
    runs: Mapping[Path, list[Run]],
    dataset: PathLike | None,
    split: str | None,
    workdir: PathLike | None,
    files: Sequence[Path] = (),
) -> Table:
    """By default the one that the first run was validated on, or that folds were made of."""
    firsts = sorted((own[0] for own in runs.values()), key=lambda r: not r.setup.options["folds"])
    if dataset is None and (not firsts or len(firsts[0].validation) > 1):
        raise UsageError("Say which dataset to score on, with --dataset.")
    tables = tables_of(dataset or firsts[0].setup.datasets[0], workdir)
    for run in firsts[:1] if split is None else ():
        own = dict(zip(run.setup.datasets, run.validation, strict=True)).get(tables.spec)
        if dataset is None or (own and run.setup.options["folds"] and not tables.named):
            split = (own or run.validation[0]).data.table.split
    return tables.table_for_predictions(split, files)


def members_on(
    runs: Mapping[Path, list[Run]],
    table: Table | None,
    workdir: PathLike | None,
    loading: HardwareKeywords,
    limit: int | None = None,
    whole: bool = False,
) -> dict[Path, Member]:
    """As they were validated or, if that differs or was on another table, on all of `table`.

    Folds give their out-of-fold answers on their own table, and are an ensemble on any other.
    With `whole`, a run that was validated on a sample is scored on all rows.
    """
    if table is None and any(len(own[0].validation) > 1 for own in runs.values()):
        raise UsageError("A run was trained on several datasets. Choose one with --dataset.")
    found = {path: member for path, own in runs.items() if (member := _validated(path, own, table))}
    held_out = any(record.data.is_held_out for m in found.values() for _, record in m.parts)
    afresh = limit or {loading.get("precision", "auto"), loading.get("engine", "auto")} != {"auto"}
    if afresh and held_out:
        raise UsageError(
            "Held-out answers are taken as they were stored. Leave out --eval-limit, --precision "
            "and --engine, or name one run."
        )
    sampled = whole and not held_out and any(each.data.sampling for each in found.values())
    alike = len(found) == len(runs) and len({each.data.key for each in found.values()}) == 1
    if table and (afresh or sampled or not alike):
        from .evaluate_run import evaluation_on

        if held_out:
            _check_not_trained_on(table, runs)
        data = sampled_rows(table, TrainOptions(eval_limit=limit), held=True)
        for path, own in runs.items():
            if not (own[1:] and path in found):
                _check_can_average(own[1:])
                made = [(run, evaluation_on(run.validation[0].run, data, loading)) for run in own]
                found[path] = Member.ensemble(path, [Member.of_run(*each) for each in made])
    return {
        path: replace(found[path], source=replace(found[path].source, table=table, workdir=workdir))
        for path in runs
    }


def _check_not_trained_on(table: Table, runs: Mapping[Path, list[Run]]) -> None:
    """Where some answers are held out, a single run must not repeat what it has learned."""
    for path, (run, *other_folds) in runs.items():
        trained_on = {each.table.fingerprint for each in run.setup.train}
        if table.info.fingerprint in trained_on and not other_folds:
            raise UsageError(
                f"The systems do not hold out the same rows of {table.info.signature}, and {path} "
                "was trained on some of them. Name whole folders of folds, or runs with the same "
                "hold-out, or choose another --split."
            )


def _validated(path: Path, runs: list[Run], table: Table | None) -> Member | None:
    parts = [
        (run, record)
        for run in runs
        for record in run.validation
        if table is None or record.data.key[0] == table.info.fingerprint
    ]
    if not parts:
        return None
    return Member.out_of_fold(path, parts) if runs[1:] else Member.of_run(*parts[0])


def check_same_folds(runs: Mapping[Path, Setup]) -> None:
    """Release 0.1.0 left old folds beside new ones."""
    first: dict[Path, tuple[Path, dict[str, Any]]] = {}
    for run, setup in runs.items():
        if setup.options["folds"] and FOLD.fullmatch(run.name):
            own = setup.identity | {"folds": setup.options["folds"], "validation": None}
            own["train"] = [each.table.fingerprint for each in setup.train]
            other, theirs = first.setdefault(run.parent, (run, own))
            if changed := differences(theirs, own):
                raise UsageError(
                    f"{other} and {run} are folds of different runs: they differ in "
                    f"{', '.join(changed)}. Remove the older ones."
                )
