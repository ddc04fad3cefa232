"""The result of setting two systems side by side."""

from dataclasses import asdict, dataclass
from typing import Any

from ..errors import UsageError
from ..runs.record import differences
from ..stats.intervals import difference
from ..tabular import Tabular
from .systems import System

# A span counts as right from this F1, for the four counts alone.
_RIGHT = 50


@dataclass(frozen=True)
class Comparison(Tabular):
    """Scores are accuracies, or F1 for spans, as means over seeds."""

    n: int
    groups: int
    a: float
    b: float
    a_by_seed: list[float]
    b_by_seed: list[float]
    #: A - B, with its 95% interval.
    delta: float
    ci_low: float | None
    ci_high: float | None
    p: float | None
    test: str
    #: Rows, as means over all pairs of seeds.
    both_right: float
    only_a: float
    only_b: float
    both_wrong: float
    #: Each setting in which the sides differ, with both values.
    differences: dict[str, list[Any]]
    collapsed: bool
    warnings: list[str]
    signature: str

    def records(self) -> list[dict[str, Any]]:
        return [vars(self)]


def compared(a: System, b: System, names: tuple[str, str] = ("A", "B")) -> Comparison:
    if len(rules := {side.settings.get("rules") for side in (a, b)} - {None}) > 1:
        raise UsageError(
            f"The sides were scored by different rules: {' and '.join(sorted(map(str, rules)))}. "
            "Train both with the same --rules."
        )
    ids = [key for key in a.groups if all(v.get(key) is not None for v in (*a.values, *b.values))]
    if not ids:
        raise UsageError("No question counts for both sides. Check --dataset and --split.")
    first, second, groups = a.scores(ids), b.scores(ids), [a.groups[key] for key in ids]
    found = difference(first, second, groups)
    x, y = ((side >= _RIGHT).mean(0) for side in (first, second))
    sides = list(zip(names, (a, b), strict=True))
    warnings = [f"{name}: {line}" for name, side in sides for line in side.warnings]
    if single := [name for name, side in sides if len(side.values) == 1]:
        warnings.append(
            f"With one seed of {' and of '.join(single)}, the interval leaves out the variation "
            "between seeds, which is often the larger part."
        )
    if found.p is None:
        warnings.append("All rows are one group, so there is no interval.")
    return Comparison(
        n=len(ids),
        groups=len(set(groups)),
        a=float(first.mean()),
        b=float(second.mean()),
        a_by_seed=first.mean(1).tolist(),
        b_by_seed=second.mean(1).tolist(),
        **asdict(found),
        both_right=float(x @ y),
        only_a=float(x @ (1 - y)),
        only_b=float((1 - x) @ y),
        both_wrong=float((1 - x) @ (1 - y)),
        differences=differences(a.settings, b.settings) if a.settings and b.settings else {},
        collapsed=a.collapsed or b.collapsed,
        warnings=warnings,
        signature=f"{a.signature} vs {b.signature}",
    )
