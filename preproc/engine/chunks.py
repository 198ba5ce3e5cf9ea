"""Cutting inputs into chunks of whole lines, and reading a chunk in a worker."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from preproc.errors import PreprocError
from preproc.files.fingerprint import stamp_of
from preproc.files.reading.reader import BLOCK_BYTES, LINE_END_BYTES, LineCutter
from preproc.files.reading.source import Source
from preproc.messages import note, plural

# The fewest bytes that are worth a worker.
SMALLEST_SHARE = 2 << 20
# The most that is read at once in the search for a line end.
LARGEST_SEARCH = 1 << 20


class Range(NamedTuple):
    """Bytes of a file that a worker reads by itself: by path, or by an inherited descriptor."""

    file: str | int
    start: int
    size: int
    version: tuple[int, int] | None = None  # `Stamp.version`, checked when a path is opened


class Chunk(NamedTuple):
    """One worker's piece of the work: the same lines of each input."""

    parts: tuple[Range | bytes, ...]  # for each input: where its lines are, or the lines
    first_line: int  # 0 where lines were not counted
    bytes_done: int  # of the input files, up to the end of this chunk
    has_next: bool  # false at the end, and when a pipe pauses


@contextmanager
def open_part(part: Range | bytes) -> Iterator[Callable[[int, int], bytes]]:
    """Yield `read(start, size)` for one input's part of a chunk. It stops at the part's end."""
    if isinstance(part, bytes):
        yield lambda start, size: part[start : start + size]
        return

    def read(start: int, size: int) -> bytes:
        size, text = min(size, part.size - start), b""
        while len(text) < size:
            piece = os.pread(file.fileno(), size - len(text), part.start + start + len(text))
            if not piece:
                raise _unreachable(f"all of {part.file}: it is shorter than it was")
            text += piece
        return text

    try:
        file = open(part.file, "rb", 0, closefd=isinstance(part.file, str))  # noqa: SIM115
    except OSError as error:
        raise _unreachable(f"{part.file}: {error.strerror}") from None
    with file:
        if part.version and part.version != stamp_of(file.fileno()).version:
            raise _unreachable(f"{part.file}: it has changed since the run began")
        yield read


def read_part(part: Range | bytes) -> bytes:
    with open_part(part) as read:
        return read(0, len(part) if isinstance(part, bytes) else part.size)


def _unreachable(what: str) -> PreprocError:
    return PreprocError(
        f"a worker on {os.uname().nodename} cannot read {what}; inputs must stay unchanged, "
        "on a file system that all workers share"
    )


def by_bytes(source: Source, size: int, start: int) -> Iterator[Chunk]:
    """Cut one plain file from the offset `start` on, reading only around each cut."""
    assert source.path and source.stamp
    while start < source.stamp.size:
        end = min(end_of_line(source, start + size - 1), source.stamp.size)
        part = Range(source.path, start, end - start, source.stamp.version)
        yield Chunk((part,), 0, end, end < source.stamp.size)
        start = end
    # A shell that redirected the file expects it to have been consumed.
    os.lseek(source.descriptor, 0, os.SEEK_END)


def end_of_line(source: Source, start: int) -> int:
    """The offset after the next LF. In an over-long line it stops short; a worker reports that."""
    at, window = start, 4096
    while at - start <= source.reading.max_line_bytes + LINE_END_BYTES:
        text = os.pread(source.descriptor, window, at)
        if (end := text.find(b"\n")) >= 0 or not text:
            return at + max(end, 0) + 1
        at += len(text)
        window = min(2 * window, LARGEST_SEARCH)
    return at


def by_lines(
    cutters: Sequence[LineCutter], size: int, batch: int | None, lines_done: int
) -> Iterator[Chunk]:
    """Cut any inputs at the same lines, after the first `lines_done`, at most `batch` at a time."""
    for cutter in cutters:
        cutter.skip_to(lines_done)
    share = max(1, size // len(cutters))
    while lines := min([cutter.lines_within(share) for cutter in cutters]):
        first_line, lines = cutters[0].lines, min(lines, batch or lines)
        parts = tuple(_next_part(cutter, lines) for cutter in cutters)
        # A cutter reads ahead, which for a slow stage is long before the work.
        bytes_done = sum(
            cutter.offset if cutter.source.plain else cutter.source.bytes_read for cutter in cutters
        )
        yield Chunk(parts, first_line, bytes_done, all(cutter.has_more() for cutter in cutters))
    _check_ends(cutters)


def aligned_blocks(sources: Sequence[Source]) -> Iterator[list[bytes]]:
    """Yield the same run of clean lines from each source, for work that needs no runner."""
    cutters = [LineCutter(source) for source in sources]
    while lines := min([cutter.lines_within(BLOCK_BYTES) for cutter in cutters]):
        yield [cutter.take_clean(lines) for cutter in cutters]
    _check_ends(cutters)
    for source in sources:
        source.check_unchanged()


def _next_part(cutter: LineCutter, lines: int) -> Range | bytes:
    """Pass a cutter's next lines: as a range if a worker can read them itself, else as bytes."""
    source, start = cutter.source, cutter.offset
    if not (source.plain and source.path and source.stamp):
        return cutter.take(lines)
    cutter.drop(lines)
    size = min(cutter.offset, source.stamp.size) - start
    return Range(source.path, start, size, source.stamp.version)


def _check_ends(cutters: Sequence[LineCutter]) -> None:
    """Once one input has ended, check that the others hold nothing more but blank lines."""
    common, only_blank = cutters[0].lines, True
    for cutter in cutters:
        while lines := cutter.lines_within(BLOCK_BYTES):
            only_blank &= cutter.take(lines).isspace()
    if not only_blank:
        sides = cutters[0], next(cutter for cutter in cutters if cutter.lines != cutters[0].lines)
        counts = " but ".join(
            f"{side.source.name} has {plural(side.lines, 'line')}" for side in sides
        )
        raise PreprocError(f"{counts}; the sides of a corpus must match line for line")
    for cutter in cutters:
        if surplus := cutter.lines - common:
            note(f"ignored {plural(surplus, 'blank line')} at the end of {cutter.source.name}")
