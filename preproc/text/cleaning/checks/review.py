"""What a report shows of a limit: a histogram of the measure, and examples on both sides of it.

The result is the same however the text was cut into blocks.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning.filter import KEPT, Pairs
from preproc.text.cleaning.options import Limit
from preproc.text.cleaning.rejections import EXAMPLE_CHARACTERS, shortened
from preproc.text.corpus_ranges import CorpusPart
from preproc.text.selection import lines_at

# How examples are drawn.
NEAR, RANDOM = "near", "random"
# How many examples each way of drawing gives on each side of a limit. The corpora share them,
# but each corpus has at least one.
EXAMPLES = 4
# Larger values are clipped to this one, as JSON has no infinity.
LARGEST = 1e12


class Group(NamedTuple):
    """Examples that compete for the same few places in the report."""

    limit: Limit
    corpus: int
    is_beyond: bool
    draw: str


@dataclass
class DrawnLine:
    """An example: a pair with its measure."""

    # The lines of the lowest rank in a group are shown.
    rank: float
    # The line's number in the filter's input, from 0.
    line: int
    value: float
    texts: list[str]
    verdict: int


@dataclass
class LimitReview:
    """One limit's review, as it is stored. `histograms` and `beyond` have one item per corpus."""

    limit: Limit
    # The places of the measured corpora in their split.
    corpora: list[int]
    histograms: list[list[tuple[float, int]]]
    beyond: list[int]
    # Each example, after how it was drawn: NEAR or RANDOM.
    examples: list[tuple[str, DrawnLine]]


@dataclass
class Review:
    """The histograms and examples of all limits, for a chunk or for the whole input."""

    # The number of examples in each group.
    size: int
    # By limit and corpus: the number of pairs with each value. Values are rounded to three digits,
    # away from what the limit allows, so that this tells what any limit of three digits would drop.
    histograms: dict[tuple[Limit, int], Counter[float]] = field(default_factory=dict)
    # By limit and corpus: the number of pairs beyond the limit.
    beyond: Counter[tuple[Limit, int]] = field(default_factory=Counter)
    examples: dict[Group, list[DrawnLine]] = field(default_factory=dict)

    @classmethod
    def of_corpora(cls, corpora: int) -> "Review":
        """An empty review for a step that applies to so many corpora."""
        return cls(ceil(EXAMPLES / corpora))

    def add(self, other: "Review") -> None:
        for key, histogram in other.histograms.items():
            self.histograms.setdefault(key, Counter()).update(histogram)
        self.beyond.update(other.beyond)
        for group, candidates in other.examples.items():
            self.offer(group, candidates)

    def offer(self, group: Group, candidates: Sequence[DrawnLine]) -> None:
        """Keep the best-ranked of the group's examples and these candidates."""
        both = [*self.examples.get(group, ()), *candidates]
        self.examples[group] = sorted(both, key=lambda drawn: (drawn.rank, drawn.line))[: self.size]

    def by_limit(self) -> list[LimitReview]:
        """The finished review, in the form that is stored."""
        reviews = []
        for limit in dict.fromkeys(limit for limit, _ in self.histograms):
            corpora = sorted(corpus for other, corpus in self.histograms if other == limit)
            histograms = [sorted(self.histograms[limit, corpus].items()) for corpus in corpora]
            # A line that is near the limit may be drawn at random too.
            drawn = {
                example.line: (group.draw, example)
                for group in sorted(self.examples, key=lambda group: group.draw == NEAR)
                for example in self.examples[group]
                if group.limit == limit
            }
            beyond = [self.beyond[limit, corpus] for corpus in corpora]
            examples = [drawn[line] for line in sorted(drawn)]
            reviews.append(LimitReview(limit, corpora, histograms, beyond, examples))
        return reviews

    def settle(self, verdicts: bytes | bytearray, first_line: int) -> None:
        """Give the examples their final verdicts. `verdicts` must cover the lines of them all."""
        for candidates in self.examples.values():
            for example in candidates:
                example.verdict = verdicts[example.line - first_line]

    def add_block(self, part: CorpusPart, pairs: Pairs, cutoffs: dict[Group, float]) -> None:
        """Add the measures of `pairs`, which are the judged lines of `part`.

        A worker keeps `cutoffs` between chunks, to skip lines that rank behind earlier examples.
        """
        chances = _chances(part.first_line, part.lines)
        is_kept, drawn = np.frombuffer(pairs.verdicts, np.uint8) == KEPT, []
        for limit, values in pairs.measures.items():
            excess, key = limit.excess(values.clip(-LARGEST, LARGEST)), (limit, part.corpus)
            self.histograms.setdefault(key, Counter()).update(_rounded(values, limit.is_upper))
            self.beyond[key] += int(np.count_nonzero(is_beyond := excess > 0))
            ranks = {NEAR: abs(excess) + 1e-9 * chances, RANDOM: chances}
            for is_dropped, members in (True, is_beyond), (False, is_kept & (excess <= 0)):
                for draw, rank in ranks.items():
                    group = Group(*key, is_dropped, draw)
                    best = np.flatnonzero(members & (rank <= cutoffs.get(group, inf)))
                    best = best[np.argsort(rank[best], kind="stable")[: self.size]].tolist()
                    if len(best) == self.size:
                        cutoffs[group] = rank[best[-1]]
                    drawn += [(group, at, float(rank[at]), float(values[at])) for at in best]
        texts = lines_at(pairs.sides, [at for _, at, _, _ in drawn], part.lines)
        for group, at, line_rank, value in drawn:
            shown = [shortened(side.decode(), EXAMPLE_CHARACTERS) for side in texts[at]]
            value = min(max(value, -LARGEST), LARGEST)
            example = DrawnLine(line_rank, part.first_line + at, value, shown, pairs.verdicts[at])
            self.offer(group, [example])


def _chances(first_line: int, lines: int) -> NDArray[np.float64]:
    """A pseudo-random number from 0 to 1 for each line, which depends only on its number."""
    bits = np.arange(first_line + 1, first_line + 1 + lines, dtype=np.uint64)
    for _ in range(2):
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits ^= bits >> np.uint64(32)
    return bits / 2.0**64


@cache
def _grid() -> NDArray[np.float64]:
    """0, and all numbers of three significant digits and a size from 1 / LARGEST to LARGEST."""
    digits = np.arange(100.0, 1000)
    scaled = [digits / 10**-power if power < 0 else digits * 10**power for power in range(-14, 10)]
    positive = np.concatenate([*scaled, [LARGEST]])
    return np.concatenate([-positive[::-1], [0], positive])


def _rounded(values: NDArray[np.float64], upwards: bool) -> dict[float, int]:
    """Count the values after rounding them up or down to the grid. NaN is left out."""
    distinct, counts = np.unique(values[values == values], return_counts=True)
    distinct, grid = distinct.clip(-LARGEST, LARGEST), _grid()
    cells = grid.searchsorted(distinct) if upwards else grid.searchsorted(distinct, "right") - 1
    cells, firsts = np.unique(cells, return_index=True)
    sums = np.add.reduceat(counts, firsts) if len(cells) else counts
    return dict(zip(grid[cells].tolist(), sums.tolist(), strict=True))
