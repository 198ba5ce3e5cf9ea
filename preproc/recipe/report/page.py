"""Rendering report.html from the template page.html. The page has no script, and loads nothing."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, Template

from preproc.recipe.plan.findings import LimitReport, MeasuredExample, Rejection
from preproc.recipe.report.account import Report
from preproc.recipe.report.charts import length_charts, limit_chart, number
from preproc.text.cleaning.checks.review import NEAR, RANDOM
from preproc.text.cleaning.filter import OUTRANKED
from preproc.text.repair.repairer import DAMAGES, REPAIRED

# The most examples of a reason that are shown, unless more corpora than this each have one.
SHOWN = 6
# The columns of the table of repairs.
TALLIED = REPAIRED, *DAMAGES
# The headings of a limit's examples, each with their `is_beyond` and `draw`.
GROUPS = {
    "Dropped, nearest the limit": (True, NEAR),
    "Kept, nearest the limit": (False, NEAR),
    "Dropped, at random": (True, RANDOM),
    "Kept, at random": (False, RANDOM),
}


class ReasonColumn(NamedTuple):
    """A column of the table of corpora by reasons."""

    step: str
    reason: str
    total: int
    # The lines dropped from each of the report's corpora.
    counts: list[int]
    examples: list[Rejection]
    # Whether its examples are shown with a limit, and so with their values.
    has_limit: bool


@cache
def _template() -> Template:
    environment = Environment(autoescape=True, trim_blocks=True, optimized=False)
    environment.filters |= {
        "cell": _cell,
        "chart": limit_chart,
        "drops": _drops,
        "groups": _groups,
        "number": number,
        "share": _share,
        "visible": _visible,
        "wording": _wording,
    }
    return environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))


def render(report: Report) -> str:
    charts = [length_charts(name, split, report) for name, split in report.splits.items()]
    return _template().render(
        report=report,
        reasons=_reasons(report),
        limits=sorted(report.limits, key=lambda limit: -_drops(limit)),
        repairs=[
            (step, [*map(step.figures.get, TALLIED)])
            for step in report.steps
            if REPAIRED in step.figures
        ],
        damages=TALLIED,
        lengths=[*filter(None, charts)],
    )


def _reasons(report: Report) -> list[ReasonColumn]:
    """A column for each step and reason that dropped a line, the commonest first."""
    totals: Counter[tuple[str, str]] = Counter()
    for entry in report.filters:
        totals[entry.step, entry.reason] += entry.count
    columns = []
    for key, total in (+totals).most_common():
        losses = [
            [loss for loss in corpus.losses if (loss.step, loss.reason) == key]
            for corpus in report.corpora
        ]
        examples = [loss.examples for loss in chain(*losses)]
        in_turn = [*filter(None, chain(*zip_longest(*examples)))]
        columns.append(
            ReasonColumn(
                *key,
                total,
                [sum(loss.count for loss in of_corpus) for of_corpus in losses],
                in_turn[: max(SHOWN, len(examples))],
                key in ((limit.step, limit.reason) for limit in report.limits),
            )
        )
    return columns


def _drops(limit: LimitReport) -> int:
    """How many lines the limit would drop if it were the only rule."""
    return next(sum(row.drops) for row in limit.alternatives if row.value == limit.value)


def _wording(limit: LimitReport) -> tuple[str, str]:
    """What stands between the limit's key and its value, and before the other values to try."""
    if limit.reason == OUTRANKED:  # the value is the score at which a ranking stopped
        return "cuts at", "A min_score of"
    return "=", "At most" if limit.is_upper else "At least"


def _groups(limit: LimitReport) -> dict[str, Sequence[MeasuredExample]]:
    """The limit's examples by heading, those nearest the limit first."""
    ordered = sorted(limit.examples, key=lambda example: abs(example.value - limit.value))
    return {
        heading: examples
        for heading, group in GROUPS.items()
        if (examples := [pair for pair in ordered if (pair.is_beyond, pair.draw) == group])
    }


def _cell(value: str | int | None) -> str:
    return f"{value:,}" if isinstance(value, int) else value or ""


def _visible(text: str) -> str:
    """Replace control characters by their pictures, such as ␉, as a browser would hide them."""
    return text.translate({code: 0x2400 + code for code in range(32)})


def _share(part: int, whole: int, digits: int = 2) -> str:
    """A percentage. One that would round to 0 is shown as `<0.01%`."""
    share, least = part / max(whole, 1), 0.01 / 10**digits
    return f"<{least:.{digits}%}" if 0 < share < least / 2 else f"{share:.{digits}%}"
