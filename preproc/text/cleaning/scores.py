"""The rules on a pair's score, which comes beside the text as a number on each line."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite, nan
from typing import TYPE_CHECKING

from preproc.errors import PreprocError
from preproc.text.cleaning.verdicts import Limit, Measures

if TYPE_CHECKING:
    from preproc.text.cleaning.verdicts import Values

UNIT = "score"


@dataclass(frozen=True, kw_only=True)
class ScoreRules:
    min_score: float | None = None
    # The share of the scored pairs that may stay.
    keep_best: float | None = None
    # Whether the best of some duplicates stays, and not the first.
    best_copy: bool = False

    def __post_init__(self) -> None:
        if not isfinite(self.min_score or 0):
            raise PreprocError("the least score must be a finite number")

    def __bool__(self) -> bool:
        return self.min_score is not None or self.ranks

    @property
    def ranks(self) -> bool:
        """Whether a verdict needs the scores of all pairs."""
        return self.keep_best is not None or self.best_copy

    def limits(self) -> list[Limit]:
        return [] if self.min_score is None else [Limit("min_score", self.min_score, UNIT, "score")]

    def mark(self, column: bytes, verdicts: bytearray, names: Sequence[str]) -> Measures:
        """A pair without a score stays, as one of a corpus that lacks the column."""
        scores, unreadable = parse_numbers(column)
        broken = {"no-number": unreadable}
        for limit in self.limits():
            broken[limit.reason] = (limit.excess(scores) > 0).nonzero()[0].tolist()
        for reason, lines in broken.items():
            verdict = names.index(reason)
            for line in lines:
                verdicts[line] = verdicts[line] or verdict
        return [scores] * len(self.limits())


def parse_numbers(column: bytes) -> tuple["Values", list[int]]:
    """NaN where a line has no number, and which of those lines are not even empty."""
    import numpy as np

    # A spreadsheet may write a decimal comma.
    cells = column.replace(b",", b".").split(b"\n")[:-1]
    numbers = np.fromiter(map(_number, cells), float, len(cells))
    return numbers, [at for at in np.flatnonzero(np.isnan(numbers)).tolist() if cells[at].strip()]


def _number(cell: bytes) -> float:
    try:
        return float(cell) if cell else nan
    except ValueError:
        return nan
