"""What tasks find out for the report, beyond their line counts."""

from typing import Literal

import msgspec


class Rejection(msgspec.Struct, frozen=True):
    split: str
    corpus: str
    # In that corpus, from 1.
    line: int
    step: str
    reason: str
    # By language, as the filter saw them.
    texts: dict[str, str]


class Loss(msgspec.Struct, frozen=True, kw_only=True):
    """The lines that one step dropped from one corpus for one reason."""

    split: str
    # The corpus's place in the split, from 0.
    number: int
    step: str
    reason: str
    count: int
    # Drawn at random.
    examples: list[Rejection]


class Problem(msgspec.Struct, frozen=True, kw_only=True):
    kind: Literal["lost", "swapped", "mojibake", "out-of-step"]
    split: str
    corpus: str
    # Where it begins, or shows, from 1.
    line: int | None = None
    # If it is on one side.
    language: str | None = None
    # It names the corpus.
    message: str


class MeasuredExample(msgspec.Struct, frozen=True, kw_only=True):
    corpus: str
    line: int
    value: float
    is_beyond: bool
    # "near" the limit, or at "random".
    draw: str
    # "kept", or the reason for which the step dropped it, which may be that of another rule.
    outcome: str
    texts: dict[str, str]


class Alternative(msgspec.Struct, frozen=True, kw_only=True):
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
    # The lines that were measured, and their corpora's names.
    corpora: list[str]
    lines: list[int]
    # The first and the last bin also hold whatever lies outside the edges.
    edges: list[float]
    histogram: list[int]
    # With the limit's own value among them.
    alternatives: list[Alternative]
    examples: list[MeasuredExample]
