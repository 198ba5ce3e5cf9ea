"""What tasks find out for the report, beyond their line counts."""

from typing import Literal

import msgspec


class Rejection(msgspec.Struct, frozen=True):
    """One dropped line, as an example."""

    split: str
    corpus: str
    # The line's number in that corpus, from 1.
    line: int
    step: str
    reason: str
    # Each language's text, as the filter saw it.
    texts: dict[str, str]


class Loss(msgspec.Struct, frozen=True, kw_only=True):
    """The lines that one step dropped from one corpus for one reason."""

    split: str
    # The corpus's place in the split, from 0.
    number: int
    step: str
    reason: str
    count: int
    # A random sample of the lines.
    examples: list[Rejection]


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    """A fault of a whole corpus, for a warning and for the top of the report."""

    kind: Literal["lost", "swapped", "mojibake", "out-of-step"]
    split: str
    corpus: str
    # The line at which the fault begins or shows, from 1.
    line: int | None = None
    # Set if the fault is on one side only.
    language: str | None = None
    # A sentence that names the corpus.
    message: str


class MeasuredExample(msgspec.Struct, frozen=True, kw_only=True):
    """A pair with its measure, shown beside a limit's chart."""

    corpus: str
    line: int
    value: float
    is_beyond: bool
    # How the pair was chosen: "near" the limit, or at "random".
    draw: str
    # "kept", or the reason for which the step dropped it, which may be that of another rule.
    outcome: str
    texts: dict[str, str]


class Alternative(msgspec.Struct, frozen=True, kw_only=True):
    """Another value that a limit could have."""

    value: float
    # The lines of each corpus that this value of the limit would drop, if it were the only rule.
    drops: list[int]


class LimitReport(msgspec.Struct, frozen=True, kw_only=True):
    """One limit of one filter on one split, measured on the text that the filter was given."""

    step: str
    split: str
    key: str
    value: float
    is_upper: bool
    unit: str
    reason: str
    # The corpora's names, and how many lines of each were measured.
    corpora: list[str]
    lines: list[int]
    # The first and the last bin also hold whatever lies outside the edges.
    edges: list[float]
    histogram: list[int]
    # One of the alternatives is the limit's actual value.
    alternatives: list[Alternative]
    examples: list[MeasuredExample]
