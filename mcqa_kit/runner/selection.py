"""Selects the dataset, and the rows to train and to evaluate on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..data.table_sets import Tables
from ..engine.options import TrainOptions
from ..errors import UsageError
from ..files.paths import PathLike, tables_folder
from ..plugins.registry import find_converter
from ..tables.reading import Table, kind_of
from ..tables.sampling import fold, hold_out, sample
from ..tables.schema import Row
from .record import Sampling, Selection

_TUNING_SHARE, _MOST_TO_TUNE_ON = 0.1, 5000


@dataclass(frozen=True)
class Rows:
    table: Table
    rows: Sequence[Row]
    sampling: Sampling = ()

    @property
    def selection(self) -> Selection:
        return Selection(self.table.info, len(self.rows), self.sampling)


def only_dataset(workdir: PathLike | None, kind: str) -> str:
    """The work folder's only dataset of a kind with a train table, or the sample if it has none."""
    paths = sorted(tables_folder(workdir).glob("*/train.parquet"))
    names = [path.parent.name for path in paths if kind_of(path) == kind]
    real = [name for name in names if not getattr(find_converter(name), "bundled", None)]
    if len(real) > 1:
        raise UsageError(
            f"{tables_folder(workdir)} has several datasets to train on: {', '.join(real)}. "
            "Choose one with --dataset."
        )
    return next(iter(real or names), "sample" if kind == "choice" else "sample_dialogs")


def sampled_rows(table: Table, options: TrainOptions, *, held: bool) -> Rows:
    """A table's labelled rows: those that are `held` for evaluation, or those to train on."""
    positions, seed = table.labelled_positions, options.data_seed
    if not positions:
        raise UsageError(
            f"{table.info.dataset} {table.info.split} has no labels, so there is nothing to "
            "score. Choose a labelled split, or write its answers with `mcqa-kit predict`."
        )
    is_choice, limit = table.info.kind == "choice", options.eval_limit if held else options.limit
    steps: list[tuple[str, int | float | str]] = []
    if options.holdout or options.fold or limit:
        columns = ("id", "group_id") if is_choice else ("dialog_id", "context")
        keys = list(table.take(positions, *columns))
        for position, row in zip(positions, keys, strict=True):
            row["position"] = position
        if options.holdout:
            keys = hold_out(keys, options.holdout, seed)[held]
            steps.append(("held-out" if held else "not-held-out", options.holdout))
        if options.folds and options.fold:
            keys = fold(keys, options.fold, options.folds, seed)[held]
            steps.append(("fold" if held else "not-fold", f"{options.fold}/{options.folds}"))
        if limit and limit < len(keys):
            keys = sample(keys, limit, seed)
            steps.append(("sample", limit))
        positions = [row["position"] for row in keys]
    # Training reads a choice table once, in order, so its rows can stay in Arrow.
    rows = table.take(positions)
    return Rows(
        table,
        rows if is_choice and not held else list(rows),
        (*steps, ("seed", seed)) if steps else (),
    )


def checked_splits(tables: Tables, options: TrainOptions) -> tuple[str, str]:
    """The splits to train on and to evaluate on."""
    train = options.train_split
    within = options.holdout or options.folds
    evaluated = train if within else options.eval_split or "validation"
    present = tables.splits()
    for split in (train, evaluated):
        if split not in present or not tables.is_labelled(split):
            found = f"no labels in its {split} split" if split in present else f"no {split} split"
            raise _split_error(f"{tables.name} has {found}.", tables, train)
    if train == evaluated and not within:
        raise _split_error(
            f"A model cannot be evaluated on {train}, which it is trained on.", tables, train
        )
    return train, evaluated


def select(tables: Tables, kind: str, options: TrainOptions, tuning: bool) -> tuple[Rows, Rows]:
    """The rows to train on and to evaluate on. For `tuning`, both are from the training rows."""
    train, evaluated = checked_splits(tables, options)
    table = tables.table(train).of_kind(kind)
    if not tuning:
        return sampled_rows(table, options, held=False), sampled_rows(
            tables.table(evaluated).of_kind(kind), options, held=True
        )
    pool = sampled_rows(table, replace(options, limit=None), held=False)
    # Another seed than the hold-out's own, whose first groups are gone already.
    kept, held = hold_out(list(pool.rows), _TUNING_SHARE, options.data_seed + 1)
    parts = (
        ("not-tuning", kept, options.limit),
        ("tuning", held, options.eval_limit or _MOST_TO_TUNE_ON),
    )
    first, second = (
        Rows(
            table,
            rows := sample(part, limit, options.data_seed),
            (*pool.sampling, (name, len(rows)), ("seed", options.data_seed)),
        )
        for name, part, limit in parts
    )
    return first, second


def _split_error(fault: str, tables: Tables, wanted: str) -> UsageError:
    labelled = tables.labelled_splits()
    if not labelled:
        return UsageError(f"{fault} None of its splits has labels; convert one that has.")
    train = wanted if wanted in labelled else labelled[0]
    start = "" if train == "train" else f"--train-split {train} "
    ways = [f"{start}--eval-split {other}" for other in labelled if other != train]
    ways.append(f"{start}--holdout 0.1   (a seeded tenth of {train}, in whole groups)")
    return UsageError(
        "\n  ".join([f"{fault} Use {'one of these' if ways[1:] else 'this'}:", *ways])
    )
