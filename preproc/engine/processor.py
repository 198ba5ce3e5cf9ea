"""Running a stage on one chunk, wherever that happens."""

import os
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from preproc.engine.chunks import Chunk, Range
from preproc.engine.stage import Block, Stage, Worker
from preproc.errors import LineError, PreprocError
from preproc.files.encodings import clean_block
from preproc.files.fingerprint import stamp_of
from preproc.files.options import ReadOptions
from preproc.native.choice import NATIVE, using_engine
from preproc.native.scan import count_lines, require_kernels

# A block and its output stay in the processor's cache from reading to the last fused transform.
BLOCK_BYTES = 1 << 17


class StageJob(NamedTuple):
    """What a worker needs for every chunk of one run."""

    stage: Stage[Any]
    readings: tuple[ReadOptions, ...]  # one for each input
    engine: str


class ChunkResult(NamedTuple):
    lines: int
    outputs: list[list[bytes]]  # each output's pieces
    summary: Any


class ChunkProcessor:
    """Holds the loaded stage between chunks. A `LineError` counts from the chunk's first line."""

    def __init__(self, job: StageJob) -> None:
        self._job = job
        self._worker: Worker | None = None

    def process(self, chunk: Chunk) -> ChunkResult:
        if self._job.engine == NATIVE:
            # A cluster's worker must not fall back alone: the engines' summaries do not mix.
            require_kernels("a worker")
        with using_engine(self._job.engine):
            return self._process(chunk)

    def _process(self, chunk: Chunk) -> ChunkResult:
        self._worker = self._worker or self._job.stage.load()
        lines, pieces = 0, []
        for raw in self._blocks(chunk):
            try:
                texts = tuple(self._clean(side, text) for side, text in enumerate(raw))
                block = Block(texts, count_lines(texts[0]), chunk.first_line + lines)
                outputs = self._worker.process(block)
                self._check_lines(block, [*outputs] if self._job.stage.aligned else [])
            except LineError as error:
                raise error.after(lines) from None
            pieces.append(outputs)
            lines += block.lines
        by_output = [list(output) for output in zip(*pieces, strict=True)]
        return ChunkResult(lines, by_output, self._worker.summarize())

    def _clean(self, side: int, text: bytes) -> bytes:
        try:
            return clean_block(text, self._job.readings[side])
        except LineError as error:
            raise LineError(error.index, error.problem, side) from None

    def _check_lines(self, block: Block, outputs: list[bytes]) -> None:
        for text in [*block.texts[1:], *outputs]:
            if (lines := count_lines(text)) != block.lines or not text.endswith(b"\n"):
                raise LineError(
                    0,
                    f"{self._job.stage.name} turned the {block.lines} line(s) from here into "
                    f"{lines}; stopped, so that no line is shifted",
                )

    def _blocks(self, chunk: Chunk) -> Iterator[tuple[bytes, ...]]:
        """Cut a chunk of one input into blocks. A chunk of several inputs is one block."""
        if len(chunk.parts) > 1 or self._job.stage.whole_chunks:
            yield tuple(read_part(part) for part in chunk.parts)
            return
        with closing(PartReader(chunk.parts[0])) as reader:
            start, size = 0, BLOCK_BYTES
            while start < reader.size:
                text = reader.read(start, size)
                end = len(text) if start + size >= reader.size else text.rfind(b"\n") + 1
                if end:
                    yield (text[:end],)
                start, size = start + end, BLOCK_BYTES if end else 4 * size


class PartReader:
    """Reads one input's part of a chunk, which is a range of a file or bytes in memory."""

    def __init__(self, part: Range | bytes) -> None:
        self._part = part
        self.size = len(part) if isinstance(part, bytes) else part.size
        self._descriptor = -1
        if isinstance(part, Range):
            file = part.file
            try:
                self._descriptor = os.dup(file) if isinstance(file, int) else os.open(file, 0)
            except OSError as error:
                raise self._unseen(f"{file}: {error.strerror}") from None
            if part.version and part.version != stamp_of(self._descriptor).version:
                self.close()
                raise self._unseen(f"{file}: it has changed since the run began")

    def read(self, start: int, size: int) -> bytes:
        size = min(size, self.size - start)
        if isinstance(self._part, bytes):
            return self._part[start : start + size]
        text = b""
        while len(text) < size:
            piece = os.pread(
                self._descriptor, size - len(text), self._part.start + start + len(text)
            )
            if not piece:
                raise self._unseen(f"all of {self._part.file}: it is shorter than it was")
            text += piece
        return text

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)

    @staticmethod
    def _unseen(what: str) -> PreprocError:
        return PreprocError(
            f"a worker on {os.uname().nodename} cannot read {what}; inputs must stay unchanged, "
            "on a file system that all workers share"
        )


def read_part(part: Range | bytes) -> bytes:
    with closing(PartReader(part)) as reader:
        return reader.read(0, reader.size)
