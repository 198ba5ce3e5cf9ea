"""The stage that checks a corpus as it was read: it draws a sample, and finds misaligned runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.stages.sample import Drawn, PairSample, PairSampler, SampleSize, line_sizes
from preproc.text.cleaning.checks.drift import DriftFinder, size_codes

SAMPLE = SampleSize(400, 1 << 20)


class Checkup(NamedTuple):
    sample: PairSample
    drift: DriftFinder


# For each block: its drawn pairs, and the `size_codes` of its lines by side.
CheckupSummary = list[tuple[list[Drawn], NDArray[np.uint8]]]


@dataclass(frozen=True)
class CheckupStage(Stage[Checkup]):
    name = "check"
    numbered = True
    chunk_size = 4 << 20

    def load(self) -> Worker:
        sampler = PairSampler(SAMPLE, 0)

        def look(block: Block, summary: CheckupSummary) -> Sequence[bytes]:
            sizes = line_sizes(block.texts)
            summary.append((sampler.draw(block, sizes), size_codes(sizes)))
            return []

        return GatheringWorker(look, list)

    def new_total(self) -> Checkup:
        return Checkup(PairSample(SAMPLE), DriftFinder())

    def merge(self, total: Checkup, summary: CheckupSummary) -> None:
        total.sample.add([part for drawn, _ in summary for part in drawn])
        for _, sizes in summary:
            if len(sizes) == 2:
                total.drift.add(sizes)
