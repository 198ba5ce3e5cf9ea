"""Starting one worker: by a fork where that is safe, and else in a new interpreter.

multiprocessing is not used for this. Its spawn runs the caller's script again and waits for good on
a child that dies early, and its fork takes the lock of `sys.stdin`, which another thread may hold.
"""

import os
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

import preproc
from preproc import messages
from preproc.engine.executors.pool_worker import Wiring, serve
from preproc.engine.executors.transport import Slot
from preproc.engine.processor import StageJob
from preproc.errors import check_known

if TYPE_CHECKING:
    from subprocess import Popen

START_METHODS = "fork", "spawn"
_SPAWNED = (
    "import sys; descriptors, *sys.path[:] = sys.argv[1:]; "
    "from preproc.engine.executors.pool_worker import serve_spawned; serve_spawned(descriptors)"
)


class Forked:
    """A forked worker, with the methods of `Popen` that the pool needs."""

    def __init__(self, job: StageJob, wiring: Wiring) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        self.pid = os.fork()
        if not self.pid:
            serve(job, wiring)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)

    def wait(self) -> int:
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        except ChildProcessError:  # SIGCHLD is ignored
            return 0


class Launcher:
    """Starts the workers of one run. `method` is "fork", "spawn", or None to choose."""

    def __init__(self, job: StageJob, method: str | None) -> None:
        self._job = job
        self._method = method or os.environ.get("PREPROC_START_METHOD")
        self._pickled_job: Slot | None = None
        check_known(filter(None, [self._method]), START_METHODS, "start method")

    def start(self, wiring: Wiring) -> "Forked | Popen[bytes]":
        method = self._method or ("fork" if _is_safe_to_fork() else "spawn")
        if method == "fork" or not sys.executable:  # an embedded Python may have no program
            return Forked(self._job, wiring)
        return self._spawn(wiring)

    def close(self) -> None:
        if self._pickled_job:
            self._pickled_job.close()

    def _spawn(self, wiring: Wiring) -> "Popen[bytes]":
        from subprocess import DEVNULL, Popen

        if not self._pickled_job:
            self._pickled_job = Slot()
            self._pickled_job.dump(0, (self._job, messages.is_quiet()))
        descriptors = self._pickled_job.descriptor, *wiring.descriptors
        listed = ",".join(map(str, descriptors))
        return Popen(
            [sys.executable, *_interpreter_flags(), "-c", _SPAWNED, listed, *_import_path()],
            stdin=DEVNULL,
            stdout=wiring.printed,
            stderr=wiring.printed,
            pass_fds=descriptors,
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
