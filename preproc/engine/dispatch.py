"""Sending chunks to where they are processed, and writing the results that come back."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from preproc.engine.chunks import Chunk
from preproc.engine.options import RunOptions
from preproc.engine.processor import ChunkProcessor, DeadlyChunk, Executor, Finished, StageJob
from preproc.engine.stage import Bytes, Stage
from preproc.files.writing.atomic import Lease
from preproc.files.writing.output import Output, write_together

if TYPE_CHECKING:
    from preproc.engine.executors.dask import DaskExecutor


class Dispatcher:
    """Sends chunks to a cluster, or else works inline until a second chunk calls for a pool."""

    def __init__(self, job: StageJob, options: RunOptions, leases: Sequence[Lease] = ()) -> None:
        self._job = job
        self._options = options
        self.cluster: DaskExecutor | None = None
        if options.scheduler:
            from preproc.engine.executors import dask

            self.cluster = dask.DaskExecutor(job, options.scheduler, leases)
        self._executor: Executor | None = self.cluster

    def results(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Finished]]:
        """Process the chunks, and yield each with its result, in their order."""
        options, inline = self._options, ChunkProcessor(self._job)
        waiting: deque[Chunk] = deque()
        for chunk in chunks:
            if chunk.has_next and options.workers > 1 and not self._executor:
                from preproc.engine.executors.pool import Pool

                self._executor = Pool(self._job, options.workers, options.start_method)
            if not self._executor:
                yield chunk, inline.finish(chunk)
                continue
            self._executor.submit(chunk)
            waiting.append(chunk)
            while len(waiting) >= (self._executor.capacity if chunk.has_next else 1):
                yield self._collect(waiting.popleft())
        while waiting:
            yield self._collect(waiting.popleft())

    def close(self) -> None:
        if self._executor:
            self._executor.close()

    def _collect(self, chunk: Chunk) -> tuple[Chunk, Finished]:
        assert self._executor
        try:
            return chunk, self._executor.oldest()
        except DeadlyChunk as error:
            error.chunk = chunk
            raise


class Delivery:
    """Takes finished chunks in input order, and writes their text in the parent process."""

    def __init__(self, stage: Stage[Any], total: Any, sinks: Sequence[Output]) -> None:
        self._stage = stage
        self._total = total
        self._sinks = sinks

    def add(self, finished: Finished) -> None:
        write_together(self._sinks, self._merged(finished))

    def settle(self) -> None:
        """Wait until the outputs and the total hold every chunk that was added."""

    def _merged(self, finished: Finished) -> Sequence[Bytes]:
        if (decision := self._stage.merge(self._total, finished.summary)) is None:
            return finished.outputs
        outputs, summary = self._stage.revise(finished.outputs, decision)
        self._stage.merge(self._total, summary)
        return outputs
