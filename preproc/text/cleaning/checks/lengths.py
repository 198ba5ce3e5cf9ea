"""Histograms of line lengths and of length ratios. Words end at any whitespace."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import add

from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

LONGEST = 256
# Bins of equal width on a log scale from about 1/8 to 8, with 1 in the middle of one.
RATIO_EDGES = tuple(2 ** ((step + 0.5) / 4) for step in range(-13, 13))


@dataclass
class Lengths:
    # For each side, how many lines have 0, 1, ... words. The last bin counts all longer lines.
    histograms: list[list[int]]
    # Bin i counts source/target from RATIO_EDGES[i - 1] to RATIO_EDGES[i], if neither is empty.
    ratios: list[int]

    @classmethod
    def empty(cls, sides: int) -> "Lengths":
        histograms = [[0] * (LONGEST + 1) for _ in range(sides)]
        return cls(histograms, [0] * (len(RATIO_EDGES) + 1))

    def add(self, other: "Lengths") -> None:
        for mine, theirs in zip(self._rows(), other._rows(), strict=True):
            mine[:] = map(add, mine, theirs)

    def _rows(self) -> list[list[int]]:
        return [*self.histograms, self.ratios]


def measure(texts: Sequence[bytes]) -> Lengths:
    """The histograms of a block, given its one or two sides."""
    if uses_kernels():
        from preproc.text.cleaning import _judge

        return Lengths(*_judge.measure(texts, LONGEST, RATIO_EDGES))
    lengths = Lengths.empty(len(texts))
    sides = [[len(line.split()) for line in split_lines(text)] for text in texts]
    for histogram, side in zip(lengths.histograms, sides, strict=True):
        for words in side:
            histogram[min(words, LONGEST)] += 1
    for pair in zip(*sides, strict=True):
        if len(pair) == 2 and all(pair):
            lengths.ratios[bisect_right(RATIO_EDGES, pair[0] / pair[1])] += 1
    return lengths
