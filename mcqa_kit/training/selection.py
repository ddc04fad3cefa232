"""Picks the dataset, and the rows to train and to evaluate on."""

from dataclasses import dataclass, replace

from ..conversion.table_sets import Tables
from ..errors import UsageError
from ..places import PathLike, tables_folder
from ..plugins.registry import find_converter
from ..runs.record import Selection
from ..tables.reading import Table, kind_of
from ..tables.sampling import fold, hold_out, sample
from ..tables.schema import Row
from ..train_options import TrainOptions

_TUNING_SHARE, _MOST_TO_TUNE_ON = 0.1, 5000


@dataclass(frozen=True)
class Rows:
    table: Table
    rows: list[Row]
    drawn: str

    @property
    def selection(self) -> Selection:
        return Selection(self.table.info, len(self.rows), self.drawn)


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


def draw(table: Table, options: TrainOptions, *, held: bool) -> Rows:
    """A table's labelled rows: those that are `held` for evaluation, or those to train on."""
    rows, marks, seed = table.labelled, [], options.data_seed
    if not rows:
        raise UsageError(
            f"{table.info.dataset} {table.info.split} has no labels, so there is nothing to "
            "score. Choose a labelled split, or write its answers with `mcqa-kit predict`."
        )
    if options.holdout:
        rows = hold_out(rows, options.holdout, seed)[held]
        marks.append(f"{'held-out' if held else 'not-held-out'}={options.holdout}")
    if options.folds and options.fold:
        rows = fold(rows, options.fold, options.folds, seed)[held]
        marks.append(f"{'fold' if held else 'not-fold'}={options.fold}/{options.folds}")
    limit = options.eval_limit if held else options.limit
    if limit and limit < len(rows):
        rows = sample(rows, limit, seed)
        marks.append(f"sample={limit}")
    return Rows(table, rows, ",".join([*marks, f"seed={seed}"]) if marks else "")


def checked_splits(tables: Tables, options: TrainOptions) -> tuple[str, str]:
    """The splits to train on and to evaluate on."""
    learn = options.train_split
    within = options.holdout or options.folds
    check = learn if within else options.eval_split or "validation"
    present = tables.splits()
    for split in (learn, check):
        if split not in present or not tables.is_labelled(split):
            found = f"no labels in its {split} split" if split in present else f"no {split} split"
            raise _ways_out(f"{tables.name} has {found}.", tables, learn)
    if learn == check and not within:
        raise _ways_out(
            f"A model cannot be judged on {learn}, which it learns from.", tables, learn
        )
    return learn, check


def select(tables: Tables, kind: str, options: TrainOptions, tuning: bool) -> tuple[Rows, Rows]:
    """The rows to train on and to evaluate on. For `tuning`, both are from the training rows."""
    learn, check = checked_splits(tables, options)
    table = tables.table(learn).of_kind(kind)
    if not tuning:
        return draw(table, options, held=False), draw(
            tables.table(check).of_kind(kind), options, held=True
        )
    pool = draw(table, replace(options, limit=None), held=False)
    # Another seed than the hold-out's own, whose first groups are gone already.
    kept, held = hold_out(pool.rows, _TUNING_SHARE, options.data_seed + 1)
    parts = (
        ("not-tuning", kept, options.limit),
        ("tuning", held, options.eval_limit or _MOST_TO_TUNE_ON),
    )
    first, second = (
        Rows(
            table,
            rows := sample(part, limit, options.data_seed),
            f"{pool.drawn},{name}={len(rows)},seed={options.data_seed}".lstrip(","),
        )
        for name, part, limit in parts
    )
    return first, second


def _ways_out(fault: str, tables: Tables, wanted: str) -> UsageError:
    labelled = tables.labelled_splits()
    if not labelled:
        return UsageError(f"{fault} None of its splits has labels; convert one that has.")
    learn = wanted if wanted in labelled else labelled[0]
    start = "" if learn == "train" else f"--train-split {learn} "
    ways = [f"{start}--eval-split {other}" for other in labelled if other != learn]
    ways.append(f"{start}--holdout 0.1   (a seeded tenth of {learn}, in whole groups)")
    return UsageError(
        "\n  ".join([f"{fault} Use {'one of these' if ways[1:] else 'this'}:", *ways])
    )
