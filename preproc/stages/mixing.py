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

# The text that is held at once. A larger one is dealt at random into files of about this size.
HELD_BYTES = 32 << 20
# So many files take a text at a time, and each is dealt out again if it is still too large.
BUCKETS = 128
SEED = 1
# What Python needs for a row besides its text.
ROW_BYTES = 50
# In a row, between its columns. No UTF-8 has this byte.
BETWEEN = b"\xff"

Rows = list[bytes]


class MixedRange(NamedTuple):
    # One for each output. None gives empty lines.
    files: tuple[StrPath | None, ...]
    lines: range
    # The lines to write. Where these are no multiple of its own, the rest are chosen at random.
    draws: int
    # They go before each line of the first file.
    tags: tuple[str, ...]


@dataclass(frozen=True)
class MixingJob:
    ranges: Sequence[MixedRange]
    outputs: Sequence[StrPath]
    reading: ReadOptions
    # A folder in which to shuffle. Without it, the lines stay in order.
    scratch: Path | None

    def write(self, report: Reporter) -> None:
        random = np.random.default_rng(SEED)
        blocks = (rows for each in self.ranges for rows in self._drawn(each, random))
        with ExitStack() as stack:
            outputs = [stack.enter_context(open_output(path)) for path in self.outputs]
            for rows in _shuffled(blocks, self.scratch, random) if self.scratch else blocks:
                cells = BETWEEN.join(rows).split(BETWEEN)
                for at, output in enumerate(outputs if rows else ()):
                    output.write(b"\n".join(cells[at :: len(outputs)]) + b"\n")

    def _drawn(self, own: MixedRange, random: np.random.Generator) -> Iterator[Rows]:
        lines_left = len(own.lines)
        passes, wanted = divmod(own.draws, lines_left or 1)
        for rows in self._rows(own):
            yield from (rows for _ in range(passes))
            if wanted:
                # Exactly so many in all, each line with the same chance.
                count = _among_first(len(rows), lines_left, wanted, random)
                yield [rows[at] for at in random.choice(len(rows), count, replace=False).tolist()]
                wanted -= count
            lines_left -= len(rows)

    def _rows(self, own: MixedRange) -> Iterator[Rows]:
        prefix, first = "".join(f"{tag} " for tag in own.tags).encode(), 0
        with open_sources([*filter(None, own.files)], self.reading) as sources:
            for texts in aligned_blocks(sources):
                start, stop = max(own.lines.start - first, 0), own.lines.stop - first
                first += (count := count_lines(texts[0]))
                if stop <= 0:
                    return
                if start < min(count, stop):
                    sides = iter(text.split(b"\n")[start : min(stop, count)] for text in texts)
                    columns = [
                        next(sides) if file else [b""] * (min(stop, count) - start)
                        for file in own.files
                    ]
                    yield [prefix + BETWEEN.join(row) for row in zip(*columns, strict=True)]


def _among_first(first: int, lines: int, chosen: int, random: np.random.Generator) -> int:
    """How many of the chosen lines are among the first."""
    if lines - first < 10**9:  # NumPy's limit
        return int(random.hypergeometric(first, lines - first, chosen))
    return int(np.clip(random.binomial(first, chosen / lines), chosen - (lines - first), chosen))


def _shuffled(blocks: Iterator[Rows], scratch: Path, random: np.random.Generator) -> Iterator[Rows]:
    """Every order is as likely as any other."""
    held, is_all = _taken(blocks)
    if is_all:
        yield [held[at] for at in random.permutation(len(held)).tolist()]
        return
    try:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            paths = [os.path.join(folder, str(number)) for number in range(BUCKETS)]
            while held:
                _deal(held, paths, random)
                held.clear()
                held = _taken(blocks)[0]
            for path in paths:
                with open(path, "rb") as file:
                    lines = iter(lambda: file.readlines(1 << 20), [])
                    yield from _shuffled(
                        ([it[:-1] for it in own] for own in lines), scratch, random
                    )
                os.remove(path)
    except OSError as error:
        raise unwritable(scratch, error) from None


def _taken(blocks: Iterator[Rows]) -> tuple[Rows, bool]:
    """As many rows as may be held, and whether those were all."""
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
