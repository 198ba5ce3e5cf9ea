"""The one runner: cuts the inputs, fans the chunks out, and joins the results in order."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Generic, NamedTuple

from preproc import messages
from preproc.engine import chunks
from preproc.engine.chunks import Chunk, read_part
from preproc.engine.dispatch import Delivery, Dispatcher
from preproc.engine.options import RunOptions
from preproc.engine.processor import DeadlyChunk, Finished, StageJob
from preproc.engine.resume import Journal, ResumePoint
from preproc.engine.stage import Stage, Total
from preproc.errors import LineError, PreprocError
from preproc.files.paths import StrPath, descriptor_named
from preproc.files.reading.reader import LineCutter
from preproc.files.reading.source import Source, open_sources
from preproc.files.writing.atomic import Lease
from preproc.files.writing.output import Output, Position
from preproc.native.choice import current_engine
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
    `before_commit` gets the total just before the files appear, and may still fail the run.
    """
    check_distinct(outputs)
    options = stage.run_options(options)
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
    """Refuse two outputs that are the same file or stream."""
    seen: set[str | int | None] = set()
    for path in outputs:
        names = {os.path.realpath(path), descriptor_named(path)} - {None}
        if names & seen and os.devnull not in names:
            raise PreprocError(f"two outputs are both {path}; give each its own name")
        seen |= names


class _Run(Generic[Total]):
    """One call of `run`, between opening the files and committing them."""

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
        self._job = StageJob(stage, tuple(source.reading for source in sources), current_engine())
        # The engines' totals differ, so one must not resume the other's work.
        self._journal = Journal((stage, self._job.engine), sources, sinks, journal)
        self._done = self._resume()

    def complete(self) -> Outcome[Total]:
        if not self._done.finished:
            self._process()
            if not self._sinks and self._journal.has_saved:
                self._journal.save(self._done._replace(finished=True))
        return Outcome(self._done.lines, self._done.total)

    def _process(self) -> None:
        leases = self._leases()
        with (
            self._progress() as progress,
            closing(Dispatcher(self._job, self._options, leases)) as dispatcher,
        ):
            delivery = self._delivery(dispatcher, leases)
            for chunk, finished in self._results(dispatcher):
                self._join(chunk, finished, delivery)
                del finished  # its summary may be large, and the next is on its way
                progress.update(chunk.bytes_done - progress.done)
            delivery.settle()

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
        sizes = [source.size for source in self._sources if source.size]
        return Progress(
            self._stage.name,
            total=sum(sizes) if len(sizes) == len(self._sources) else None,
            initial=self._done.bytes_done,
            hidden=any(os.isatty(sink.descriptor) for sink in self._sinks),
        )

    def _leases(self) -> list[Lease]:
        """A lease on each output if a cluster's workers can write them all, and else none."""
        leases = [sink.lease() for sink in self._sinks] if self._options.scheduler else []
        return [*filter(None, leases)] if all(leases) else []

    def _delivery(self, dispatcher: Dispatcher, leases: list[Lease]) -> Delivery:
        arguments = self._stage, self._done.total, self._sinks
        if not (leases and dispatcher.cluster):
            return Delivery(*arguments)
        from preproc.engine.worker_delivery import WorkerDelivery

        return WorkerDelivery(*arguments, cluster=dispatcher.cluster, leases=leases)

    def _chunks(self, dispatcher: Dispatcher) -> Iterator[Chunk]:
        stage, sources = self._stage, self._sources
        size = chunks.default_size(sources, stage.chunk_size, self._options.workers)
        if dispatcher.cluster and not stage.whole_chunks:
            is_held, cluster = len(sources) + len(self._sinks) > 1, dispatcher.cluster
            # A chunk that is only scanned may bring a whole vocabulary, so a worker gets just one.
            in_flight = cluster.capacity if is_held else max(cluster.threads, 2)
            size = chunks.cluster_size(sources, size, in_flight=in_flight, is_held=is_held)
        size, batch, done = self._options.chunk_size or size, self._options.batch, self._done
        if len(sources) == 1 and sources[0].plain and not (stage.numbered or batch):
            return chunks.by_bytes(sources[0], size, max(done.bytes_done, sources[0].start))
        return chunks.by_lines([*map(self._cutter, sources)], size, batch, done.lines)

    def _cutter(self, source: Source) -> LineCutter:
        if not (self._options.scheduler and source.plain):
            return LineCutter(source)
        from preproc.engine.line_index import IndexedCutter

        return IndexedCutter(source, self._options)

    def _results(self, dispatcher: Dispatcher) -> Iterator[tuple[Chunk, Finished]]:
        try:
            yield from dispatcher.results(self._chunks(dispatcher))
        except LineError as error:
            raise error.located(self._sources[error.side].name, self._done.lines) from None
        except DeadlyChunk as how:
            before = self._done.lines
            lines = read_part(how.chunk.parts[0]).removesuffix(b"\n").count(b"\n") + 1
            raise PreprocError(
                f"{self._sources[0].name}, lines {before + 1} to {before + lines}: these killed "
                f"their worker {how}; look at them, or allow more memory for each job"
            ) from None

    def _join(self, chunk: Chunk, finished: Finished, delivery: Delivery) -> None:
        delivery.add(finished)
        self._done = ResumePoint(
            self._done.lines + finished.lines, chunk.bytes_done, self._done.total
        )
        if chunk.has_next and self._journal.is_due():
            started = time.monotonic()
            delivery.settle()
            self._journal.save(self._done, waited=time.monotonic() - started)
