"""Finding where the sides of a corpus are out of step.

One pair says little, but in a run of them the sizes of the lines show which belong together.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The largest shift that is told from unrelated text.
REACH = 8
# In nats. A stretch must gain this once for each of its ends.
CHANGE_COST = 16
# The sizes' spread is taken anew for each so many lines, and their mean from so many on each side.
WINDOW, NEIGHBOURS = 4096, 32
CODES_PER_NAT = 24
LONGEST_SEPARATOR = 5
# Of the pairs of a stretch that is in step, as many may still be unrelated.
STRAY_SHARE = 0.4
# The evidence that a line has for its neighbour's translation, which shares its names and topic.
SAME_TOPIC = 1
# A shorter stretch is not worth a warning. A noisy corpus has runs of unrelated pairs by chance.
FEWEST_SHIFTED, FEWEST_UNRELATED = 10, 50
MOST_DESCRIBED = 3


class Drift(NamedTuple):
    """A stretch of lines, from 0, that is out of step."""

    start: int
    end: int
    # Source line N goes with target line N + shift. None if no such line is near.
    shift: int | None


def describe_drifts(
    drifts: Sequence[Drift], sides: Sequence[str], place_of: Callable[[int], str]
) -> Iterator[tuple[Drift, str]]:
    """The first notable ones, each with words to follow "the sides". Places are asked in order."""
    notable = [
        each
        for each in drifts
        if each.end - each.start >= (FEWEST_UNRELATED if each.shift is None else FEWEST_SHIFTED)
    ]
    for number, drift in enumerate(notable[:MOST_DESCRIBED], 1):
        text = f"go out of step at {place_of(drift.start)}, for {drift.end - drift.start:,} lines: "
        if drift.shift is None:
            text += "they do not match there"
        else:
            lines = f"{abs(drift.shift)} line{'s' * (abs(drift.shift) > 1)}"
            way = "later" if drift.shift > 0 else "earlier"
            text += f"each line of {sides[0]} has its translation {lines} {way} in {sides[1]}"
        if number == MOST_DESCRIBED and (rest := notable[number:]):
            lost = sum(each.end - each.start for each in rest)
            text += f"; {len(rest):,} more such stretches follow, of {lost:,} lines"
        yield drift, text


def size_codes(sizes: NDArray[Any]) -> NDArray[np.uint8]:
    """A line's size on a log scale, in a byte."""
    return np.minimum(np.rint(np.log(sizes + 2.0) * CODES_PER_NAT), 255).astype(np.uint8)


class DriftFinder:
    """Takes a corpus in pieces of any length, with the same result."""

    def __init__(self) -> None:
        from preproc.text.cleaning.checks._drift import Course

        self._course = Course(CHANGE_COST)
        # The lines that wait, after the REACH before them: both sizes, their evidence and number.
        self._lines = np.zeros((4, REACH))
        self._has_evidence, self._count = False, 0

    def add(self, sizes: NDArray[np.uint8], related: NDArray[Any] | None = None) -> None:
        """`sizes` are codes, by side and line. `related` is the scorer's evidence, in nats."""
        lines = np.zeros((4, sizes.shape[1]))
        lines[:2], self._has_evidence = sizes / CODES_PER_NAT, related is not None
        if related is not None:
            ratios = np.exp(np.minimum(related - SAME_TOPIC, 3))
            lines[2] = np.log(STRAY_SHARE + (1 - STRAY_SHARE) * ratios)
        lines[3] = self._count + np.arange(sizes.shape[1])
        self._count += sizes.shape[1]
        # Blank lines and separators come at intervals, and would so speak for a shift.
        if not (is_text := sizes.max(axis=0) > size_codes(np.array(LONGEST_SEPARATOR))).all():
            lines = lines[:, is_text]
        self._lines = np.hstack([self._lines, lines])
        # The last window is the longer for it, and never too short to measure.
        while self._lines.shape[1] >= 2 * WINDOW:
            self._advance(self._lines[:, : WINDOW + 2 * REACH])
            self._lines = self._lines[:, WINDOW:]

    def finish(self) -> list[Drift]:
        if self._lines.shape[1] > REACH:
            self._advance(np.pad(self._lines, ((0, 0), (0, REACH))))
        return [
            Drift(start, end, state - REACH if state <= 2 * REACH else None)
            for state, start, end in reversed(self._course.path(self._count))
            if state != REACH and start < end
        ]

    def _advance(self, window: NDArray[np.float64]) -> None:
        own = window[:, REACH:-REACH]
        # Only how a line differs from its neighbours can tell them apart, and in a corpus that is
        # sorted by length, nothing can.
        sizes = window[:2] - np.pad(_running_means(own[:2]), ((0, 0), (REACH, REACH)), "edge")
        variances = sizes[:, REACH:-REACH].var(axis=1, keepdims=True) + 1e-4
        # Of the logarithm of a translation's size, given the original's.
        usual_variance = 0.025 + np.exp(-own[:2].mean(dtype=float))
        correlation = np.clip(1 - usual_variance / (2 * variances.min()), 0, 0.95)
        source, target = (sizes / np.sqrt(variances)).astype(np.float32)
        self._course.advance(
            source[REACH:-REACH],
            target,
            own[2].astype(np.float32) if self._has_evidence else None,
            own[3].astype(np.int64),
            correlation,
        )


def _running_means(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    padded = np.pad(sizes, ((0, 0), (NEIGHBOURS + 1, NEIGHBOURS)), "symmetric")
    sums, width = padded.cumsum(axis=1, dtype=float), 2 * NEIGHBOURS + 1
    return (sums[:, width:] - sums[:, :-width]) / width
