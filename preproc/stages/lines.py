"""Transforms, fused into one pass over one input, with its words counted on the way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from preproc.engine.options import RunOptions
from preproc.engine.resume import journals_beside
from preproc.engine.runner import run
from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.files.paths import StrPath
from preproc.text.transform import Transform, TransformSpec, fuse
from preproc.text.vocabulary.counts import WordCounts, count_words, merged, new_counts


@dataclass(frozen=True)
class LineStage(Stage[WordCounts]):
    """One output if `writes`. The total holds the result's word counts if `counts`."""

    transforms: tuple[TransformSpec, ...]
    native: bool
    counts: bool = False
    writes: bool = True

    @property
    def name(self) -> str:
        return " | ".join(spec.name for spec in self.transforms) or "count"

    @property
    def numbered(self) -> bool:
        return any(spec.numbered for spec in self.transforms)

    @property
    def whole_chunks(self) -> bool:
        return any(spec.chunk_size for spec in self.transforms)

    @property
    def chunk_size(self) -> int:
        if self.whole_chunks:
            return min(spec.chunk_size for spec in self.transforms if spec.chunk_size)
        if not self.native:
            return 256 << 10
        # The parent merges each chunk's distinct words, which grow more slowly than the chunk.
        return 32 << 20 if not self.writes else 4 << 20 if self.counts else 1 << 20

    def load(self) -> Worker:
        return _LineWorker(self, fuse(self.transforms, self.native))

    def new_total(self) -> WordCounts:
        return new_counts(self.native and self.counts)

    def merge(self, total: WordCounts, summary: Any, outputs: Sequence[Bytes]) -> Sequence[Bytes]:
        if self.counts:
            total.add_packed(summary)
        return outputs


class _LineWorker(Worker):
    def __init__(self, stage: LineStage, transform: Transform) -> None:
        self._stage = stage
        self._transform = transform
        self._counts = stage.new_total()

    def process(self, block: Block) -> Sequence[bytes]:
        text = self._transform(block.texts[0], block.first_line)
        if self._stage.counts:
            count_words(self._counts, text)
        return [text] if self._stage.writes else []

    def summarize(self) -> Any:
        packed = self._counts.packed()
        self._counts.clear()
        return packed


@contextmanager
def counted(
    paths: Sequence[StrPath], options: RunOptions, leads_to: StrPath | None = None
) -> Iterator[list[WordCounts]]:
    """Yield each file's word counts. Until the block ends, they are kept beside `leads_to`."""
    stage = LineStage((), options.native, counts=True, writes=False)
    with journals_beside(leads_to, len(paths)) as journals:
        yield [
            run(stage, [path], [], options, journal).total
            for path, journal in zip(paths, journals, strict=True)
        ]


def count_after(spec: TransformSpec, paths: Sequence[StrPath], options: RunOptions) -> WordCounts:
    """The words of all the files, as the transform leaves them."""
    stage = LineStage((spec,), options.native, counts=True, writes=False)
    return merged([run(stage, [path], [], options).total for path in paths], options.native)
