"""A seeded sample of distinct pairs: those whose text has the lowest hashes.

So it is the same for any chunks and in any order of the lines, and takes one pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.text.cleaning.ranking import FINGERPRINT
from preproc.text.draws import GOLDEN, stream_of
from preproc.text.selection import select_lines

# A longer side is no sentence, and one such pair could fill the sample.
LONGEST_SIDE = 16 << 10
NO_BAR = np.uint64(2**64 - 1)
# Of a pair: its hash, the number of its line from 0, and its bytes.
ENTRY = np.dtype([("key", "u8"), ("line", "i8"), ("size", "i8")])


class Drawn(NamedTuple):
    entries: NDArray[np.void]
    # Each pair's sides, without line ends.
    pairs: list[tuple[bytes, ...]]


class SampleSize(NamedTuple):
    pairs: int
    bytes: int

    def lowest(self, entries: NDArray[np.void]) -> tuple[NDArray[np.intp], np.uint64]:
        """The places of those that fit, by their hashes, and the highest hash that ever could."""
        keys, firsts = np.unique(entries["key"], return_index=True)
        within = int(entries["size"][firsts].cumsum().searchsorted(self.bytes, "right"))
        fitting = min(within, self.pairs)
        return firsts[:fitting], keys[fitting] - np.uint64(1) if fitting < len(keys) else NO_BAR


@dataclass
class PairSample:
    size: SampleSize
    _parts: list[Drawn] = field(default_factory=list)
    _bar: np.uint64 = NO_BAR

    def add(self, later: Sequence[Drawn]) -> None:
        self._parts += later
        pairs = sum(len(part.pairs) for part in self._parts)
        size = sum(part.entries["size"].sum() for part in self._parts)
        if pairs > 1.25 * self.size.pairs or size > 1.25 * self.size.bytes or len(self._parts) > 99:
            self.in_order()

    def in_order(self) -> Drawn:
        """Each start of it is a random sample too. A repeated pair has its first line."""
        entries = np.concatenate([np.zeros(0, ENTRY), *(part.entries for part in self._parts)])
        pairs = [*chain.from_iterable(part.pairs for part in self._parts)]
        places, bar = self.size.lowest(entries)
        self._bar = min(self._bar, bar)
        places = places[entries["key"][places] <= self._bar]
        self._parts = [Drawn(entries[places], [*map(pairs.__getitem__, places.tolist())])]
        return self._parts[0]


def line_sizes(texts: Sequence[bytes]) -> NDArray[np.intp]:
    """In bytes, by side and line."""
    ends = [np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) for text in texts]
    return np.diff(ends, prepend=-1) - 1


class PairSampler:
    """One worker's. It passes on few pairs that its own earlier ones would push out."""

    def __init__(self, size: SampleSize, seed: int) -> None:
        self._size, self._salt = size, np.uint64(stream_of(seed, 0))
        self._entries = [np.zeros(0, ENTRY)]
        self._bar = NO_BAR

    def draw(self, block: Block, sizes: NDArray[np.intp]) -> list[Drawn]:
        """`sizes` are the lines' bytes, by side."""
        # Always the kernel's, so that both engines draw the same sample.
        from preproc.text.cleaning._duplicates import fingerprints_of

        keys = np.frombuffer(fingerprints_of(block.texts), FINGERPRINT)["key"] ^ self._salt
        keys *= np.uint64(GOLDEN)
        chosen = (keys <= self._bar) & (sizes.min(axis=0) > 0) & (sizes.max(axis=0) <= LONGEST_SIDE)
        if not (count := np.count_nonzero(chosen)):
            return []
        entries = np.zeros(count, ENTRY)
        entries["key"], entries["size"] = keys[chosen], sizes[:, chosen].sum(axis=0)
        entries["line"] = block.first_line + np.flatnonzero(chosen)
        self._entries.append(entries)
        if 4 * sum(map(len, self._entries[1:])) > len(self._entries[0]):
            places, bar = self._size.lowest(own := np.concatenate(self._entries))
            self._entries, self._bar = [own[places]], min(self._bar, bar)
            entries, chosen = entries[entries["key"] <= self._bar], chosen & (keys <= self._bar)
        sides = (select_lines(text, chosen.tobytes(), 1).split(b"\n") for text in block.texts)
        return [Drawn(entries, [*zip(*sides, strict=True)][:-1])]


@dataclass(frozen=True)
class SampleStage(Stage[PairSample]):
    name = "sample"

    size: SampleSize
    seed: int

    def load(self) -> Worker:
        sampler = PairSampler(self.size, self.seed)

        def draw(block: Block, drawn: list[Drawn]) -> Sequence[bytes]:
            drawn += sampler.draw(block, line_sizes(block.texts))
            return []

        return GatheringWorker(draw, list)

    def new_total(self) -> PairSample:
        return PairSample(self.size)

    def merge(self, total: PairSample, summary: list[Drawn]) -> None:
        total.add(summary)
