"""The report's plots. They use no window and no global state."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..experiments.curves import Curve
    from ..experiments.findings import Findings, StudyResult

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

# Okabe and Ito's colours, which differ for any colour vision. Markers and dashes do so in grey.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_LINES = ("o-", "s--", "^-.", "D:", "v-", "P--", "X-.")
_GREY = "#555555"
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 8,
    "legend.frameon": False,
    "svg.hashsalt": "mcqa-kit",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_CURVE_POINTS = 40
#: In inches. A column of an ACL paper has 3.03.
_WIDTH = 3.0


class Plot(NamedTuple):
    name: str
    #: The number of its section in the report, or None for a plot of all.
    section: int | None
    caption: str
    svg: bytes
    pdf: bytes


def plots(findings: Findings) -> Iterator[Plot]:
    headings, sections = findings.headings, findings.sections
    if shown := [each for section in sections for each in section if each.p_holm is not None]:
        caption = (
            "Each delta with its 95% confidence interval. A hollow point has runs that are not "
            "significantly above chance."
        )
        lines = max(len(_wrapped(name).splitlines()) for name in _names(shown))
        height = 0.7 + (0.12 + 0.13 * lines) * len(shown)
        yield _drawn("delta", None, caption, partial(_forest, shown), height)
    for number, curve in enumerate(findings.curves, 1):
        caption = f"Learning curves of {curve.model} on {curve.dataset}, with 95% intervals."
        yield _drawn(f"curve-{number}", None, caption, partial(_curve, curve))
    placed = [each for each in shown if each.means]
    for metric, heading in headings.items() if len({e.evaluated.key for e in placed}) > 1 else ():
        draw = partial(_scatter, placed, metric, heading)
        yield _drawn(f"delta-{metric}", None, f"The delta against {heading}.", draw)
    for number, section in enumerate(sections):
        for metric, heading in headings.items() if section[0].similarity else ():
            caption = (
                f"Accuracy by quantile of {heading}, above its distribution over the questions."
            )
            draw = partial(_bands, section, metric, heading)
            yield _drawn(f"{number + 1}-bands-{metric}", number, caption, draw, 3.6)
        if any(each.pair.main.losses for each in section):
            caption = "Training, with one line for each seed. Methods' losses are not comparable."
            draw = partial(_learning, section)
            yield _drawn(f"{number + 1}-learning", number, caption, draw, 3.6)


def _names(results: list[StudyResult]) -> list[str]:
    several = len({each.difference for each in results}) > 1
    if several and len({each.label for each in results}) == 1:
        return [each.arms[1].title for each in results]
    return [each.label + f", {each.arms[1].title}" * several for each in results]


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 22, max_lines=4, placeholder="…")


def _legend(axes: Any) -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns, figure = max(min(46 // (max(map(len, labels)) + 7), 3), 1), axes.figure
    figure.legend(handles, labels, ncols=columns, loc="outside upper center", columnspacing=1)
    # The legend's further lines must not squeeze the plot.
    figure.set_figheight(figure.get_figheight() + 0.17 * ((len(labels) - 1) // columns))


def _delta_axis(results: list[StudyResult]) -> str:
    baseline, other = ({each.arms[side].title for each in results} for side in (0, 1))
    first, second = (
        titles.pop() if len(titles) == 1 else role
        for titles, role in ((other, "method"), (baseline, "baseline"))
    )
    return f"{first} - {second}\n({results[0].metric} points)"


def _similarity_axis(metric: str, heading: str) -> str:
    name = "cosine similarity" if metric == "embedding" else heading
    return f"{name} of correct\nand wrong answers (0 to 100)"


def _style(number: int) -> tuple[str, str]:
    return _LINES[number % len(_LINES)], _COLOURS[number % len(_COLOURS)]


def _drawn(
    name: str,
    section: int | None,
    caption: str,
    draw: Callable[[Figure], None],
    height: float = 2.5,
) -> Plot:
    svg, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout")
        figure = Figure((_WIDTH, height), layout="constrained")
        draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, section, caption, svg.getvalue(), pdf.getvalue())


def _point(axes: Any, result: StudyResult, x: float, y: float, along: str) -> None:
    tested = result.comparison
    bars = [[tested.delta - (tested.ci_low or 0)], [(tested.ci_high or 0) - tested.delta]]
    face = "white" if any(arm.status for arm in result.arms) else "black"
    axes.errorbar(
        x, y, **{along: bars}, fmt="o", color="black", ecolor=_GREY, mfc=face, lw=1, capsize=2
    )


def _forest(results: list[StudyResult], figure: Figure) -> None:
    axes = figure.subplots()
    axes.axvline(0, color=_GREY, lw=0.7, ls=":")
    for number, result in enumerate(results):
        _point(axes, result, result.comparison.delta, number, "xerr")
    axes.set_yticks(range(len(results)), list(map(_wrapped, _names(results))))
    axes.set(ylim=(len(results) - 0.4, -0.6), xlabel=_delta_axis(results))


def _scatter(results: list[StudyResult], metric: str, heading: str, figure: Figure) -> None:
    axes = figure.subplots()
    axes.axhline(0, color=_GREY, lw=0.7, ls=":")
    places = [each.means[metric] for each in results]
    for result, name, x in zip(results, _names(results), places, strict=True):
        _point(axes, result, x, result.comparison.delta, "yerr")
        side = -1 if x > min(places) + 0.7 * (max(places) - min(places)) else 1
        axes.annotate(
            name[:30],
            (x, result.comparison.delta),
            (5 * side, 3),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            size=7,
        )
    axes.margins(x=0.1)
    axes.set(xlabel=_similarity_axis(metric, heading), ylabel=_delta_axis(results))


def _bands(section: list[StudyResult], metric: str, heading: str, figure: Figure) -> None:
    top, bottom = figure.subplots(2, height_ratios=(2, 1))
    result, bands = section[0], section[0].bands[metric]
    series = [(result.arms[0].title, [band.b for band in bands])]
    series += [(each.arms[1].title, [band.a for band in each.bands[metric]]) for each in section]
    for number, (title, scores) in enumerate(series):
        line, colour = _style(number)
        top.plot(scores, line, color=colour, label=title, ms=4)
    top.axhline(result.chance, color=_GREY, lw=0.7, ls=":", label="chance")
    extents = [" to ".join(dict.fromkeys((f"{b.low:.0f}", f"{b.high:.0f}"))) for b in bands]
    top.set_xticks(
        range(len(bands)),
        [f"{e}\nn = {b.n:,}" for e, b in zip(extents, bands, strict=True)],
        size=7,
    )
    top.set(xlabel=f"quantiles of {heading}", ylabel="accuracy (%)", xlim=(-0.4, len(bands) - 0.6))
    _legend(top)
    values = result.similarity.values[metric] if result.similarity else []
    bottom.hist(values, bins=25, range=(min(0, *values), max(100, *values)), color="#999999")
    bottom.set(xlabel=_similarity_axis(metric, heading), ylabel="questions")


def _curve(curve: Curve, figure: Figure) -> None:
    axes, systems = figure.subplots(), dict.fromkeys(each.system for each in curve.points)
    sizes = sorted({each.train_rows for each in curve.points})
    for number, system in enumerate(systems):
        own, (line, colour) = [e for e in curve.points if e.system == system], _style(number)
        scores = np.array([(e.score, e.ci_low, e.ci_high) for e in own], float).T
        # Side by side, so that no interval hides another.
        shift = (sizes[-1] / sizes[0]) ** (0.015 * (number - (len(systems) - 1) / 2))
        x, bars = [each.train_rows * shift for each in own], abs(scores[1:] - scores[0])
        axes.errorbar(x, scores[0], bars, fmt="none", ecolor=colour, lw=0.7, capsize=1.5)
        axes.plot(x, scores[0], line, color=colour, label=system, ms=4)
    if curve.chance is not None:
        axes.axhline(curve.chance, color=_GREY, lw=0.7, ls=":", label="chance")
    axes.set(xscale="log", xlabel="training questions (log scale)", ylabel=f"{curve.metric} (%)")
    axes.set_xticks(sizes, [f"{each:,}" for each in sizes])
    axes.minorticks_off()
    _legend(axes)


def _learning(section: list[StudyResult], figure: Figure) -> None:
    top, bottom = figure.subplots(2, height_ratios=(3, 2), sharex=True)
    result = section[0]
    for number, arm in enumerate([result.arms[0], *(each.arms[1] for each in section)]):
        runs, (line, colour) = [run for run, _ in arm.runs if run.losses], _style(number)
        for run in runs:
            epochs = (
                len(run.epoch_scores)
                if run.setup.options["patience"]
                else run.setup.settings["epochs"]
            )
            parts = np.array_split(np.array(run.losses), min(_CURVE_POINTS, len(run.losses)))
            ends = np.cumsum([len(part) for part in parts]) / len(run.losses) * epochs
            label = arm.title if run is runs[0] else None
            top.plot(
                ends, [part.mean() for part in parts], line[1:], color=colour, lw=0.9, label=label
            )
            measured = range(epochs - len(run.epoch_scores) + 1, epochs + 1)
            bottom.plot(measured, run.epoch_scores, line, color=colour, lw=0.9, ms=3)
    if result.chance is not None:
        bottom.axhline(result.chance, color=_GREY, lw=0.7, ls=":")
    top.set(ylabel="training loss\n(mean per example)")
    _legend(top)
    bottom.set(xlabel="epochs", ylabel=f"validation\n{result.metric} (%)", xlim=(0, None))
