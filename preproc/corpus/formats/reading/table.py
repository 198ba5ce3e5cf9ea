"""Rows of cells, as CSV and TSV have them: splitting them, and taking the wanted columns."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from preproc.corpus.formats.interface import PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.header import Row, TableLayout
from preproc.corpus.formats.reading.units import UnitCollector, line_blocks
from preproc.files.reader import BLOCK_BYTES
from preproc.text.lines import split_lines

# The columns and the quoting are judged on the lines that start within this many bytes.
HEAD_BYTES = 1 << 20
HEAD_ROWS = 1000


class Record(NamedTuple):
    # The row as a spreadsheet numbers it: a cell's line breaks start no new row.
    number: int
    # None if the row's quotes are wrong.
    cells: Sequence[str] | None
    text: str


def head_lines(blocks: Iterable[bytes]) -> list[str]:
    """The lines that start within the first `HEAD_BYTES`."""
    head = b""
    for block in blocks:
        if len(head := head + block) >= HEAD_BYTES:
            break
    return split_lines(head[: head.find(b"\n", HEAD_BYTES - 1) + 1 or len(head)])


def read_head(shard: Shard, request: ReadRequest) -> list[str]:
    """The first lines of the shard's file, whichever section the shard is."""
    whole = Shard(shard.name, shard.files)
    return head_lines(block.text for block in line_blocks(whole, request.reading))


def records(
    lines: Iterable[str], delimiter: str, *, quoted: bool, limit: int, is_spaced: bool = False
) -> Iterator[Record]:
    """Split lines into rows of at most `limit` characters. `is_spaced` skips leading spaces.

    After wrong quotes only the row's first line is bad, so that no later row is swallowed.
    """
    if not quoted:
        yield from (Record(at, line.split(delimiter), line) for at, line in enumerate(lines, 1))
        return
    source, again = iter(lines), deque[str]()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while (line := again.popleft() if again else next(source, None)) is not None:
            size = size + len(line) + 1 if taken else 0
            taken.append(line)
            if size > limit:
                raise csv.Error
            # Outside quotes, the library would take a lone CR for the row's end.
            yield line.replace("\r", " ") + "\n"

    csv.field_size_limit(max(csv.field_size_limit(), min(2 * limit + 2, 2**31 - 1)))
    number = 0
    while True:
        try:
            rows = csv.reader(feed(), delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
            for cells in rows:
                yield Record(number := number + 1, cells or [""], "\n".join(taken))
                taken.clear()
            return
        except csv.Error:
            yield Record(number := number + 1, None, taken[0])
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def head_rows(source: Iterable[Record]) -> list[Row]:
    return [Row(number, cells) for number, cells, _ in islice(source, HEAD_ROWS) if cells]


def has_quoted_header(head: Sequence[str], delimiter: str) -> bool:
    """Whether all of line 1's cells are in quotes, as in preproc's tables that keep empty texts."""
    cells = head[0].split(delimiter) if head else [""]
    return all(len(cell) > 2 and cell[0] == cell[-1] == '"' for cell in cells)


class TableReader:
    """Turns rows into units. It checks each row's width, as a stray separator shifts the sides."""

    def __init__(
        self, shard: Shard, request: ReadRequest, layout: TableLayout, *, delimiter: str, unit: str
    ) -> None:
        self.units = UnitCollector(shard, request, unit)
        self._shard = shard
        self._request = request
        self._layout = layout
        self._delimiter = delimiter
        self._needed = max(layout.places) + 1
        # A format may set this, to turn a row's wanted cells into the unit's texts.
        self.convert: Callable[[list[str]], Sequence[str | None]] | None = None
        self.keeps_empty_rows = False

    def batches(self, *, quoted: bool, is_spaced: bool = False) -> Iterator[PairBatch]:
        share, size = 0.0, 0

        def lines() -> Iterator[str]:
            nonlocal share
            for block in line_blocks(self._shard, self._request.reading):
                share = block.share
                yield from split_lines(block.text)

        limit = self._request.reading.max_line_bytes
        source = records(lines(), self._delimiter, quoted=quoted, limit=limit, is_spaced=is_spaced)
        for record in source:
            if record.number > self._layout.header:
                self.add(*record)
            if (size := size + len(record.text) + 64) > BLOCK_BYTES:
                yield self.units.take(share)
                size = 0
        yield self.units.take(1)

    def add(self, number: int, cells: Sequence[str] | None, text: str) -> None:
        width = self._layout.width
        if cells is None:
            as_text = self._request.hint("quoted", False)
            problem = f"a quote is not closed at its cell's end; mend it, set {as_text}"
            self.units.malformed(number, problem, text)
        elif self._is_empty(cells, text):
            return
        elif len(cells) < self._needed:
            ends = "tabs" if self._delimiter == "\t" else repr(self._delimiter)
            problem = f"there is no column {self._needed}, as columns end at {ends}"
            self.units.malformed(number, f"{problem}; {self._remedy(text)}", text)
        elif len(cells) != width:
            problem = f"{len(cells)} columns, but other rows have {width}"
            self.units.malformed(number, f"{problem}; {self._remedy(text)}", text)
        else:
            texts = [cells[at] for at in self._layout.places]
            self.units.add(number, self.convert(texts) if self.convert else texts)

    def _is_empty(self, cells: Sequence[str], text: str) -> bool:
        if len(cells) == 1:
            return not text.strip()
        return not self.keeps_empty_rows and not any(cells)

    def _remedy(self, text: str) -> str:
        if self._delimiter == "\t" and '"' in text and self._request.quoted is None:
            return f"if cells are in quotes, set {self._request.hint('quoted', True)}; else mend it"
        return "look for a stray or missing separator"
