"""Transforms over the sides of a corpus together, so that their lengths are checked."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.errors import LineError
from preproc.native.scan import count_lines
from preproc.stages.lines import LineStage
from preproc.text.selection import select_lines
from preproc.text.transform import Transform, TransformSpec
from preproc.text.vocabulary.counts import WordCounts


@dataclass(frozen=True)
class SelectionSpec(TransformSpec):
    """Takes lines by their numbers. It changes how many there are, so it needs a `SidesStage`."""

    name = "select"

    # Ascending, from 0.
    numbers: Sequence[int]
    # Whether those lines stay, or all others.
    keep: bool

    @property
    def numbered(self) -> bool:
        return True

    def load(self, native: bool) -> Transform:
        def select(text: bytes, first_line: int) -> bytes:
            marks = bytearray(count_lines(text))
            start = bisect_left(self.numbers, first_line)
            for number in self.numbers[start : bisect_left(self.numbers, first_line + len(marks))]:
                marks[number - first_line] = 1
            return select_lines(text, bytes(marks), int(self.keep), native)

        return select


@dataclass(frozen=True)
class SidesStage(Stage[list[WordCounts]]):
    """An output for each side. There is an input for each too, or one that they all read."""

    sides: tuple[LineStage, ...]

    @property
    def name(self) -> str:
        return " | ".join(spec.name for spec in self.sides[0].transforms) or "read"

    @property
    def numbered(self) -> bool:
        return any(side.numbered for side in self.sides)

    @property
    def aligned(self) -> bool:
        return not any(
            isinstance(spec, SelectionSpec) for side in self.sides for spec in side.transforms
        )

    @property
    def whole_chunks(self) -> bool:
        return any(side.whole_chunks for side in self.sides)

    @property
    def chunk_size(self) -> int:
        return sum(side.chunk_size for side in self.sides)

    def load(self) -> Worker:
        return _SidesWorker([side.load() for side in self.sides])

    def new_total(self) -> list[WordCounts]:
        return [side.new_total() for side in self.sides]

    def merge(
        self, total: list[WordCounts], summary: Any, outputs: Sequence[Bytes]
    ) -> Sequence[Bytes]:
        for side, counts, packed in zip(self.sides, total, summary, strict=True):
            side.merge(counts, packed, ())
        return outputs


class _SidesWorker(Worker):
    def __init__(self, workers: list[Worker]) -> None:
        self._workers = workers

    def process(self, block: Block) -> Sequence[bytes]:
        outputs: list[bytes] = []
        for index, worker in enumerate(self._workers):
            side = min(index, len(block.texts) - 1)
            try:
                outputs += worker.process(block._replace(texts=(block.texts[side],)))
            except LineError as error:
                raise LineError(error.index, error.problem, side) from None
        return outputs

    def summarize(self) -> list[Any]:
        return [worker.summarize() for worker in self._workers]
