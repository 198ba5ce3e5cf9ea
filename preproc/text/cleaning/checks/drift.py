"""Finding where the sides of a corpus are out of step.

One pair says little, but in a run of them the sizes of the lines show which belong together.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The largest shift, in lines, that is recognized. A larger one counts as unrelated text.
REACH = 8
# The evidence, in nats, that a stretch must gain for each of its two ends.
CHANGE_COST = 16
# The sizes' variance is estimated per WINDOW lines, and their mean from NEIGHBOURS on each side.
WINDOW, NEIGHBOURS = 4096, 32
# The resolution of `size_codes`.
CODES_PER_NAT = 24
# A pair whose sides have at most this many bytes is taken for a separator, and skipped.
LONGEST_SEPARATOR = 5
# The share of unrelated pairs that a stretch may have and still be in step.
STRAY_SHARE = 0.4
# The evidence that a line has for its neighbour's translation, which shares its names and topic.
SAME_TOPIC = 1
# A shorter stretch is not worth a warning. A noisy corpus has runs of unrelated pairs by chance.
FEWEST_SHIFTED, FEWEST_UNRELATED = 10, 50
# The most warnings for one corpus.
MOST_DESCRIBED = 3


class Drift(NamedTuple):
    """A stretch that is out of step: the lines from `start` to before `end`, counted from 0."""

    start: int
    end: int
    # Source line N goes with target line N + shift. None if no such line is near.
    shift: int | None


def describe_drifts(
    drifts: Sequence[Drift], sides: Sequence[str], place_of: Callable[[int], str]
) -> Iterator[tuple[Drift, str]]:
    """Yield the first few long drifts, each with a text that continues "the sides ...".

    `sides` names the two sides, and `place_of` a line, as "line 5".
    It is called with rising line numbers.
    """
    notable = [
        drift
        for drift in drifts
        if drift.end - drift.start >= (FEWEST_UNRELATED if drift.shift is None else FEWEST_SHIFTED)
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
            lost = sum(later.end - later.start for later in rest)
            text += f"; {len(rest):,} more such stretches follow, of {lost:,} lines"
        yield drift, text


def size_codes(sizes: NDArray[Any]) -> NDArray[np.uint8]:
    """A line's size on a log scale, in a byte."""
    return np.minimum(np.rint(np.log(sizes + 2.0) * CODES_PER_NAT), 255).astype(np.uint8)


class DriftFinder:
    """Finds a corpus's drifts. The result does not depend on how `add` gets the lines in pieces."""

    def __init__(self) -> None:
        from preproc.text.cleaning.checks._drift import Course

        self._course = Course(CHANGE_COST)
        # A column for each line that awaits `_advance`, and for the REACH lines before those. The
        # rows are the two sizes, the scorer's evidence and the line number.
        self._lines = np.zeros((4, REACH))
        self._has_evidence, self._count = False, 0

    def add(self, sizes: NDArray[np.uint8], related: NDArray[Any] | None = None) -> None:
        """Add lines. `sizes` has their `size_codes`, in a row for each side.

        `related` is the scorer's evidence, in nats, that each pair's sides belong together.
        """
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
        # A window's worth stays behind, so that the last window is never too short to measure.
        while self._lines.shape[1] >= 2 * WINDOW:
            self._advance(self._lines[:, : WINDOW + 2 * REACH])
            self._lines = self._lines[:, WINDOW:]

    def finish(self) -> list[Drift]:
        """The drifts of the whole corpus, in order."""
        if self._lines.shape[1] > REACH:
            self._advance(np.pad(self._lines, ((0, 0), (0, REACH))))
        return [
            Drift(start, end, state - REACH if state <= 2 * REACH else None)
            for state, start, end in reversed(self._course.path(self._count))
            if state != REACH and start < end
        ]

    def _advance(self, window: NDArray[np.float64]) -> None:
        """Run the search over the window's lines. The REACH lines at each end are only context."""
        inner = window[:, REACH:-REACH]
        # Only how a line differs from its neighbours can tell them apart, and in a corpus that is
        # sorted by length, nothing can.
        sizes = window[:2] - np.pad(_running_means(inner[:2]), ((0, 0), (REACH, REACH)), "edge")
        variances = sizes[:, REACH:-REACH].var(axis=1, keepdims=True) + 1e-4
        # The variance of a translation's log size, given the original's size.
        usual_variance = 0.025 + np.exp(-inner[:2].mean(dtype=float))
        correlation = np.clip(1 - usual_variance / (2 * variances.min()), 0, 0.95)
        source, target = (sizes / np.sqrt(variances)).astype(np.float32)
        self._course.advance(
            source[REACH:-REACH],
            target,
            inner[2].astype(np.float32) if self._has_evidence else None,
            inner[3].astype(np.int64),
            correlation,
        )


def _running_means(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    padded = np.pad(sizes, ((0, 0), (NEIGHBOURS + 1, NEIGHBOURS)), "symmetric")
    sums, width = padded.cumsum(axis=1, dtype=float), 2 * NEIGHBOURS + 1
    return (sums[:, width:] - sums[:, :-width]) / width
