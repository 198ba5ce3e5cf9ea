"""Choosing where chunks are processed, and keeping that place busy."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from preproc.engine.chunks import Chunk
from preproc.engine.executors.executor import DeadlyChunk, Executor, Finished, Inline
from preproc.engine.options import RunOptions
from preproc.engine.processor import StageJob

if TYPE_CHECKING:
    from preproc.engine.executors.dask import DaskExecutor
    from preproc.files.lease import Lease


class Dispatcher:
    """Sends chunks to a cluster, or else works inline until a second chunk calls for a pool."""

    def __init__(self, job: StageJob, options: RunOptions, leases: Sequence["Lease"] = ()) -> None:
        self._job = job
        self._options = options
        self.cluster: DaskExecutor | None = None
        if options.scheduler:
            from preproc.engine.executors import dask

            self.cluster = dask.DaskExecutor(job, options.scheduler, leases)
        self._stack = ExitStack()
        self._executor: Executor = self._stack.enter_context(closing(self.cluster or Inline(job)))

    def results(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, Finished]]:
        """Process the chunks, and yield each with its result, in their order."""
        options = self._options
        waiting: deque[Chunk] = deque()
        for chunk in chunks:
            if chunk.has_next and options.workers > 1 and isinstance(self._executor, Inline):
                from preproc.engine.executors.pool import Pool

                pool = Pool(self._job, options.workers, options.start_method)
                self._executor = self._stack.enter_context(closing(pool))
            self._executor.submit(chunk)
            waiting.append(chunk)
            while len(waiting) >= (self._executor.capacity if chunk.has_next else 1):
                yield self._collect(waiting.popleft())
        while waiting:
            yield self._collect(waiting.popleft())

    def close(self) -> None:
        self._stack.close()

    def _collect(self, chunk: Chunk) -> tuple[Chunk, Finished]:
        try:
            return chunk, self._executor.oldest()
        except DeadlyChunk as error:
            error.chunk = chunk
            raise
