"""The local process pool.

The standard library's pools hang or give up when a worker is killed, cannot say which chunk it
held, and pickle every result. Here each worker has its own pipe, which carries only short messages.
"""

import os
import resource
import signal
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle, pairwise

from preproc import messages
from preproc.engine.chunks import Chunk, Range
from preproc.engine.executors.pool_worker import STOP_SIGNALS, Wiring, start_worker
from preproc.engine.executors.transport import Channel, Order, Slot
from preproc.engine.processor import DeadlyChunk, Executor, Finished, StageJob
from preproc.files.descriptors import readable, reserve_closed_streams

# A chunk is given up once it has killed so many workers.
ATTEMPTS = 4
# A worker's next chunk waits in its pipe, so that it never idles while the parent writes.
QUEUE_DEPTH = 2


@dataclass
class _Ticket:
    """A submitted chunk, until its result is collected."""

    order: Order
    slot: Slot
    deaths: int = 0
    answer: list[int] | Exception | None = None  # see `Order`


class _WorkerHandle:
    """One worker, as the parent sees it."""

    def __init__(self, job: StageJob, start_method: str | None, slots: list[Slot]) -> None:
        self.tickets: deque[_Ticket] = deque()  # sent to this worker, and not yet answered
        self._unfinished_line = b""
        with ExitStack() as ours, ExitStack() as theirs:
            their_orders, orders = _pipe(theirs, ours)
            answers, their_answers = _pipe(ours, theirs)
            self.printed, their_printed = _pipe(ours, theirs)
            lifeline, _ = _pipe(theirs, ours)
            self.orders = Channel(answers, orders)
            os.set_blocking(self.printed, False)
            wiring = Wiring(their_orders, their_answers, their_printed, lifeline)
            self.process = start_worker(job, start_method, slots, wiring)
            self._pipes = ours.pop_all()

    def relay_prints(self) -> None:
        """Pass the whole lines that the worker has printed on to the parent's stderr."""
        with suppress(BlockingIOError):
            while text := os.read(self.printed, 1 << 16):
                *lines, self._unfinished_line = (self._unfinished_line + text).split(b"\n")
                for line in lines:
                    messages.say(line.decode(errors="replace"))

    def end(self) -> str:
        """Kill the worker and what it started, and say how it ended."""
        for kill in os.killpg, os.kill:  # a worker that has just started has no group yet
            with suppress(ProcessLookupError, PermissionError):
                kill(self.process.pid, signal.SIGKILL)
        code = self.process.wait()
        self.relay_prints()
        if self._unfinished_line:
            messages.say(self._unfinished_line.decode(errors="replace"))
        self._pipes.close()
        return f"signal {-code}" if code < 0 else f"exit status {code}"


class Pool(Executor):
    """Up to `jobs` worker processes, started as they are needed and replaced if they die."""

    def __init__(self, job: StageJob, jobs: int, start_method: str | None) -> None:
        self._job = job
        self._start_method = start_method
        self._jobs = jobs
        reserve_closed_streams()  # or a slot might get descriptor 1 or 2, which workers replace
        _allow_descriptors(16 * jobs + 256)
        # One slot for `start_worker`, and one for each chunk in flight, which take turns.
        self._slots = [Slot() for _ in range(1 + self.capacity)]
        self._chunk_slots = cycle(self._slots[1:])
        self._workers: list[_WorkerHandle] = []
        self._tickets: deque[_Ticket] = deque()
        self._unassigned: deque[_Ticket] = deque()

    @property
    def capacity(self) -> int:
        return QUEUE_DEPTH * self._jobs + 1

    def submit(self, chunk: Chunk) -> None:
        slot, end = next(self._chunk_slots), 0
        parts: list[Range] = []
        for part in chunk.parts:
            if isinstance(part, bytes):
                start, end = end, slot.write(end, [part])
                part = Range(slot.descriptor, start, end - start)
            parts.append(part)
        ticket = _Ticket(Order(chunk._replace(parts=tuple(parts)), slot.descriptor, end), slot)
        self._tickets.append(ticket)
        self._unassigned.append(ticket)
        self._assign()

    def oldest(self) -> Finished:
        ticket = self._tickets[0]
        while ticket.answer is None:
            self._listen()
            self._assign()
        if isinstance(ticket.answer, Exception):
            raise ticket.answer
        self._tickets.popleft()
        outputs = [ticket.slot.view(start, end) for start, end in pairwise(ticket.answer)]
        lines, summary = ticket.slot.load(ticket.answer[-1])
        return Finished(lines, outputs, summary)

    def close(self) -> None:
        if not self._tickets:  # all went well, so let the workers flush their prints and exit
            for worker in self._workers:
                with suppress(OSError):
                    worker.orders.send(None)
            for worker in self._workers:
                readable([worker.orders.incoming], milliseconds=300)
        for worker in self._workers:
            worker.end()
        for slot in self._slots:
            os.close(slot.descriptor)

    def _assign(self) -> None:
        """Send waiting chunks to the least busy workers, and start another if none is idle."""
        while self._unassigned:
            if len(self._workers) < self._jobs and all(worker.tickets for worker in self._workers):
                self._start_worker()
            worker = min(self._workers, key=lambda worker: len(worker.tickets))
            if len(worker.tickets) >= QUEUE_DEPTH:
                return
            worker.tickets.append(self._unassigned.popleft())
            with suppress(ConnectionError):  # it is dead, as `_listen` will find
                worker.orders.send(worker.tickets[-1].order)

    def _start_worker(self) -> None:
        # Signals are held back until the child has its own handlers and the parent has listed it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self._workers.append(_WorkerHandle(self._job, self._start_method, self._slots))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _listen(self) -> None:
        """Wait until some worker prints, answers or dies, and deal with that."""
        workers = list(self._workers)
        ready = readable(
            end for worker in workers for end in (worker.orders.incoming, worker.printed)
        )
        for worker in workers:
            if worker.printed in ready:
                worker.relay_prints()
            if worker.orders.incoming in ready:
                try:
                    answer = worker.orders.receive()
                except (EOFError, OSError):
                    self._bury(worker)
                else:
                    worker.tickets.popleft().answer = answer

    def _bury(self, worker: _WorkerHandle) -> None:
        """Remove a dead worker, and put its chunks back in the queue."""
        self._workers.remove(worker)
        how = worker.end()
        if worker.tickets:
            worker.tickets[0].deaths += 1
        if worker.tickets and worker.tickets[0].deaths == ATTEMPTS:
            ticket = worker.tickets.popleft()
            ticket.answer = DeadlyChunk(ticket.order.chunk, f"{ATTEMPTS} times, with {how}")
        else:
            messages.warn(f"a worker died ({how}); its chunks are redone by a new one")
        self._unassigned.extendleft(reversed(worker.tickets))


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Return a pipe's reading and writing ends. Each is closed with the stack of that name."""
    reading, writing = os.pipe()
    reader.callback(os.close, reading)
    writer.callback(os.close, writing)
    return reading, writing


def _allow_descriptors(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < needed:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (needed if hard < 0 else min(needed, hard), hard)
        )
