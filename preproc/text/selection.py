"""Taking some lines out of a block."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from preproc.native.scan import COMPILED, count_lines
from preproc.text.transform import Transform, TransformSpec


def select_lines(
    text: bytes | bytearray | memoryview, marks: bytes | bytearray, wanted: int, native: bool
) -> bytes:
    """The lines whose mark is the wanted one. There is one mark for each line."""
    if native:
        from preproc.text import _selection

        return _selection.select_lines(text, marks, wanted)
    lines = bytes(text).split(b"\n")[:-1]
    return b"".join(line + b"\n" for line, mark in zip(lines, marks, strict=True) if mark == wanted)


def lines_at(
    texts: Sequence[bytes], places: Iterable[int], lines: int
) -> dict[int, tuple[bytes, ...]]:
    """Some of a block's lines by their places: each side, without its line end."""
    if not (wanted := sorted({*places})):
        return {}
    marks = bytearray(lines)
    for place in wanted:
        marks[place] = 1
    sides = (select_lines(text, marks, 1, COMPILED).split(b"\n")[:-1] for text in texts)
    return dict(zip(wanted, zip(*sides, strict=True), strict=True))


@dataclass(frozen=True)
class SelectionSpec(TransformSpec):
    """Keeps or drops lines by their numbers."""

    name = "select"
    numbered = True
    aligned = False

    # Ascending, from 0.
    numbers: Sequence[int]
    # Whether those lines stay, or all others.
    keep: bool

    def load(self, native: bool) -> Transform:
        def select(text: bytes, first_line: int) -> bytes:
            marks = bytearray(count_lines(text))
            start = bisect_left(self.numbers, first_line)
            for number in self.numbers[start : bisect_left(self.numbers, first_line + len(marks))]:
                marks[number - first_line] = 1
            return select_lines(text, bytes(marks), int(self.keep), native)

        return select
