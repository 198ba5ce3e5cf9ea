"""The listing of dropped lines: their number, the reason and each side, separated by tabs."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from preproc.text.cleaning.verdicts import KEPT
from preproc.text.lines import join_lines, split_lines

ESCAPES = {"\\": "\\\\", "\t": "\\t", "\r": "\\r"}
UNESCAPES = {escaped: character for character, escaped in ESCAPES.items()}


class Rejected(NamedTuple):
    line: int  # in the input, from 1
    reason: str
    texts: tuple[str, ...]


def list_rejected(
    texts: Sequence[bytes | bytearray | memoryview],
    verdicts: bytes | bytearray,
    *,
    reasons: Sequence[str],
    first_line: int,
    native: bool,
) -> bytes:
    """The listing for a block. `first_line` counts from 0."""
    if native:
        from preproc.text import _selection

        names = [b"", *(reason.encode() for reason in reasons)]
        return _selection.list_rejected(texts, verdicts, first_line, names)
    rows = zip(verdicts, *(split_lines(bytes(text)) for text in texts), strict=True)
    return format_rejected(
        Rejected(line, reasons[verdict - 1], tuple(sides))
        for line, (verdict, *sides) in enumerate(rows, first_line + 1)
        if verdict != KEPT
    )


def format_rejected(items: Iterable[Rejected]) -> bytes:
    table = str.maketrans(ESCAPES)
    return join_lines(
        "\t".join([str(line), reason, *(text.translate(table) for text in texts)])
        for line, reason, texts in items
    )


def parse_rejected(listing: bytes) -> list[Rejected]:
    rows = (line.split("\t") for line in split_lines(listing))
    return [Rejected(int(line), why, tuple(map(_unescape, texts))) for line, why, *texts in rows]


def _unescape(text: str) -> str:
    return re.sub(r"\\[\\tr]", lambda match: UNESCAPES[match[0]], text) if "\\" in text else text
