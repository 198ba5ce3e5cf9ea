"""What rows of attention weights look like. Arrays end in (queries, keys), without padding."""

from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STATISTICS = ("entropy", "argmax_probability", "argmax_distance", "abs_argmax_distance")


def row_statistics(weights: Floats) -> dict[str, Floats]:
    """Each statistic's value for each query. The argmax is the first of equal maxima."""
    logarithms = np.log(weights, out=np.zeros_like(weights), where=weights > 0)
    distance = (weights.argmax(-1) - np.arange(weights.shape[-2])).astype(np.float64)
    values = (0 - (weights * logarithms).sum(-1), weights.max(-1), distance, np.abs(distance))
    return dict(zip(STATISTICS, values, strict=True))


@dataclass
class Moments:
    """The running mean and variance along the last axis of what is added."""

    count: int = 0
    mean: Floats = field(default_factory=lambda: np.zeros(()))
    _squares: Floats = field(default_factory=lambda: np.zeros(()))

    def add(self, values: Floats) -> None:
        # Chan's merge, which does not cancel as a difference of raw sums would.
        added = values.shape[-1]
        shift = values.mean(-1) - self.mean
        share = added / (self.count + added)
        self._squares = self._squares + values.var(-1) * added + shift**2 * self.count * share
        self.mean = self.mean + shift * share
        self.count += added

    @property
    def variance(self) -> Floats:
        return self._squares / self.count


def off_diagonal_share(weights: Floats, threshold: int) -> Fraction:
    """The share of all rows whose argmax is at least `threshold` from the diagonal.

    The diagonal is at round(query * keys / queries), with a half going to the even neighbour.
    """
    queries, keys = weights.shape[-2:]
    diagonal = np.round(np.arange(queries) * keys / queries)
    off = np.abs(weights.argmax(-1) - diagonal) >= threshold
    return Fraction(int(off.sum()), off.size)


def bin_sentences(shares: dict[int, Fraction], bins: int) -> list[list[int]]:
    """The sentences in each of `bins` equal ranges of shares. A share on an edge goes upwards."""
    members: list[list[int]] = [[] for _ in range(bins)]
    for sentence, share in sorted(shares.items()):
        members[min(int(share * bins), bins - 1)].append(sentence)
    return members
