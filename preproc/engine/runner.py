"""The one runner: cuts the inputs, fans the chunks out, and joins the results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Generic, NamedTuple

from preproc import messages
from preproc.engine import chunks
from preproc.engine.chunks import Chunk
from preproc.engine.executors.executor import DeadlyChunk, Executor, Finished, Inline
from preproc.engine.options import RunOptions
from preproc.engine.processor import StageJob, read_part
from preproc.engine.resume import Journal, ResumePoint
from preproc.engine.stage import Stage, Total
from preproc.errors import LineError, PreprocError
from preproc.files.output import Output, Position, write_together
from preproc.files.paths import StrPath, descriptor_named
from preproc.files.source import Source, open_sources
from preproc.progress import Progress


class Outcome(NamedTuple, Generic[Total]):
    lines: int  # read from each input
    total: Total


def run(
    stage: Stage[Total],
    inputs: Sequence[StrPath],
    outputs: Sequence[StrPath],
    options: RunOptions,
    journal: str | None = None,
    before_commit: Callable[[Total], None] | None = None,
) -> Outcome[Total]:
    """Run a stage over inputs of equal length. `-` is stdin or stdout.

    Files appear under their names only once all are complete, and an interrupted run goes on by
    itself. A stage without outputs needs a `journal` for that: see `journals_beside`.
    """
    check_distinct(outputs)
    with ExitStack() as stack:
        sources = stack.enter_context(open_sources(inputs, options.reading))
        sinks = [stack.enter_context(Output(path, options.workers)) for path in outputs]
        outcome = _Run(stage, sources, sinks, options, journal).complete()
        for source in sources:
            source.check_unchanged()
        for sink in sinks:
            sink.finish()
        if before_commit:
            before_commit(outcome.total)
        for sink in sinks:
            sink.commit()
    if not outcome.lines:
        messages.note(f"{sources[0].name} is empty")
    return outcome


def check_distinct(outputs: Sequence[StrPath]) -> None:
    seen: set[str | int | None] = set()
    for path in outputs:
        names = {os.path.realpath(path), descriptor_named(path)} - {None}
        if names & seen and os.devnull not in names:
            raise PreprocError(f"two outputs are both {path}; give each its own name")
        seen |= names


class _Run(Generic[Total]):
    def __init__(
        self,
        stage: Stage[Total],
        sources: list[Source],
        sinks: list[Output],
        options: RunOptions,
        journal: str | None,
    ) -> None:
        self._stage = stage
        self._sources = sources
        self._sinks = sinks
        self._options = options
        self._job = StageJob(stage, tuple(source.reading for source in sources))
        self._journal = Journal(stage, sources, sinks, journal)
        self._done = self._resume()

    def complete(self) -> Outcome[Total]:
        if not self._done.finished:
            with self._progress() as progress, closing(self._results()) as results:
                for chunk, finished in results:
                    self._join(chunk, finished)
                    del finished  # its summary may be large, and the next is on its way
                    progress.update(chunk.bytes_done - progress.done)
            if not self._sinks and self._journal.has_saved:
                self._journal.save(self._done._replace(finished=True))
        return Outcome(self._done.lines, self._done.total)

    def _resume(self) -> ResumePoint:
        done = self._journal.load()
        if done:
            messages.note(f"resuming {self._stage.name} after line {done.lines}")
        else:
            done = ResumePoint(0, 0, self._stage.new_total(), (Position(),) * len(self._sinks))
        for sink, position in zip(self._sinks, done.positions, strict=True):
            sink.rewind(position)
        return done

    def _progress(self) -> Progress:
        sizes = [source.stamp.size for source in self._sources if source.stamp]
        return Progress(
            self._stage.name,
            total=sum(sizes) if len(sizes) == len(self._sources) else None,
            initial=self._done.bytes_done,
            hidden=any(os.isatty(sink.descriptor) for sink in self._sinks),
        )

    def _chunks(self) -> Iterator[Chunk]:
        size = self._options.chunk_size or chunks.default_size(
            self._sources, self._stage.chunk_size, self._options.workers
        )
        return chunks.cut(
            self._sources, size, self._stage.numbered, self._done.lines, self._done.bytes_done
        )

    def _results(self) -> Generator[tuple[Chunk, Finished], None, None]:
        """Work starts inline, and moves to a pool once there is more than one chunk at hand."""
        options = self._options
        with ExitStack() as stack:
            executor = stack.enter_context(closing(self._first_executor()))
            waiting: deque[Chunk] = deque()
            for chunk in self._chunks():
                if chunk.has_next and options.workers > 1 and isinstance(executor, Inline):
                    from preproc.engine.executors.pool import Pool

                    pool = Pool(self._job, options.workers, options.start_method)
                    executor = stack.enter_context(closing(pool))
                executor.submit(chunk)
                waiting.append(chunk)
                while len(waiting) >= (executor.capacity if chunk.has_next else 1):
                    yield self._collect(waiting.popleft(), executor)
            while waiting:
                yield self._collect(waiting.popleft(), executor)

    def _first_executor(self) -> Executor:
        if not self._options.scheduler:
            return Inline(self._job)
        from preproc.engine.executors.dask import DaskExecutor

        return DaskExecutor(self._job, self._options.scheduler)

    def _collect(self, chunk: Chunk, executor: Executor) -> tuple[Chunk, Finished]:
        before = self._done.lines
        try:
            return chunk, executor.oldest()
        except LineError as error:
            raise error.located(self._sources[error.side].name, before) from None
        except DeadlyChunk as how:
            lines = read_part(chunk.parts[0]).removesuffix(b"\n").count(b"\n") + 1
            raise PreprocError(
                f"{self._sources[0].name}, lines {before + 1} to {before + lines}: these killed "
                f"their worker {how}; look at them, or allow more memory for each job"
            ) from None

    def _join(self, chunk: Chunk, finished: Finished) -> None:
        outputs = self._stage.merge(self._done.total, finished.summary, finished.outputs)
        write_together(self._sinks, outputs)
        self._done = ResumePoint(
            self._done.lines + finished.lines, chunk.bytes_done, self._done.total
        )
        if chunk.has_next and self._journal.is_due():
            self._journal.save(self._done)
