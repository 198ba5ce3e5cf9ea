"""Writing a file under a hidden name, which is renamed last."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from preproc import messages
from preproc.errors import PreprocError
from preproc.files.fingerprint import was_input
from preproc.files.paths import LEASE, StrPath, beside, remove_if_present, remove_journal

REMEDIES = {
    errno.ENOSPC: "free some space, or write elsewhere",
    errno.EDQUOT: "free some space, or write elsewhere",
    errno.EEXIST: "it should be a folder, or a link to one",
    errno.ENOENT: "create its folder first",
}


def unwritable(name: StrPath, error: OSError) -> PreprocError:
    remedy = REMEDIES.get(error.errno or 0, "choose another place")
    return PreprocError(f"cannot write {name}: {error.strerror or error}; {remedy}")


def make_folder(path: StrPath) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def remove_unless_file(path: StrPath) -> None:
    """Clear a name that preproc chose of a link, a FIFO or an empty folder."""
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
        try:
            target = os.readlink(path) if stat.S_ISLNK(mode) else None
            os.unlink(path)
        except OSError as error:
            raise unwritable(path, error) from None
        if target:
            messages.warn(f"replacing the link {path}; {target} stays as it is")


class PartialFile:
    """The hidden, locked file behind one output. Its name is fixed, so a later run finds it.

    What an interrupted run left in it stays until `rewind` says how much of that is good.
    """

    def __init__(self, path: StrPath, shown: StrPath | None = None) -> None:
        if not os.path.basename(path):
            raise IsADirectoryError(errno.EISDIR, "that is no file name")
        self._final = os.path.realpath(path)  # a symlink stays, and its target is replaced
        self.hidden = beside(path, "partial")
        self.journal = beside(path, "resume")
        if os.path.exists(self._final) and not os.access(self._final, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        self.descriptor = self._open_locked(shown or path)

    def rewind(self, size: int) -> None:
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

    def discard(self) -> None:
        remove_journal(self.journal)
        remove_if_present(self.hidden)

    def _renew(self) -> None:
        """Change to a new file, as a worker of a killed run may still have this one open."""
        remove_if_present(self.hidden)
        fresh = self._open_locked(self._final)
        os.dup2(fresh, self.descriptor, inheritable=False)
        os.close(fresh)

    def _open_locked(self, name: StrPath) -> int:
        while True:
            self._clear_hidden()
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

    def _clear_hidden(self) -> None:
        """A folder from someone else may have a link or a FIFO under the hidden name."""
        with suppress(FileNotFoundError):
            mode = os.lstat(self.hidden).st_mode
            if stat.S_ISDIR(mode):
                raise OSError(errno.EISDIR, f"{self.hidden} is damaged (it is a folder)")
            if not stat.S_ISREG(mode):
                os.unlink(self.hidden)


@contextmanager
def atomic_write(path: StrPath, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Replace `path` if the block ends well. With `durable`, the data survives a power cut."""
    try:
        partial = PartialFile(path)
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        partial.rewind(0)
        with open(partial.descriptor, "r+b", closefd=False) as file:
            yield file
        if durable:
            os.fsync(partial.descriptor)
        partial.commit()
    except BaseException as error:
        partial.discard()
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise unwritable(path, error) from None
        raise
    finally:
        os.close(partial.descriptor)
