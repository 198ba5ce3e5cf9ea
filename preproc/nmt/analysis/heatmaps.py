"""Pictures of attention: one sentence's weights, and the statistics of many."""

from collections.abc import Sequence

import numpy as np

from preproc.nmt.analysis.attention import STATISTICS, Floats, Moments
from preproc.nmt.analysis.drawing import Figure, legible

CELL_INCHES = 0.14
LABEL_POINTS = 8
# The room for "layer 11" or "head 11", which the cells of a short sentence grow to give.
PANEL_LABEL_INCHES = 0.6
# The most cells along a side. Labels keep their size, so with more a picture is too large to open.
MAX_CELLS = 700
# The most layers or heads in the summary, whose cells each hold a number.
MAX_SUMMARY_SIDE = 64


def fits(weights: Floats) -> bool:
    """Whether `heat_map` can draw these weights."""
    layers, heads, queries, keys = weights.shape
    return bool(max(layers * (queries + 1), heads * (keys + 1)) <= MAX_CELLS)


def heat_map(weights: Floats, queries: Sequence[str], keys: Sequence[str], title: str) -> Figure:
    """Draw weights of shape (layers, heads, queries, keys), as a panel for each head."""
    layers, heads, height, width = weights.shape
    # One image with blank lines between the panels draws far faster than a grid of axes.
    spaced = np.pad(weights, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
    mosaic = spaced.transpose(0, 2, 1, 3).reshape(layers * (height + 1), -1)[:-1, :-1]
    rows, columns = mosaic.shape
    cell = max(CELL_INCHES, PANEL_LABEL_INCHES / (min(height, width) + 1))
    figure = Figure(figsize=(columns * cell, rows * cell))
    axes = figure.add_axes((0, 0, 1, 1), frameon=False)
    image = axes.imshow(mosaic, cmap="viridis", vmin=0, vmax=1, interpolation="nearest")

    for axis, tokens, panels, rotation in (
        (axes.xaxis, keys, heads, 90),
        (axes.yaxis, queries, layers, 0),
    ):
        labels, families = legible(tokens)
        places = np.arange(panels)[:, None] * (len(tokens) + 1) + np.arange(len(tokens))
        # Without parse_math=False, a token such as `$x$` would be typeset, or fail to be.
        axis.set_ticks(
            places.flatten(), labels * panels, rotation=rotation, family=families, parse_math=False
        )
    axes.tick_params(length=0, labelsize=LABEL_POINTS)
    for head in range(heads):
        axes.text(head * (width + 1) + (width - 1) / 2, -0.9, f"head {head}", ha="center", size=9)
    for layer in range(layers):
        middle = layer * (height + 1) + (height - 1) / 2
        axes.text(columns, middle, f"layer {layer}", va="center", rotation=-90, size=9)
    axes.set_title(title, pad=22)
    scale = figure.add_axes((1 + 3 / columns, 0, 1 / columns, 1))
    figure.colorbar(image, cax=scale, label="attention weight")
    return figure


def summary_fits(groups: dict[str, dict[str, Moments]]) -> bool:
    """Whether `summary` can draw these groups."""
    return all(
        max(group[STATISTICS[0]].mean.shape) <= MAX_SUMMARY_SIDE for group in groups.values()
    )


def summary(groups: dict[str, dict[str, Moments]]) -> Figure:
    """Draw each statistic's mean by layer and head.

    `groups` has a row of panels for each title, such as "cross, reference": moments by statistic.
    """
    layers, heads = np.max([group[STATISTICS[0]].mean.shape for group in groups.values()], 0)
    # A panel is at least as wide as its title, and as high as the word "layer".
    panel_width, panel_height = max(2.3, 0.4 + 0.5 * heads), 0.35 + max(0.5, 0.26 * layers)
    size = (1.2 + len(STATISTICS) * panel_width, 0.5 + len(groups) * panel_height)
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(groups), len(STATISTICS), squeeze=False)
    for column, statistic in zip(grid.T, STATISTICS, strict=True):
        means = [group[statistic].mean for group in groups.values()]
        signed = statistic == "argmax_distance"
        high = (
            1 if statistic == "argmax_probability" else max(abs(mean).max() for mean in means) or 1
        )
        for axes, mean in zip(column, means, strict=True):
            colors = "RdBu_r" if signed else "Blues"
            axes.imshow(mean, cmap=colors, vmin=-high if signed else 0, vmax=high, aspect="auto")
            for (layer, head), value in np.ndenumerate(mean):
                ink = "white" if abs(value) > 0.6 * high else "black"
                axes.text(head, layer, f"{value:.2f}", ha="center", va="center", size=8, color=ink)
            axes.set(xticks=range(mean.shape[1]), yticks=range(mean.shape[0]))
        column[0].set_title(f"mean {statistic}", size=10)
        column[-1].set_xlabel("head")
    for axes, name in zip(grid[:, 0], groups, strict=True):
        axes.set_ylabel("layer")
        axes.annotate(
            name.replace(", ", ",\n"),
            (0, 0.5),
            xycoords=axes.yaxis.label,
            xytext=(-6, 0),
            textcoords="offset points",
            ha="right",
            va="center",
        )
    return figure
