"""One look at a corpus as it was read: where its sides are out of step, and a sample of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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


@dataclass
class CheckupSummary:
    drawn: list[Drawn] = field(default_factory=list)
    # Of each block of pairs, by side and line.
    sizes: list[NDArray[np.uint8]] = field(default_factory=list)


@dataclass(frozen=True)
class CheckupStage(Stage[Checkup]):
    name = "check"
    numbered = True
    chunk_size = 4 << 20

    def load(self) -> Worker:
        sampler = PairSampler(SAMPLE, 0)

        def look(block: Block, summary: CheckupSummary) -> Sequence[bytes]:
            summary.drawn += sampler.draw(block, sizes := line_sizes(block.texts))
            if len(block.texts) == 2:
                summary.sizes.append(size_codes(sizes))
            return []

        return GatheringWorker(look, CheckupSummary)

    def new_total(self) -> Checkup:
        return Checkup(PairSample(SAMPLE), DriftFinder())

    def merge(self, total: Checkup, summary: CheckupSummary) -> None:
        total.sample.add(summary.drawn)
        for sizes in summary.sizes:
            total.drift.add(sizes)
