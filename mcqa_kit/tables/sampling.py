"""Seeded samples and hold-outs. A row's draw depends on the seed and its own id alone."""

from collections import Counter
from collections.abc import Iterable

from ..errors import UsageError
from ..files.hashing import digest
from .schema import Row


def sample(rows: list[Row], size: int | None, seed: int) -> list[Row]:
    """`size` of the rows, in their order. A smaller sample is part of every larger one.

    A dialog is taken whole, so the last one may go beyond `size`.
    """
    if size is None or size >= len(rows):
        return rows
    column = "dialog_id" if "dialog_id" in rows[0] else "id"
    sizes = Counter(row[column] for row in rows)
    kept = _enough(sample_order(sizes, seed), sizes, size)
    return [row for row in rows if row[column] in kept]


def sample_order(keys: Iterable[str], seed: int) -> list[str]:
    return sorted(keys, key=lambda key: digest("sample", seed, key))


def hold_out(rows: list[Row], share: float, seed: int) -> tuple[list[Row], list[Row]]:
    """The rows that stay, and whole groups that make up about `share` of all rows."""
    sizes = Counter(map(_group, rows))
    if len(sizes) < 2:
        raise UsageError(
            "All rows have one group_id or passage, so none can be held out. Use --eval-split."
        )
    groups = sorted(sizes, key=lambda key: digest("hold-out", seed, key))[:-1]
    return _parted(rows, _enough(groups, sizes, share * len(rows)))


def fold(rows: list[Row], number: int, count: int, seed: int) -> tuple[list[Row], list[Row]]:
    """The rows that stay, and fold `number` of `count`, from 1. Each group is in one fold."""
    sizes = Counter(map(_group, rows))
    if len(sizes) < count:
        raise UsageError(f"The rows form {len(sizes)} groups, too few for --folds {count}.")
    filled, held = [0] * count, set()
    for group in sorted(sizes, key=lambda key: digest("fold", seed, key)):
        smallest = filled.index(min(filled))
        filled[smallest] += sizes[group]
        if smallest == number - 1:
            held.add(group)
    return _parted(rows, held)


def _group(row: Row) -> str:
    """Two dialogs on one passage stay together, or one would give the other's answers away."""
    return str(row["group_id"] if "group_id" in row else row["context"])


def _enough(keys: Iterable[str], sizes: Counter[str], wanted: float) -> set[str]:
    taken, count = set(), 0
    for key in keys:
        if count >= wanted:
            break
        taken.add(key)
        count += sizes[key]
    return taken


def _parted(rows: list[Row], held: set[str]) -> tuple[list[Row], list[Row]]:
    return (
        [row for row in rows if _group(row) not in held],
        [row for row in rows if _group(row) in held],
    )
