"""Joining ranges of aligned files, with tags and repeats, and shuffling them in bounded memory."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.engine.chunks import aligned_blocks
from preproc.engine.jobs import Reporter
from preproc.files.atomic import unwritable
from preproc.files.options import ReadOptions
from preproc.files.output import open_output
from preproc.files.paths import StrPath
from preproc.files.source import open_sources
from preproc.native.scan import count_lines

# The most text that is shuffled in memory. More is first dealt at random into bucket files.
HELD_BYTES = 32 << 20
# The number of bucket files. A bucket that is still too large is dealt out again.
BUCKETS = 128
SEED = 1
# Python's memory overhead for each row.
ROW_BYTES = 50
# Joins the aligned lines of all files into one row. UTF-8 never has this byte.
SEPARATOR = b"\xff"

Rows = list[bytes]


class MixedRange(NamedTuple):
    """A range of lines in aligned files, and how often to write them."""

    # The input for each output. None gives empty lines.
    files: tuple[StrPath | None, ...]
    lines: range
    # How many lines to write: 250 of 100 are each line twice, and 50 more at random.
    draws: int
    # Tokens to put before each line of the first file.
    tags: tuple[str, ...]


@dataclass(frozen=True)
class MixingJob:
    """Writes all the ranges to one set of aligned outputs."""

    ranges: Sequence[MixedRange]
    outputs: Sequence[StrPath]
    reading: ReadOptions
    # A folder in which to shuffle. Without it, the lines stay in order.
    scratch: Path | None

    def write(self, report: Reporter) -> None:
        random = np.random.default_rng(SEED)
        blocks = (rows for part in self.ranges for rows in self._drawn(part, random))
        with ExitStack() as stack:
            outputs = [stack.enter_context(open_output(path)) for path in self.outputs]
            for rows in _shuffled(blocks, self.scratch, random) if self.scratch else blocks:
                cells = SEPARATOR.join(rows).split(SEPARATOR)
                for at, output in enumerate(outputs if rows else ()):
                    output.write(b"\n".join(cells[at :: len(outputs)]) + b"\n")

    def _drawn(self, part: MixedRange, random: np.random.Generator) -> Iterator[Rows]:
        lines_left = len(part.lines)
        passes, remainder = divmod(part.draws, lines_left or 1)
        for rows in self._rows(part):
            yield from (rows for _ in range(passes))
            if remainder:
                # This draws exactly the remainder in all, and each line with the same chance.
                count = _among_first(len(rows), lines_left, remainder, random)
                yield [rows[at] for at in random.choice(len(rows), count, replace=False).tolist()]
                remainder -= count
            lines_left -= len(rows)

    def _rows(self, part: MixedRange) -> Iterator[Rows]:
        prefix, first = "".join(f"{tag} " for tag in part.tags).encode(), 0
        with open_sources([*filter(None, part.files)], self.reading) as sources:
            for texts in aligned_blocks(sources):
                start, stop = max(part.lines.start - first, 0), part.lines.stop - first
                first += (count := count_lines(texts[0]))
                if stop <= 0:
                    return
                if start < min(count, stop):
                    sides = iter(text.split(b"\n")[start : min(stop, count)] for text in texts)
                    columns = [
                        next(sides) if file else [b""] * (min(stop, count) - start)
                        for file in part.files
                    ]
                    yield [prefix + SEPARATOR.join(row) for row in zip(*columns, strict=True)]


def _among_first(first: int, lines: int, chosen: int, random: np.random.Generator) -> int:
    """Of `chosen` random lines out of `lines`, draw how many are among the `first`."""
    if lines - first < 10**9:  # NumPy's limit
        return int(random.hypergeometric(first, lines - first, chosen))
    return int(np.clip(random.binomial(first, chosen / lines), chosen - (lines - first), chosen))


def _shuffled(blocks: Iterator[Rows], scratch: Path, random: np.random.Generator) -> Iterator[Rows]:
    """Yield the rows in a uniformly random order."""
    held, is_all = _take_rows(blocks)
    if is_all:
        yield [held[at] for at in random.permutation(len(held)).tolist()]
        return
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            paths = [os.path.join(folder, str(number)) for number in range(BUCKETS)]
            while held:
                _deal(held, paths, random)
                held.clear()
                held = _take_rows(blocks)[0]
            for path in paths:
                with open(path, "rb") as file:
                    batches = iter(lambda: file.readlines(1 << 20), [])
                    yield from _shuffled(
                        ([line[:-1] for line in batch] for batch in batches), scratch, random
                    )
                os.remove(path)
    except OSError as error:
        raise unwritable(scratch, error) from None


def _take_rows(blocks: Iterator[Rows]) -> tuple[Rows, bool]:
    """Take about HELD_BYTES of rows. Return them, and whether the blocks ran out."""
    held, size = Rows(), 0
    for rows in blocks:
        held += rows
        size += sum(map(len, rows)) + ROW_BYTES * len(rows)
        if size > HELD_BYTES and len(held) > 1:
            return held, False
    return held, True


def _deal(rows: Rows, paths: Sequence[str], random: np.random.Generator) -> None:
    buckets = random.integers(len(paths), size=len(rows))
    for number, path in enumerate(paths):
        with open(path, "ab") as file:
            file.writelines(rows[at] + b"\n" for at in np.flatnonzero(buckets == number).tolist())
