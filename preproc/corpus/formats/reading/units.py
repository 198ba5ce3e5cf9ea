"""What the readers share: gathering units into batches, and reading a file by its lines."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import compress
from operator import not_
from typing import NamedTuple

from preproc.corpus.formats.interface import (
    MALFORMED,
    MISSING,
    Columns,
    PairBatch,
    ReadRequest,
    RejectedUnit,
    Shard,
)
from preproc.engine.chunks import end_of_line
from preproc.errors import PreprocError
from preproc.files.options import ReadOptions
from preproc.files.reader import BLOCK_BYTES, LineCutter
from preproc.files.source import Source, open_sources
from preproc.native.scan import count_lines
from preproc.text.lines import split_lines
from preproc.text.selection import select_lines

LINE_BREAK = re.compile("[\r\n]")


def one_line(text: str) -> str:
    """Line breaks, with the indentation around them, become one space."""
    return " ".join(filter(None, (line.strip(" \t") for line in LINE_BREAK.split(text))))


def share_read(*sources: Source) -> float:
    return sum(file.bytes_read for file in sources) / (sum(file.size or 0 for file in sources) or 1)


class UnitCollector:
    """Gathers units into batches, each as a pair or as rejected. `unit` is the word for one."""

    def __init__(self, shard: Shard, request: ReadRequest, unit: str) -> None:
        self._place = f"{shard.files[0]}, {unit}"
        self._request = request
        self._sides = len(request.languages)
        self._rows: list[int] = []
        self._units: list[Sequence[str | None]] = []
        self._blocks: list[Columns] = []
        self._rejected: list[RejectedUnit] = []

    def add(self, row: int, texts: Sequence[str | None]) -> None:
        """Add a unit. It is rejected if a language's text is None; an extra column's never is."""
        if None in texts:
            sides = texts[: self._sides]
            self._rejected.append(RejectedUnit(row, MISSING, [text or "" for text in sides]))
        else:
            self._rows.append(row)
            self._units.append(texts)

    def add_block(self, rows: range, columns: Columns, lacking: bytearray) -> None:
        """Add a kernel's blocks. `lacking` has a 1 for each unit that lacks a language."""
        self._join_units(keeps_cr=False)
        if 1 in lacking:
            sides = (split_lines(select_lines(text, lacking, 1)) for text in columns)
            units = zip(compress(rows, lacking), *sides, strict=True)
            self._rejected += [RejectedUnit(row, MISSING, texts) for row, *texts in units]
            columns = [select_lines(text, lacking, 0) for text in columns]
        self._blocks.append(columns)
        self._rows += compress(rows, map(not_, lacking))

    def add_whole(self, rows: range, columns: Sequence[Sequence[str]]) -> None:
        """Add units that all have every language, given column by column."""
        self._join_units(keeps_cr=False)
        self._rows += rows
        self._blocks.append([self._block(texts, keeps_cr=False) for texts in columns])

    def malformed(self, row: int, problem: str, text: str) -> None:
        """Raise for a bad row, or list it as rejected if `bad_rows` says so."""
        if self._request.bad_rows != "reject":
            skip = self._request.hint("bad_rows", "reject")
            raise self.error(row, f"{problem}, or list such rows and go on with {skip}")
        self._rejected.append(RejectedUnit(row, MALFORMED, [text, *[""] * (self._sides - 1)]))

    def error(self, row: int, problem: str) -> PreprocError:
        return PreprocError(f"{self._place} {row}: {problem}")

    def take(self, share: float, *, keeps_cr: bool = False) -> PairBatch:
        """Hand over what was gathered. `keeps_cr` is for formats in which a CR is no line break."""
        self._join_units(keeps_cr)
        columns = [*map(b"".join, zip(*self._blocks, strict=True))] or [b""] * self._request.width
        batch = PairBatch(columns, self._rows, self._rejected, share)
        self._rows, self._blocks, self._rejected = [], [], []
        return batch

    def _join_units(self, keeps_cr: bool) -> None:
        if self._units:
            columns = zip(*self._units, strict=True)
            self._blocks.append([self._block(texts, keeps_cr) for texts in columns])
            self._units = []

    def _block(self, texts: Sequence[str], keeps_cr: bool) -> bytes:
        block = "\n".join([*texts, ""]).encode()
        if count_lines(block) != len(texts) or (b"\r" in block and not keeps_cr):
            lines = (one_line(text) if "\n" in text or "\r" in text else text for text in texts)
            block = "\n".join([*lines, ""]).encode()
        if len(block) > (limit := self._request.reading.max_line_bytes):
            for row, line in zip(self._rows[-len(texts) :], block.split(b"\n"), strict=False):
                if len(line) > limit:
                    raise self.error(row, too_long(limit))
        return block


def too_long(limit: int) -> str:
    return f"longer than {limit} bytes; split it, or raise --max-line-bytes"


class LineBlock(NamedTuple):
    text: bytes
    # The rows of its lines, from 1.
    rows: range
    share: float


def line_blocks(shard: Shard, reading: ReadOptions) -> Iterator[LineBlock]:
    with open_sources(shard.files, reading) as (source,):
        if shard.section:
            source.narrow(*shard.section)
            source.size = shard.section[1] - shard.section[0]
        cutter = LineCutter(source)
        cutter.lines = shard.rows_before
        while lines := cutter.lines_within(BLOCK_BYTES):
            rows = range(cutter.lines + 1, cutter.lines + lines + 1)
            yield LineBlock(cutter.take_clean(lines), rows, share_read(source))
        source.check_unchanged()


def line_sections(shard: Shard, reading: ReadOptions, size: int) -> list[tuple[int, int]]:
    """Byte ranges of whole lines, of about `size` each. Only a plain file has any."""
    if not os.path.isfile(shard.files[0]):
        return []
    with open_sources(shard.files, reading) as (source,):
        sections, start, total = [], 0, source.size if source.plain and source.size else 0
        while start < total:
            sections.append((start, min(end_of_line(source, start + size), total)))
            start = sections[-1][1]
        return sections


def lines_before(shard: Shard) -> int:
    """The number of lines before the shard's section."""
    stop = shard.section[0] if shard.section else 0
    with open(shard.files[0], "rb") as file:
        sizes = (min(BLOCK_BYTES, stop - at) for at in range(0, stop, BLOCK_BYTES))
        return sum(count_lines(file.read(size)) for size in sizes)
