"""The `threshold` filter: a pair goes if the number in a further column is out of range."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nan

from preproc.steps.context import StepContext
from preproc.steps.interface import Filter
from preproc.text.cleaning.verdicts import KEPT, Judge, JudgeSpec

BELOW, ABOVE, NO_NUMBER = 1, 2, 3


class Threshold(Filter, frozen=True, kw_only=True, tag="threshold"):
    column: str
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min is self.max is None:
            raise ValueError("give `min`, `max` or both")
        if not self._range().least <= self._range().most:
            raise ValueError("no number lies between `min` and `max`")

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    def judge_spec(self, context: StepContext) -> JudgeSpec:
        return self._range()

    def _range(self) -> "RangeJudge":
        return RangeJudge(
            -inf if self.min is None else self.min, inf if self.max is None else self.max
        )


@dataclass(frozen=True)
class RangeJudge(JudgeSpec):
    least: float
    most: float

    name = "threshold"
    dedup = False
    chunk_size = 4 << 20

    def reasons(self, sides: int) -> Sequence[str]:
        return "below-min", "above-max", "no-number"

    def load(self, sides: int, native: bool) -> Judge:
        # A spreadsheet may write a decimal comma.
        return lambda texts: bytearray(
            map(self._verdict, bytes(texts[-1]).replace(b",", b".").split(b"\n")[:-1])
        )

    def _verdict(self, cell: bytes) -> int:
        """A pair stays if its cell is empty, as it is in a corpus that lacks the column."""
        try:
            number = float(cell)
        except ValueError:
            number = nan
        if self.least <= number <= self.most or not cell.strip():
            return KEPT
        return BELOW if number < self.least else ABOVE if number > self.most else NO_NUMBER
