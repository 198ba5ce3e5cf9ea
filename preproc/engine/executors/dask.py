"""Running chunks on Dask distributed, over a shared file system."""

import logging
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import preproc
from preproc import messages
from preproc.engine.chunks import Chunk
from preproc.engine.executors import dask_worker
from preproc.engine.executors.dask_worker import ClusterJob, Placement, Sealed, check_version
from preproc.engine.processor import DeadlyChunk, Executor, Finished, StageJob
from preproc.errors import PreprocError, import_extra
from preproc.files.writing.atomic import Lease

CONNECT_SECONDS = 10
# How often to ask the scheduler which workers it has.
CENSUS_SECONDS = 2


class HeldChunk(NamedTuple):
    """Outputs that lie in a worker's memory, for as long as the future is referred to."""

    chunk: Chunk
    future: Any
    holder: str
    sizes: list[int]


@dataclass
class FollowUp:
    """A call of `dask_worker.measure` or `dask_worker.write` on a held chunk."""

    function: Callable[..., Any]
    held: HeldChunk
    placement: Placement
    future: Any = None


class _WorkerGone(Exception):
    pass


class DaskExecutor(Executor):
    def __init__(self, job: StageJob, address: str, leases: Sequence[Lease] = ()) -> None:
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
        self._threads: dict[str, int] = {}
        self._gone: set[str] = set()
        self._counted_at = 0.0
        try:
            self._take_census()
        except BaseException:
            self._client.close()
            raise
        if not self._threads:
            messages.note(f"waiting for workers to join {address}")
        self._work = ClusterJob(job, (*leases,), uuid.uuid4().hex)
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
                raise DeadlyChunk("again and again") from None
        self._in_flight.popleft()
        held = result.holder and HeldChunk(chunk, future, result.holder, result.sizes)
        summary = dask_worker.unpack(result.packed_summary)
        return Finished(result.lines, () if held else result.outputs or (), summary, held)

    def start(self, call: FollowUp) -> FollowUp:
        """Submit the call to the chunk's holder only, or Dask would let an idle worker take it."""
        call.future = self._follow(call, [call.held.holder])
        return call

    def result_of(self, call: FollowUp) -> Any:
        """Wait for a call. If the holder has died, any worker redoes the chunk."""
        has_value = call.function is not dask_worker.write
        with suppress(_WorkerGone, self._distributed.KilledWorker):
            return self._fetch(call.future, call.held.holder, has_value=has_value)
        call.future = self._follow(call, None)
        try:
            return self._fetch(call.future, has_value=has_value)
        except self._distributed.KilledWorker:
            raise PreprocError("workers died again and again while writing; run again") from None

    def _follow(self, call: FollowUp, workers: list[str] | None) -> Any:
        arguments = self._sent_job, call.held.future, Sealed(call.placement)
        # Before the chunks that wait, so that the text leaves the worker's memory.
        return self._client.submit(
            call.function, *arguments, workers=workers, priority=1, pure=False
        )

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
        sealed = Sealed(Sealed(self._work))
        self._sent_job = self._client.submit(Sealed.unseal, sealed, pure=False)

    def _start(self, chunk: Chunk) -> Any:
        arguments = self._sent_job, Sealed(chunk), preproc.__version__
        return self._client.submit(dask_worker.process, *arguments, pure=False)

    def _wait(self, future: Any, worker: str | None = None) -> bool:
        """Wait until a future is done, and return whether it failed. It may be tied to `worker`."""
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
                raise _lost_scheduler()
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
            raise _lost_scheduler()
        try:
            threads = self._client.nthreads()
            joined = [address for address in threads if address not in self._threads]
            versions = joined and self._client.run(
                installed_version, workers=joined, on_error="ignore"
            )
        except OSError:
            raise _lost_scheduler() from None
        for address in self._threads.keys() - threads.keys():
            messages.warn(f"the worker at {address} is gone; its chunks are redone by others")
        for address, version in (versions or {}).items():
            check_version(f"the worker at {address}", version, preproc.__version__)
        self._threads, self._counted_at = threads, time.monotonic()


def _is_of_interest(record: logging.LogRecord) -> bool:
    """A log filter that hides AllExit, which Dask's client raises after a fetch timed out."""
    return not (record.exc_info and type(record.exc_info[1]).__name__ == "AllExit")


def _lost_scheduler() -> PreprocError:
    return PreprocError("lost the connection to the Dask scheduler; start it, and run again")
