"""The one reader of text. docs/guarantees.md lists the inputs that it takes.

Lines are "clean" once they are valid UTF-8 and each ends in one LF.
"""

import os
from collections.abc import Callable, Iterator
from typing import TypeVar

from preproc.errors import DamagedFile, DamagedInput, LineError, PreprocError
from preproc.files.paths import StrPath, input_name
from preproc.files.reading import DEFAULT_READING, ReadOptions
from preproc.files.reading.encodings import clean_block, line_too_long
from preproc.files.reading.source import Source, open_sources
from preproc.native.scan import count_lines, end_of_lines

Parsed = TypeVar("Parsed")
AnyPath = TypeVar("AnyPath", bound=StrPath)

BLOCK_BYTES = 1 << 20
# `parse_stored` takes a larger file for a damaged one.
MAX_STORED_BYTES = 256 << 20
# Room for the CRs of a line end, which do not count towards the longest line.
LINE_END_BYTES = 4


class LineCutter:
    """Cuts a source into runs of whole lines. They are raw until `clean_block` has checked them."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.lines = 0  # handed out so far
        self.offset = source.start  # of the next line, in a plain file
        self._buffer = bytearray()
        self._unfinished = 0  # bytes after the buffer's last LF
        self._paused = self._ended = False

    def has_more(self) -> bool:
        """Whether another line is at hand, without waiting on a pipe."""
        self._fill(0)
        return self._has_line()

    def lines_within(self, size: int) -> int:
        """How many lines the next `size` bytes hold: at least one, or none at the end."""
        self._fill(size)
        limit = self.source.reading.max_line_bytes
        while not self._has_line() and not self._ended:
            if self._unfinished > limit + LINE_END_BYTES:
                raise line_too_long(self.lines, limit).located(self.source.name)
            self._paused = False
            self._fill(size)
        return count_lines(self._buffer, size) or int(bool(self._buffer))

    def take(self, lines: int) -> bytes:
        """Hand out the next `lines` raw lines. `lines_within` must have counted that many."""
        size = end_of_lines(self._buffer, lines)
        text = bytes(memoryview(self._buffer)[:size])
        self._advance(lines, size)
        return text

    def take_clean(self, lines: int) -> bytes:
        """As `take`, but the lines are clean."""
        before = self.lines
        try:
            return clean_block(self.take(lines), self.source.reading)
        except LineError as error:
            raise error.located(self.source.name, before) from None

    def drop(self, lines: int) -> None:
        """As `take`, without copying the lines."""
        self._advance(lines, end_of_lines(self._buffer, lines))

    def skip_to(self, line: int) -> None:
        while self.lines < line and (lines := self.lines_within(BLOCK_BYTES)):
            self.drop(min(lines, line - self.lines))

    def _advance(self, lines: int, size: int) -> None:
        del self._buffer[:size]
        self.lines += lines
        self.offset += size

    def _has_line(self) -> bool:
        return len(self._buffer) > self._unfinished

    def _fill(self, size: int) -> None:
        """Read past `size` bytes and a line end, but stop at a pause or a line that is too long."""
        longest = self.source.reading.max_line_bytes + LINE_END_BYTES
        while len(self._buffer) <= size or not self._has_line():
            if self._paused or self._ended or self._unfinished > longest:
                return
            try:
                piece = next(self.source.pieces, None)
            except DamagedInput as error:
                fault = LineError(count_lines(self._buffer), str(error))
                raise fault.located(self.source.name, self.lines) from None
            self._paused, self._ended = piece == b"", piece is None
            if piece is None:
                piece = b"\n" if self._unfinished else b""
            self._buffer += piece
            last = piece.rfind(b"\n")
            self._unfinished = len(piece) - last - 1 + (self._unfinished if last < 0 else 0)


def read_blocks(
    path: StrPath, reading: ReadOptions = DEFAULT_READING, size: int = BLOCK_BYTES
) -> Iterator[bytes]:
    """Yield blocks of valid UTF-8 lines, each ending in LF. A pipe that pauses ends a block."""
    with open_sources([path], reading) as (source,):
        yield from blocks_of(source, size)


def blocks_of(source: Source, size: int) -> Iterator[bytes]:
    """As `read_blocks`, from an open source."""
    cutter = LineCutter(source)
    while lines := cutter.lines_within(size):
        yield cutter.take_clean(lines)


def read_lines(path: StrPath, reading: ReadOptions = DEFAULT_READING) -> Iterator[str]:
    """Yield each line without its line end."""
    for block in read_blocks(path, reading):
        yield from block.decode().split("\n")[:-1]


def read_all(path: StrPath, reading: ReadOptions = DEFAULT_READING) -> bytes:
    """The whole of a small file, such as codes or a recipe."""
    return b"".join(read_blocks(path, reading))


def read_bytes(path: StrPath, size: int = -1) -> bytes:
    """The bytes of a file, or its first `size`, as they are: without unpacking or decoding."""
    try:
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise PreprocError(f"cannot read {path}: {error.strerror}") from None


def parse_file(
    path: StrPath, parse: Callable[[bytes], Parsed], reading: ReadOptions = DEFAULT_READING
) -> Parsed:
    """Parse a small file's clean lines, and add its name to a `LineError`."""
    try:
        return parse(read_all(path, reading))
    except LineError as error:
        raise error.located(input_name(path)) from None


def check_stored(path: AnyPath) -> AnyPath:
    """Return the path, unless it is a FIFO or a device, on which a reader would hang."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise DamagedFile(path, "it is not a regular file")
    return path


def parse_stored(path: StrPath, parse: Callable[[bytes], Parsed]) -> Parsed:
    """As `parse_file`, for a file that preproc stored: any fault in it raises `DamagedFile`."""
    blocks, text = read_blocks(check_stored(path)), bytearray()
    try:
        for block in blocks:
            text += block
            if len(text) > MAX_STORED_BYTES:
                break
    except PreprocError as error:
        if not os.access(path, os.R_OK):
            raise
        raise DamagedFile(path, "it is not UTF-8 text in lines") from error
    if len(text) > MAX_STORED_BYTES:
        raise DamagedFile(path, f"it is larger than {MAX_STORED_BYTES >> 20} MiB")
    try:
        return parse(bytes(text))
    except LineError as error:
        raise DamagedFile(path, error) from None
