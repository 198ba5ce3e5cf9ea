"""One output: a file that appears whole or not at all, or a stream. Compressed by its suffix."""

import os
import select
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from preproc.files.compression import format_of_name
from preproc.files.descriptors import pipe_behind, widen_pipe
from preproc.files.paths import STANDARD_STREAM, StrPath, descriptor_named, input_name, is_stream
from preproc.files.writing.atomic import Lease, PartialFile, writing

if TYPE_CHECKING:
    from concurrent.futures import Future

Bytes = bytes | bytearray | memoryview


class Position(NamedTuple):
    """How far an output has come: the bytes in its file, and text not yet compressed."""

    size: int = 0
    pending: bytes = b""


class Output(ExitStack):
    """An open output. Inside `with`, call `rewind`, `write`, `finish` and `commit` in turn.

    `partial` is the hidden file behind it, or None for a stream. Compressed output is a series of
    members, each with a fixed amount of text. So `threads` can compress side by side, and the bytes
    do not depend on the sizes of the writes.
    """

    def __init__(self, path: StrPath, threads: int = 1) -> None:
        super().__init__()
        self.name = "stdout" if path == STANDARD_STREAM else input_name(path)
        self._size = 0
        self.partial = None if is_stream(path) else self.enter_context(PartialFile(path))
        with writing(self.name):
            self.descriptor = self.partial.descriptor if self.partial else self._open_stream(path)
        self._format = format_of_name(self.name)
        self._threads = threads
        self._pending = bytearray()  # text that does not yet fill a member
        self._members: deque[Future[bytes]] = deque()  # being compressed, and not yet written
        if self._format:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(threads)
            self.callback(self._pool.shutdown, wait=False, cancel_futures=True)
        # Identifies the pipe, if uncompressed text goes into one.
        self.plain_pipe = None if self._format else pipe_behind(self.descriptor)

    def rewind(self, position: Position = Position()) -> None:  # noqa: B008
        """Start from nothing, or from where an interrupted run stopped."""
        self._size = position.size
        if self.partial:
            self.partial.rewind(position.size)
        self.write(position.pending)

    def write(self, data: Bytes) -> None:
        if not self._format:
            self._write(data)
            return
        self._pending += data
        while len(self._pending) >= (size := self._format.member_bytes):
            text = bytes(self._pending[:size])
            self._members.append(self._pool.submit(self._format.compress, text))
            del self._pending[:size]
            self._write_members(leave=self._threads + 1)

    def lease(self) -> Lease | None:
        """Let a cluster's workers write ranges of the file. None unless it is a plain file."""
        return Lease.grant(self.partial, self.name) if self.partial and not self._format else None

    def reserve(self, size: int) -> int:
        """Set `size` bytes aside for a holder of the lease to write, and return their offset."""
        self._size += size
        return self._size - size

    def position(self) -> Position:
        """Write every full member, and return the point from which `rewind` can go on."""
        self._write_members()
        return Position(self._size, bytes(self._pending))

    def sync(self) -> None:
        with writing(self.name):
            os.fsync(self.descriptor)

    def finish(self) -> None:
        """Write the last member. An empty output needs one too, to be a valid compressed file."""
        self._write_members()
        if self._format and (self._pending or not self._size):
            self._write(self._format.compress(bytes(self._pending)))
            self._pending.clear()

    def commit(self) -> None:
        """Give the file its name."""
        if self.partial:
            with writing(self.name):
                self.partial.commit()

    def _open_stream(self, path: StrPath) -> int:
        named = descriptor_named(path)
        descriptor = os.open(path, os.O_WRONLY) if named is None else os.dup(named)
        self.callback(os.close, descriptor)
        widen_pipe(descriptor)
        if named == 1 and sys.stdout:
            # Whatever a library prints from now on goes to stderr, and not into the data.
            sys.stdout.flush()
            with open(os.devnull, "wb") as nowhere:
                os.dup2(2 if sys.stderr else nowhere.fileno(), 1)
            self.callback(os.dup2, descriptor, 1)
            self.callback(lambda: sys.stdout.flush())  # `sys.stdout` may be replaced by then
        return descriptor

    def _write_members(self, leave: int = 0) -> None:
        while len(self._members) > leave:
            self._write(self._members.popleft().result())

    def _write(self, data: Bytes) -> None:
        rest = memoryview(data)
        self._size += len(rest)
        with writing(self.name):
            while rest:
                try:
                    rest = rest[os.write(self.descriptor, rest) :]
                except BlockingIOError:
                    select.select([], [self.descriptor], [])


def write_together(outputs: Sequence[Output], texts: Sequence[Bytes]) -> None:
    """Write each text to its output.

    Several pipes are fed as each has room, since one program may read a line of each in turn.
    Outputs that share a pipe are written one after another, which keeps their lines whole.
    """
    pipes = [output.plain_pipe for output in outputs if output.plain_pipe]
    unwritten = {}
    for output, text in zip(outputs, texts, strict=True):
        if output.plain_pipe and len(pipes) > 1 and pipes.count(output.plain_pipe) == 1:
            unwritten[output.descriptor] = output, memoryview(text)
        else:
            output.write(text)
    poller = select.poll()
    for descriptor in unwritten:
        poller.register(descriptor, select.POLLOUT)
    while unwritten:
        for descriptor, _ in poller.poll():
            output, rest = unwritten.pop(descriptor)
            output.write(rest[: select.PIPE_BUF])  # more might block
            if len(rest) > select.PIPE_BUF:
                unwritten[descriptor] = output, rest[select.PIPE_BUF :]
            else:
                poller.unregister(descriptor)


@contextmanager
def open_output(path: StrPath) -> Iterator[Output]:
    """An unbuffered output to `write` to. It is committed if the block ends well."""
    with Output(path) as output:
        output.rewind()
        yield output
        output.finish()
        output.commit()


def write_output(path: StrPath, data: Bytes) -> None:
    with open_output(path) as output:
        output.write(data)
