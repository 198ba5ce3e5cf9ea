"""The stage that measures a finished split: its lengths, and its overlap with other splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

LONGEST = 256
# Bins of equal width on a log scale from about 1/8 to 8, with 1 in the middle of one.
RATIO_EDGES = tuple(2 ** ((step + 0.5) / 4) for step in range(-13, 13))


@dataclass
class Survey:
    # For each side, how many lines have 0, 1, ... words. The last bin has those of LONGEST or more.
    lengths: NDArray[np.int64]
    # Bin i counts source/target from RATIO_EDGES[i - 1] to RATIO_EDGES[i], if neither is empty.
    ratios: NDArray[np.int64]
    # For each side, the sought lines that it holds.
    found: list[set[bytes]]

    def update(self, other: "Survey") -> None:
        self.lengths += other.lengths
        self.ratios += other.ratios
        for found, more in zip(self.found, other.found, strict=True):
            found |= more


@dataclass(frozen=True)
class SurveyStage(Stage[Survey]):
    name = "measure"
    chunk_size = 16 << 20

    # For each side, the lines to look for, as one block.
    sought: tuple[bytes, ...]

    def load(self) -> Worker:
        sought = [set(block.split(b"\n")) - {b""} for block in self.sought]

        def process(block: Block, survey: Survey) -> list[bytes]:
            found = [
                lines.intersection(text.split(b"\n")) if lines else set()
                for text, lines in zip(block.texts, sought, strict=True)
            ]
            lengths, ratios = map(np.array, histograms(block.texts))
            survey.update(Survey(lengths, ratios, found))
            return []

        return GatheringWorker(process, self.new_total)

    def new_total(self) -> Survey:
        lengths = np.zeros((len(self.sought), LONGEST + 1), int)
        return Survey(lengths, np.zeros(len(RATIO_EDGES) + 1, int), [set() for _ in self.sought])


def histograms(texts: Sequence[bytes]) -> tuple[list[list[int]], list[int]]:
    """A block's `lengths` and `ratios`, given its one or two sides. Words end at any whitespace."""
    if uses_kernels():
        from preproc.text.cleaning import _judge

        return _judge.measure(texts, LONGEST, RATIO_EDGES)
    words = np.array([[len(line.split()) for line in split_lines(text)] for text in texts], int)
    lengths = [np.bincount(side.clip(0, LONGEST), minlength=LONGEST + 1).tolist() for side in words]
    pairs = words[:, words.all(axis=0) & (len(texts) == 2)]
    bins = np.searchsorted(RATIO_EDGES, pairs[0] / pairs[-1], "right")
    return lengths, np.bincount(bins, minlength=len(RATIO_EDGES) + 1).tolist()
