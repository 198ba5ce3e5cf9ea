"""A limit's measured values, prepared for its chart: round bins, and other limits to consider."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np

from preproc.text.cleaning.checks.review import LARGEST
from preproc.text.cleaning.options import NUMBER, Limit

MOST_BINS = 50
# This share of the values may lie outside the chart, at each end.
OUTLIERS = 0.002
# The alternative limits would drop about these shares of the pairs.
SHARES = 0.0001, 0.001, 0.01, 0.03, 0.1, 0.3
# The alternative limits for values between 0 and 1.
TENTHS = [tenth / 10 for tenth in range(1, 10)]

# Values with their counts, as a `Review` rounds them.
Histogram = Sequence[tuple[float, int]]


class Distribution:
    """The values that one limit measured, from a histogram for each corpus."""

    def __init__(self, limit: Limit, corpora: Sequence[Histogram]) -> None:
        self._limit = limit
        self._corpora = [np.array(histogram, float).reshape(-1, 2).T for histogram in corpora]
        values, counts = np.hstack([np.array([[limit.value], [0]]), *self._corpora])
        order = np.argsort(values)
        self._values, self._counts = values[order], counts[order]
        self._low = min(self._quantile(OUTLIERS), limit.value)
        self._high = max(self._quantile(1 - OUTLIERS), limit.value)
        # A plain NUMBER, such as a score, may be on any scale, so there the values must tell.
        scale, is_open = limit.scale, limit.scale == NUMBER
        self._is_whole = (scale.is_whole or is_open) and bool((self._values % 1 == 0).all())
        is_wide = is_open and not self._is_whole and self._high - self._low > 0.2
        is_within = 0 <= self._values[0] <= self._values[-1] <= 1
        self._is_share = is_within and (is_wide or (scale.least, scale.most) == (0, 1))

    def lines(self) -> list[int]:
        """How many pairs were measured in each corpus."""
        return [int(counts.sum()) for _, counts in self._corpora]

    def beyond(self, value: float) -> list[int]:
        """How many pairs of each corpus a limit at `value` would drop. Exact up to three digits."""
        other = self._limit._replace(value=value)
        return [int(counts[other.excess(values) > 0].sum()) for values, counts in self._corpora]

    def edges(self) -> list[float]:
        """Round edges for the bins, which cover most values and the limit."""
        if self._is_share:
            return [step / MOST_BINS for step in range(MOST_BINS + 1)]
        low, high = self._low, self._high
        # No finer than the values are known, and with room for a bin beyond the limit.
        finest = 1 if self._is_whole else max(abs(low), abs(high)) / 1000 or 1
        least_width = max((high - low) / (MOST_BINS - 3), finest)
        power = 10.0 ** floor(log10(least_width))
        width = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least_width)
        needs_bin_below = self._is_whole == self._limit.is_upper or low == self._limit.value
        first = floor(low / width) - needs_bin_below
        return [float(f"{step * width:.6g}") for step in range(first, ceil(high / width) + 2)]

    def histogram(self, edges: Sequence[float]) -> list[int]:
        """The count in each bin. A value on an edge lies on the side that a limit would keep."""
        bins = np.searchsorted(edges, self._values, "left" if self._limit.is_upper else "right")
        counts = np.bincount((bins - 1).clip(0, len(edges) - 2), self._counts, len(edges) - 1)
        return [*map(int, counts)]

    def alternatives(self) -> list[float]:
        """The limit and other values for it, ascending. No two would drop equally many pairs."""
        shares = [1 - share for share in SHARES] if self._limit.is_upper else SHARES
        digits = 2 if self._high - self._low > abs(self._high) / 10 else 3
        quantiles = [float(f"{self._quantile(share):.{digits}g}") for share in shares]
        values = TENTHS if self._is_share else quantiles
        current = self._limit.value
        nearest_last = sorted(values, key=lambda value: -abs(value - current))
        by_drops = {sum(self.beyond(value)): value for value in (*nearest_last, current)}
        return sorted(by_drops.values())

    def _quantile(self, share: float) -> float:
        """The value below which this share of the finite values lies."""
        totals = (self._counts * (abs(self._values) < LARGEST)).cumsum()
        if not totals[-1]:
            return self._limit.value
        return float(self._values[totals.searchsorted(share * totals[-1])])
