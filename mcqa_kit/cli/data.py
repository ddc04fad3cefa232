"""The commands that make and show tables, and their output."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..tables.splits import SPLITS
from .options import (
    ANY_SPLIT,
    CUSTOM_FILE,
    DATASET,
    LABELS,
    OUT,
    OVERWRITE,
    PREDICTIONS,
    RULES,
    SCORED_SPLIT,
    Command,
    Option,
)
from .text import paragraphs, table

if TYPE_CHECKING:
    from ..data.listing import Listing
    from ..data.writing import Conversion
    from ..reporting.show import Shown


def _listing(result: "Listing") -> str:
    def count(rows: dict[str, int | None], hidden: Sequence[str], split: str) -> str:
        if split not in rows:
            return ""
        return (f"{rows[split]:,}" if rows[split] else "?") + ("*" if split in hidden else " ")

    rows = [
        [facts.name, *(count(facts.rows, facts.hidden, s) for s in SPLITS), facts.summary]
        for facts in result.datasets
    ]
    legend = "* labels hidden   ? no count on record   --json adds licences and citations"
    return f"{table(['dataset', *SPLITS, 'task'], rows, numeric=SPLITS)}\n\n{legend}"


def _conversion(result: "Conversion") -> str:
    rows = [
        [each.split, f"{each.rows:,}", f"{each.dropped:,}", each.provenance, str(each.path)]
        for each in result.tables
    ]
    reasons = [
        f"Dropped from {each.split}: {count:,} with {reason}."
        for each in result.tables
        for reason, count in each.dropped_because.items()
    ]
    headings = ["split", "rows", "dropped", "source", "file"]
    if not result.tables:
        return paragraphs([f"Wrote {result.path}"], result.notes)
    lost = [
        f"In {each.split}, {count:,} {phrase}."
        for each in result.tables
        for phrase, count in each.remarks.items()
        if each.path.suffix.lower() != ".parquet"
    ]
    read = [f"Read like this:\n{each.how_read}" for each in result.tables[:1] if each.reading]
    return paragraphs(
        [table(headings, rows, numeric=headings[1:3])], read, reasons + lost, result.notes
    )


def _shown(result: "Shown") -> str:
    return f"Wrote {result.shown:,} of {result.total:,} {result.unit} to {result.path}"


_CONVERT = [
    Option("dataset", str, "A known dataset, or a file, folder or Hub id.", True, positional=True),
    Option("name", str, "What to call the dataset in your file."),
    Option("source", Path, "A known dataset's folder, archive or file.", flag="--from"),
    ANY_SPLIT,
    Option("to", str, "jsonl, csv, team or lm_eval; for spans choice, coqa, quac or squad2."),
    Option("predictions", Path, "Rewrite these in the dataset's format, or in that of --to."),
    Option("corrections", Path, "Apply an audit's review sheet, as a new dataset."),
    Option("history", int, "With --to: put this many turns before each question."),
    Option("shuffle", bool, "With --to: order SQuAD's questions as a random dialog."),
    Option("max_context", int, "With --to: leave out contexts of more words than this."),
    Option("seed", int, "Seeds every sampling and shuffling of choices; by default 0."),
    Option(
        "repeats", bool, "Oversample wrong answers to expand rows.", flag="--repeats/--no-repeats"
    ),
    Option("out", Path, "A folder, or a file for one split; by default the work folder."),
]
_SHOW = [
    *(DATASET, SCORED_SPLIT, PREDICTIONS, RULES, LABELS),
    Option("format", str, "html, or latex for a figure."),
    Option("ids", list[str], "A dialog or question to show; may be repeated.", flag="--id"),
    Option("limit", int, "The most dialogs or questions on the page.", default=500),
]
COMMANDS = [
    Command("datasets", "List the datasets that can be converted.", _listing, []),
    Command(
        "convert",
        "Convert a dataset into validated Parquet, or another format.",
        _conversion,
        [*_CONVERT, OVERWRITE, *CUSTOM_FILE],
    ),
    Command("show", "Write questions as a page or a figure.", _shown, [*_SHOW, OUT, OVERWRITE]),
]
