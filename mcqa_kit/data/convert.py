"""The `convert` job: which of its forms is meant, where each result goes, and what it replaces."""

import logging
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import DataError, UsageError
from ..files.atomic import writing
from ..files.names import folded
from ..files.paths import PathLike, as_path, is_folder, tables_folder, work_folder
from ..jobs import as_job, refuse_input
from ..spans.formats import layout_named
from ..tables.info import TableInfo
from ..tables.reading import DamagedTable, NewerTable, info_if_unchanged, stated_info
from ..tables.splits import SPLITS, split_named
from .corrections import is_corrected_from, read_sheet, write_corrected
from .custom.in_memory import Predicted, predictions_file
from .derived import TO_CHOICE, ChoiceTables
from .export_choices import CHOICE_FORMATS, export_choices, export_task
from .export_spans import ExportOptions, export, export_predictions
from .options import ConvertOptions
from .origin import Origin, checked_name, origin_of
from .provenance import source_hashes
from .resolve import tables_of
from .table_sets import Tables
from .writing import Conversion, ConvertedTable, convert_splits

log = logging.getLogger(__name__)


@as_job()
def convert(
    dataset: Any,
    *,
    source: PathLike | None = None,
    name: str | None = None,
    split: str | None = None,
    to: str | None = None,
    predictions: Predicted | None = None,
    corrections: PathLike | None = None,
    seed: int = 0,
    repeats: bool = True,
    history: int | None = None,
    shuffle: bool = False,
    max_context: int | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    workdir: PathLike | None = None,
    **own: Any,
) -> Conversion:
    """Convert a known dataset, or your own data that `name` names, into validated Parquet tables.

    Your own is a file, a folder of splits, a Hub id, a DataFrame, a `datasets.Dataset`, a list of
    dicts, or a dict of those three by split. `own` are the options that say how to read it.
    `source` is the command line's `--from`. `to` names another format to write, and `predictions`
    is a file to rewrite in a span dataset's format. `out` is a folder, or a file for one split.
    `corrections` is an audit's review sheet, which gives a new dataset that `name` may name.

    >>> [(table.split, table.rows) for table in convert("sample").tables]
    [('train', 240), ('validation', 120)]
    >>> mine = [{"question": "Which floats?", "choices": ["lead", "cork"], "answer": "cork"}]
    >>> convert(mine, name="mine").tables[0].reading["answer"]
    'answer, as the text of a choice'
    """
    split = split_named(split) if split else None
    if corrections:
        if any((source, to, predictions is not None, seed, history, shuffle, max_context, own)):
            raise UsageError("--corrections takes only --name, --split and --out. Convert first.")
        tables, place = tables_of(dataset, workdir), as_path(out) if out else None
        return _corrected(tables, as_path(corrections), name, split, place, overwrite, workdir)
    predictions = None if predictions is None else predictions_file(predictions, workdir)
    options = ConvertOptions.checked(seed, repeats, own)
    exporting = ExportOptions.checked(history, shuffle, max_context, seed)
    to = to.lower().replace("-", "_") if to else None
    others = ("choice", *CHOICE_FORMATS)
    layout = layout_named(to, ", ".join((*others, ""))) if to and to not in others else None
    if (predictions or not layout) and (shuffle or max_context or (history and to != "choice")):
        raise UsageError("--history, --shuffle and --max-context need --to coqa, quac or squad2.")
    if options.for_custom_files and not name:
        flag = min(options.for_custom_files).replace("_", "-")
        raise UsageError(f"--{flag} is for your own file. Give --name too.")
    if (
        (to or predictions)
        and not (source or name)
        and (not repeats or (seed and to in CHOICE_FORMATS))
    ):
        raise UsageError(
            "--seed and --no-repeats shape the table that is exported. Convert with them first, "
            "and then again with --to alone."
        )
    place, final = as_path(out) if out else None, not (to or predictions)
    if final or source or name:
        # With `to`, `out` is for the final result, and the tables go to the work folder.
        with origin_of(dataset, source, name, split, options, workdir) as origin:
            splits = [split] if split else origin.splits()
            named, usual = place if final else None, tables_folder(workdir) / origin.converter.name
            targets = _targets(splits, named, usual, ".parquet")
            for each, path in () if overwrite else targets.items():
                refuse_to_lose(path, partial(is_from, origin, options, each), not named)
            folder, stale = named or usual, []
            if not named or is_folder(named):
                how = {"one_split": bool(split), "overwrite": overwrite}
                stale = superseded(folder, origin, options, splits, **how)
            made = convert_splits(origin, targets, options)
        removed = _remove(stale)
        if final:
            return _result(origin.converter.name, made, *removed)
        for note in removed:
            log.warning(note)
        dataset, split = origin.converter.name, splits[0] if len(splits) == 1 else None
    tables, exports = tables_of(dataset, workdir), work_folder(workdir) / "exports"
    if predictions:
        if to in others:
            raise UsageError("Predictions are written --to coqa, quac or squad2.")
        table = tables.table_to_score(split)
        return export_predictions(table, predictions, layout, place, exports, overwrite)
    splits = [split] if split else [tables.named] if tables.named else tables.splits()
    replace = overwrite or not place
    if to == "choice":
        return _to_choice(tables, splits, exporting, place, overwrite, workdir)
    if to == "lm_eval":
        return export_task(tables, split, place or exports / f"{tables.name}-lm_eval", replace)
    suffix = ".json" if layout else CHOICE_FORMATS[to or ""]
    prefix = f"{tables.name}-{layout.name if layout else to}-"
    targets = _targets(splits, place, exports, suffix, prefix)
    written = [
        export(tables.spec, tables.table(each), layout, exporting, path, replace)
        if layout
        else (export_choices(tables.table(each), to or "", path, replace), "")
        for each, path in targets.items()
    ]
    notes = [note for _, note in written]
    if replace and not (split or tables.named) and is_folder(place or exports):
        gone = (each for each in SPLITS if each not in splits)
        notes += _remove((place or exports) / f"{prefix}{each}{suffix}" for each in gone)
    return _result(tables.name, [table for table, _ in written], *notes)


def _remove(stale: Iterable[Path]) -> list[str]:
    """Remove what an earlier source left beside the new files, and say so."""
    notes = []
    for path in filter(Path.is_file, stale):
        refuse_input(path)
        with writing(path):
            path.unlink()
        notes.append(f"Removed {path}, since the dataset no longer has that split.")
    return notes


def _to_choice(
    tables: Tables,
    splits: list[str],
    options: ExportOptions,
    place: Path | None,
    overwrite: bool,
    workdir: PathLike | None,
) -> Conversion:
    derived = ChoiceTables(tables, tables_folder(workdir))
    targets = _targets(splits, place, tables_folder(workdir) / derived.name, ".parquet")

    def is_ours(info: TableInfo) -> bool:
        return (info.converter, info.origin) == (TO_CHOICE, tables.spec)

    made = []
    for split, path in targets.items():
        tables.table(split)
        refuse_input(path)
        if not overwrite:
            refuse_to_lose(path, is_ours, not place)
        made.append(
            ConvertedTable.of(path, derived.write(split, path, options.seed, options.history))
        )
    folder = place or tables_folder(workdir) / derived.name
    stored = stored_tables(folder, derived.name) if overwrite or not place else {}
    gone = (s for s, info in stored.items() if s not in tables.splits() and is_ours(info))
    return _result(derived.name, made, *_remove(folder / f"{split}.parquet" for split in gone))


def _corrected(
    tables: Tables,
    sheet: Path,
    name: str | None,
    split: str | None,
    place: Path | None,
    overwrite: bool,
    workdir: PathLike | None,
) -> Conversion:
    """The splits that the sheet does not speak of are copied, so that the dataset is whole."""
    name = checked_name(name or f"{tables.name}_corrected")
    read = {s: tables.table(s).of_kind("choice") for s in ([split] if split else tables.splits())}
    verdicts = read_sheet(sheet, [*read.values()])
    targets = _targets([*read], place, tables_folder(workdir) / name, ".parquet")
    for each, path in targets.items():
        refuse_input(path)
        if not overwrite:
            refuse_to_lose(path, partial(is_corrected_from, read[each], sheet), not place)
    made = [
        ConvertedTable.of(path, write_corrected(read[each], verdicts, sheet, name, path))
        for each, path in targets.items()
    ]
    notes = [f"In {t.split}, {n:,} {words}." for t in made for words, n in t.remarks.items()]
    return _result(name, made, *notes)


def _targets(
    splits: list[str], named: Path | None, usual: Path, suffix: str, prefix: str = ""
) -> dict[str, Path]:
    place = named or usual
    if not named or is_folder(place):
        return {split: place / f"{prefix}{split}{suffix}" for split in splits}
    if place.suffix.lower() != suffix:
        raise UsageError(f"The result is a {suffix} file. Let --out end in that, or name a folder.")
    if len(splits) > 1:
        raise UsageError(f"{place} can hold one split. Give --split, or a folder for --out.")
    return {splits[0]: place}


def _result(dataset: str, tables: list[ConvertedTable], *notes: str) -> Conversion:
    path = tables[0].path if len(tables) == 1 else None
    return Conversion(dataset, tables, path, [note for note in notes if note])


def refuse_to_lose(path: Path, is_ours: Callable[[TableInfo], bool], in_work_folder: bool) -> None:
    """Only what this same conversion made earlier is replaced unasked."""
    if not path.exists():
        return
    try:
        info = info_if_unchanged(path)
        replaceable = info is not None and is_ours(info)
    except NewerTable:
        raise
    except DataError as error:
        replaceable = in_work_folder and isinstance(error, DamagedTable)
    if not replaceable:
        raise UsageError(
            f"{path} was made from something else, or was edited since. Move it, or give "
            "--overwrite to replace it."
        )


def is_from(origin: Origin, options: ConvertOptions, split: str, info: TableInfo) -> bool:
    if (info.converter, info.split) != (origin.converter.name, split):
        return False
    if _part(info.options) != _part(options.for_custom_files):
        return False
    if not origin.converter.own or (info.origin and info.origin == origin.location):
        return True
    source = origin.find(split)
    hashes = [each.sha256 for each in source_hashes(source)] if source else []
    return hashes == [each.sha256 for each in info.sources]


def superseded(
    folder: Path,
    origin: Origin,
    options: ConvertOptions,
    splits: Collection[str],
    *,
    one_split: bool,
    overwrite: bool,
) -> list[Path]:
    """The dataset's other tables in `folder` that must go once `splits` are written there.

    A source with several splits stands for the whole dataset. A single file adds one split, and
    ends only those that came from the same source as the table that it replaces.
    """
    stored = stored_tables(folder, origin.converter.name)
    sources = {split: (info.origin, _part(info.options)) for split, info in stored.items()}
    ours = origin.location, _part(options.for_custom_files)
    replaced = {source for split, source in sources.items() if split in splits and source[0]}
    whole, found = origin.is_whole_dataset and not one_split, []
    for split, source in ((s, each) for s, each in sources.items() if s not in splits):
        same_folder = origin.converter.own and origin.is_folder and ours[0] and source[0] == ours[0]
        clashes = same_folder and (whole or source != ours)
        if clashes and not overwrite:
            cause = "no longer has" if source == ours else "gave with another --subset or --sheet"
            raise UsageError(
                f"{origin.converter.name} has a {split} split that {origin.path} {cause}. Choose "
                "another --name, or give --overwrite to remove that split."
            )
        if overwrite and (clashes or whole or (not one_split and source in replaced - {ours})):
            found.append(folder / f"{split}.parquet")
    return found


def stored_tables(folder: Path, dataset: str) -> dict[str, TableInfo]:
    """By split, the tables in the folder that were converted under this name."""
    found = {}
    for split in SPLITS:
        try:
            info = stated_info(folder / f"{split}.parquet")
        except NewerTable:
            raise
        except DataError:
            continue
        if info and info.dataset == dataset:
            found[split] = info
    return found


def _part(options: dict[str, Any]) -> tuple[str, ...]:
    """Which part of its source a table holds."""
    return tuple(folded(options.get(name, "")) for name in ("subset", "sheet"))
