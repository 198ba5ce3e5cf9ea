"""Cutting a plain file at given lines without reading it: a cluster's workers count its lines."""

import os
from array import array
from bisect import bisect_left
from itertools import accumulate, chain

from preproc.engine.jobs import map_pieces
from preproc.engine.options import RunOptions
from preproc.files.reading.encodings import line_too_long
from preproc.files.reading.reader import LINE_END_BYTES, LineCutter
from preproc.files.reading.source import Source
from preproc.native.scan import count_lines, end_of_lines

# Line ends are counted for each page of this size, and a cut reads one page.
PAGE_BYTES = 16 << 10


class IndexedCutter(LineCutter):
    """Finds a line by the count of line ends in each page of the file, and so needs no buffer."""

    def __init__(self, source: Source, options: RunOptions) -> None:
        assert source.path and source.stamp
        super().__init__(source)
        self._size = source.stamp.size
        counts = map_pieces("count lines", source.path, _count_pages, options, stamp=source.stamp)
        # The number of line ends before each page, and lastly in the whole file.
        self._before = array("q", accumulate(chain.from_iterable(counts), initial=0))

    def has_more(self) -> bool:
        return self.offset < self._size

    def lines_within(self, size: int) -> int:
        if not self.has_more():
            return 0
        if size < 2 * PAGE_BYTES:
            lines = count_lines(self._read(self.offset, size))
        else:
            page = min((self.offset + size) // PAGE_BYTES, len(self._before) - 1)
            lines = self._before[page] - self.lines
        limit = self.source.reading.max_line_bytes
        if not lines and self._end_of(self.lines + 1) - self.offset > limit + LINE_END_BYTES:
            raise line_too_long(self.lines, limit).located(self.source.name)
        return max(lines, 1)

    def take(self, lines: int) -> bytes:
        start = self.offset
        self.drop(lines)
        return self._read(start, self.offset - start)

    def drop(self, lines: int) -> None:
        self.lines += lines
        self.source.bytes_read = self.offset = self._end_of(self.lines)

    def skip_to(self, line: int) -> None:
        if line:
            self.drop(line - self.lines)

    def _end_of(self, line: int) -> int:
        """The offset after this line, counted from 1. The last line may lack its LF."""
        if line > self._before[-1]:
            return self._size
        page = bisect_left(self._before, line) - 1
        text = self._read(page * PAGE_BYTES, PAGE_BYTES)
        return page * PAGE_BYTES + end_of_lines(text, line - self._before[page])

    def _read(self, start: int, size: int) -> bytes:
        return os.pread(self.source.descriptor, size, start)


def _count_pages(offset: int, piece: bytes) -> "array[int]":
    starts = range(0, len(piece), PAGE_BYTES)
    return array("H", (count_lines(piece[at : at + PAGE_BYTES]) for at in starts))
