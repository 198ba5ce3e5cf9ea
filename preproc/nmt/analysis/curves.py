"""The picture of training runs: NLL, BLEU and chrF, learning rate and gradient flow."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from preproc.errors import PreprocError
from preproc.nmt.analysis.attention import Floats
from preproc.nmt.analysis.drawing import Axes, Figure, legible
from preproc.nmt.settings import Metric
from preproc.nmt.store.metrics import ALL_SETS, NAMES, MetricsTable
from preproc.nmt.store.stored_model import ModelDescription

BLUE, ORANGE = "#2a6fbb", "#d9680f"
COLORS = BLUE, ORANGE, "#2e8b57", "#b03a8c", "#6b5bd2", "#8a6d1b", "#17a2b8", "#555555"
# The smoothed curve has about this many points.
POINTS = 100
# The most layers that get a label, since more would overlap.
LAYER_LABELS = 40


def training_curves(folders: Sequence[Path]) -> Figure:
    """The figure for these model folders.

    A single run also gets a curve for each validation set, and a panel for its gradient flow.
    """
    if len(folders) > len(COLORS):
        raise PreprocError(f"one picture takes at most {len(COLORS)} runs")
    trains = [*map(_training_log, folders)]
    runs = [{metric: _validation_curves(folder, metric) for metric in NAMES} for folder in folders]
    metrics = [metric for metric in NAMES if metric == "nll" or any(run[metric] for run in runs)]
    # The NLL's panel takes two rows, and the gradient flow a column.
    rows, alone = ["nll", *metrics, "rate"], len(runs) == 1
    figure = Figure(figsize=(11, 2.2 * len(rows)), layout="constrained")
    panels = figure.subplot_mosaic([[name, "flow"] if alone else [name] for name in rows])
    names, families = legible(_distinct_names(folders))
    for train, run, name, color in zip(trains, runs, names, COLORS, strict=False):
        _draw_training(panels["nll"], train, color, label="training" if alone else None)
        panels["rate"].plot(train.steps(), _drawable(train, "lr"), color=color)
        for metric in metrics:
            if alone:
                for (split, curve), set_color in zip(run[metric].items(), COLORS[1:], strict=False):
                    label = "validation" if split == ALL_SETS else legible([split])[0][0]
                    panels[metric].plot(*curve, "o-", markersize=3, color=set_color, label=label)
            else:
                curve = run[metric].get(ALL_SETS, ([], []))
                # The space is there because matplotlib hides a label that starts with `_`.
                panels[metric].plot(*curve, "o-", markersize=3, color=color, label=f" {name}")
    title = "NLL" if alone else "NLL of training (lines) and validation (dots)"
    panels["nll"].set(title=title, xlabel="update", ylabel="nats per target token")
    for text in panels["nll"].legend(frameon=False, prop={"family": families}).get_texts():
        text.set_parse_math(False)
    for name in rows[2:]:
        panels[name].sharex(panels["nll"])
    for metric in metrics[1:]:
        panels[metric].set(title=f"Validation {NAMES[metric]}", xlabel="update")
    panels["rate"].set(title="Learning rate", xlabel="update", ylim=(0, None))
    if alone:
        _draw_flow(panels["flow"], MetricsTable(folders[0], "layers"))
    for axes in panels.values():
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _training_log(folder: Path) -> MetricsTable:
    ModelDescription.read(folder)  # refuses what is no model folder
    if not (train := MetricsTable(folder, "train")).rows:
        raise PreprocError(f"{folder} has no update in train.csv to draw")
    return train


def _validation_curves(folder: Path, metric: Metric) -> dict[str, tuple[list[int], list[float]]]:
    """A metric's (updates, values), for ALL_SETS and for as many sets as there are colors left."""
    valid, scores = MetricsTable(folder, "val"), MetricsTable(folder, "scores")
    scores.require("name")
    by_set: dict[str, dict[int, float]] = defaultdict(dict)
    for row, step, value in zip(
        scores.rows, scores.steps(), _drawable(scores, metric), strict=True
    ):
        if row[metric]:
            by_set[row["name"]][step] = value
    # If there is one set, scores.csv has no rows for ALL_SETS.
    together = by_set.pop(ALL_SETS, None) or (by_set.popitem()[1] if by_set else {})
    if metric == "nll":  # from val.csv, since earlier releases wrote no scores.csv
        together = dict(zip(valid.steps(), _drawable(valid, "nll"), strict=True))
    curves = {ALL_SETS: together, **dict(islice(by_set.items(), len(COLORS) - 2))}
    return {name: ([*curve], [*curve.values()]) for name, curve in curves.items() if curve}


def _distinct_names(folders: Sequence[Path]) -> list[str]:
    """The paths without the parts that all start or end with, such as `a` for `runs/a/model`."""
    paths = [folder.absolute().parts for folder in folders]
    for _ in range(2):  # reversing them brings up the other end, and then restores the order
        columns = zip(*(parts[:-1] for parts in paths), strict=False)
        shared = len([*takewhile(lambda names: len({*names}) == 1, columns)])
        paths = [parts[shared:][::-1] for parts in paths]
    return [str(Path(*parts)) for parts in paths]


def _drawable(table: MetricsTable, name: str) -> Floats:
    """A column's values, with NaN for those beyond float32, which no axis could span."""
    values = np.array(table.column(name, blank="nan" if name in ("bleu", "chrf") else ""))
    return np.where((abs(values) < 1e39) & ((abs(values) > 1e-46) | (values == 0)), values, np.nan)


def _draw_training(axes: Axes, train: MetricsTable, color: str, *, label: str | None) -> None:
    """Draw the NLL of each update faintly, and a smoothed curve over it."""
    steps = np.array(train.steps(), float)
    nll, tokens = _drawable(train, "nll"), _drawable(train, "tokens")
    axes.plot(steps, nll, color=color, alpha=0.2, linewidth=0.6)
    finite = np.flatnonzero(np.isfinite(nll) & (tokens > 0))
    windows = np.array_split(finite, min(POINTS, len(finite))) if len(finite) else []
    means = [np.average(nll[window], weights=tokens[window]) for window in windows]
    axes.plot([steps[window].mean() for window in windows], means, color=color, label=label)


def _draw_flow(axes: Axes, layers: MetricsTable) -> None:
    """Draw each layer's mean and largest gradient, relative to its weights, at the last record."""
    if not (latest := layers.latest("name")):
        axes.set(title="Gradient flow", xticks=[], yticks=[])
        axes.text(0.5, 0.5, "train.diagnostics_every is 0", ha="center")
        return
    flows = {name: _drawable(layers, f"{name}_flow")[-len(latest) :] for name in ("mean", "max")}
    for (name, flow), color in zip(flows.items(), (BLUE, ORANGE), strict=True):
        shown = np.flatnonzero(flow > 0)
        axes.plot(flow[shown], shown, "o", color=color, label=name)
    places = range(0, len(latest), -(-len(latest) // LAYER_LABELS))
    names, families = legible([latest[place]["name"] for place in places])
    # A gradient of 0 matters most, but has no place on a log scale. So the label tells of it.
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
