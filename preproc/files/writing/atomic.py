"""Atomic writes: a file is written under a hidden name, and renamed once it is complete."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple, Self

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.descriptors import write_at
from preproc.files.fingerprint import was_input
from preproc.files.paths import LEASE, StrPath, beside, remove_if_present, remove_journal

REMEDIES = {
    errno.ENOSPC: "free some space, or write elsewhere",
    errno.EDQUOT: "free some space, or write elsewhere",
    errno.ENOENT: "if it is a link, create the folder that it leads to",
    errno.ENOTDIR: "move that away, or choose another place",
}


def unwritable(name: StrPath, error: OSError) -> PreprocError:
    """The error for a failed write, with advice that fits its cause."""
    remedy = REMEDIES.get(error.errno or 0, "choose another place")
    return PreprocError(f"cannot write {name}: {error.strerror or error}; {remedy}")


@contextmanager
def writing(name: StrPath) -> Iterator[None]:
    """Report an `OSError` in the block as "cannot write NAME". A closed pipe is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(name, error) from None


def make_folder(path: StrPath, shown: StrPath | None = None) -> list[str]:
    """Create a folder and its parents. Return the new ones, for `remove_if_empty` after a failure.

    `shown` is what an error says cannot be written, if that is not the folder itself.
    """
    missing, parent = [], os.fspath(path)
    while parent and not os.path.lexists(parent):
        missing.append(parent)
        parent = os.path.dirname(parent)
    with writing(shown or path):
        if parent and not os.path.isdir(parent):
            obstacle = "a file" if os.path.exists(parent) else "a link to nothing"
            raise OSError(errno.ENOTDIR, f"{parent} is {obstacle}, where a folder is needed")
        if missing:
            os.makedirs(path, exist_ok=True)
    return missing


def remove_if_empty(folders: Iterable[StrPath]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def remove_unless_file(path: StrPath) -> None:
    """Clear a name that preproc chose for a file, if a link, a FIFO or an empty folder has it."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return
    if stat.S_ISDIR(mode):
        try:
            os.rmdir(path)
        except OSError:
            raise PreprocError(f"{path} is damaged (it is a folder); move it away") from None
    elif not stat.S_ISREG(mode):
        with writing(path):
            target = os.readlink(path) if stat.S_ISLNK(mode) else None
            os.unlink(path)
        if target:
            messages.warn(f"replacing the link {path}; {target} stays as it is")


class PartialFile:
    """The hidden, locked file behind one output. Its name is fixed, so a later run finds it.

    The output's folder is created if it is missing, and removed again if it stays empty. Leaving
    `with` discards a file that was not committed, unless Ctrl-C came and a journal can resume it.
    `shown` is what messages call the output, if not `path`.
    """

    def __init__(self, path: StrPath, shown: StrPath | None = None) -> None:
        shown = shown or path
        self._final = os.path.realpath(path)  # a symlink stays, and its target is replaced
        self._committed = False
        self.hidden = beside(path, "partial")
        self.journal = beside(path, "resume")
        with writing(shown):
            if os.path.basename(path) in ("", ".", ".."):
                raise IsADirectoryError(errno.EISDIR, "that is no file name")
            if os.path.exists(self._final) and not os.access(self._final, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            self._new_folders = make_folder(os.path.dirname(path), shown)
            self.descriptor = self._open_locked(shown)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        is_resumable = isinstance(error, KeyboardInterrupt) and os.path.exists(self.journal)
        if not (self._committed or is_resumable):
            self.discard()
        os.close(self.descriptor)

    def rewind(self, size: int) -> None:
        """Keep the first `size` bytes that an interrupted run left, and write on from there."""
        if size == 0:
            was_leased = os.path.lexists(self.journal + LEASE)
            remove_journal(self.journal)
            if was_leased:
                self._renew()
        # ext4 flushes a file on closing if it was ever truncated to nothing.
        if os.fstat(self.descriptor).st_size != size:
            os.ftruncate(self.descriptor, size)
        os.lseek(self.descriptor, size, os.SEEK_SET)

    def commit(self) -> None:
        with suppress(FileNotFoundError, PermissionError):
            os.fchmod(self.descriptor, stat.S_IMODE(os.stat(self._final).st_mode))
        # The rename may reach the disk before the data, and a power cut then leaves neither text.
        if was_input(self._final):
            os.fsync(self.descriptor)
        # Network file systems report a failed write when a descriptor is closed.
        os.close(os.dup(self.descriptor))
        remove_journal(self.journal)
        os.replace(self.hidden, self._final)
        self._committed = True

    def discard(self) -> None:
        remove_journal(self.journal)
        remove_if_present(self.hidden)
        remove_if_empty(self._new_folders)

    def _renew(self) -> None:
        """Change to a new file, as a worker of a killed run may still have this one open."""
        remove_if_present(self.hidden)
        fresh = self._open_locked(self._final)
        os.dup2(fresh, self.descriptor, inheritable=False)
        os.close(fresh)

    def _open_locked(self, name: StrPath) -> int:
        """Open the hidden file and lock it, or fail if another run holds it."""
        while True:
            remove_unless_file(self.hidden)  # a stranger's folder may have a link or a FIFO here
            descriptor = os.open(self.hidden, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(descriptor)
                raise PreprocError(f"another run is writing {name}; wait for it to end") from None
            except OSError:
                pass  # some cluster file systems have no locks
            # The lock's last holder may have renamed the file meanwhile.
            with suppress(FileNotFoundError):
                if os.path.samestat(status := os.fstat(descriptor), os.stat(self.hidden)):
                    if status.st_nlink <= 1:
                        return descriptor
                    os.unlink(self.hidden)  # a hard link, so the content is another file's too
            os.close(descriptor)


class Lease(NamedTuple):
    """The right to write into a partial file, proved by a random token in a file beside it.

    The next writer of that output removes the token. So a worker that finds it shares the file
    system, and knows that its run has not been replaced by another.
    """

    name: str  # of the output, for messages
    partial: str  # the hidden file's path
    token_file: str
    token: bytes

    @classmethod
    def grant(cls, partial: PartialFile, name: str) -> "Lease":
        lease = cls(name, partial.hidden, partial.journal + LEASE, os.urandom(16).hex().encode())
        with writing(name):
            remove_if_present(lease.token_file)
            with open(lease.token_file, "xb") as file:
                file.write(lease.token)
        return lease

    def is_held(self) -> bool:
        with suppress(OSError), open(self.token_file, "rb") as file:
            return file.read(100) == self.token and os.access(self.partial, os.W_OK)
        return False

    def write_at(self, offset: int, data: bytes | bytearray | memoryview) -> None:
        if not data:
            return
        with writing(self.name):
            # Without O_DSYNC, an NFS client may round a write up to whole pages, and so wipe out
            # its neighbour's bytes. It also keeps the data if this machine goes down.
            flags = os.O_WRONLY | os.O_DSYNC | os.O_NOFOLLOW
            with open(os.open(self.partial, flags), "wb", buffering=0) as file:
                if not self.is_held():
                    raise PreprocError(f"another run has taken over {self.name}")
                write_at(file.fileno(), offset, data)


@contextmanager
def atomic_write(path: StrPath, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Replace `path` if the block ends well. With `durable`, the data survives a power cut."""
    with writing(path), PartialFile(path) as partial:
        partial.rewind(0)
        with open(partial.descriptor, "r+b", closefd=False) as file:
            yield file
        if durable:
            os.fsync(partial.descriptor)
        partial.commit()
