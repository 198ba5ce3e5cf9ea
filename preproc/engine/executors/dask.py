"""Running chunks on Dask distributed, over a shared file system."""

import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from typing import Any

import preproc
from preproc import messages
from preproc.engine.chunks import Chunk
from preproc.engine.executors.executor import DeadlyChunk, Executor, Finished
from preproc.engine.processor import ChunkProcessor, ChunkResult, StageJob
from preproc.errors import PreprocError, import_extra

CONNECT_SECONDS = 10
CENSUS_SECONDS = 2

# Dask has no initializer, so each of its threads keeps the stage that it loaded last.
_loaded = threading.local()


class DaskExecutor(Executor):
    def __init__(self, job: StageJob, address: str) -> None:
        self._distributed = import_extra("distributed", "dask")
        try:
            self._client = self._distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise PreprocError(
                f"cannot reach a Dask scheduler at {address} ({error}); check --scheduler"
            ) from None
        self._run = uuid.uuid4().hex
        self._in_flight: deque[tuple[Chunk, Any]] = deque()
        self._threads: dict[str, int] = {}
        self._counted_at = 0.0
        try:
            self._take_census()
        except BaseException:
            self._client.close()
            raise
        if not self._threads:
            messages.note(f"waiting for workers to join {address}")
        self._job = job
        self._send_job()

    @property
    def capacity(self) -> int:
        return 2 * sum(self._threads.values()) + 2

    def submit(self, chunk: Chunk) -> None:
        self._in_flight.append((chunk, self._start(chunk)))

    def oldest(self) -> Finished:
        chunk, future = self._in_flight[0]
        self._wait(future)
        if isinstance(future.exception(), self._distributed.KilledWorker):
            # Dask also blames the chunks that only queued on a dying worker: try this one alone.
            for _, other in self._in_flight:
                self._wait(other)
            self._send_job()
            self._wait(future := self._start(chunk))
            if isinstance(future.exception(), self._distributed.KilledWorker):
                raise DeadlyChunk("again and again")
        finished = Finished.joined(future.result())
        self._in_flight.popleft()
        return finished

    def _send_job(self) -> None:
        # A task's result, unlike scattered data, is made again when its workers die.
        self._sent_job = self._client.submit(_Sealed.unseal, _Sealed(self._job), pure=False)

    def _start(self, chunk: Chunk) -> Any:
        arguments = self._sent_job, _Sealed(chunk), self._run, preproc.__version__
        return self._client.submit(_process, *arguments, pure=False)

    def _wait(self, future: Any) -> None:
        while True:
            if time.monotonic() - self._counted_at > CENSUS_SECONDS:
                self._take_census()
            try:
                future.exception(timeout=CENSUS_SECONDS)
            except TimeoutError:
                continue
            if future.cancelled():
                raise _lost_scheduler()
            return

    def close(self) -> None:
        with suppress(TimeoutError):
            self._client.close(timeout=0.5 if self._in_flight else CONNECT_SECONDS)

    def _take_census(self) -> None:
        """Check the workers that joined, and tell of those that left."""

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
            found = joined and self._client.run(
                installed_version, workers=joined, on_error="ignore"
            )
        except OSError:
            raise _lost_scheduler() from None
        for address in self._threads.keys() - threads.keys():
            messages.warn(f"the worker at {address} is gone; its chunks are redone by others")
        for address, version in (found or {}).items():
            _check_version(f"the worker at {address}", version, preproc.__version__)
        self._threads, self._counted_at = threads, time.monotonic()


class _Sealed:
    """Keeps Dask from searching a value's tuples for tasks, and rebuilding them."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def unseal(self) -> Any:
        return self._value


def _process(job: StageJob, chunk: _Sealed, run: str, version: str) -> ChunkResult:
    _check_version("a worker", preproc.__version__, version)
    if getattr(_loaded, "run", None) != run:
        _loaded.run, _loaded.processor = run, ChunkProcessor(job)
    processor: ChunkProcessor = _loaded.processor
    try:
        return processor.process(chunk.unseal())
    except BaseException:
        _loaded.run = None  # it may hold half a summary
        raise


def _check_version(who: str, found: str, wanted: str) -> None:
    if found != wanted:
        raise PreprocError(
            f"{who} has preproc version {found}, but this is {wanted}; "
            "install the same version on every worker"
        )


def _lost_scheduler() -> PreprocError:
    return PreprocError("lost the connection to the Dask scheduler; start it, and run again")
