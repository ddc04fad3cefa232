"""The report's plots. They use no window and no global state."""

import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ..findings.results import Findings, Result

# Told apart with any colour vision.
_COLOURS = {"Score": "#0072b2", "TEAM": "#d55e00"}
_GREY = "#555555"
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "svg.hashsalt": "mcqa-kit",
    "pdf.fonttype": 42,
}
_CURVE_POINTS = 40


class Plot(NamedTuple):
    name: str
    #: The number of its line in the main table, or None for a plot of all.
    line: int | None
    caption: str
    svg: bytes
    pdf: bytes


def plots(findings: Findings) -> Iterator[Plot]:
    results, headings = findings.results, findings.headings
    if shown := [each for each in results if each.p_holm is not None]:
        caption = "TEAM - Score with its 95% interval. A hollow point has runs near chance."
        yield _drawn(
            "delta", None, caption, partial(_forest, shown), (5.2, 0.9 + 0.32 * len(shown))
        )
    for metric, heading in headings.items():
        if len(placed := [each for each in shown if each.means]) > 1:
            draw = partial(_scatter, placed, metric, heading)
            yield _drawn(f"delta-{metric}", None, f"The delta against {heading}.", draw)
    for line, result in enumerate(results):
        for metric, heading in headings.items() if result.similarity else ():
            caption = f"Accuracy by band of {heading}, and how the questions spread over it."
            draw = partial(_bands, result, metric, heading)
            yield _drawn(f"{line + 1}-bands-{metric}", line, caption, draw, (3.7, 3.9))
        caption = "Learning curves, one line for each seed. The two losses are not comparable."
        yield _drawn(f"{line + 1}-learning", line, caption, partial(_learning, result), (3.7, 3.9))


def _drawn(
    name: str,
    line: int | None,
    caption: str,
    draw: Callable[[Figure], None],
    size: tuple[float, float] = (3.7, 3.0),
) -> Plot:
    svg, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout")
        figure = Figure(size, layout="constrained")
        draw(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        figure.set_layout_engine("none")
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, line, caption, svg.getvalue(), pdf.getvalue())


def _point(axes: Any, result: Result, x: float, y: float, along: str) -> None:
    tested = result.comparison
    bars = [[tested.delta - (tested.ci_low or 0)], [(tested.ci_high or 0) - tested.delta]]
    face = "white" if result.mark("score") or result.mark("team") else "black"
    axes.errorbar(
        x, y, **{along: bars}, fmt="o", color="black", ecolor=_GREY, mfc=face, lw=1, capsize=2
    )


def _forest(results: list[Result], figure: Figure) -> None:
    axes = figure.subplots()
    axes.axvline(0, color=_GREY, lw=0.7, ls=":")
    for number, result in enumerate(results):
        _point(axes, result, result.comparison.delta, number, "xerr")
    axes.set_yticks(range(len(results)), [each.label[:44] for each in results])
    axes.set(ylim=(len(results) - 0.4, -0.6), xlabel="TEAM - Score, points of accuracy")


def _scatter(results: list[Result], metric: str, heading: str, figure: Figure) -> None:
    axes = figure.subplots()
    axes.axhline(0, color=_GREY, lw=0.7, ls=":")
    places = [each.means[metric] for each in results]
    for result, x in zip(results, places, strict=True):
        _point(axes, result, x, result.comparison.delta, "yerr")
        side = -1 if x > min(places) + 0.7 * (max(places) - min(places)) else 1
        axes.annotate(
            result.label[:30],
            (x, result.comparison.delta),
            (5 * side, 3),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            size=8,
        )
    axes.margins(x=0.1)
    axes.set(xlabel=f"{heading} between right and wrong answers", ylabel="TEAM - Score")


def _bands(result: Result, metric: str, heading: str, figure: Figure) -> None:
    top, bottom = figure.subplots(2, height_ratios=(2, 1))
    bands = result.bands[metric]
    for name, values in (("Score", [b.score for b in bands]), ("TEAM", [b.team for b in bands])):
        top.plot(values, "o-" if name == "Score" else "s--", color=_COLOURS[name], label=name, ms=4)
    top.axhline(result.chance, color=_GREY, lw=0.7, ls=":", label="chance")
    extents = [" to ".join(dict.fromkeys((f"{b.low:.0f}", f"{b.high:.0f}"))) for b in bands]
    top.set_xticks(
        range(len(bands)),
        [f"{e}\nn = {b.n:,}" for e, b in zip(extents, bands, strict=True)],
        size=8,
    )
    top.set(ylabel="accuracy", xlim=(-0.4, len(bands) - 0.6))
    top.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=8)
    values = result.similarity.values[metric] if result.similarity else []
    bottom.hist(values, bins=25, range=(min(0, *values), max(100, *values)), color="#999999")
    bottom.set(xlabel=f"{heading} of a question", ylabel="questions")


def _learning(result: Result, figure: Figure) -> None:
    top, bottom = figure.subplots(2, height_ratios=(3, 2), sharex=True)
    for name, runs in (("Score", result.score_runs), ("TEAM", result.team_runs)):
        for run in runs:
            epochs = (
                len(run.epoch_scores)
                if run.setup.options["patience"]
                else run.setup.settings["epochs"]
            )
            parts = np.array_split(np.array(run.losses), min(_CURVE_POINTS, len(run.losses)))
            ends = np.cumsum([len(part) for part in parts]) / len(run.losses) * epochs
            label = name if run is runs[0] else None
            top.plot(
                ends, [part.mean() for part in parts], color=_COLOURS[name], lw=0.9, label=label
            )
            measured = range(epochs - len(run.epoch_scores) + 1, epochs + 1)
            bottom.plot(measured, run.epoch_scores, "o-", color=_COLOURS[name], lw=0.9, ms=3)
    bottom.axhline(result.chance, color=_GREY, lw=0.7, ls=":")
    top.set(ylabel="training loss")
    top.legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=8)
    bottom.set(xlabel="epochs", ylabel="accuracy", xlim=(0, None))
