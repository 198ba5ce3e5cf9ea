"""Pictures of attention: one sentence's weights, and the statistics of many."""

from collections.abc import Sequence

import numpy as np

from preproc.nmt.analysis.attention_statistics import STATISTICS, Floats, Moments
from preproc.nmt.analysis.drawing import Figure, legible

CELL_INCHES = 0.14
LABEL_POINTS = 8
# Cells along one side. Labels keep their size, so beyond this a picture is too large to open.
MAX_CELLS = 700


def fits(weights: Floats) -> bool:
    layers, heads, queries, keys = weights.shape
    return bool(max(layers * (queries + 1), heads * (keys + 1)) <= MAX_CELLS)


def heat_map(weights: Floats, queries: Sequence[str], keys: Sequence[str], title: str) -> Figure:
    """A grid of (layers, heads, queries, keys), with a row of panels for each layer."""
    layers, heads, height, width = weights.shape
    # One image with blank lines between the panels draws far faster than a grid of axes.
    spaced = np.pad(weights, ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
    mosaic = spaced.transpose(0, 2, 1, 3).reshape(layers * (height + 1), -1)[:-1, :-1]
    rows, columns = mosaic.shape
    figure = Figure(figsize=(columns * CELL_INCHES, rows * CELL_INCHES))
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


def summary(groups: dict[str, dict[str, Moments]]) -> Figure:
    """A row for each group, and in it each statistic's mean by layer and head."""
    layers, heads = np.max([group[STATISTICS[0]].mean.shape for group in groups.values()], 0)
    size = (len(STATISTICS) * (1.1 + 0.45 * heads), 0.4 + len(groups) * (0.5 + 0.26 * layers))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(groups), len(STATISTICS), squeeze=False)
    for column, statistic in zip(grid.T, STATISTICS, strict=True):
        means = [group[statistic].mean for group in groups.values()]
        signed = statistic == "argmax_distance"
        high = 1 if statistic == "argmax_probability" else max(abs(m).max() for m in means) or 1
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
        axes.set_ylabel(f"{name}\nlayer")
    return figure
