"""A model of each side's main language, from the letter trigrams of the corpus.

The lines of a side that are not in its main language are its *strays*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The number of values of a trigram's hash, as in _tokens.pxd.
BUCKETS = 1 << 18
# The columns of a side's table: a trigram's log-probability in the main language, whether that
# lacks it, and its log-odds for the main language against the other side and against the strays.
LIKELIHOOD, RARE, AGAINST_OTHER_SIDE, AGAINST_STRAYS = range(4)
# Strays are first taken to be this share of the lines: the least likely ones.
FIRST_STRAYS = 0.25
# From then on, a stray's trigrams must favour the strays by this many nats each.
STRAY_MARGIN = 0.3
# How often the lines are sorted anew into main language and strays.
ROUNDS = 4
# The share of each model that is the mean of both, which bounds what one trigram can say.
BLEND = 0.02
# A `floor` for `log_odds`. Another topic differs in trigrams that are rarer than this, and another
# language in more common ones.
COMMON = 2e-4

Floats = NDArray[np.float64]


class Trigrams(NamedTuple):
    """The trigrams of many lines, as buckets in one array."""

    hashes: NDArray[np.uint32]
    # Where each line's trigrams start, and then where the last line's end.
    starts: NDArray[np.int64]

    def of_lines(self, chosen: NDArray[np.bool_]) -> "Trigrams":
        sizes = np.diff(self.starts)
        return Trigrams(self.hashes[np.repeat(chosen, sizes)], np.append(0, sizes[chosen].cumsum()))

    def counts(self, lines: NDArray[np.bool_]) -> Floats:
        """Each bucket's count in these lines, less one, so that no line vouches for itself."""
        hashes = self.hashes[np.repeat(lines, np.diff(self.starts))]
        return np.maximum(np.bincount(hashes, minlength=BUCKETS) - 1.0, 0)

    def means(self, table: Floats | NDArray[np.float32]) -> Floats:
        """Each line's mean of the table's entries, drawn towards 0 for a short line."""
        sizes = np.diff(self.starts)
        sums, has_any = np.zeros(len(sizes)), sizes > 0
        sums[has_any] = np.add.reduceat(table.take(self.hashes), self.starts[:-1][has_any])
        return sums / (sizes + 3)


def learn_tables(sides: Sequence[Trigrams]) -> NDArray[np.float32]:
    """The trigram tables, of shape (sides, buckets, columns)."""
    every = np.ones(len(sides[0].starts) - 1, bool)
    odds = log_odds(sides[0].counts(every), sides[1].counts(every))
    # Copies and swapped pairs would teach each side the other's language.
    in_language = [sides[0].means(odds) >= 0, sides[1].means(odds) <= 0]
    mains, strays = zip(*map(_main_and_strays, sides, in_language), strict=True)
    tables = np.zeros((2, BUCKETS, 4), np.float32)
    for table, main, other, stray in zip(tables, mains, mains[::-1], strays, strict=True):
        table[:, LIKELIHOOD], table[:, RARE] = _log_shares(main), main == 0
        table[:, AGAINST_OTHER_SIDE] = log_odds(main, other)
        table[:, AGAINST_STRAYS] = log_odds(main, stray, COMMON)
    return tables


def _main_and_strays(side: Trigrams, lines: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The trigram counts of the main language among these lines, and those of the strays.

    A third language that is common in the corpus looks likely too, until it is set apart.
    """
    counts = side.counts(lines)
    shares = _log_shares(counts)
    fit = side.means(shares - shares @ counts / max(counts.sum(), 1))
    is_stray = fit < np.quantile(fit[lines] if lines.any() else fit, FIRST_STRAYS)
    for _ in range(ROUNDS):
        main, strays = side.counts(lines & ~is_stray), side.counts(lines & is_stray)
        is_stray = side.means(log_odds(main, strays)) < -STRAY_MARGIN
        if 2 * (lines & is_stray).sum() > lines.sum():
            break
    return main, strays


def _log_shares(counts: Floats) -> Floats:
    return np.log((counts + 0.5) / (counts.sum() + 1000))


def log_odds(ours: Floats, theirs: Floats, floor: float = 0) -> Floats:
    """Each trigram's log-odds between two counts, each smoothed by 1,000 trigrams of their pool.

    A trigram whose share is well below `floor` gets log-odds near 0.
    """
    pooled = (ours + theirs + 0.1) / (ours.sum() + theirs.sum() + 1)
    one, other = ((counts + 1000 * pooled) / (counts.sum() + 1000) for counts in (ours, theirs))
    blend = BLEND * (one + other) + floor
    return np.log((one + blend) / (other + blend))
