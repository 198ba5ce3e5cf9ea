"""The picture of a training run: NLL, learning rate and gradient flow."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from preproc.errors import PreprocError
from preproc.nmt.analysis.attention_statistics import Floats
from preproc.nmt.analysis.drawing import Figure, legible
from preproc.nmt.store.description import ModelDescription
from preproc.nmt.store.metrics import MetricsTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE = "#2a6fbb", "#d9680f"
# The smoothed curve has about this many points.
POINTS = 100
# More names would lie on each other, so only every so many layers are named.
LAYER_LABELS = 40


def training_curves(folder: Path) -> Figure:
    ModelDescription.read(folder)
    train, layers = MetricsTable(folder, "train"), MetricsTable(folder, "layers")
    if not train.rows:
        raise PreprocError(f"{folder} has no update in train.csv to draw")
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    panels = figure.subplot_mosaic([["nll", "flow"], ["nll", "flow"], ["rate", "flow"]])
    _draw_nll(panels["nll"], train, MetricsTable(folder, "val"))
    panels["rate"].plot(train.steps(), _drawable(train, "lr"), color=BLUE)
    panels["rate"].set(title="Learning rate", xlabel="update", ylim=(0, None))
    _draw_flow(panels["flow"], layers)
    for axes in panels.values():
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _drawable(table: MetricsTable, name: str) -> Floats:
    """NaN, which leaves a gap, stands for what float32 cannot hold and no axis can span."""
    values = np.array(table.column(name))
    return np.where((abs(values) < 1e39) & ((abs(values) > 1e-46) | (values == 0)), values, np.nan)


def _draw_nll(axes: "Axes", train: MetricsTable, valid: MetricsTable) -> None:
    steps = np.array(train.steps(), float)
    nll, tokens = _drawable(train, "nll"), _drawable(train, "tokens")
    axes.plot(steps, nll, color=BLUE, alpha=0.2, linewidth=0.6)
    finite = np.flatnonzero(np.isfinite(nll) & (tokens > 0))
    windows = np.array_split(finite, min(POINTS, len(finite))) if len(finite) else []
    means = [np.average(nll[window], weights=tokens[window]) for window in windows]
    axes.plot([steps[window].mean() for window in windows], means, color=BLUE, label="training")
    if valid.rows:
        axes.plot(valid.steps(), _drawable(valid, "nll"), "o-", c=ORANGE, label="validation")
    axes.set(title="NLL", xlabel="update", ylabel="nats per target token")
    axes.legend(frameon=False)


def _draw_flow(axes: "Axes", layers: MetricsTable) -> None:
    latest = layers.latest("name")
    if not latest:
        axes.set(title="Gradient flow", xticks=[], yticks=[])
        axes.text(0.5, 0.5, "train.diagnostics_every is 0", ha="center")
        return
    flows = {name: _drawable(layers, f"{name}_flow")[-len(latest) :] for name in ("mean", "max")}
    for (name, flow), color in zip(flows.items(), (BLUE, ORANGE), strict=True):
        shown = np.flatnonzero(flow > 0)
        axes.plot(flow[shown], shown, "o", color=color, label=name)
    # Zero has no place on a log scale, and is the finding that matters most.
    places = range(0, len(latest), -(-len(latest) // LAYER_LABELS))
    names, families = legible(latest[place]["name"] for place in places)
    labels = [
        name + (" (no gradient)" if flows["max"][place] == 0 else "")
        for name, place in zip(names, places, strict=True)
    ]
    if (flows["max"] > 0).any():
        axes.set_xscale("log")
    axes.set_yticks(places, labels, family=families, parse_math=False)
    axes.set(
        title=f"Gradient flow at update {layers.steps()[-1]}",
        xlabel="|gradient| / mean |weight|",
        ylim=(len(latest) - 0.5, -1.5),
    )
    axes.legend(loc="upper center", ncols=2)
