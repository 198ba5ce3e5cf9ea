"""report.html: one file with no script and no link. All text passes through `escape`."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from preproc.recipe.report import FilterReport, Report, SplitReport

WIDTH, HEIGHT, LEFT, TOP, BOTTOM = 320, 130, 6, 18, 20
RATIOS = {1 / 8: "1/8", 1 / 4: "1/4", 1 / 2: "1/2", 1: "1", 2: "2", 4: "4", 8: "8"}
Cell = str | int | None


def render(report: Report) -> str:
    title = escape(f"Data report: {' → '.join(report.languages)}")
    sections = {
        "Every line": _account(report),
        "Filters": _filters(report),
        "Tokens": _tokens(report),
        "Overlap with held-out sets": _overlap(report),
        "Lengths": "".join(_charts(*split, report) for split in report.splits.items()),
        "Steps": _steps(report),
    }
    body = "\n".join(f"<h2>{name}</h2>\n{html}" for name, html in sections.items() if html)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{Path(__file__).with_name("page.css").read_text("utf-8")}</style>
<h1>{title}</h1>
<p class="signature">{escape(report.signature).replace("|", "|<wbr>")}</p>
{body}
</html>
"""


def _table(heads: Sequence[str], rows: Iterable[Sequence[Cell]], figures_from: int) -> str:
    def row(cells: Sequence[Cell], tag: str) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else cell or "" for cell in cells)
        kinds = [""] * figures_from + [' class="figure"'] * len(cells)
        tagged = (
            f"<{tag}{kind}>{escape(text)}</{tag}>" for kind, text in zip(kinds, texts, strict=False)
        )
        return f"<tr>{''.join(tagged)}</tr>\n"

    body = "".join(row(cells, "td") for cells in rows)
    return body and f'<div class="wide"><table>{row(heads, "th")}{body}</table></div>'


def _share(part: int, whole: int) -> str:
    share = part / max(whole, 1)
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


def _account(report: Report) -> str:
    splits = report.splits.items()
    heads = "Split", "Read", "Received", "Held out", "Rejected", "Kept"
    rows = ((name, s.read, s.received, s.held_out, s.rejected, s.kept) for name, s in splits)
    corpora = ((name, *corpus.values()) for name, split in splits for corpus in split.corpora)
    return _table(heads, rows, 1) + _table(("Split", "Corpus", "Lines"), corpora, 2)


def _filters(report: Report) -> str:
    if not report.filters:
        return "<p>The recipe has no filter.</p>"
    rows = []
    for each in report.filters:
        split = report.splits[each.split or ""]
        share = _share(each.count, split.read + split.received)
        rows.append((each.step, each.split, each.reason, each.count, share))
    return (
        _table(("Step", "Split", "Reason", "Rejected", "Of the split"), rows, 3)
        + "".join(_examples(each, report.languages) for each in report.filters if each.examples)
        + "<p>rejected.tsv, beside this page, lists them all.</p>"
    )


def _examples(found: FilterReport, languages: Sequence[str]) -> str:
    rows = "".join(
        f'<tr><td class="origin">{escape(one.corpus)}, line {one.line}</td>'
        + "".join(
            f'<td class="text" dir="auto">{escape(_visible(one.texts.get(each, "")))}</td>'
            for each in languages
        )
        + "</tr>\n"
        for one in found.examples
    )
    title = (
        f"{found.step} on {found.split}, {found.reason}: {len(found.examples)} of {found.count:,}"
    )
    table = f'<table class="examples">{rows}</table>'
    return f"<details open><summary>{escape(title)}</summary>{table}</details>"


def _visible(text: str) -> str:
    """Control characters become their pictures, as a browser would hide or drop them."""
    return text.translate({code: 0x2400 + code for code in range(32)})


def _tokens(report: Report) -> str:
    rows = (
        (split, name, side.text, side.tokens, side.unknown, _share(side.unknown, side.tokens))
        for split, figures in report.splits.items()
        for name, side in figures.sides.items()
    )
    return _table(("Split", "Side", "Text", "Tokens", "Unknown", "Unknown rate"), rows, 3)


def _overlap(report: Report) -> str:
    rows = (
        (
            one.split,
            one.language,
            one.within,
            one.lines,
            _share(one.lines, report.splits[one.split].kept),
        )
        for one in report.overlap
    )
    return _table(("Set", "Side", "Also in", "Lines", "Of the set"), rows, 3)


def _steps(report: Report) -> str:
    rows = (
        (
            " | ".join(step.steps)
            + "".join(
                f", {key.replace('_', ' ')} {value:,}" for key, value in step.figures.items()
            ),
            step.split,
            ", ".join(step.languages),
            step.lines_in,
            step.lines_out,
            f"{step.seconds:.2f}",
            "reused" if step.reused else "",
        )
        for step in report.steps
    )
    return _table(("Step", "Split", "Sides", "Lines in", "Lines out", "Seconds", ""), rows, 3)


def _charts(name: str, split: SplitReport, report: Report) -> str:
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
    return f'<div class="charts">{"".join(charts)}</div>\n' if charts else ""


def _chart(title: str, counts: list[int], labels: list[str], ticks: dict[float, str]) -> str:
    step, base, most = (WIDTH - 2 * LEFT) / len(labels), HEIGHT - BOTTOM, max(counts)
    marks = [
        f'<path d="M{LEFT} {TOP}H{WIDTH - LEFT}M{LEFT} {base}H{WIDTH - LEFT}"/>',
        f'<text x="{WIDTH - LEFT}" y="{TOP - 4}" text-anchor="end">{most:,} lines</text>',
    ]
    for index, count in enumerate(counts):
        if count:
            height = max(1, count / most * (base - TOP))
            marks.append(
                f'<rect x="{LEFT + index * step:.1f}" y="{base - height:.1f}" '
                f'width="{step * 0.85:.1f}" height="{height:.1f}">'
                f"<title>{labels[index]}: {count:,}</title></rect>"
            )
    marks += (
        f'<text x="{LEFT + at * step:.1f}" y="{base + 14}" text-anchor="middle">{text}</text>'
        for at, text in ticks.items()
    )
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(title)}">'
        f"{''.join(marks)}</svg></figure>"
    )
