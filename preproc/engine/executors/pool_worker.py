"""One worker process of the pool: starting it, cutting it loose from its parent, and its main loop.

A worker is forked where that is safe, and else spawned as a new interpreter. multiprocessing is not
used for this. Its spawn runs the caller's script again and waits for good on a child that dies
early, and its fork takes the lock of `sys.stdin`, which another thread may hold.
"""

import fcntl
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import preproc
from preproc import messages
from preproc.engine import options
from preproc.engine.executors.transport import Channel, Order, Slot
from preproc.engine.processor import ChunkProcessor, StageJob
from preproc.errors import PreprocError, check_known
from preproc.files.descriptors import pipe_behind

if TYPE_CHECKING:
    from subprocess import Popen

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
START_METHODS = "fork", "spawn"
# The program of a spawned worker. Its arguments are the descriptors, and then its import path.
_SPAWNED = (
    "import sys; descriptors, *sys.path[:] = sys.argv[1:]; "
    "from preproc.engine.executors.pool_worker import serve_spawned; serve_spawned(descriptors)"
)


class Wiring(NamedTuple):
    """A worker's ends of the pipes that join it to its parent."""

    orders: int
    answers: int
    printed: int  # takes the worker's stdout and stderr
    lifeline: int  # a pipe that carries nothing, and ends when the parent does


class Forked:
    """A forked worker, with the `pid` and `wait` that a spawned one has from `Popen`."""

    def __init__(self, job: StageJob, wiring: Wiring) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        self.pid = os.fork()
        if not self.pid:
            serve(job, wiring)

    def wait(self) -> int:
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:  # SIGCHLD is ignored
            return 0


def start_worker(
    job: StageJob, method: str | None, slots: list[Slot], wiring: Wiring
) -> "Forked | Popen[bytes]":
    """Start a worker that shares the `slots`. `method` is "fork", "spawn", or None to choose.

    The first slot is kept for the pickled job, which is written once for all spawned workers.
    """
    method = method or os.environ.get("PREPROC_START_METHOD")
    check_known(filter(None, [method]), START_METHODS, "start method")
    forks = method == "fork" if method else _is_safe_to_fork()
    if forks or not sys.executable:  # an embedded Python may have no program
        return Forked(job, wiring)

    from subprocess import DEVNULL, Popen

    if not os.fstat(slots[0].descriptor).st_size:
        slots[0].dump(0, (job, messages.quiet))
    listed = ",".join(map(str, [slots[0].descriptor, *wiring]))
    return Popen(
        [sys.executable, *_interpreter_flags(), "-c", _SPAWNED, listed, *_import_path()],
        stdin=DEVNULL,
        stdout=wiring.printed,
        stderr=wiring.printed,
        pass_fds=[*wiring, *(slot.descriptor for slot in slots)],
        process_group=0,
    )


def _is_safe_to_fork() -> bool:
    """Whether no other thread may hold a lock, which would stay held for good in the child.

    An import holds such a lock, and the system libraries of macOS run hidden threads.
    """
    return sys.platform == "linux" and len(sys._current_frames()) == 1


def _interpreter_flags() -> list[str]:
    """The flags that decide which code is loaded, and how file names are decoded."""
    flags = {
        "-E": sys.flags.ignore_environment,
        "-s": sys.flags.no_user_site,
        "-S": sys.flags.no_site,
        "-B": sys.flags.dont_write_bytecode,
    }
    return [f"-Xutf8={sys.flags.utf8_mode}", *(flag for flag, is_set in flags.items() if is_set)]


def _import_path() -> list[str]:
    """A `sys.path` that finds this copy of preproc, and leaves out the current folder."""
    folders = [os.path.abspath(folder) for folder in sys.path if folder]
    home = os.path.dirname(os.path.dirname(preproc.__file__))
    return folders if home in folders else [home, *folders]


def serve(job: StageJob, wiring: Wiring) -> NoReturn:
    """Take orders, and then exit: the code that forked this process must not go on in it."""
    options.is_pool_worker = True
    status = 1
    try:
        _leave_parent(wiring)
        _take_orders(Channel(wiring.orders, wiring.answers), job)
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
    pickled, *pipes = map(int, descriptors.split(","))
    # Not `load`, since all workers share the file's position.
    job, quiet = pickle.loads(Slot(pickled).view(0, os.fstat(pickled).st_size))
    messages.set_quiet(quiet)
    serve(job, Wiring(*pipes))


def _take_orders(orders: Channel, job: StageJob) -> None:
    # Once it has freed a block of this size, glibc keeps twice as much free memory. Otherwise it
    # may return a chunk's buffers to the kernel, and fault them in again for the next chunk.
    bytes(4 << 20)
    processor = ChunkProcessor(job)
    with suppress(EOFError, ConnectionError):
        while order := orders.receive():
            try:
                orders.send(_fulfil(order, processor))
            except Exception as error:
                orders.send(_portable(error))


def _fulfil(order: Order, processor: ChunkProcessor) -> list[int]:
    lines, outputs, summary = processor.process(order.chunk)
    slot = Slot(order.slot)
    offsets = [order.free_from]
    for pieces in outputs:
        offsets.append(slot.write(offsets[-1], pieces))
    slot.dump(offsets[-1], (lines, summary))
    return offsets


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
    """Set up the worker's signals and streams, so that only the parent speaks to the user."""
    # In a group of its own, a worker misses Ctrl-C, and whatever it starts is killed with it.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    _release_inherited_pipes(keep=set(wiring))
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
