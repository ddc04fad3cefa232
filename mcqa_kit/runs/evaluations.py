"""What a run folder says about each time that its model was scored."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..models.hardware import computed_in
from ..tables.schema import Row
from .record import Selection

#: A reader that abstains on more than this share, of 100, scores by the unanswerable ones alone.
MOSTLY_SILENT = 90


class Evaluated(msgspec.Struct, frozen=True, kw_only=True):
    run: Path
    method: str
    train: list[Selection]
    data: Selection
    n: int
    #: The model is the epoch that scored best on this same table.
    picked_here: bool
    #: The rows whose text had to be cut to fit the model.
    cut_rows: int
    #: The rows whose text is also that of a row that was trained on.
    seen_rows: int
    precision: str
    seconds: float
    signature: str
    #: The options of the method, or of a reader's scoring, that are not the usual ones, as typed.
    variant: str
    #: The model gives a question's choices all but equal scores, and is no better than chance.
    collapsed: bool = False
    engine: str = "auto"

    @property
    def computed_in(self) -> str:
        return computed_in(self.precision, self.engine)

    @property
    def score(self) -> float:
        """The number by which epochs are picked and runs are compared."""
        raise NotImplementedError

    def score_of(self, row: Row) -> float | None:
        """The same for one row of its scores. None if the row does not count."""
        raise NotImplementedError

    @property
    def protocol(self) -> dict[str, Any]:
        """What it depends on, beside the run, the rows and the precision."""
        return {}

    @property
    def is_usual(self) -> bool:
        """Whether it was scored as it is without options."""
        return True

    @property
    def warnings(self) -> list[str]:
        learnt = " and ".join(
            f"{each.rows:,} rows of {each.table.dataset} {each.table.split} "
            f"({each.table.provenance})"
            for each in self.train
        )
        unusual = any(
            each.table.provenance in ("unofficial", "unverified")
            or each.table.dataset != self.data.table.dataset
            for each in self.train
        )
        rows = f"of the {self.data.rows:,} rows were"
        found = {
            f"It was trained on {learnt}.": unusual,
            "The best epoch was picked on this split, which flatters its score.": self.picked_here,
            f"{self.seen_rows:,} {rows} also trained on.": self.seen_rows,
            f"{self.cut_rows:,} {rows} cut to fit the model.": self.cut_rows,
        }
        return [sentence for sentence, applies in (self._own_warnings | found).items() if applies]

    @property
    def _own_warnings(self) -> dict[str, object]:
        raise NotImplementedError


class Evaluation(Evaluated, frozen=True, kw_only=True):
    """Of Score or TEAM."""

    accuracy: float
    map_at_3: float
    mrr: float
    #: The expected calibration error, over ten bands of confidence.
    calibration_error: float
    #: The accuracy of guessing among each row's different texts.
    chance: float
    #: Most rows' scores are exactly equal, so that any lead over chance is luck.
    tied: bool = False

    def __post_init__(self) -> None:
        """Here, it also holds for the runs that 0.1.0 marked by their scores alone."""
        if self.collapsed and not (self.near_chance or self.tied):
            msgspec.structs.force_setattr(self, "collapsed", False)

    @property
    def score(self) -> float:
        return self.accuracy

    def score_of(self, row: Row) -> float:
        return 100.0 * bool(row["prediction"] == row["label"])

    @property
    def near_chance(self) -> bool:
        """Not above chance at the 5% level, by the normal approximation."""
        return self.accuracy <= self.chance + 1.645 * math.sqrt(
            self.chance * (100 - self.chance) / self.n
        )

    @property
    def _own_warnings(self) -> dict[str, object]:
        return {
            f"It was trained with {self.variant}.": self.variant,
            "The model has collapsed: it scores all choices alike. Try a lower --lr or another "
            "--seed.": self.collapsed,
            f"The accuracy is not clearly above chance ({self.chance:.1f}).": self.near_chance
            and not self.collapsed,
        }


class Reading(Evaluated, frozen=True, kw_only=True):
    """Of a reader."""

    rules: str
    #: The scorer's.
    totals: dict[str, Any]
    #: The earlier turns that it saw, and whether their answers were `gold` or `predicted`.
    history: int
    answers: str
    always_answer: bool
    #: Sentences on what the reader could not do, or hardly did.
    remarks: list[str]

    @property
    def score(self) -> float:
        return float(self.totals["f1"])

    def score_of(self, row: Row) -> float | None:
        value: float | None = row["scores"]["f1"]
        return value

    @property
    def protocol(self) -> dict[str, Any]:
        return protocol(self.rules, self.history, self.answers, self.always_answer)

    @property
    def is_usual(self) -> bool:
        return not self.variant

    @property
    def _own_warnings(self) -> dict[str, object]:
        return {f"It was scored with {self.variant}.": self.variant} | dict.fromkeys(
            self.remarks, 1
        )


def protocol(rules: str, history: int, answers: str, always_answer: bool) -> dict[str, Any]:
    return {
        "rules": rules,
        "shown-history": f"{history}-{answers}" if history else "none",
        "abstains": "never" if always_answer else "freely",
    }


def mark_of(seeds: Sequence[Evaluation]) -> str:
    """What a reader must know about one method's runs, in a few words."""
    for words, count in (
        ("collapsed", sum(each.collapsed for each in seeds)),
        ("near chance", sum(each.near_chance for each in seeds)),
    ):
        if count:
            return words if count == len(seeds) else f"{count} of {len(seeds)} {words}"
    return ""


def joined_facts(evaluations: Sequence[Evaluated]) -> dict[str, str]:
    tables = [each.data.table for each in evaluations]
    return {
        fact: "+".join(dict.fromkeys(getattr(table, fact) for table in tables))
        for fact in ("dataset", "split", "provenance")
    }


def folds_signature(first_fold: Sequence[Evaluated]) -> str:
    return " + ".join(each.signature for each in first_fold).replace("fold=1/", "folds=")


#: By the kind of table.
EVALUATIONS: dict[str, type[Evaluated]] = {"choice": Evaluation, "span": Reading}
