"""A seeded sample of distinct pairs: those whose text has the lowest hashes.

So it is the same for any chunks and in any order of the lines, and takes one pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.text.cleaning.duplicates import fingerprints_of
from preproc.text.cleaning.ranking import FINGERPRINT
from preproc.text.draws import stream_of
from preproc.text.selection import lines_at

# A longer side is no sentence, and one such pair could fill the sample.
LONGEST_SIDE = 16 << 10
NO_BAR = 2**64 - 1


class SampledPair(NamedTuple):
    # Of its first copy, from 0.
    line: int
    sides: tuple[bytes, ...]


@dataclass
class PairSample:
    most_pairs: int
    most_bytes: int
    # By hash.
    pairs: dict[int, SampledPair] = field(default_factory=dict)
    # No pair with a higher hash can get in.
    bar: int = NO_BAR
    _added_bytes: int = 0

    def add(self, later: dict[int, SampledPair]) -> None:
        for key, pair in later.items():
            if key <= self.bar and self.pairs.setdefault(key, pair) is pair:
                self._added_bytes += sum(map(len, pair.sides))
        if 4 * len(self.pairs) > 5 * self.most_pairs or 4 * self._added_bytes > self.most_bytes:
            self._prune()

    def in_order(self) -> list[SampledPair]:
        """Each start of the list is a random sample too."""
        self._prune()
        return [*self.pairs.values()]

    def _prune(self) -> None:
        keys = sorted(self.pairs)
        sizes = np.cumsum([sum(map(len, self.pairs[key].sides)) for key in keys])
        fitting = min(int(sizes.searchsorted(self.most_bytes, "right")), self.most_pairs)
        if fitting < len(keys):
            self.bar = keys[fitting] - 1
        self.pairs, self._added_bytes = {key: self.pairs[key] for key in keys[:fitting]}, 0


class PairSampler:
    """One worker's. It passes on no pair that its own earlier ones would push out."""

    def __init__(self, size: int, seed: int) -> None:
        self._size = size
        self._salt = np.uint64(stream_of(seed, 0))
        self._lowest: NDArray[np.uint64] = np.zeros(0, np.uint64)

    def draw(self, block: Block) -> dict[int, SampledPair]:
        keys = np.frombuffer(fingerprints_of(block.texts, True), FINGERPRINT)["key"] ^ self._salt
        keys *= np.uint64(0x9E3779B97F4A7C15)
        bar = self._lowest[-1] if len(self._lowest) == self._size else np.uint64(NO_BAR)
        drawn: dict[int, SampledPair] = {}
        places = np.flatnonzero(keys <= bar)
        for place, sides in lines_at(block.texts, places.tolist(), block.lines).items():
            if all(0 < len(side) <= LONGEST_SIDE for side in sides):
                drawn.setdefault(int(keys[place]), SampledPair(block.first_line + place, sides))
        if drawn:
            both = np.sort(np.append(self._lowest, np.fromiter(drawn, np.uint64)), kind="stable")
            self._lowest = both[np.append(True, both[1:] != both[:-1])][: self._size]
        return drawn


@dataclass(frozen=True)
class SampleStage(Stage[PairSample]):
    name = "sample"

    most_pairs: int
    most_bytes: int
    seed: int

    def load(self) -> Worker:
        sampler = PairSampler(self.most_pairs, self.seed)

        def draw(block: Block, drawn: dict[int, SampledPair]) -> Sequence[bytes]:
            for key, pair in sampler.draw(block).items():
                drawn.setdefault(key, pair)
            return []

        return GatheringWorker(draw, dict)

    def new_total(self) -> PairSample:
        return PairSample(self.most_pairs, self.most_bytes)

    def merge(self, total: PairSample, summary: dict[int, SampledPair]) -> None:
        total.add(summary)
