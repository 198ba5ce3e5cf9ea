"""Draws the README's chart: chart.py RESULTS.json OUTPUT.svg, from `speed.py --json`."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

JOBS = ("tokenize", "learn-bpe", "bpe", "vocab", "binarize")
COLOURS = {"preproc": "#d1495b", "wc -w": "#c9ced6"}


def main(results_path, output):
    results = json.loads(Path(results_path).read_text())
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "preproc", "font.size": 9})
    figure = Figure(figsize=(7, 6), layout="constrained")
    heights = [len(results[job]) for job in JOBS]
    for job, axes in zip(JOBS, figure.subplots(len(JOBS), height_ratios=heights), strict=True):
        names = sorted(results[job], key=results[job].get, reverse=True)
        seconds = [results[job][name] for name in names]
        bars = axes.barh(names, seconds, color=[COLOURS.get(name, "#66758a") for name in names])
        axes.bar_label(bars, [f"{each:.{2 if each < 1 else 1}f} s" for each in seconds], padding=3)
        axes.set_title(job, loc="left", fontweight="bold")
        axes.set_xlim(0, 1.1 * seconds[0])
        axes.set_xticks([])
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(output, metadata={"Date": None} if output.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
