"""Plain text: a file for each language, with a line for each pair."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from preproc.corpus.formats import LANGUAGE_SLOT
from preproc.corpus.formats.interface import (
    Columns,
    Findings,
    Format,
    PairBatch,
    ReadRequest,
    Shard,
    WriteRequest,
)
from preproc.corpus.formats.reading.units import share_read
from preproc.engine.chunks import aligned_blocks
from preproc.errors import PreprocError
from preproc.files.paths import StrPath
from preproc.files.reading.source import open_sources
from preproc.files.writing.output import open_output, write_together
from preproc.limits import MAX_COUNT
from preproc.native.scan import count_lines, end_of_lines


class PlainText(Format):
    takes_one_file = False
    takes_two_files = True
    keys = frozenset({"skip", "limit"})

    def read(self, shard: Shard, request: ReadRequest, findings: Findings) -> Iterator[PairBatch]:
        first = 1 + (request.skip or 0)
        end = first + (request.limit or MAX_COUNT)
        with open_sources(shard.files, request.reading) as sources:
            row = 1
            for texts in aligned_blocks(sources):
                rows = range(row, row := row + count_lines(texts[0]))
                if wanted := range(max(first, rows.start), min(end, rows.stop)):
                    kept = texts if wanted == rows else [_cut(text, rows, wanted) for text in texts]
                    yield PairBatch(kept, wanted, share=share_read(*sources))
                # Two files are read to their ends, which alone show that they are aligned.
                if row >= end and len(sources) == 1:
                    break
        if request.skip and row <= first:
            raise PreprocError(f"{shard.name} has {row - 1:,} lines, so `skip` leaves none of it")

    def write(
        self, path: StrPath, blocks: Callable[[], Iterator[Columns]], request: WriteRequest
    ) -> None:
        """`path` has {lang}, unless there is just one column."""
        with ExitStack() as stack:
            outputs = [stack.enter_context(open_output(file)) for file in self.files(path, request)]
            for columns in blocks():
                write_together(outputs, columns)
            for output in outputs:  # so that none is committed while another may fail
                output.finish()

    def files(self, path: StrPath, request: WriteRequest) -> list[str]:
        names = *request.languages, *request.extra_columns
        return [os.fspath(path).replace(LANGUAGE_SLOT, name) for name in names]


def _cut(text: bytes, rows: range, wanted: range) -> bytes:
    """The lines of the `wanted` rows, from a block that has `rows`."""
    start = end_of_lines(text, wanted.start - rows.start) if wanted.start > rows.start else 0
    return text[start : end_of_lines(text, wanted.stop - rows.start)]
