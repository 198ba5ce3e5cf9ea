"""Pipes and the standard streams, as open descriptors."""

import fcntl
import os
import select
import stat
from collections.abc import Iterable
from contextlib import suppress


def pipe_behind(descriptor: int) -> tuple[int, int] | None:
    """The device and inode that identify a pipe or socket. None for any other descriptor."""
    status = os.fstat(descriptor)
    if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
        return status.st_dev, status.st_ino
    return None


def readable(descriptors: Iterable[int], milliseconds: int | None = None) -> set[int]:
    """Wait until some descriptors have data or have ended, and return them."""
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return {descriptor for descriptor, _ in poller.poll(milliseconds)}


def write_at(descriptor: int, offset: int, data: bytes | bytearray | memoryview) -> int:
    """Write all of `data` at an offset in a file, and return the offset after it."""
    rest = memoryview(data)
    while rest:
        written = os.pwrite(descriptor, rest, offset)
        offset, rest = offset + written, rest[written:]
    return offset


def widen_pipe(descriptor: int) -> None:
    """Ask for a 1 MiB pipe, since the usual 64 KiB costs a context switch every few lines."""
    with suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 1 << 20)


def reserve_closed_streams() -> None:
    """Occupy a closed stdin, stdout or stderr, or the next file to be opened would become it.

    An unconnected socket fills the place: using it fails, also by a name such as /dev/stdin.
    """
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:
            import socket

            socket.socket(socket.AF_UNIX).detach()
