"""Tab-separated lines. Quotes are text, unless the file or the user says otherwise."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from preproc import messages
from preproc.corpus.formats.interface import (
    Columns,
    Findings,
    Format,
    PairBatch,
    ReadRequest,
    Shard,
    WriteRequest,
)
from preproc.corpus.formats.reading import table
from preproc.corpus.formats.reading.header import LayoutFinder
from preproc.corpus.formats.reading.names import names_a_language
from preproc.corpus.formats.reading.units import (
    LineBlock,
    UnitCollector,
    line_blocks,
    line_sections,
)
from preproc.errors import PreprocError
from preproc.files.paths import StrPath, input_name, is_stream
from preproc.files.writing.output import open_output
from preproc.native.choice import uses_kernels
from preproc.text.lines import split_lines

ALL_BUT_SEPARATORS = bytes(set(range(256)) - set(b"\t\n"))
# A cell as spreadsheets and pandas quote it, with the quotes inside it doubled.
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


class Tsv(Format):
    keys = frozenset({"columns", "extra_columns", "header", "quoted"})

    def sections(self, shard: Shard, request: ReadRequest, size: int) -> list[tuple[int, int]]:
        sections = line_sections(shard, request.reading, max(size, table.HEAD_BYTES))
        # A quoted cell may hold line breaks, so a file with quotes cannot be cut.
        if sections[1:] and _is_quoted(shard, request, table.read_head(shard, request)):
            return []
        return sections

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        head = table.read_head(shard, request)
        _check_for_tabs(shard, request, head)
        quoted, limit = _is_quoted(shard, request, head), request.reading.max_line_bytes
        rows = table.head_rows(table.split_rows(head, "\t", quoted=quoted, limit=limit))
        layout = LayoutFinder(shard.files[0], request, rows).find(findings)
        if shard.is_later_section:
            layout = layout._replace(header=0)
        units = UnitCollector(shard, request, "row" if quoted else self.unit, keeps_cr=not quoted)
        keeps_empty_rows = quoted and table.has_quoted_header(head, "\t")
        reader = table.TableReader(units, layout, "\t", keeps_empty_rows)
        if quoted:
            yield from reader.batches(quoted=True)
            return
        for block in line_blocks(shard, request.reading):
            findings.rows = block.rows[-1]
            is_unsure = request.quoted is None and not findings.warnings and b'""' in block.text
            if is_unsure and _looks_quoted(split_lines(block.text)):
                findings.warnings.append(_ask_for_quoting(shard, request))
            if uses_kernels() and _is_regular(block, layout):
                from preproc.text._selection import cut_column

                columns = [cut_column(block.text, at) for at in layout.places]
                yield PairBatch(columns, block.rows, share=block.share)
                continue
            for number, line in zip(block.rows, split_lines(block.text), strict=True):
                reader.add(number, line.split("\t"), line)
            yield units.take(block.share)

    def write(
        self, path: StrPath, blocks: Callable[[], Iterator[Columns]], request: WriteRequest
    ) -> None:
        """Write without quotes if the text reads back the same, as `cut` and toolkits expect."""
        names = [name.encode() for name in (*request.languages, *request.extra_columns)]
        try:
            with open_output(path) as output:
                for text in _plain_rows(names, blocks(), is_stream(path)):
                    output.write(text)
        except _NeedsQuotes as reason:
            if is_stream(path):
                raise PreprocError(f"{reason}; write to a named file, or choose JSONL") from None
            messages.warn(f"{reason}, so {input_name(path)} has quotes, like a spreadsheet's")
            with open_output(path) as output:
                output.write(b"\t".join(map(_in_quotes, names)) + b"\n")
                for columns in blocks():
                    output.write(_joined([[*map(_quoted, _cells(column))] for column in columns]))


def _check_for_tabs(shard: Shard, request: ReadRequest, head: list[str]) -> None:
    text = "".join(head)
    if len(request.languages) > 1 and "\t" not in text and ("," in text or ";" in text):
        raise PreprocError(
            f"{shard.files[0]}, line 1: there is no column 2, as the file has no tabs; if commas "
            f"or semicolons separate its columns, set {request.hint('format', 'csv')}"
        )


def _is_quoted(shard: Shard, request: ReadRequest, head: list[str]) -> bool:
    """Whether cells are in quotes. If the file only seems so, the user is asked."""
    if request.quoted is not None:
        return request.quoted
    labels = "".join(head[:1]).replace('"', "").split("\t")
    if table.has_quoted_header(head, "\t") and names_a_language(labels, request):
        return True
    if _looks_quoted(head) or _is_quoted_by_excel(head):
        raise PreprocError(_ask_for_quoting(shard, request))
    return False


def _ask_for_quoting(shard: Shard, request: ReadRequest) -> str:
    choices = " or ".join(request.hint("quoted", quoted) for quoted in (True, False))
    return f"{shard.files[0]} seems to have cells in quotes, as in a spreadsheet; set {choices}"


def _looks_quoted(lines: list[str]) -> bool:
    """Whether all cells are in quotes, or some have doubled quotes or a line break within them."""
    cells = [cell for line in lines if line.strip() or "\t" in line for cell in line.split("\t")]
    enclosed = [cell for cell in cells if cell.startswith('"')]
    has_signs = any('""' in cell[1:-1] for cell in enclosed) or len(enclosed) == len(cells)
    is_ragged = len({line.count("\t") for line in lines if line.strip()}) > 1
    if not enclosed or not (has_signs or is_ragged):
        return False
    rows = [*table.split_rows(lines, "\t", quoted=True, limit=table.HEAD_BYTES)]
    if sum(map(len, lines)) * 4 >= table.HEAD_BYTES:  # the last row may go on after these lines
        rows.pop()
    widths = {len(row.cells) for row in rows if row.text.strip()}
    return 0 not in widths and (has_signs or len(widths) == 1)


def _is_quoted_by_excel(lines: list[str]) -> bool:
    """Whether just the cells with a comma are in quotes, as Excel saves them."""
    if '"' not in (text := "\t".join(lines)):
        return False
    cells = [cell for cell in text.split("\t") if '"' in cell or "," in cell]
    return all("," in cell and QUOTED_CELL.fullmatch(cell) for cell in cells)


def _is_regular(block: LineBlock, layout: table.TableLayout) -> bool:
    """Whether every line is a full row that has some text, so that a kernel can cut the columns."""
    row = b"\t" * (layout.width - 1) + b"\n"
    return (
        block.rows[0] > layout.header
        and layout.width > max(1, *layout.places)
        and block.text.translate(None, ALL_BUT_SEPARATORS) == row * len(block.rows)
        and not block.text.startswith(row)
        and b"\n" + row not in block.text
    )


class _NeedsQuotes(Exception):
    """Raised with the reason why the text cannot be written without quotes."""


def _plain_rows(
    names: list[bytes], blocks: Iterator[Columns], is_streamed: bool
) -> Iterator[bytes]:
    """The header and rows without quotes. Raises `_NeedsQuotes` if they would be misread.

    A stream cannot be written again, so there only a tab in a text raises.
    """

    def checked(columns: Columns) -> bytes:
        if any(b"\t" in column for column in columns):
            raise _NeedsQuotes("a text holds a tab")
        text = _joined([*map(_cells, columns)])
        if not is_streamed and re.search(rb"\n[\t ]*\n", b"\n" + text):
            raise _NeedsQuotes("a pair is empty")
        return text

    # The file's head is checked as the reader will check it, before any of it is written.
    texts, ahead = chain([b"\t".join(names) + b"\n"], map(checked, blocks)), b""
    for text in () if is_streamed else texts:
        if len(ahead := ahead + text) >= table.HEAD_BYTES:
            break
    if _looks_quoted(head := table.head_lines([ahead])) or _is_quoted_by_excel(head):
        raise _NeedsQuotes("a text would be mistaken for a quoted cell")
    return chain([ahead], texts)


def _cells(column: bytes) -> list[bytes]:
    return column.split(b"\n")[:-1]


def _joined(columns: list[list[bytes]]) -> bytes:
    return b"\n".join([*map(b"\t".join, zip(*columns, strict=True)), b""])


def _quoted(cell: bytes) -> bytes:
    """The cell, in quotes if it needs them."""
    return _in_quotes(cell) if b"\t" in cell or b'"' in cell or not cell.strip() else cell


def _in_quotes(cell: bytes) -> bytes:
    return b'"%b"' % cell.replace(b'"', b'""')
