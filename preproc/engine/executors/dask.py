"""Running chunks on Dask distributed, over a shared file system: the client's side.

A worker reads its chunk from the input file. If it can also write the output files, it keeps the
resulting text until the client tells it the offsets, so only sizes, offsets and summaries travel.
"""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import preproc
from preproc import messages
from preproc.engine.chunks import Chunk
from preproc.engine.executors import dask_worker
from preproc.engine.executors.dask_worker import ClusterJob, Placement, Sealed, pack, unpack
from preproc.engine.processor import DeadlyChunk, Delivery, Executor, Finished, StageJob
from preproc.errors import PreprocError, import_extra
from preproc.files.writing.output import Output

CONNECT_SECONDS = 10
# How often to ask the scheduler which workers it has.
CENSUS_SECONDS = 2
LOST_SCHEDULER = "lost the connection to the Dask scheduler; start it, and run again"


class HeldChunk(NamedTuple):
    """A chunk whose outputs stay in a worker's memory, for as long as `future` is referred to."""

    chunk: Chunk
    future: Any
    holder: str  # the worker's address
    sizes: list[int]  # of the outputs


class FollowUp(NamedTuple):
    """A submitted call of `dask_worker.measure` or `dask_worker.write` on a held chunk."""

    function: Callable[..., Any]
    held: HeldChunk
    placement: Placement
    future: Any


class _WorkerGone(Exception):
    """The worker that a call was tied to has left the cluster."""


class DaskExecutor(Executor):
    """One run's connection to the scheduler at `address`. `sinks` are the run's outputs."""

    def __init__(self, job: StageJob, address: str, sinks: Sequence[Output]) -> None:
        leases = tuple(filter(None, (sink.lease() for sink in sinks)))
        # Workers write either all outputs or none.
        self.work = ClusterJob(job, leases if len(leases) == len(sinks) else (), uuid.uuid4().hex)
        self._distributed = import_extra("distributed", "dask")
        try:
            self._client = self._distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False, direct_to_workers=True
            )
        except (OSError, ValueError) as error:
            raise PreprocError(
                f"cannot reach a Dask scheduler at {address} ({error}); check --scheduler"
            ) from None
        logging.getLogger("asyncio").addFilter(_is_of_interest)
        self._in_flight: deque[tuple[Chunk, Any]] = deque()
        self._threads: dict[str, int] = {}  # by worker's address, at the last census
        self._gone: set[str] = set()  # workers that are not worth waiting for again
        self._counted_at = 0.0
        try:
            self._take_census()
        except BaseException:
            self._client.close()
            raise
        if not self._threads:
            messages.note(f"waiting for workers to join {address}")
        self._send_job()

    @property
    def capacity(self) -> int:
        return 2 * self.threads + 2

    @property
    def threads(self) -> int:
        return sum(self._threads.values())

    def submit(self, chunk: Chunk) -> None:
        self._in_flight.append((chunk, self._start(chunk)))

    def oldest(self) -> Finished:
        chunk, future = self._in_flight[0]
        try:
            result: dask_worker.Processed = self._fetch(future)
        except self._distributed.KilledWorker:
            # Dask also blames the chunks that only queued on a dying worker: try this one alone.
            for _, other in self._in_flight:
                self._wait(other)
            self._send_job()
            try:
                result = self._fetch(future := self._start(chunk))
            except self._distributed.KilledWorker:
                raise DeadlyChunk(chunk, "again and again") from None
        self._in_flight.popleft()
        held = result.holder and HeldChunk(chunk, future, result.holder, result.sizes)
        summary = unpack(result.packed_summary)
        return Finished(result.lines, () if held else result.outputs or (), summary, held)

    def follow_up(
        self,
        function: Callable[..., Any],
        held: HeldChunk,
        placement: Placement,
        *,
        anywhere: bool = False,
    ) -> FollowUp:
        """Submit a call, and tie it to the chunk's holder, or Dask would let any worker take it."""
        arguments = self._sent_job, held.future, Sealed(placement)
        workers = None if anywhere else [held.holder]
        # The priority puts it before waiting chunks, so that the text leaves the worker's memory.
        future = self._client.submit(function, *arguments, workers=workers, priority=1, pure=False)
        return FollowUp(function, held, placement, future)

    def result_of(self, call: FollowUp) -> Any:
        """Wait for a call. If the holder has died, any worker redoes the chunk."""
        has_value = call.function is not dask_worker.write
        with suppress(_WorkerGone, self._distributed.KilledWorker):
            return self._fetch(call.future, call.held.holder, has_value=has_value)
        call = self.follow_up(call.function, call.held, call.placement, anywhere=True)
        try:
            return self._fetch(call.future, has_value=has_value)
        except self._distributed.KilledWorker:
            raise PreprocError("workers died again and again while writing; run again") from None

    def _fetch(self, future: Any, worker: str | None = None, *, has_value: bool = True) -> Any:
        """Wait for a result, in bounded steps: a finished result is lost if its worker dies."""
        seconds = CENSUS_SECONDS
        while True:
            if self._wait(future, worker):
                future.result()  # which raises the error, with the worker's traceback
            try:
                return future.result(timeout=seconds) if has_value else None
            except TimeoutError:
                # Perhaps only the scheduler can reach the workers.
                self._client.direct_to_workers = False
                seconds *= 2

    def _send_job(self) -> None:
        # A task's result, unlike scattered data, is made again when its workers die.
        sealed = Sealed(Sealed(self.work))
        self._sent_job = self._client.submit(Sealed.unseal, sealed, pure=False)

    def _start(self, chunk: Chunk) -> Any:
        arguments = self._sent_job, Sealed(chunk), preproc.__version__
        return self._client.submit(dask_worker.process, *arguments, pure=False)

    def _wait(self, future: Any, worker: str | None = None) -> bool:
        """Wait until a future is done, and return whether it failed.

        If the future is tied to a `worker` and that leaves the cluster, raise `_WorkerGone`.
        """
        while True:
            if time.monotonic() - self._counted_at > CENSUS_SECONDS:
                self._take_census()
            try:
                error = future.exception(timeout=0.01 if worker in self._gone else CENSUS_SECONDS)
            except TimeoutError:
                if worker and worker not in self._threads:
                    self._take_census()  # it may have joined since the last
                    if worker not in self._threads:
                        self._gone.add(worker)
                        raise _WorkerGone from None
                continue
            if future.cancelled():
                raise PreprocError(LOST_SCHEDULER)
            return error is not None

    def close(self) -> None:
        with suppress(TimeoutError):
            self._client.close(timeout=0.5 if self._in_flight else CONNECT_SECONDS)

    def _take_census(self) -> None:
        """Check the version of each worker that has joined, and warn of each that has left."""

        # Nested, so that it travels by value and runs where preproc is missing.
        def installed_version() -> str:
            try:
                return str(__import__("preproc").__version__)
            except (ImportError, AttributeError):
                return "none"

        if self._client.status != "running":
            raise PreprocError(LOST_SCHEDULER)
        try:
            threads = self._client.nthreads()
            joined = [address for address in threads if address not in self._threads]
            versions = joined and self._client.run(
                installed_version, workers=joined, on_error="ignore"
            )
        except OSError:
            raise PreprocError(LOST_SCHEDULER) from None
        for address in self._threads.keys() - threads.keys():
            messages.warn(f"the worker at {address} is gone; its chunks are redone by others")
        for address, version in (versions or {}).items():
            dask_worker.check_version(f"the worker at {address}", version, preproc.__version__)
        self._threads, self._counted_at = threads, time.monotonic()


class WorkerDelivery(Delivery):
    """Gives each chunk its offsets in input order. Its worker then writes there at any time."""

    def __init__(self, cluster: DaskExecutor, total: Any, sinks: Sequence[Output]) -> None:
        super().__init__(cluster.work.job.stage, total, sinks)
        self._cluster = cluster
        # A chunk that the stage revises must be measured again before it gets its offsets.
        self._measuring: deque[FollowUp] = deque()
        self._writing: deque[FollowUp] = deque()
        self._has_written_here = False

    def add(self, finished: Finished) -> None:
        if not (held := finished.held):
            self._write_here(finished)
            return
        decision = self._stage.merge(self._total, finished.summary)
        placement = Placement(held.chunk, pack(decision))
        if decision is None:
            self._advance(0, self._cluster.capacity)
            self._place(held, placement, held.sizes)
        else:
            self._measuring.append(self._cluster.follow_up(dask_worker.measure, held, placement))
            self._advance(self._cluster.capacity, self._cluster.capacity)

    def settle(self) -> None:
        self._advance(0, 0)

    def _advance(self, measuring: int, writing: int) -> None:
        """Take the answers that have come, and wait until at most this many calls are left."""
        while call := _next_answered(self._measuring, measuring):
            sizes, summary = self._cluster.result_of(call)
            self._stage.merge(self._total, unpack(summary))
            self._place(call.held, call.placement, sizes)
        while call := _next_answered(self._writing, writing):
            self._cluster.result_of(call)

    def _place(self, held: HeldChunk, placement: Placement, sizes: list[int]) -> None:
        """Reserve the next bytes of each output for a chunk, and have its worker write them."""
        offsets = [sink.reserve(size) for sink, size in zip(self._sinks, sizes, strict=True)]
        placement = placement._replace(offsets=offsets, sizes=sizes)
        self._writing.append(self._cluster.follow_up(dask_worker.write, held, placement))

    def _write_here(self, finished: Finished) -> None:
        """Write a chunk whose worker cannot reach the output."""
        if not self._has_written_here:
            self._has_written_here = True
            name = self._sinks[0].name
            messages.note(f"a worker cannot write {name}, so its text comes back over the network")
        self._advance(0, self._cluster.capacity)
        for sink, lease, text in zip(
            self._sinks, self._cluster.work.leases, self._merged(finished), strict=True
        ):
            lease.write_at(sink.reserve(len(text)), text)


def _next_answered(calls: deque[FollowUp], most: int) -> FollowUp | None:
    """Take the oldest call if it is done, or if more than `most` are waiting."""
    return calls.popleft() if calls and (len(calls) > most or calls[0].future.done()) else None


def _is_of_interest(record: logging.LogRecord) -> bool:
    """A log filter that hides AllExit, which Dask's client raises after a fetch timed out."""
    return not (record.exc_info and type(record.exc_info[1]).__name__ == "AllExit")
