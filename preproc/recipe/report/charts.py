"""The geometry of the report's charts, within the view box of page.html."""

from bisect import bisect
from collections.abc import Sequence
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from preproc.recipe.plan.findings import LimitReport
from preproc.recipe.report.account import Report, SplitReport

LEFT, RIGHT, TOP, BOTTOM = 6, 314, 18, 110
RATIOS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}
MOST_TICKS = 6


class Bar(NamedTuple):
    """An SVG rectangle. Its `label` shows under the pointer."""

    x: float
    width: float
    y: float
    height: float
    label: str
    is_dropped: bool


class Chart(NamedTuple):
    title: str
    # What the tallest bar stands for, such as "120 lines".
    scale: str
    bars: list[Bar]
    # The labels of the x axis, by their x.
    ticks: dict[float, str]
    # The x of the limit's line.
    limit: float | None = None


def number(value: float) -> str:
    """A value as the report writes it: 0.1235, or 12,346."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def limit_chart(limit: LimitReport) -> Chart:
    """A limit's histogram. Heights are square roots, as a limit mostly lies in a thin tail."""
    edges, counts = limit.edges, limit.histogram
    bins = [*pairwise(edges)]
    width = edges[1] - edges[0]
    # A bin of whole numbers holds one value: its upper edge for an upper limit, else its lower.
    is_whole = width == 1
    names = [
        number(high if limit.is_upper else low) if is_whole else f"{number(low)} to {number(high)}"
        for low, high in bins
    ]
    names[0], names[-1] = f"{names[0]}, or less", f"{names[-1]}, or more"
    dropped = [low >= limit.value if limit.is_upper else high <= limit.value for low, high in bins]
    every = next(size for size in (1, 2, 5, 10, 20) if len(bins) / size <= MOST_TICKS)
    shift = (-0.5 if limit.is_upper else 0.5) if is_whole else 0.0
    ticks = {
        at + shift: number(edge)
        for at, edge in enumerate(edges)
        if round(edge / width) % every == 0 and 0 <= at + shift <= len(bins)
    }
    chart = _chart(limit.unit, counts, names, ticks, heights=[*map(sqrt, counts)], dropped=dropped)
    place = LEFT + (limit.value - edges[0]) / (edges[-1] - edges[0]) * (RIGHT - LEFT)
    return chart._replace(scale=f"{chart.scale}, square-root scale", limit=round(place, 1))


def length_charts(name: str, split: SplitReport, report: Report) -> list[Chart]:
    """The histograms of a split's line lengths, and of their ratio."""
    # All have the same bins, so that the sides and splits can be compared.
    bins = max(
        len(side.lengths) for other in report.splits.values() for side in other.sides.values()
    )
    tick = next(size for size in (2, 5, 10, 20, 50) if bins / size <= 8)
    charts = []
    for language, side in split.sides.items():
        if side.lengths:
            labels = [f"{size}{'+' if size == 256 else ''} tokens" for size in range(bins)]
            ticks = {size + 0.5: str(size) for size in range(0, bins, tick)}
            charts.append(_chart(f"{name}, {language}: tokens a line", side.lengths, labels, ticks))
    if any(split.ratios):
        edges = [f"{edge:.2g}" for edge in report.ratio_edges]
        labels = [*map("{} to {}".format, ["0", *edges], [*edges, "∞"])]
        ticks = {bisect(report.ratio_edges, ratio) + 0.5: text for ratio, text in RATIOS.items()}
        title = f"{name}: length of {' over '.join(report.languages)}"
        charts.append(_chart(title, split.ratios, labels, ticks))
    return charts


def _chart(
    title: str,
    counts: Sequence[int],
    labels: Sequence[str],
    ticks: dict[float, str],
    *,
    heights: Sequence[float] = (),
    dropped: Sequence[bool] = (),
) -> Chart:
    """Lay out a bar for each label. The keys of `ticks` count in bars from the left.

    `heights` replaces the counts as the bars' heights, and `dropped` marks those beyond a limit.
    """
    step, heights, bars = (RIGHT - LEFT) / len(labels), heights or counts, []
    for index, count in enumerate(counts):
        if count:
            height = max(1, heights[index] / max(heights) * (BOTTOM - TOP))
            x, width, y, height = (
                round(edge, 1)
                for edge in (LEFT + index * step, step * 0.85, BOTTOM - height, height)
            )
            label = f"{labels[index]}: {count:,}"
            bars.append(Bar(x, width, y, height, label, any(dropped[index : index + 1])))
    places = {round(LEFT + at * step, 1): text for at, text in ticks.items()}
    return Chart(title, f"{max(counts):,} lines", bars, places)
