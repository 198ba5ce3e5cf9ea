"""Running a stage on one chunk, here or through an executor, and delivering the chunk's result."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from preproc.engine.chunks import Chunk, open_part, read_part
from preproc.engine.stage import Block, Bytes, Stage, Worker
from preproc.errors import LineError
from preproc.files.reading import ReadOptions
from preproc.files.reading.encodings import clean_block
from preproc.files.writing.output import Output, write_together
from preproc.native.choice import NATIVE, using_engine
from preproc.native.scan import count_lines, require_kernels

# A block and its output stay in the CPU's cache from reading to the last fused transform.
BLOCK_BYTES = 1 << 17


class StageJob(NamedTuple):
    """A stage, with what else a worker needs for every chunk of one run."""

    stage: Stage[Any]
    readings: tuple[ReadOptions, ...]  # one for each input
    engine: str  # "native" or "reference"


class Finished(NamedTuple):
    """The result of one chunk."""

    lines: int
    outputs: Sequence[Bytes]
    summary: Any
    # A `HeldChunk`, if a cluster's worker has kept the outputs to write them itself.
    held: Any = None


class DeadlyChunk(Exception):
    """A chunk killed every worker that tried it. `how` completes "killed its worker …"."""

    def __init__(self, chunk: Chunk, how: str) -> None:
        super().__init__(how)
        self.chunk = chunk


class Executor(Protocol):
    """Other processes that work on chunks: the local pool, or a Dask cluster."""

    @property
    def capacity(self) -> int:
        """How many chunks may be in flight."""

    def submit(self, chunk: Chunk) -> None:
        """Queue a chunk, without waiting for it."""

    def oldest(self) -> Finished:
        """Wait for the oldest chunk, or raise its error. Outputs last until the next `submit`."""

    def close(self) -> None:
        """Stop at once, and leave nothing running."""


class ChunkProcessor:
    """Loads a stage once, and runs it on chunks. A `LineError` counts from the chunk's start."""

    def __init__(self, job: StageJob) -> None:
        self._job = job
        self._worker: Worker | None = None

    def finish(self, chunk: Chunk) -> Finished:
        """As `process`, with each output's pieces joined."""
        lines, outputs, summary = self.process(chunk)
        return Finished(lines, [b"".join(pieces) for pieces in outputs], summary)

    def process(self, chunk: Chunk) -> tuple[int, list[tuple[bytes, ...]], Any]:
        """Return the number of lines, each output in pieces, and the summary.

        Each block gives one piece. The pool copies them into shared memory without joining them.
        """
        if self._job.engine == NATIVE:
            # A cluster's worker must not fall back alone: the engines' summaries do not mix.
            require_kernels("a worker")
        with using_engine(self._job.engine):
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
            return lines, [*zip(*pieces, strict=True)], self._worker.summarize()

    def _clean(self, side: int, text: bytes) -> bytes:
        try:
            return clean_block(text, self._job.readings[side])
        except LineError as error:
            raise LineError(error.index, error.problem, side) from None

    def _check_lines(self, block: Block, outputs: list[bytes]) -> None:
        """Check that the block's other inputs and these outputs have as many lines as its first."""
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
        with open_part(chunk.parts[0]) as read:
            start, size = 0, BLOCK_BYTES
            while text := read(start, size):
                end = len(text) if len(text) < size else text.rfind(b"\n") + 1
                if end:
                    yield (text[:end],)
                # Without a line end, read the same place again in a larger block.
                start, size = start + end, BLOCK_BYTES if end else 4 * size


class Delivery:
    """Takes finished chunks in input order, adds them to the stage's total, and writes them."""

    def __init__(self, stage: Stage[Any], total: Any, sinks: Sequence[Output]) -> None:
        self._stage = stage
        self._total = total
        self._sinks = sinks

    def add(self, finished: Finished) -> None:
        write_together(self._sinks, self._merged(finished))

    def settle(self) -> None:
        """Wait until the outputs and the total hold every chunk that was added."""

    def _merged(self, finished: Finished) -> Sequence[Bytes]:
        """Add the chunk's summary to the total, and return the outputs to write."""
        if (decision := self._stage.merge(self._total, finished.summary)) is None:
            return finished.outputs
        outputs, summary = self._stage.revise(finished.outputs, decision)
        self._stage.merge(self._total, summary)
        return outputs
