"""What `similarity` returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..plugins.metric import METRICS
from ..runs.delta import Delta
from ..tabular import Tabular

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DatasetSimilarity:
    dataset: str
    split: str
    provenance: str
    pairs: int
    #: For each metric, the mean over rows.
    means: dict[str, float]
    signature: str
    #: The ids of the rows that have a label and a wrong answer, and each metric's value for them.
    ids: list[str] = field(repr=False)
    values: dict[str, list[float]] = field(repr=False)
    #: The Score and TEAM runs with the same settings, where there are such.
    runs: Delta | None = None
    #: Where there are none, the command that makes them.
    command: str | None = None
    #: Where the runs were evaluated on a part of the split: each metric's mean over that part.
    evaluated_means: dict[str, float] = field(default_factory=dict)

    @property
    def bleu(self) -> float | None:
        return self.means.get("bleu")

    @property
    def rouge_l(self) -> float | None:
        return self.means.get("rouge_l")

    @property
    def embedding(self) -> float | None:
        return self.means.get("embedding")

    @property
    def delta(self) -> float | None:
        """TEAM's mean accuracy less Score's. None without runs, or if one has collapsed."""
        return self.runs.delta if self.runs else None

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "split": self.split,
            "provenance": self.provenance,
            "rows": len(self.ids),
            "pairs": self.pairs,
            **dict.fromkeys(METRICS),
            **self.means,
            "score": self.runs.accuracies[0] if self.runs else None,
            "team": self.runs.accuracies[1] if self.runs else None,
            "delta": self.delta,
            "evaluated_means": self.evaluated_means,
            "runs": self.runs,
            "command": self.command,
            "signature": self.signature,
        }


@dataclass(frozen=True)
class Similarity(Tabular):
    results: list[DatasetSimilarity]
    #: For each metric that was measured, its column's heading.
    headings: dict[str, str]

    def as_json(self) -> dict[str, Any]:
        return {"results": self.records()}

    def records(self) -> list[dict[str, Any]]:
        return [result.as_json() for result in self.results]

    def by_row(self) -> "pd.DataFrame":
        """Every row's values, with its dataset, split and id."""
        import pandas as pd

        frames = [
            pd.DataFrame({"dataset": r.dataset, "split": r.split, "id": r.ids, **r.values})
            for r in self.results
        ]
        return pd.concat(frames, ignore_index=True)
