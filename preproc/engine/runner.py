"""The one runner: cuts the inputs, fans the chunks out, and joins the results in order."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, Generic, NamedTuple

from preproc import messages
from preproc.engine.chunks import SMALLEST_SHARE, Chunk, by_bytes, by_lines, read_part
from preproc.engine.dispatch import Dispatcher
from preproc.engine.options import RunOptions
from preproc.engine.processor import DeadlyChunk, Delivery, StageJob
from preproc.engine.resume import Journal, ResumePoint
from preproc.engine.stage import Stage, Total
from preproc.errors import LineError, PreprocError
from preproc.files.paths import StrPath, descriptor_named
from preproc.files.reading.reader import LineCutter
from preproc.files.reading.source import Source, open_sources
from preproc.files.writing.output import Output, Position
from preproc.native.choice import current_engine
from preproc.progress import Progress

# The largest default chunk of input that the parent reads itself.
LARGEST_STREAMED = 4 << 20
# A stage that asks for smaller chunks is slow, and they stay small on a cluster too.
SMALLEST_ENLARGED = 1 << 20
# On a cluster: the largest chunk that a worker holds in memory, and the largest that it only scans.
LARGEST_HELD = 32 << 20
LARGEST_SCANNED = 256 << 20


class Outcome(NamedTuple, Generic[Total]):
    """What `run` returns. `total` is the merged summaries of all chunks."""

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

    Files appear under their names only once all are complete, and the same call resumes an
    interrupted run. For that, a stage without outputs needs a `journal` from `journals_beside`.
    `before_commit` gets the total just before the files appear, and may still fail the run.
    """
    check_distinct(outputs)
    options = stage.run_options(options)
    with ExitStack() as stack:
        sources = stack.enter_context(open_sources(inputs, options.reading))
        sinks = [stack.enter_context(Output(path, options.workers)) for path in outputs]
        job = StageJob(stage, tuple(source.reading for source in sources), current_engine())
        # The engines' totals differ, so one must not resume the other's work.
        checkpoints = Journal((stage, job.engine), sources, sinks, journal)
        if done := checkpoints.load():
            messages.note(f"resuming {stage.name} after line {done.lines}")
        else:
            done = ResumePoint(0, 0, stage.new_total(), (Position(),) * len(sinks))
        for sink, position in zip(sinks, done.positions, strict=True):
            sink.rewind(position)
        if not done.finished:
            done = _process(job, sources, sinks, options, journal=checkpoints, done=done)
        for source in sources:
            source.check_unchanged()
        for sink in sinks:
            sink.finish()
        if before_commit:
            before_commit(done.total)
        for sink in sinks:
            sink.commit()
    if not done.lines:
        messages.note(f"{sources[0].name} is empty")
    return Outcome(done.lines, done.total)


def check_distinct(outputs: Sequence[StrPath]) -> None:
    """Refuse two outputs that are the same file or stream."""
    seen: set[str | int | None] = set()
    for path in outputs:
        names = {os.path.realpath(path), descriptor_named(path)} - {None}
        if names & seen and os.devnull not in names:
            raise PreprocError(f"two outputs are both {path}; give each its own name")
        seen |= names


def _process(
    job: StageJob,
    sources: list[Source],
    sinks: list[Output],
    options: RunOptions,
    *,
    journal: Journal,
    done: ResumePoint,
) -> ResumePoint:
    """Process and write all the input after the point `done`, and return the point at its end."""
    sizes = [source.size for source in sources if source.size]
    progress = Progress(
        job.stage.name,
        total=sum(sizes) if len(sizes) == len(sources) else None,
        initial=done.bytes_done,
        hidden=any(os.isatty(sink.descriptor) for sink in sinks),
    )
    with progress, closing(Dispatcher(job, options, sinks)) as dispatcher:
        delivery = Delivery(job.stage, done.total, sinks)
        if dispatcher.cluster and dispatcher.cluster.work.leases:
            from preproc.engine.executors.dask import WorkerDelivery

            delivery = WorkerDelivery(dispatcher.cluster, done.total, sinks)
        size = options.chunk_size or _chunk_size(job.stage, sources, sinks, options, dispatcher)
        try:
            for chunk, finished in dispatcher.results(
                _chunks(job.stage, sources, size, options, done)
            ):
                delivery.add(finished)
                done = ResumePoint(done.lines + finished.lines, chunk.bytes_done, done.total)
                del finished  # its summary may be large, and the next is on its way
                if chunk.has_next and journal.is_due():
                    started = time.monotonic()
                    delivery.settle()
                    journal.save(done, waited=time.monotonic() - started)
                progress.update(chunk.bytes_done - progress.done)
        except LineError as error:
            raise error.located(sources[error.side].name, done.lines) from None
        except DeadlyChunk as how:
            lines = read_part(how.chunk.parts[0]).removesuffix(b"\n").count(b"\n") + 1
            raise PreprocError(
                f"{sources[0].name}, lines {done.lines + 1} to {done.lines + lines}: these killed "
                f"their worker {how}; look at them, or allow more memory for each job"
            ) from None
        delivery.settle()
    # The caller of a stage without outputs goes on working with its total, and may be killed then.
    if not sinks and journal.has_saved:
        journal.save(done._replace(finished=True))
    return done


def _chunk_size(
    stage: Stage[Any],
    sources: list[Source],
    sinks: list[Output],
    options: RunOptions,
    dispatcher: Dispatcher,
) -> int:
    """The stage's chunk size, adjusted to the input and to the workers."""
    plain_sizes = [source.size for source in sources if source.plain and source.size]
    all_plain = len(plain_sizes) == len(sources)
    if all_plain and len(sources) == 1:  # every worker is to get a share
        size = min(stage.chunk_size, max(SMALLEST_SHARE, -(-plain_sizes[0] // options.workers)))
    else:
        size = min(stage.chunk_size, LARGEST_STREAMED)
    cluster = dispatcher.cluster
    if not (cluster and all_plain) or stage.whole_chunks or size < SMALLEST_ENLARGED:
        return size
    # On a cluster chunks are larger, since each costs the scheduler's time.
    if len(sources) + len(sinks) > 1:
        return max(size, min(sum(plain_sizes) // cluster.capacity, LARGEST_HELD))
    # A chunk that is only scanned may bring a whole vocabulary, so a worker gets just one.
    return max(size, min(sum(plain_sizes) // max(cluster.threads, 2), LARGEST_SCANNED))


def _chunks(
    stage: Stage[Any], sources: list[Source], size: int, options: RunOptions, done: ResumePoint
) -> Iterator[Chunk]:
    """Cut the input after the point `done`: by bytes if no lines need counting, else by lines."""
    if len(sources) == 1 and sources[0].plain and not (stage.numbered or options.batch):
        return by_bytes(sources[0], size, max(done.bytes_done, sources[0].start))
    cutters = [_cutter(source, options) for source in sources]
    return by_lines(cutters, size, options.batch, done.lines)


def _cutter(source: Source, options: RunOptions) -> LineCutter:
    if not (options.scheduler and source.plain):
        return LineCutter(source)
    from preproc.engine.line_index import IndexedCutter

    return IndexedCutter(source, options)
