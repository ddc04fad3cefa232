"""The `datasets` job."""

from dataclasses import dataclass

from ..files.paths import PathLike, tables_folder
from ..plugins.registry import converters
from ..tables.splits import SPLITS


@dataclass(frozen=True)
class DatasetFacts:
    name: str
    aliases: tuple[str, ...]
    summary: str
    #: For each split, the official number of rows, or None where none is on record.
    rows: dict[str, int | None]
    hidden: tuple[str, ...]
    licence: str
    citation: str
    note: str
    #: The splits that have a table in the work folder.
    converted: list[str]


@dataclass(frozen=True)
class Listing:
    datasets: list[DatasetFacts]


def datasets(*, workdir: PathLike | None = None) -> Listing:
    """The datasets that can be converted, with their facts.

    >>> [facts.rows for facts in datasets().datasets if facts.name == "piqa"]
    [{'train': 16113, 'validation': 1838, 'test': 3084}]
    """
    folder = tables_folder(workdir)
    return Listing(
        [
            DatasetFacts(
                name,
                converter.aliases,
                converter.summary,
                {split: converter.rows.get(split) for split in converter.files},
                converter.hidden,
                converter.licence,
                converter.citation,
                converter.note,
                [split for split in SPLITS if (folder / name / f"{split}.parquet").is_file()],
            )
            for name, converter in sorted(converters.by_name.items())
        ]
    )
