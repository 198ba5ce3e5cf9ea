"""The main loop of one worker process of the pool, and cutting it loose from its parent."""

import fcntl
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import NamedTuple, NoReturn

from preproc import messages
from preproc.engine import options
from preproc.engine.chunks import Chunk, Range
from preproc.engine.executors.transport import Channel, Slot
from preproc.engine.processor import ChunkProcessor, StageJob
from preproc.errors import PreprocError
from preproc.files.descriptors import pipe_behind

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class Order(NamedTuple):
    """A chunk to process. Text that the parent has read lies in a slot of shared memory."""

    chunk: Chunk  # for a part in the slot, `Range.file` is the slot's index
    slot: int
    free_from: int  # the offset in the slot at which to write the outputs


class Receipt(NamedTuple):
    """The answer to an order, whose slot now holds the outputs and then the pickled summary."""

    lines: int
    ends: list[int]  # the offset of the first output, and of the end of each


class Wiring(NamedTuple):
    """The descriptors that join a worker to its parent."""

    orders: Channel
    printed: int  # takes the worker's stdout and stderr
    lifeline: int  # a pipe that carries nothing, and ends when the parent does
    slots: list[int]

    @property
    def descriptors(self) -> list[int]:
        return [*self.orders, self.printed, self.lifeline, *self.slots]


def serve(job: StageJob, wiring: Wiring) -> NoReturn:
    """Take orders, and then exit: the code that forked this process must not go on in it."""
    options.is_pool_worker = True
    status = 1
    try:
        _leave_parent(wiring)
        _take_orders(wiring.orders, job, [Slot(descriptor) for descriptor in wiring.slots])
        sys.stdout.flush()
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def serve_spawned(descriptors: str) -> NoReturn:
    """Serve in a new interpreter. The descriptors are the pickled job's, then `Wiring`'s."""
    pickled, incoming, outgoing, printed, lifeline, *slots = map(int, descriptors.split(","))
    # Mapped, because all workers share the slot's position.
    job, quiet = pickle.loads(Slot(pickled).view(0, os.fstat(pickled).st_size))
    messages.set_quiet(quiet)
    serve(job, Wiring(Channel(incoming, outgoing), printed, lifeline, slots))


def _take_orders(orders: Channel, job: StageJob, slots: list[Slot]) -> None:
    # Once it has freed a block of this size, glibc keeps twice as much free memory. Otherwise it
    # may return a chunk's buffers to the kernel, and fault them in again for the next chunk.
    bytes(4 << 20)
    processor = ChunkProcessor(job)
    with suppress(EOFError, ConnectionError):
        while order := orders.receive():
            try:
                orders.send(_fulfil(order, slots[order.slot], processor))
            except Exception as error:
                orders.send(_portable(error))


def _fulfil(order: Order, slot: Slot, processor: ChunkProcessor) -> Receipt:
    parts = tuple(
        part._replace(file=slot.descriptor)
        if isinstance(part, Range) and isinstance(part.file, int)
        else part
        for part in order.chunk.parts
    )
    lines, outputs, summary = processor.process(order.chunk._replace(parts=parts))
    ends = [order.free_from]
    for pieces in outputs:
        ends.append(slot.write(ends[-1], pieces))
    slot.dump(ends[-1], summary)
    return Receipt(lines, ends)


def _portable(error: Exception) -> Exception:
    """The error in a form that survives pickling, with its traceback as a note."""
    if isinstance(error, PreprocError):
        return error
    import traceback

    trace = "".join(traceback.format_exception(error))
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(repr(error))
    error.add_note(f"In a worker:\n{trace}")
    return error


def _leave_parent(wiring: Wiring) -> None:
    # In a group of its own, a worker misses Ctrl-C, and whatever it starts is killed with it.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    _release_inherited_pipes(keep=set(wiring.descriptors))
    _die_with_parent(wiring.lifeline)
    os.dup2(wiring.printed, 1)
    os.dup2(wiring.printed, 2)
    stream = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = stream


def _release_inherited_pipes(keep: set[int]) -> None:
    """Point inherited pipes at /dev/null: one may feed the input, which ends only when all close.

    Closing would not do, as a pipe's Python object lives on and would close a reused number.
    """
    try:
        inherited = set(map(int, os.listdir("/dev/fd")))
    except OSError:
        inherited = set(range(min(os.sysconf("SC_OPEN_MAX"), 1 << 16)))
    with open(os.devnull, "r+b", buffering=0) as null:
        for descriptor in inherited - keep:
            with suppress(OSError):
                if pipe_behind(descriptor):
                    os.dup2(null.fileno(), descriptor)


def _die_with_parent(lifeline: int) -> None:
    if sys.platform == "linux":
        # The kernel sends a fatal SIGIO when the lifeline closes, even if the GIL is never free.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, fcntl.fcntl(lifeline, fcntl.F_GETFL) | os.O_ASYNC)

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
