"""What the runner needs from a place where chunks are processed, and the simplest such place."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from preproc.engine.chunks import Chunk
from preproc.engine.processor import ChunkProcessor, ChunkResult, StageJob
from preproc.engine.stage import Bytes


class Finished(NamedTuple):
    """The result of one chunk."""

    lines: int
    outputs: Sequence[Bytes]
    summary: Any
    # A `HeldChunk`, if a cluster's worker has kept the outputs to write them itself.
    held: Any = None

    @classmethod
    def joined(cls, result: ChunkResult) -> "Finished":
        return cls(result.lines, [b"".join(pieces) for pieces in result.outputs], result.summary)


class DeadlyChunk(Exception):
    """A chunk that killed every worker that tried it. The argument says how."""

    chunk: Chunk


class Executor(ABC):
    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many chunks may be in flight."""

    @abstractmethod
    def submit(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def oldest(self) -> Finished:
        """Wait for the oldest chunk, or raise its error. Outputs last until the next `submit`."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, and leave nothing running."""


class Inline(Executor):
    """Processes chunks in this process, one at a time."""

    capacity = 1

    def __init__(self, job: StageJob) -> None:
        self._processor = ChunkProcessor(job)
        self._chunks: deque[Chunk] = deque()

    def submit(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)

    def oldest(self) -> Finished:
        return Finished.joined(self._processor.process(self._chunks.popleft()))

    def close(self) -> None:
        self._chunks.clear()
