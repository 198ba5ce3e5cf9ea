"""The life of one process of the pool."""

import fcntl
import os
import pickle
import signal
import stat
import sys
import threading
from contextlib import suppress
from multiprocessing import get_start_method, parent_process
from multiprocessing.connection import Connection, wait
from typing import NamedTuple

from preproc.engine.chunks import Chunk, Range
from preproc.engine.slots import Slot
from preproc.engine.task import ChunkProcessor, Job
from preproc.errors import PreprocError

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class Order(NamedTuple):
    """A chunk whose streamed parts lie in a slot, where a `Range.file` is the slot's index."""

    chunk: Chunk
    slot: int
    free_from: int


class Receipt(NamedTuple):
    """Where the outputs start and each ends in the order's slot. The summary follows them."""

    lines: int
    ends: list[int]


def serve(job: Job, slots: list[Slot], orders: Connection, printed: Connection) -> None:
    _leave_parent(orders, printed)
    processor = ChunkProcessor(job)
    try:
        while order := orders.recv():
            try:
                orders.send(_fulfil(order, slots[order.slot], processor))
            except Exception as error:
                orders.send(_portable(error))
    except (EOFError, ConnectionError):
        pass
    finally:
        processor.close()
    sys.stdout.flush()
    os._exit(0)


def _fulfil(order: Order, slot: Slot, processor: ChunkProcessor) -> Receipt:
    parts = tuple(
        part._replace(file=slot.descriptor)
        if isinstance(part, Range) and isinstance(part.file, int)
        else part
        for part in order.chunk.parts
    )
    result = processor.process(order.chunk._replace(parts=parts))
    ends = [order.free_from]
    for pieces in result.outputs:
        ends.append(slot.write(ends[-1], pieces))
    slot.dump(ends[-1], result.summary)
    return Receipt(result.lines, ends)


def _portable(error: Exception) -> Exception:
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


def _leave_parent(orders: Connection, printed: Connection) -> None:
    # In a group of its own, a worker misses Ctrl-C, and whatever it starts is killed with it.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    parent = parent_process()
    assert parent
    if get_start_method() == "fork":
        _release_inherited_pipes(keep={orders.fileno(), printed.fileno(), parent.sentinel})
    _die_with_parent(parent.sentinel)
    os.dup2(printed.fileno(), 1)
    os.dup2(printed.fileno(), 2)
    stream = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = stream


def _release_inherited_pipes(keep: set[int]) -> None:
    """A pipe ends only when every copy of its writing end is closed, and it may be the input.

    Each is replaced and not closed, as its Python object lives on and would close a reused number.
    """
    try:
        inherited = set(map(int, os.listdir("/dev/fd")))
    except OSError:
        inherited = set(range(min(os.sysconf("SC_OPEN_MAX"), 1 << 16)))
    with open(os.devnull, "r+b", buffering=0) as null:
        for descriptor in inherited - keep:
            with suppress(OSError):
                if stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                    os.dup2(null.fileno(), descriptor)


def _die_with_parent(lifeline: int) -> None:
    if sys.platform == "linux":
        # The kernel sends a fatal SIGIO when the lifeline closes, even if the GIL is never free.
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, fcntl.fcntl(lifeline, fcntl.F_GETFL) | os.O_ASYNC)

    def watch() -> None:
        wait([lifeline])
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
