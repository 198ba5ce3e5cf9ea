"""Taking some lines, or one column, out of a block."""

from preproc.errors import LineError
from preproc.native.scan import count_lines


def select_lines(
    text: bytes | bytearray | memoryview, marks: bytes | bytearray, wanted: int, native: bool
) -> bytes:
    """The lines whose mark is the wanted one. There is one mark for each line."""
    if native:
        from preproc.text import _selection

        return _selection.select_lines(text, marks, wanted)
    lines = bytes(text).split(b"\n")[:-1]
    return b"".join(line + b"\n" for line, mark in zip(lines, marks, strict=True) if mark == wanted)


def cut_column(text: bytes, column: int, native: bool) -> bytes:
    """One tab-separated column, counted from 0. An empty line is empty in every column."""
    if native:
        from preproc.text import _selection

        fields = _selection.cut_column(text, column)
    else:
        fields = _cut_column(text, column)
    if (whole := count_lines(fields)) < count_lines(text):
        raise LineError(whole, f"there is no column {column + 1}; columns are separated by tabs")
    return fields


def _cut_column(text: bytes, column: int) -> bytes:
    """Stops at the first line that lacks the column."""
    fields = []
    for line in text.split(b"\n")[:-1]:
        if line and line.count(b"\t") < column:
            break
        fields.append(line and line.split(b"\t")[column])
    return b"\n".join([*fields, b""])
