"""`convert` on a user's file, beside `datasets` with a `map` and jsonschema."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from .racing import Line, plain, product, race
from .random_data import write_bank

_COMPARED = ["id", "question", "choices", "label"]


def run(scratch: Path, rounds: int) -> Iterator[Line]:
    ours, theirs = scratch / "a.parquet", scratch / "b.parquet"

    def agree(*outputs: str) -> bool:
        first, second = (pq.read_table(path, columns=_COMPARED) for path in (ours, theirs))
        return bool(first == second.cast(first.schema))

    for size in (10_000, 1_000_000):
        for ending in (".csv", ".jsonl"):
            source = write_bank(scratch / f"bank{ending}", size)
            yield race(
                f"{size:,} rows, {ending}",
                product("convert", source, "--name", "bank", "--out", ours, "--overwrite"),
                plain("convert_with_datasets", source, theirs),
                rounds if size < 100_000 else 1,
                agree,
                4,
            )
