"""report.html: page.html filled in, and the geometry of its charts. No script, no link."""

from bisect import bisect
from pathlib import Path

from jinja2 import Environment

from preproc.recipe.report.account import Report, SplitReport

# Where the bars of a chart lie, within the view box of page.html.
LEFT, RIGHT, TOP, BOTTOM = 6, 314, 18, 110
RATIOS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}

Part = dict[str, object]


def render(report: Report) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, optimized=False)
    environment.filters |= {"share": _share, "cell": _cell, "visible": _visible}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    charts = [_charts(name, split, report) for name, split in report.splits.items()]
    return template.render(report=report, charts=[*filter(None, charts)])


def _cell(value: str | int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else value or ""


def _visible(text: str) -> str:
    """Control characters become their pictures, as a browser would hide or drop them."""
    return text.translate({code: 0x2400 + code for code in range(32)})


def _share(part: int, whole: int) -> str:
    share = part / max(whole, 1)
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


def _charts(name: str, split: SplitReport, report: Report) -> list[Part]:
    # All on one scale, so that the sides and splits can be compared.
    bins = max(len(side.lengths) for each in report.splits.values() for side in each.sides.values())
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


def _chart(title: str, counts: list[int], labels: list[str], ticks: dict[float, str]) -> Part:
    step, most = (RIGHT - LEFT) / len(labels), max(counts)
    bars = []
    for index, count in enumerate(counts):
        if count:
            height = max(1, count / most * (BOTTOM - TOP))
            box = LEFT + index * step, step * 0.85, BOTTOM - height, height
            bars.append([*(f"{edge:.1f}" for edge in box), f"{labels[index]}: {count:,}"])
    places = [(f"{LEFT + at * step:.1f}", text) for at, text in ticks.items()]
    return {"title": title, "most": f"{most:,}", "bars": bars, "ticks": places}
