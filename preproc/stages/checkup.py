"""One look at a corpus as it was read: where its sides are out of step, and a sample of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.stages.sample import PairSample, PairSampler, SampledPair
from preproc.text.cleaning.drift import DriftFinder, size_codes

SAMPLE_PAIRS, SAMPLE_BYTES = 400, 1 << 20


class Checkup(NamedTuple):
    sample: PairSample
    drift: DriftFinder


@dataclass
class CheckupSummary:
    drawn: dict[int, SampledPair] = field(default_factory=dict)
    # Of each block of pairs, by side and line.
    sizes: list[NDArray[np.uint8]] = field(default_factory=list)


@dataclass(frozen=True)
class CheckupStage(Stage[Checkup]):
    name = "check"
    numbered = True
    chunk_size = 4 << 20

    def load(self) -> Worker:
        sampler = PairSampler(SAMPLE_PAIRS, 0)

        def look(block: Block, summary: CheckupSummary) -> Sequence[bytes]:
            summary.drawn = sampler.draw(block) | summary.drawn
            if len(block.texts) == 2:
                summary.sizes.append(size_codes(np.array([*map(_line_bytes, block.texts)])))
            return []

        return GatheringWorker(look, CheckupSummary)

    def new_total(self) -> Checkup:
        return Checkup(PairSample(SAMPLE_PAIRS, SAMPLE_BYTES), DriftFinder())

    def merge(self, total: Checkup, summary: CheckupSummary) -> None:
        total.sample.add(summary.drawn)
        for sizes in summary.sizes:
            total.drift.add(sizes)


def _line_bytes(text: bytes) -> NDArray[np.intp]:
    return np.diff(np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")), prepend=-1) - 1
