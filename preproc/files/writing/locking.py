"""Keeping two runs out of one folder. The kernel holds each lock, so a killed run leaves none."""

import errno
import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.writing.atomic import make_folder, remove_unless_file, unwritable

# Each folder that this process holds, with the thread that may enter it again.
_held: set[tuple[str, int]] = set()


@contextmanager
def lock_folder(folder: StrPath) -> Iterator[None]:
    """Create the folder, and lock it for the block. The same thread may lock it again inside."""
    holder = os.path.realpath(folder), threading.get_ident()
    with ExitStack() as stack:
        if holder not in _held:
            descriptor = _open_lock_file(folder)
            stack.callback(os.close, descriptor)
            if not _lock(descriptor, folder, stack):
                raise PreprocError(
                    f"another run is using {folder}; wait for it to end, or choose another folder"
                )
            _held.add(holder)
            stack.callback(_held.remove, holder)
        yield


def _open_lock_file(folder: StrPath) -> int:
    """Open the folder's .lock. It is never written, as it may be a hard link to another file."""
    path = os.path.join(folder, ".lock")
    flags = os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
    make_folder(folder)
    try:
        remove_unless_file(path)
        # NFS locks only a file that is open for writing, which a colleague's may not allow.
        with suppress(PermissionError):
            return os.open(path, os.O_RDWR | flags, 0o666)
        return os.open(path, os.O_RDONLY | flags, 0o666)
    except OSError as error:
        if isinstance(error, PermissionError) and os.path.lexists(path):
            raise PreprocError(
                f"cannot open {path}: {error.strerror}; remove it if no run is using the folder"
            ) from None
        raise unwritable(folder, error) from None


def _lock(descriptor: int, folder: StrPath, stack: ExitStack) -> bool:
    """Take the lock until `stack` closes. False if another run has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # Lustre, NFS and FUSE may be mounted without locks
        if not _lock_on_this_machine(descriptor, stack):
            return False
        if not _held:
            messages.note(f"{folder} cannot be locked, so start no run in it from another machine")
    else:
        # Closing alone would leave the lock with any child that was forked meanwhile.
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
    return True


def _lock_on_this_machine(descriptor: int, stack: ExitStack) -> bool:
    """Lock by binding an abstract socket, whose name Linux gives to one process at a time."""
    import socket

    file = os.fstat(descriptor)
    try:
        claim = stack.enter_context(socket.socket(socket.AF_UNIX))
        claim.bind(f"\0preproc-lock-{file.st_dev}-{file.st_ino}")
    except OSError as error:
        return error.errno != errno.EADDRINUSE
    return True
