"""The stage that applies transforms to each side in one pass, and can count the words it writes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from preproc.engine.options import RunOptions
from preproc.engine.resume import journals_beside
from preproc.engine.runner import run
from preproc.engine.stage import Block, Stage, Worker
from preproc.errors import LineError
from preproc.files.paths import StrPath
from preproc.native.choice import uses_kernels
from preproc.text.transform import Tally, TransformSpec, fuse
from preproc.text.vocabulary.counts import WordCounts, count_words, merged, new_counts


class LinePass(NamedTuple):
    """The transforms of one side, in order."""

    transforms: Sequence[TransformSpec]
    # Whether to count the words of the result.
    counts: bool = False


class LineTotal(NamedTuple):
    # Each side's word counts. They are empty for a side that does not count.
    counts: list[WordCounts]
    # What the transforms counted, such as repaired lines.
    tally: Tally


@dataclass(frozen=True)
class LineStage(Stage[LineTotal]):
    """Applies each side's transforms to its input. Given one input, all sides read that.

    If `writes`, each side has an output.
    """

    sides: Sequence[LinePass]
    writes: bool = True

    @property
    def name(self) -> str:
        names = " | ".join(spec.name for spec in self.sides[0].transforms)
        return names or ("read" if self.writes else "count")

    @property
    def numbered(self) -> bool:
        return any(spec.numbered for side in self.sides for spec in side.transforms)

    @property
    def aligned(self) -> bool:
        return all(spec.aligned for side in self.sides for spec in side.transforms)

    @property
    def whole_chunks(self) -> bool:
        return bool(self._asked_sizes())

    def _asked_sizes(self) -> list[int]:
        """The chunk sizes that slow transforms ask for."""
        return [
            spec.chunk_size for side in self.sides for spec in side.transforms if spec.chunk_size
        ]

    @property
    def chunk_size(self) -> int:
        if sizes := self._asked_sizes():
            return len(self.sides) * min(sizes)
        if not uses_kernels():
            return len(self.sides) * (256 << 10)
        # The parent merges each chunk's distinct words, which grow more slowly than the chunk.
        mebibytes = sum(4 if side.counts else 1 for side in self.sides) if self.writes else 32
        return mebibytes << 20

    def run_options(self, options: RunOptions) -> RunOptions:
        for spec in (spec for side in self.sides for spec in side.transforms):
            options = spec.run_options(options)
        return options

    def load(self) -> Worker:
        return _LineWorker(self)

    def new_total(self) -> LineTotal:
        counts = [new_counts() if side.counts else WordCounts() for side in self.sides]
        return LineTotal(counts, Tally())

    def merge(self, total: LineTotal, summary: tuple[list[Any], Tally]) -> None:
        for counts, packed in zip(total.counts, summary[0], strict=True):
            counts.add_packed(packed)
        total.tally.update(summary[1])


class _LineWorker(Worker):
    """Keeps its tables of words between chunks, and sends the parent their packed content."""

    def __init__(self, stage: LineStage) -> None:
        self._stage = stage
        self._counts, self._tally = stage.new_total()
        self._transforms = [fuse(side.transforms, self._tally) for side in stage.sides]

    def process(self, block: Block) -> Sequence[bytes]:
        outputs = []
        for index, side in enumerate(self._stage.sides):
            source = min(index, len(block.texts) - 1)
            try:
                outputs.append(self._transforms[index](block.texts[source], block.first_line))
            except LineError as error:
                raise LineError(error.index, error.problem, source) from None
            if side.counts:
                count_words(self._counts[index], outputs[-1])
        return outputs if self._stage.writes else []

    def summarize(self) -> tuple[list[Any], Tally]:
        summary = [counts.packed() for counts in self._counts], self._tally.copy()
        for counts in self._counts:
            counts.clear()
        self._tally.clear()
        return summary


@contextmanager
def counted(
    paths: Sequence[StrPath],
    options: RunOptions,
    leads_to: StrPath | None = None,
    *,
    after: Sequence[TransformSpec] = (),
) -> Iterator[list[WordCounts]]:
    """Yield each file's word counts, taken `after` these transforms.

    `leads_to` is the file that the caller makes from them. Until the `with` block ends, journals
    beside it keep the counts, so that an interrupted run need not count again.
    """
    stage = LineStage([LinePass(after, counts=True)], writes=False)
    with journals_beside(leads_to, len(paths)) as journals:
        yield [
            run(stage, [path], [], options, journal).total.counts[0]
            for path, journal in zip(paths, journals, strict=True)
        ]


def count_after(spec: TransformSpec, paths: Sequence[StrPath], options: RunOptions) -> WordCounts:
    """The word counts of all the files together, after the transform."""
    with counted(paths, options, after=[spec]) as counts:
        return merged(counts)
