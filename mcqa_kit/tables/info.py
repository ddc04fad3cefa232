"""What a table says about itself in its file's metadata, and what its conversion counted."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from ..errors import OnFault, stop

FORMAT = 1
METADATA_KEY = "mcqa_kit"

#: How far a table is known to hold the dataset's official rows.
Provenance = Literal["official", "hub", "unverified", "unofficial", "sample", "own", "derived"]


class Source(msgspec.Struct, frozen=True):
    name: str
    sha256: str


class TableInfo(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str
    dataset: str
    split: str
    provenance: Provenance
    rows: int = 0
    #: A hash of the rows, which is the same whatever files they came from.
    fingerprint: str = ""
    converter: str | None = None
    #: A hash of the converter's code, and of the revision of the core's own reading.
    code: str | None = None
    options: dict[str, Any] = {}
    sources: list[Source] = []
    #: Where the sources were looked for. None for a download.
    origin: str | None = None
    #: The same from the table's folder, which still holds in a copy of the project.
    relative_origin: str | None = None
    #: Whether the user named the origin, which then holds whatever MCQA_KIT_SOURCES says.
    chosen: bool = False
    dropped: dict[str, int] = {}
    #: For a user's file: which columns were taken for what, and the first row.
    reading: dict[str, str] = {}
    #: Repairs and oddities, by a phrase that follows their number.
    remarks: dict[str, int] = {}

    @property
    def signature(self) -> str:
        marks = [self.provenance, *(f"{name}={value}" for name, value in self.options.items())]
        return f"{self.dataset}/{self.split}@{self.fingerprint[:8]}({','.join(marks)})"


def distinct_names(tables: Sequence[TableInfo]) -> list[str]:
    """Each table's dataset, with the table's fingerprint where another one has the same name."""
    shared = Counter(name for name, _ in {(t.dataset, t.fingerprint) for t in tables})
    return [t.dataset + f"@{t.fingerprint[:8]}" * (shared[t.dataset] > 1) for t in tables]


log = logging.getLogger(__name__)


@dataclass
class Counts:
    #: Repairs and oddities, by a phrase that follows their number.
    remarks: Counter[str] = field(default_factory=Counter)
    #: The questions that gave no row, by a phrase that follows "with".
    dropped: Counter[str] = field(default_factory=Counter)
    fault: OnFault = stop

    def tell(self, table: str) -> None:
        for remark, number in self.remarks.items():
            log.warning(f"In {table}, {number:,} {remark}.")
