"""The `threshold` filter: a pair goes if the number in a further column is out of range."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from preproc.steps.context import StepContext
from preproc.steps.interfaces.filter import Filter
from preproc.text.cleaning.scores import parse_numbers
from preproc.text.cleaning.verdicts import Judge, JudgeSpec, Limit, Measures, MeasuringJudge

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
        least, most = -inf if self.min is None else self.min, inf if self.max is None else self.max
        return RangeJudge(least, most, self.column)


@dataclass(frozen=True)
class RangeJudge(JudgeSpec):
    least: float
    most: float
    column: str

    name = "threshold"
    dedup = False
    chunk_size = 4 << 20

    def reasons(self, sides: int) -> Sequence[str]:
        return "below-min", "above-max", "no-number"

    def limits(self, sides: int) -> Sequence[Limit]:
        ends = ("min", self.least, "below-min"), ("max", self.most, "above-max")
        return [Limit(key, end, self.column, reason) for key, end, reason in ends if abs(end) < inf]

    def load(self, sides: int) -> Judge:
        return lambda texts: self._measure(texts)[0]

    def load_measuring(self, sides: int) -> MeasuringJudge:
        return self._measure

    def _measure(self, texts: Sequence[bytes]) -> tuple[bytearray, Measures]:
        """A pair stays if its cell is empty, as it is in a corpus that lacks the column."""
        numbers, unreadable = parse_numbers(texts[-1])
        verdicts = (BELOW * (numbers < self.least) + ABOVE * (numbers > self.most)).astype("u1")
        verdicts[unreadable] = NO_NUMBER
        return bytearray(verdicts), [numbers] * len(self.limits(2))
