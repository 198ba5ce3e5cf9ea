"""Taking some lines out of a block."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from preproc.native.scan import count_lines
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
