"""A block of pairs with their verdicts: a byte for each, which is KEPT or a reason's number."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from preproc.native.scan import count_lines
from preproc.text.cleaning.options import Limit
from preproc.text.lines import split_lines

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

KEPT = 0
# The verdict in a corpus that the step does not apply to. Such a pair stays, and does not make a
# later copy a duplicate.
EXEMPT = 255
# The two reasons that depend on other pairs, and so come from the parent process, not a filter.
DUPLICATE, OUTRANKED = "duplicate", "outranked"


class Pairs:
    """A block that goes from filter to filter. In monolingual text, a pair has one side."""

    def __init__(
        self, texts: Sequence[bytes], sides: int, reasons: Sequence[str], is_reviewed: bool
    ) -> None:
        # The block's UTF-8 lines: of each side, and of each further column that the step reads.
        self.sides, self.columns = texts[:sides], texts[sides:]
        self.verdicts = bytearray(count_lines(texts[0]))
        # The names of verdicts 1, 2 and so on.
        self.reasons = reasons
        # Whether a report will chart the measures, which have a value for each pair.
        self.is_reviewed = is_reviewed
        self.measures: dict[Limit, NDArray[Any]] = {}
        # For work that several filters share, under keys of their choice.
        self.cache: dict[str, Any] = {}

    @cached_property
    def lines(self) -> list[list[str]]:
        """Each side's lines, decoded."""
        return [split_lines(side) for side in self.sides]

    def verdict_for(self, reason: str) -> int:
        return self.reasons.index(reason) + 1

    def drop(self, reason: str, indexes: Iterable[int]) -> None:
        """Drop the pairs at these places. A pair keeps the first reason that it is dropped for."""
        verdict = self.verdict_for(reason)
        for index in indexes:
            self.verdicts[index] = self.verdicts[index] or verdict

    def apply(self, limit: Limit, measure: "ArrayLike") -> None:
        """Drop the pairs that are beyond the limit, and keep the measure for the report.

        `measure` has a number for each pair, or a row of numbers for each side, of which the worse
        counts. NaN stands for no value, and breaks no limit.
        """
        import numpy as np

        values, verdicts = np.asarray(measure, float), np.frombuffer(self.verdicts, np.uint8)
        if values.ndim == 2:
            values = (np.fmax if limit.is_upper else np.fmin).reduce(values)
        if values.shape != verdicts.shape:
            raise ValueError(f"the measure for {limit.key} must have one value for each pair")
        is_beyond = values > limit.value if limit.is_upper else values < limit.value
        verdicts[is_beyond & (verdicts == KEPT)] = self.verdict_for(limit.reason)
        if limit.has_chart:
            self.measures[limit] = values
