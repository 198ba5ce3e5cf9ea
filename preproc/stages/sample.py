"""A seeded sample of distinct pairs: those whose text has the lowest hashes.

Such a sample takes one pass, and depends neither on the chunks nor on the order of the lines. The
cutoff is the highest hash that could still get in. It falls as more pairs are seen.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.stages.ranking import FINGERPRINT
from preproc.text.cleaning.checks.drift import DriftFinder, size_codes
from preproc.text.draws import GOLDEN, stream_of
from preproc.text.selection import select_lines

# A longer side is no sentence, and one such pair could fill the sample.
LONGEST_SIDE = 16 << 10
NO_CUTOFF = np.uint64(2**64 - 1)
# A pair's hash, its line number from 0, and its size in bytes.
ENTRY = np.dtype([("key", "u8"), ("line", "i8"), ("size", "i8")])


class Drawn(NamedTuple):
    """Pairs that may belong to the sample, with an ENTRY for each."""

    entries: NDArray[np.void]
    # Each pair's sides, without line ends.
    pairs: list[tuple[bytes, ...]]


# What a worker sends for a chunk: its drawn pairs, and the `size_codes` of each block.
Summary = tuple[list[Drawn], list[NDArray[np.uint8]]]


class SampleSize(NamedTuple):
    """The most pairs and the most bytes that a sample may have."""

    pairs: int
    bytes: int


@dataclass
class PairSample:
    """A sample that grows by `Drawn` parts, which must come in input order."""

    size: SampleSize
    cutoff: np.uint64 = NO_CUTOFF
    _parts: list[Drawn] = field(default_factory=list)

    def add(self, later: Sequence[Drawn]) -> None:
        self._parts += later
        pairs = sum(len(part.pairs) for part in self._parts)
        size = sum(part.entries["size"].sum() for part in self._parts)
        # Trimming costs a sort, so it waits until a quarter is to be gained.
        if pairs > 1.25 * self.size.pairs or size > 1.25 * self.size.bytes or len(self._parts) > 99:
            self.in_order()

    def in_order(self) -> Drawn:
        """The sample by rising hash, so that any prefix of it is random too.

        A pair that the text repeats has the number of its first line.
        """
        entries = np.concatenate([np.zeros(0, ENTRY), *(part.entries for part in self._parts)])
        pairs = [*chain.from_iterable(part.pairs for part in self._parts)]
        keys, firsts = np.unique(entries["key"], return_index=True)
        within_bytes = entries["size"][firsts].cumsum().searchsorted(self.size.bytes, "right")
        if (fitting := min(int(within_bytes), self.size.pairs)) < len(keys):
            self.cutoff = min(self.cutoff, keys[fitting] - np.uint64(1))
        places = firsts[keys <= self.cutoff]
        self._parts = [Drawn(entries[places], [*map(pairs.__getitem__, places.tolist())])]
        return self._parts[0]


@dataclass(frozen=True)
class SampleStage(Stage[tuple[PairSample, DriftFinder]]):
    """Draws the sample. If `finds_drifts`, it also finds where the two sides are out of step."""

    name = "sample"
    numbered = True
    chunk_size = 4 << 20

    size: SampleSize
    seed: int
    finds_drifts: bool = False

    def load(self) -> Worker:
        # Both engines use the kernel's hash, so that they draw the same sample.
        from preproc.text.cleaning._duplicates import fingerprints_of

        salt = np.uint64(stream_of(self.seed, 0))
        # The worker's own sample, without the texts. With its cutoff, few pairs need to be sent.
        sent = PairSample(self.size)

        def process(block: Block, summary: Summary) -> Sequence[bytes]:
            drawn, codes = summary
            ends = [np.flatnonzero(np.frombuffer(text, "u1") == ord("\n")) for text in block.texts]
            sizes = np.diff(ends, prepend=-1) - 1
            if self.finds_drifts and len(sizes) == 2:
                codes.append(size_codes(sizes))
            hashes = np.frombuffer(fingerprints_of(block.texts), FINGERPRINT)["key"]
            drawn += _draw(block, (hashes ^ salt) * np.uint64(GOLDEN), sizes, sent)
            return []

        return GatheringWorker(process, lambda: ([], []))

    def new_total(self) -> tuple[PairSample, DriftFinder]:
        return PairSample(self.size), DriftFinder()

    def merge(self, total: tuple[PairSample, DriftFinder], summary: Summary) -> None:
        (sample, finder), (drawn, codes) = total, summary
        sample.add(drawn)
        for block_codes in codes:
            finder.add(block_codes)


def _draw(
    block: Block, keys: NDArray[np.uint64], sizes: NDArray[np.intp], sent: PairSample
) -> list[Drawn]:
    """The block's pairs that get into `sent`, given their hashes and each side's sizes."""
    chosen = (keys <= sent.cutoff) & (sizes.min(axis=0) > 0) & (sizes.max(axis=0) <= LONGEST_SIDE)
    if not (count := np.count_nonzero(chosen)):
        return []
    entries = np.zeros(count, ENTRY)
    entries["key"], entries["size"] = keys[chosen], sizes[:, chosen].sum(axis=0)
    entries["line"] = block.first_line + np.flatnonzero(chosen)
    sent.add([Drawn(entries, [()] * count)])
    chosen &= keys <= sent.cutoff  # which may just have fallen
    sides = (select_lines(text, chosen.tobytes(), 1).split(b"\n") for text in block.texts)
    return [Drawn(entries[entries["key"] <= sent.cutoff], [*zip(*sides, strict=True)][:-1])]
