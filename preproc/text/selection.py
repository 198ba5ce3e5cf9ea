"""Taking some lines out of a block, or some of them several times."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from preproc.native.choice import uses_kernels
from preproc.native.scan import count_lines
from preproc.text.transform import Transform, TransformSpec

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

GOLDEN_RATIO = (5**0.5 - 1) / 2


def select_lines(
    text: bytes | bytearray | memoryview, marks: bytes | bytearray, wanted: int
) -> bytes:
    """The lines whose mark is the wanted one. There is one mark for each line."""
    if uses_kernels():
        from preproc.text import _selection

        return _selection.select_lines(text, marks, wanted)
    lines = bytes(text).split(b"\n")[:-1]
    return b"".join(line + b"\n" for line, mark in zip(lines, marks, strict=True) if mark == wanted)


def lines_at(
    texts: Sequence[bytes | bytearray | memoryview], places: Iterable[int], lines: int
) -> dict[int, tuple[bytes, ...]]:
    """The lines at these indexes of a block: for each index, its sides without line ends."""
    if not (wanted := sorted({*places})):
        return {}
    marks = bytearray(lines)
    for place in wanted:
        marks[place] = 1
    sides = (select_lines(text, marks, 1).split(b"\n")[:-1] for text in texts)
    return dict(zip(wanted, zip(*sides, strict=True), strict=True))


@dataclass(frozen=True)
class SelectionSpec(TransformSpec):
    """Keeps or drops lines by their numbers."""

    name = "select"
    numbered = True
    aligned = False

    # The line numbers, ascending from 0.
    numbers: Sequence[int]
    # Whether these lines are the ones kept, or the ones dropped.
    keep: bool

    def load(self) -> Transform:
        def select(text: bytes, first_line: int) -> bytes:
            marks = bytearray(count_lines(text))
            start = bisect_left(self.numbers, first_line)
            for number in self.numbers[start : bisect_left(self.numbers, first_line + len(marks))]:
                marks[number - first_line] = 1
            return select_lines(text, bytes(marks), int(self.keep))

        return select


def copies_at(rate: float, first_line: int, lines: int) -> "NDArray[np.int64]":
    """How many copies to make of each of `lines` lines, for `rate` copies on average.

    A fraction is spread evenly but with no period, so a text that alternates between two sorts of
    line loses neither sort.
    """
    import numpy as np

    whole, fraction = divmod(rate, 1)
    places = np.arange(first_line, first_line + lines) * GOLDEN_RATIO % 1
    return np.int64(whole) + (places < fraction)


@dataclass(frozen=True)
class ResamplingSpec(TransformSpec):
    """Takes each line `rate` times on average."""

    name = "balance"
    numbered = True
    aligned = False

    rate: float

    @property
    def chunk_size(self) -> int:
        """Smaller for a higher rate, as a chunk's output is held in memory."""
        return max(1 << 10, int((4 << 20) / max(self.rate, 1)))

    def load(self) -> Transform:
        def resample(text: bytes, first_line: int) -> bytes:
            lines = text.split(b"\n")[:-1]
            copies = copies_at(self.rate, first_line, len(lines)).tolist()
            return b"".join((line + b"\n") * n for line, n in zip(lines, copies, strict=True) if n)

        return resample
