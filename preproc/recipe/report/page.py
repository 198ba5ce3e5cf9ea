"""report.html: page.html filled in. It has no script, and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment

from preproc.recipe.plan.findings import LimitReport, MeasuredExample, Rejection
from preproc.recipe.report.account import Report
from preproc.recipe.report.charts import length_charts, limit_chart, number
from preproc.text.cleaning.checks.review import NEAR, RANDOM
from preproc.text.cleaning.verdicts import OUTRANKED
from preproc.text.repair.repairer import REPAIRED
from preproc.text.repair.suspects import DAMAGES

# Of a group of examples, unless the corpora are more.
SHOWN = 6
TALLIED = REPAIRED, *DAMAGES
GROUPS = {
    "Dropped, nearest the limit": (True, NEAR),
    "Kept, nearest the limit": (False, NEAR),
    "Dropped, at random": (True, RANDOM),
    "Kept, at random": (False, RANDOM),
}


class ReasonColumn(NamedTuple):
    step: str
    reason: str
    total: int
    # For each of the report's corpora.
    counts: list[int]
    examples: list[Rejection]
    # Whether its examples are shown with a limit, and so with their values.
    has_limit: bool


def render(report: Report) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, optimized=False)
    environment.filters |= {"share": _share, "cell": _cell, "visible": _visible, "number": number}
    environment.filters |= {
        "chart": limit_chart,
        "groups": _groups,
        "drops": _drops,
        "is_cut": _is_cut,
    }
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    charts = [length_charts(name, split, report) for name, split in report.splits.items()]
    return template.render(
        report=report,
        reasons=_reasons(report),
        limits=sorted(report.limits, key=lambda limit: -_drops(limit)),
        repairs=[
            (it, [*map(it.figures.get, TALLIED)]) for it in report.steps if REPAIRED in it.figures
        ],
        damages=TALLIED,
        lengths=[*filter(None, charts)],
    )


def _reasons(report: Report) -> list[ReasonColumn]:
    """Those that dropped a line, the commonest first."""
    totals: Counter[tuple[str, str]] = Counter()
    for each in report.filters:
        totals[each.step, each.reason] += each.count
    columns = []
    for key, total in (+totals).most_common():
        losses = [
            [it for it in own.losses if (it.step, it.reason) == key] for own in report.corpora
        ]
        examples = [loss.examples for loss in chain(*losses)]
        in_turn = [*filter(None, chain(*zip_longest(*examples)))]
        columns.append(
            ReasonColumn(
                *key,
                total,
                [sum(loss.count for loss in own) for own in losses],
                in_turn[: max(SHOWN, len(examples))],
                key in ((limit.step, limit.reason) for limit in report.limits),
            )
        )
    return columns


def _drops(limit: LimitReport) -> int:
    return next(sum(each.drops) for each in limit.alternatives if each.value == limit.value)


def _is_cut(limit: LimitReport) -> bool:
    """Whether the value is the score at which a ranking stopped, and not one that the user set."""
    return limit.reason == OUTRANKED


def _groups(limit: LimitReport) -> dict[str, Sequence[MeasuredExample]]:
    """By heading, each from the limit outwards."""
    ordered = sorted(limit.examples, key=lambda each: abs(each.value - limit.value))
    return {
        heading: own
        for heading, group in GROUPS.items()
        if (own := [each for each in ordered if (each.is_beyond, each.draw) == group])
    }


def _cell(value: str | int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else value or ""


def _visible(text: str) -> str:
    """Control characters become their pictures, as a browser would hide or drop them."""
    return text.translate({code: 0x2400 + code for code in range(32)})


def _share(part: int, whole: int, digits: int = 2) -> str:
    share, least = part / max(whole, 1), 0.01 / 10**digits
    return f"<{least:.{digits}%}" if 0 < share < least / 2 else f"{share:.{digits}%}"
