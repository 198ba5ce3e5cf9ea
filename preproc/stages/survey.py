"""Measuring a finished split: its lengths, and which lines of other splits it holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.text.cleaning.lengths import Lengths, measure


@dataclass
class Survey:
    lengths: Lengths
    # For each side, the sought lines that it holds.
    found: list[set[bytes]]


@dataclass(frozen=True)
class SurveyStage(Stage[Survey]):
    # A block of lines for each input.
    sought: tuple[bytes, ...]
    native: bool

    @property
    def name(self) -> str:
        return "measure"

    @property
    def chunk_size(self) -> int:
        return 16 << 20

    def load(self) -> Worker:
        return _SurveyWorker(self)

    def new_total(self) -> Survey:
        return Survey(Lengths.empty(len(self.sought)), [set() for _ in self.sought])

    def merge(self, total: Survey, summary: Survey, outputs: Sequence[Bytes]) -> Sequence[Bytes]:
        total.lengths.add(summary.lengths)
        for found, more in zip(total.found, summary.found, strict=True):
            found |= more
        return outputs


class _SurveyWorker(Worker):
    def __init__(self, stage: SurveyStage) -> None:
        self._stage = stage
        self._sought = [set(block.split(b"\n")) - {b""} for block in stage.sought]
        self._survey = stage.new_total()

    def process(self, block: Block) -> Sequence[bytes]:
        self._survey.lengths.add(measure(block.texts, self._stage.native))
        for text, sought, found in zip(block.texts, self._sought, self._survey.found, strict=True):
            if sought:
                found |= sought.intersection(text.split(b"\n"))
        return []

    def summarize(self) -> Survey:
        survey, self._survey = self._survey, self._stage.new_total()
        return survey
