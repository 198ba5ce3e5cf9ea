"""Joining ranges of aligned files, with tags and repeats, and shuffling them in bounded memory."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from preproc.engine.chunks import aligned_blocks
from preproc.engine.jobs import Reporter
from preproc.files.paths import StrPath
from preproc.files.reading import ReadOptions
from preproc.files.reading.source import open_sources
from preproc.files.writing.atomic import unwritable
from preproc.files.writing.output import open_output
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


def write_mixed(
    ranges: Sequence[MixedRange],
    paths: Sequence[StrPath],
    reading: ReadOptions,
    scratch: Path | None,
    report: Reporter,
) -> None:
    """Write all the ranges to the aligned files `paths`, as a `FileJob` that reports no progress.

    `scratch` is a folder in which to shuffle. Without it, the lines stay in order.
    """
    random = np.random.default_rng(SEED)
    blocks = (rows for part in ranges for rows in _drawn(part, reading, random))
    with ExitStack() as stack:
        outputs = [stack.enter_context(open_output(path)) for path in paths]
        for rows in filter(None, _shuffled(blocks, scratch, random) if scratch else blocks):
            cells = SEPARATOR.join(rows).split(SEPARATOR)
            for at, output in enumerate(outputs):
                output.write(b"\n".join(cells[at :: len(outputs)]) + b"\n")


def _drawn(part: MixedRange, reading: ReadOptions, random: np.random.Generator) -> Iterator[Rows]:
    """Yield the range's rows with their repeats, `part.draws` in all."""
    lines_left = len(part.lines)
    passes, remainder = divmod(part.draws, lines_left or 1)
    for rows in _rows(part, reading):
        yield from (rows for _ in range(passes))
        if remainder:
            # This draws exactly the remainder in all, and each line with the same chance.
            count = _among_first(len(rows), lines_left, remainder, random)
            yield [rows[at] for at in random.choice(len(rows), count, replace=False).tolist()]
            remainder -= count
        lines_left -= len(rows)


def _rows(part: MixedRange, reading: ReadOptions) -> Iterator[Rows]:
    """Yield the range's rows once, in blocks, with their tags."""
    prefix, first = "".join(f"{tag} " for tag in part.tags).encode(), 0
    with open_sources([*filter(None, part.files)], reading) as sources:
        for texts in aligned_blocks(sources):
            if first >= part.lines.stop:
                return
            count = count_lines(texts[0])
            start, stop = max(part.lines.start - first, 0), min(part.lines.stop - first, count)
            first += count
            if start < stop:
                sides = (text.split(b"\n")[start:stop] for text in texts)
                columns = [next(sides) if file else [b""] * (stop - start) for file in part.files]
                yield [prefix + SEPARATOR.join(row) for row in zip(*columns, strict=True)]


def _among_first(first: int, lines: int, chosen: int, random: np.random.Generator) -> int:
    """Draw how many of `chosen` random lines, out of `lines`, are among the `first` so many."""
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
    """Append each row to one of the files, at random."""
    buckets = random.integers(len(paths), size=len(rows))
    for number, path in enumerate(paths):
        with open(path, "ab") as file:
            file.writelines(rows[at] + b"\n" for at in np.flatnonzero(buckets == number).tolist())
