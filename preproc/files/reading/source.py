"""One input, opened: a file, a FIFO or stdin, unpacked and recoded as needed."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain

from preproc import messages
from preproc.errors import DamagedInput, LineError, PreprocError
from preproc.files import compression
from preproc.files.descriptors import pipe_behind, readable, widen_pipe
from preproc.files.fingerprint import Stamp, input_stamps, stamp_of
from preproc.files.paths import STANDARD_STREAM, StrPath, input_name, split_member
from preproc.files.reading import ReadOptions, encodings
from preproc.files.reading.subtitles import is_undecided, refuse_subtitles
from preproc.portable.text_files import LINE_END_WINDOW, ends_a_line, ends_lines_in_cr

READ_BYTES = 1 << 18
# How much of an input `peek` gathers.
HEAD_BYTES = 1 << 16
# A pipe that sends nothing for this long has paused, and its lines so far are answered.
PAUSE_MILLISECONDS = 50
# The most that is read ahead from one pipe while another is waited for.
BACKLOG_BYTES = 16 << 20

_stdin_is_read = False


class Source:
    """An open input. Get one from `open_sources`.

    `pieces` yields the text as UTF-8, not yet checked; an empty piece marks a pause in a pipe.
    `path`, `stamp` and `size` are set if the input is a regular file, or lies in an archive.
    A `plain` file needs no unpacking or recoding: its bytes from `start`, which is past any byte
    order mark, are the text. So a worker can read a range of it by itself.
    """

    def __init__(self, path: StrPath, reading: ReadOptions) -> None:
        from_stdin = path == STANDARD_STREAM
        self.name = input_name(path)
        self.reading = reading
        self.size: int | None = None
        self.bytes_read = 0
        self.start = 0
        self.path: str | None = None
        self.stamp: Stamp | None = None
        self.plain = False
        self._siblings: list[Source] = []  # the other inputs that are pipes
        self._backlog = bytearray()  # read while a sibling waited
        self._ended = self._is_paired = False
        self._file, self._member = (path, None) if from_stdin else split_member(path)
        try:
            # A FIFO must not wait for its writer, which may be opening another input first.
            self.descriptor = (
                os.dup(0) if from_stdin else os.open(self._file, os.O_RDONLY | os.O_NONBLOCK)
            )
        except OSError as error:
            raise self._unreadable(error) from None

    def start_reading(self, sides: Sequence["Source"], as_text: bool = True) -> None:
        """Set up `pieces`. `sides` are all inputs that are read in step with each other.

        Without `as_text`, the pieces are the bytes as they are stored.
        """
        self._siblings = [
            side for side in sides if side is not self and pipe_behind(side.descriptor)
        ]
        self._is_paired = len(sides) > 1
        self._identify()
        self.plain = self.path is not None and not self._member
        stored = self._read_member(self._member) if self._member else self._read()
        self.pieces = self._recognise(stored) if as_text else stored

    def peek(self, *, wait: bool = False) -> bytes:
        """The first bytes of an input that was not opened as text, decompressed.

        `pieces` yields them again, as one piece. Without `wait`, a pipe's pause ends them.
        """
        pieces, head = self.decompressed(self.pieces), b""
        try:
            for piece in pieces:
                head += piece
                if len(head) >= HEAD_BYTES:
                    break
                if not (piece or wait) and b"\n" in head:
                    pieces = chain([piece], pieces)
                    break
        except DamagedInput as error:
            raise LineError(head.count(b"\n"), str(error)).located(self.name) from None
        self.pieces = chain([head], pieces)
        return head

    def read_as_text(self) -> None:
        """Have `pieces` yield text after all."""
        self.pieces = self._recognise(self.pieces)

    def narrow(self, start: int, stop: int) -> None:
        """Have `pieces` yield only this range of bytes of a plain file."""
        self.pieces = self._read_range(max(start, self.start), stop)

    def decompressed(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Undo the compression that the stored pieces' first bytes show, if any."""
        head = self._take_head(pieces, compression.MAGIC_BYTES, ends_a_line)
        if compression.is_stump(head, self.name):
            raise PreprocError(f"{self.name}, line 1: the archive is truncated; get it again")
        while format := compression.format_of_content(head):  # it may be compressed twice
            self.plain = False
            pieces = compression.decompressed(chain([head], pieces), format)
            head = self._take_head(pieces, compression.MAGIC_BYTES, ends_a_line)
        return chain([head], pieces)

    def check_unchanged(self) -> None:
        if self.stamp and stamp_of(self.descriptor).version != self.stamp.version:
            raise PreprocError(f"{self.name} changed while it was being read; run again")

    def _identify(self) -> None:
        """Set `path`, `stamp` and `size`, if workers could open the same file by a name."""
        status = os.fstat(self.descriptor)
        if stat.S_ISFIFO(status.st_mode):
            widen_pipe(self.descriptor)
        elif stat.S_ISREG(status.st_mode) and status.st_size:
            input_stamps.add(stamp_of(self.descriptor))
            real = os.path.realpath("/dev/stdin" if self._file == STANDARD_STREAM else self._file)
            with suppress(OSError):
                unread = os.lseek(self.descriptor, 0, os.SEEK_CUR) == 0
                if unread and os.path.samestat(status, os.stat(real)):
                    self.path, self.stamp = real, stamp_of(self.descriptor)
                    self.size = self.stamp.size

    def _read_member(self, member: str) -> Iterator[bytes]:
        from preproc.files.reading.archives import read_member

        self.path = f"{self.path}/{member}"
        self.size, pieces = read_member(self._file, member)
        for piece in pieces:
            self.bytes_read += len(piece)
            yield piece

    def _read_range(self, start: int, stop: int) -> Iterator[bytes]:
        self.bytes_read = 0
        for at in range(start, stop, READ_BYTES):
            piece = os.pread(self.descriptor, min(READ_BYTES, stop - at), at)
            self.bytes_read += len(piece)
            yield piece

    def _read(self) -> Iterator[bytes]:
        while self._backlog or not self._ended:
            if not self._backlog and not readable([self.descriptor], PAUSE_MILLISECONDS):
                yield b""
                self._wait()
            if piece := bytes(self._backlog) or self._read_piece():
                self._backlog.clear()
                self.bytes_read += len(piece)
                yield piece

    def _wait(self) -> None:
        """Wait for data. Meanwhile drain the other pipes, on which a common writer may be stuck."""
        while not self._backlog and not self._ended:
            others = {
                side.descriptor: side
                for side in self._siblings
                if not side._ended and len(side._backlog) < BACKLOG_BYTES
            }
            ready = readable([self.descriptor, *others])
            if self.descriptor in ready:
                return
            for side in (others[descriptor] for descriptor in ready):
                side._backlog += side._read_piece()

    def _read_piece(self) -> bytes:
        try:
            piece = b"" if self._ended else os.read(self.descriptor, READ_BYTES)
        except BlockingIOError:
            return b""
        except OSError as error:
            raise self._unreadable(error) from None
        self._ended = not piece
        return piece

    def _recognise(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Detect the compression, the encoding and the line ends, and convert from them."""
        pieces = self.decompressed(pieces)
        head = self._take_head(pieces, compression.MAGIC_BYTES, ends_a_line)
        encoding, self.start = encodings.choose_encoding(head, self.reading.encoding, self.name)
        self.reading = replace(self.reading, encoding=encoding)
        pieces = chain(filter(None, [head[self.start :]]), pieces)
        if encoding != "utf-8":
            self.plain = False
            pieces = encodings.transcoded(pieces, encoding)

        head = self._take_head(pieces, LINE_END_WINDOW, self._shows_its_lines)
        pieces = chain(filter(None, [head]), pieces)
        window = head[:LINE_END_WINDOW]
        if ends_lines_in_cr(window):
            messages.note(f"{self.name} ends its lines in CR alone")
            self.plain = False
            pieces = encodings.with_cr_as_lf(pieces, self.name)
            window = window.replace(b"\r", b"\n")
        if self._is_paired:
            refuse_subtitles(window, self.name)
        return pieces

    def _shows_its_lines(self, head: bytes) -> bool:
        return b"\n" in head and not (self._is_paired and is_undecided(head))

    def _take_head(
        self, pieces: Iterator[bytes], size: int, enough: Callable[[bytes], bool]
    ) -> bytes:
        """Take pieces until they hold `size` bytes, or are `enough`."""
        head = b""
        try:
            for piece in pieces:
                head += piece
                if len(head) >= size or enough(head):
                    break
        except DamagedInput as error:
            line = head.count(b"\n") + 1
            raise PreprocError(f"{self.name}, line {line}: {error}") from None
        return head

    def _unreadable(self, error: OSError) -> PreprocError:
        return PreprocError(
            f"cannot read {self.name or repr(self.name)}: {error.strerror}; check the path"
        )


@contextmanager
def open_sources(
    paths: Sequence[StrPath], reading: ReadOptions, *, as_text: bool = True
) -> Iterator[list[Source]]:
    """Open the inputs, all before any is read, as one process may be writing to several of them.

    Without `as_text`, nothing is decompressed or decoded.
    """
    global _stdin_is_read
    with ExitStack() as stack:
        sources = []
        for path in paths:
            if path == STANDARD_STREAM:
                if _stdin_is_read:
                    raise PreprocError("stdin can be read only once; name a file for the rest")
                _stdin_is_read = True
            sources.append(Source(path, reading))
            stack.callback(os.close, sources[-1].descriptor)
        for source in sources:
            source.start_reading(sources, as_text)
        yield sources
