"""Rows of cells, as CSV and TSV have them: splitting them, and taking the wanted columns."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from preproc.corpus.formats.interface import PairBatch, ReadRequest, Shard
from preproc.corpus.formats.reading.units import UnitCollector, line_blocks
from preproc.files.reading.reader import BLOCK_BYTES
from preproc.text.cleaning.rejections import shortened
from preproc.text.lines import split_lines

# The columns and the quoting are judged on the lines that start within this many bytes.
HEAD_BYTES = 1 << 20
HEAD_ROWS = 1000
# A header is looked for among this many rows, empty ones aside.
HEADER_ROWS = 10
CELLS_SHOWN = 30


class Row(NamedTuple):
    # From 1, as a spreadsheet numbers it: a cell's line breaks start no new row.
    number: int
    # Empty if the row's quotes are wrong.
    cells: Sequence[str]
    # The row as the file has it.
    text: str

    def __str__(self) -> str:
        shown = self.filled[:CELLS_SHOWN]
        return (
            ", ".join(f'{at + 1}: "{shortened(self.cells[at], 30)}"' for at in shown) or "no text"
        )

    @property
    def filled(self) -> list[int]:
        """The indexes of the cells that are not blank."""
        return [at for at, cell in enumerate(self.cells) if cell.strip()]

    def cell(self, at: int) -> str:
        """The stripped cell at this index, or "" past the row's end."""
        return self.cells[at].strip() if at < len(self.cells) else ""


class TableLayout(NamedTuple):
    # The header's row number, or 0 if there is none. The rows above it are titles.
    header: int
    width: int
    # The index of each language's column, and then of each extra column.
    places: Sequence[int]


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


def split_rows(
    lines: Iterable[str], delimiter: str, *, quoted: bool, limit: int, is_spaced: bool = False
) -> Iterator[Row]:
    """Split lines into rows of at most `limit` characters. `is_spaced` skips leading spaces.

    After wrong quotes only the row's first line is bad, so that no later row is swallowed.
    """
    if not quoted:
        yield from (Row(at, line.split(delimiter), line) for at, line in enumerate(lines, 1))
        return
    # `taken` has the lines of the open row. After wrong quotes, they are read `again`.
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
                yield Row(number := number + 1, cells or [""], "\n".join(taken))
                taken.clear()
            return
        except csv.Error:
            yield Row(number := number + 1, [], taken[0])
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def head_rows(rows: Iterable[Row]) -> list[Row]:
    """The first rows, without those that have wrong quotes."""
    return [row for row in islice(rows, HEAD_ROWS) if row.cells]


def has_quoted_header(head: Sequence[str], delimiter: str) -> bool:
    """Whether all of line 1's cells are in quotes, as in preproc's tables that keep empty texts."""
    cells = head[0].split(delimiter) if head else [""]
    return all(len(cell) > 2 and cell[0] == cell[-1] == '"' for cell in cells)


@dataclass
class TableReader:
    """Turns rows into units. It checks each row's width, as a stray separator shifts the sides."""

    units: UnitCollector
    layout: TableLayout
    delimiter: str
    # Whether a row of empty cells is a pair of empty texts. By default it is skipped.
    keeps_empty_rows: bool = False
    # Turns a row's wanted cells into the unit's texts.
    convert: Callable[[list[str]], Sequence[str | None]] | None = None

    def batches(self, *, quoted: bool, is_spaced: bool = False) -> Iterator[PairBatch]:
        """Read the whole shard. The arguments are those of `split_rows`."""
        share, size, reading = 0.0, 0, self.units.request.reading

        def lines() -> Iterator[str]:
            nonlocal share
            for block in line_blocks(self.units.shard, reading):
                share = block.share
                yield from split_lines(block.text)

        limit = reading.max_line_bytes
        rows = split_rows(lines(), self.delimiter, quoted=quoted, limit=limit, is_spaced=is_spaced)
        for row in rows:
            self.add(*row)
            if (size := size + len(row.text) + 64) > BLOCK_BYTES:
                yield self.units.take(share)
                size = 0
        yield self.units.take(1)

    def add(self, number: int, cells: Sequence[str], text: str) -> None:
        """Add one `Row`, unless it is empty, the header or a title."""
        header, width, places = self.layout
        is_wanted = (any(cells) or self.keeps_empty_rows) if len(cells) > 1 else text.strip()
        if number <= header or not is_wanted:
            return
        if len(cells) == width > max(places):
            texts = [cells[at] for at in places]
            self.units.add(number, self.convert(texts) if self.convert else texts)
        else:
            self.units.malformed(number, self._problem(cells, text), text)

    def _problem(self, cells: Sequence[str], text: str) -> str:
        """What is wrong with a malformed row, and the remedy."""
        request, needed = self.units.request, max(self.layout.places) + 1
        if not cells:
            as_text = request.hint("quoted", False)
            return f"a quote is not closed at its cell's end; mend it, set {as_text}"
        remedy = "look for a stray or missing separator"
        if self.delimiter == "\t" and '"' in text and request.quoted is None:
            remedy = f"if cells are in quotes, set {request.hint('quoted', True)}; else mend it"
        if len(cells) < needed:
            ends = "tabs" if self.delimiter == "\t" else repr(self.delimiter)
            return f"there is no column {needed}, as columns end at {ends}; {remedy}"
        return f"{len(cells)} columns, but other rows have {self.layout.width}; {remedy}"
