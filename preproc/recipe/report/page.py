"""report.html: the tables and charts that page.html lays out, with no script and no link."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Template

from preproc.recipe.report.account import FilterReport, Report, SplitReport

# Where the bars of a chart lie, within the view box of page.html.
LEFT, RIGHT, TOP, BOTTOM = 6, 314, 18, 110
RATIOS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}
# A browser would hide or drop control characters.
CONTROL_PICTURES = {code: 0x2400 + code for code in range(32)}

Part = dict[str, object]


def render(report: Report) -> str:
    charts = [_charts(name, split, report) for name, split in report.splits.items()]
    sections = [
        {"title": "Every line", "tables": _account(report)},
        _filters(report),
        {"title": "Tokens", "tables": [_tokens(report)]},
        report.overlap and {"title": "Overlap with held-out sets", "tables": [_overlap(report)]},
        any(charts) and {"title": "Lengths", "charts": charts},
        {"title": "Steps", "tables": [_steps(report)]},
    ]
    source = Path(__file__).with_name("page.html").read_text("utf-8")
    page: str = Template(source, autoescape=True, trim_blocks=True, optimized=False).render(
        title=f"Data report: {' → '.join(report.languages)}",
        signature=report.signature,
        sections=filter(None, sections),
    )
    return page


def _table(heads: str, rows: Iterable[Sequence[str | int | None]], text_columns: int) -> Part:
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell or "" for cell in row] for row in rows]
    return {"heads": heads.split("|"), "rows": cells, "text_columns": text_columns}


def _share(part: int, whole: int) -> str:
    share = part / max(whole, 1)
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


def _account(report: Report) -> list[Part]:
    splits = report.splits.items()
    rows = ((name, s.read, s.received, s.held_out, s.rejected, s.kept) for name, s in splits)
    corpora = ((name, *corpus.values()) for name, split in splits for corpus in split.corpora)
    return [
        _table("Split|Read|Received|Held out|Rejected|Kept", rows, 1),
        _table("Split|Corpus|Lines", corpora, 2),
    ]


def _filters(report: Report) -> Part:
    rows = []
    for each in report.filters:
        split = report.splits[each.split or ""]
        share = _share(each.count, split.read + split.received)
        rows.append((each.step, each.split, each.reason, each.count, share))
    return {
        "title": "Filters",
        "tables": [_table("Step|Split|Reason|Rejected|Of the split", rows, 3)],
        "examples": [_examples(each, report.languages) for each in report.filters if each.examples],
        "note": "rejected.tsv, beside this page, lists them all."
        if rows
        else "The recipe has no filter.",
    }


def _examples(found: FilterReport, languages: Sequence[str]) -> object:
    shown = f"{len(found.examples)} of {found.count:,}"
    return f"{found.step} on {found.split}, {found.reason}: {shown}", [
        (
            f"{one.corpus}, line {one.line}",
            [one.texts.get(each, "").translate(CONTROL_PICTURES) for each in languages],
        )
        for one in found.examples
    ]


def _tokens(report: Report) -> Part:
    rows = (
        (split, name, side.text, side.tokens, side.unknown, _share(side.unknown, side.tokens))
        for split, figures in report.splits.items()
        for name, side in figures.sides.items()
    )
    return _table("Split|Side|Text|Tokens|Unknown|Unknown rate", rows, 3)


def _overlap(report: Report) -> Part:
    kept = {name: split.kept for name, split in report.splits.items()}
    rows = (
        (one.split, one.language, one.within, one.lines, _share(one.lines, kept[one.split]))
        for one in report.overlap
    )
    return _table("Set|Side|Also in|Lines|Of the set", rows, 3)


def _steps(report: Report) -> Part:
    rows = []
    for step in report.steps:
        figures = (f"{key.replace('_', ' ')} {value:,}" for key, value in step.figures.items())
        title, sides = ", ".join([" | ".join(step.steps), *figures]), ", ".join(step.languages)
        timing = f"{step.seconds:.2f}", "reused" if step.reused else ""
        rows.append((title, step.split, sides, step.lines_in, step.lines_out, *timing))
    return _table("Step|Split|Sides|Lines in|Lines out|Seconds|", rows, 3)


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
