"""Scores and differences on parts of the rows: by a field, or in bands of a number."""

import difflib
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..errors import UsageError
from ..files.cells import letter
from ..plugins import MetricOptions, registry
from ..tables.schema import Row
from .answers import Answers, Positions
from .intervals import Regression, difference, estimate, holm, slope
from .jackknife import Clusters, Vector
from .results import Found
from .rows import AnsweredRows

_BANDS, _FEWEST_IN_A_BAND = 4, 20
#: A number with more values than this is put in bands. A text with more than that is refused.
_MOST_NUMBERS, _MOST_SLICES = 20, 500
_ABSENT = "(none)"


@dataclass(frozen=True, kw_only=True)
class Slice:
    name: str
    n: int
    #: The 95% interval of the score, or of the delta. None where the rows are one group.
    ci_low: float | None
    ci_high: float | None
    p: float | None = None
    #: After Holm's correction over all the slices.
    p_holm: float | None = None


@dataclass(frozen=True, kw_only=True)
class ScoreSlice(Slice):
    """Its p-value is that of scoring the same as all other rows."""

    score: float


@dataclass(frozen=True, kw_only=True)
class DeltaSlice(Slice):
    a: float
    b: float
    delta: float


def measured(name: str, systems: Sequence[Answers], weights: Vector | None = None) -> Slice:
    """One system's score, or two systems' difference, on all their rows."""
    clusters, n = Clusters(systems[0].groups, weights=weights), len(systems[0].ids)
    if len(systems) == 1:
        score, low, high = estimate(systems[0].scores, clusters)
        return ScoreSlice(name=name, n=n, score=score, ci_low=low, ci_high=high)
    found = difference(systems[0].scores, systems[1].scores, clusters)
    a, b = (float(np.average(each.scores.mean(0), weights=weights)) for each in systems)
    tested = {key: getattr(found, key) for key in ("delta", "ci_low", "ci_high", "p")}
    return DeltaSlice(name=name, n=n, a=a, b=b, **tested)


def sliced(result: Found, rows: AnsweredRows, by: str, options: MetricOptions) -> Found:
    """The result with the slices of its rows, and their macro average."""
    names, owners = slices_of(rows, by, options)
    systems, slices = list(rows.systems.values()), []
    for number, name in enumerate(names):
        inside = owners == number
        found = measured(name, [each.take(inside) for each in systems])
        if len(systems) == 1:
            contrast = Regression([systems[0].scores], systems[0].groups, 1.0 * inside)
            found = replace(found, p=slope([contrast]).p if contrast.is_testable else None)
        slices.append(found)
    adjusted = holm([each.p for each in slices])
    macro = measured("macro average", systems, 1 / np.bincount(owners)[owners])
    slices = [replace(each, p_holm=p) for each, p in zip(slices, adjusted, strict=True)]
    return replace(result, by=by, slices=slices, macro_average=macro)


def slices_of(rows: AnsweredRows, by: str, options: MetricOptions) -> tuple[list[str], Positions]:
    """The slices' names, and the number of each row's slice."""
    values, continuous = _values(rows, by, options)
    present = [each for each in values if each is not None]
    numeric = all(type(each) in (int, float) for each in present)
    if present and numeric and (continuous or len(set(present)) > _MOST_NUMBERS):
        numbers = np.array(present, float)
        owners = bands_of(numbers)
        names = [_extent(numbers[owners == band]) for band in range(owners.max() + 1)]
        found = np.full(len(values), len(names))
        found[[each is not None for each in values]] = owners
        return names + [_ABSENT] * (len(present) < len(values)), found
    texts = [_ABSENT if each is None else _text(each) for each in values]
    names = sorted(set(texts) - {_ABSENT}, key=_numbers_first)
    if len(names) > _MOST_SLICES:
        raise UsageError(
            f"{by} has {len(names):,} values, and --by takes at most {_MOST_SLICES}. Choose a "
            "field with fewer."
        )
    names += [_ABSENT] * (_ABSENT in texts)
    order = {name: number for number, name in enumerate(names)}
    return names, np.array([order[each] for each in texts])


def bands_of(values: Vector) -> Positions:
    """Quarters, as far as equal values allow: those stay together, and no band is tiny."""
    edges, start, ordered = [], 0, np.sort(values)
    for left in range(_BANDS, 1, -1):
        place = start + max((len(ordered) - start) // left, _FEWEST_IN_A_BAND) - 1
        if place >= len(ordered):
            break
        end = int(np.searchsorted(ordered, ordered[place], "right"))
        if len(ordered) - end >= _FEWEST_IN_A_BAND:
            edges.append(ordered[place])
            start = end
    return np.searchsorted(edges, values)


def _extent(values: NDArray[Any]) -> str:
    """To four digits, or whole."""
    ends = (f"{v:.4g}" if abs(v) < 1000 else f"{v:.0f}" for v in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))


def _numbers_first(name: str) -> tuple[float, str]:
    """Also where they are texts, as in a CSV file."""
    with suppress(ValueError):
        if math.isfinite(number := float(name)):
            return number, name
    return math.inf, name


def _text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _values(rows: AnsweredRows, by: str, options: MetricOptions) -> tuple[list[Any], bool]:
    """A column goes before a field of `meta`, and that before what is computed.

    Also tells whether the values are always put in bands.
    """
    questions = rows.questions
    if by == "choices" and by in questions[0]:
        return [len(row[by]) for row in questions], False
    if by == "label" and by in questions[0]:
        return [letter(row[by]) for row in questions], False
    if by in questions[0]:
        return [row[by] for row in questions], False
    metas, name = [msgspec.json.decode(row["meta"]) for row in questions], by.removeprefix("meta.")
    if any(name in each for each in metas):
        values = [None if each.get(name) == "" else each.get(name) for each in metas]
        # A CSV file has its numbers as text.
        with suppress(TypeError, ValueError):
            numbers = [None if each is None else float(each) for each in values]
            if len(set(numbers)) > _MOST_NUMBERS and all(math.isfinite(n or 0) for n in numbers):
                return numbers, True
        return values, False
    if by == "length":
        return list(map(_words, questions)), True
    if by in registry.metrics.by_name:
        return rows.values_of(rows.similarities(by, options)[by]), True
    known = [*dict.fromkeys(key for each in metas for key in each), *questions[0], "length"]
    known += registry.metrics.by_name if "choices" in questions[0] else ()
    close = difflib.get_close_matches(by, known, n=12, cutoff=0)
    raise UsageError(f"The table has no field {by!r}. --by takes {', '.join(close)}.")


def _words(row: Row) -> int:
    return sum(len(t.split()) for t in (row["context"], row["question"], *row.get("choices", ())))
