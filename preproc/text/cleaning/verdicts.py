"""A judge gives each pair of a block a verdict: a byte, which is 0 or the number of a reason."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from preproc.text.cleaning.duplicates import fingerprints_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Values = NDArray[np.float64]

KEPT = 0
# Of a pair in a corpus that the filter does not apply to. It stays, and is no one's first copy.
EXEMPT = 255
# The reasons that no worker can give by itself.
DUPLICATE, OUTRANKED = "duplicate", "outranked"

# Takes a block of lines for each side.
Judge = Callable[[Sequence[bytes]], bytearray]
# For each limit, each pair's value in that limit's unit, or NaN.
Measures = Sequence["Values"]
MeasuringJudge = Callable[[Sequence[bytes]], tuple[bytearray, Measures]]


class Limit(NamedTuple):
    # The setting. It is an upper limit if it starts with "max", or is "ratio".
    key: str
    value: float
    unit: str
    reason: str

    @property
    def is_upper(self) -> bool:
        return self.key.startswith(("max", "ratio"))

    def excess(self, values: Any) -> Any:
        """Above 0 where a value is beyond the limit."""
        return values - self.value if self.is_upper else self.value - values


class Ranking(NamedTuple):
    """What depends on the scores of all pairs, which are then the last input."""

    keep_best: float | None
    best_copy: bool


class JudgeSpec(ABC):
    """Describes a judge to workers, as a `TransformSpec` does a transform."""

    # Whether DUPLICATE goes to each pair that repeats a kept one.
    dedup: bool

    @property
    def name(self) -> str:
        return "clean"

    @property
    @abstractmethod
    def chunk_size(self) -> int: ...

    @property
    def ranking(self) -> Ranking | None:
        return None

    @abstractmethod
    def reasons(self, sides: int) -> Sequence[str]:
        """The names of verdicts 1, 2 and so on."""

    def limits(self, sides: int) -> Sequence[Limit]:
        """Those that a report can draw. Override `load_measuring` with it."""
        return ()

    @abstractmethod
    def load(self, sides: int) -> Judge: ...

    def load_measuring(self, sides: int) -> MeasuringJudge:
        judge = self.load(sides)
        return lambda texts: (judge(texts), ())

    def fingerprints(self, sides: Sequence[bytes]) -> bytes:
        """Equal for duplicates."""
        return fingerprints_of(sides)
