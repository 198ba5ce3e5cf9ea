"""Reading a stream's lines as preproc does, and handing them on as soon as they have come."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain

from ..text_files import (
    BYTE_ORDER_MARKS,
    LINE_END_WINDOW,
    MAX_LINE_BYTES,
    STRAY_LF,
    ends_a_line,
    ends_lines_in_cr,
    looks_wide,
    with_lf_ends,
)
from . import InputError

# Enough lines to sort into even batches, and few enough that output starts soon.
BLOCK_BYTES = 128 << 10
# Enough for any byte order mark, and for `looks_wide` to judge.
HEAD_BYTES = 10
TO_UTF8 = "unpack it if it is compressed, or convert it with `iconv -f ITS_ENCODING -t utf-8`"


def read_blocks(stream: BufferedIOBase, name: str) -> Iterator[list[str]]:
    """Yield lists of lines: long ones from a file, and from a pipe whatever it has sent so far."""
    done = 0
    try:
        for block in _whole_lines(_with_lf(_as_utf8(stream))):
            lines = with_lf_ends(block).decode().split("\n")[:-1]
            yield lines
            done += len(lines)
    except UnicodeDecodeError as error:
        line = done + error.object.count("\n".encode(error.encoding), 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not valid Unicode text; {TO_UTF8}") from None
    except InputError as error:
        raise InputError(f"{name}, line {done + 1}: {error}") from None


def _as_utf8(stream: BufferedIOBase) -> Iterator[bytes]:
    pieces: Iterator[bytes] = iter(partial(stream.read1, BLOCK_BYTES), b"")
    head = _head(pieces, HEAD_BYTES, ends_a_line)
    mark = next(filter(head.startswith, BYTE_ORDER_MARKS), b"")
    if not mark and (looks_wide(head) or head.startswith(b"ustar", 257)):
        raise InputError(f"this is an archive, or UTF-16 without a byte order mark; {TO_UTF8}")
    pieces = chain([head[len(mark) :]], pieces)
    if (encoding := BYTE_ORDER_MARKS.get(mark, "utf-8")) != "utf-8":
        pieces = map(str.encode, codecs.iterdecode(pieces, encoding))
    yield from pieces


def _with_lf(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Convert a text whose lines end in CR alone, and pass on any other."""
    head = _head(pieces, LINE_END_WINDOW, lambda head: b"\n" in head)
    is_cr = ends_lines_in_cr(head)
    for piece in chain([head], pieces):
        if is_cr:
            piece, stray, _ = piece.partition(b"\n")
            yield piece.replace(b"\r", b"\n")
            if stray:
                raise InputError(STRAY_LF)
        else:
            yield piece


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    unfinished = bytearray()
    for piece in pieces:
        lines, end, rest = piece.rpartition(b"\n")
        if end:
            yield bytes(unfinished) + lines + end
            unfinished.clear()
        unfinished += rest
        if len(unfinished) > MAX_LINE_BYTES:
            raise InputError(f"longer than {MAX_LINE_BYTES} bytes; split it")
    if unfinished:
        yield bytes(unfinished)


def _head(pieces: Iterator[bytes], size: int, enough: Callable[[bytes], bool]) -> bytes:
    """Take pieces until they hold `size` bytes, or are `enough`."""
    head = b""
    while len(head) < size and not enough(head) and (piece := next(pieces, None)) is not None:
        head += piece
    return head
