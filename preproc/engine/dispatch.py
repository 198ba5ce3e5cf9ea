"""Choosing where a run's chunks are processed: inline, in a local pool, or on a Dask cluster."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from preproc.engine.chunks import Chunk
from preproc.engine.options import RunOptions
from preproc.engine.processor import ChunkProcessor, Executor, Finished, StageJob
from preproc.files.writing.output import Output


class Dispatcher:
    """Sends chunks to a cluster, or else works inline until a second chunk calls for a pool.

    `sinks` are the run's outputs, which a cluster's workers write by themselves if they can.
    """

    def __init__(self, job: StageJob, options: RunOptions, sinks: Sequence[Output] = ()) -> None:
        self._job = job
        self._options = options
        self.cluster = None
        if options.scheduler:
            from preproc.engine.executors.dask import DaskExecutor

            self.cluster = DaskExecutor(job, options.scheduler, sinks)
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
            # When a pipe pauses, answer all that it has sent before waiting for more.
            while len(waiting) >= (self._executor.capacity if chunk.has_next else 1):
                yield waiting.popleft(), self._executor.oldest()
        while self._executor and waiting:
            yield waiting.popleft(), self._executor.oldest()

    def close(self) -> None:
        if self._executor:
            self._executor.close()
