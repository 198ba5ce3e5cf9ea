"""The stage that measures a finished split: its lengths, and its overlap with other splits."""

from dataclasses import dataclass

from preproc.engine.stage import Block, GatheringWorker, Stage, Worker
from preproc.text.cleaning.checks.lengths import Lengths, measure


@dataclass
class Survey:
    lengths: Lengths
    # For each side, the sought lines that it holds.
    found: list[set[bytes]]


@dataclass(frozen=True)
class SurveyStage(Stage[Survey]):
    name = "measure"
    chunk_size = 16 << 20

    # For each side, the lines to look for, as one block.
    sought: tuple[bytes, ...]

    def load(self) -> Worker:
        sought = [set(block.split(b"\n")) - {b""} for block in self.sought]

        def process(block: Block, survey: Survey) -> list[bytes]:
            survey.lengths.add(measure(block.texts))
            for text, lines, found in zip(block.texts, sought, survey.found, strict=True):
                if lines:
                    found |= lines.intersection(text.split(b"\n"))
            return []

        return GatheringWorker(process, self.new_total)

    def new_total(self) -> Survey:
        return Survey(Lengths.empty(len(self.sought)), [set() for _ in self.sought])

    def merge(self, total: Survey, summary: Survey) -> None:
        total.lengths.add(summary.lengths)
        for found, in_chunk in zip(total.found, summary.found, strict=True):
            found |= in_chunk
