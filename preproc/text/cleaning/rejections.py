"""The listing of dropped lines: their number, the reason and each side, separated by tabs."""

import re
from collections.abc import Sequence

from preproc.text.cleaning.verdicts import KEPT
from preproc.text.lines import join_lines, split_lines

ESCAPES = {"\\": "\\\\", "\t": "\\t", "\r": "\\r"}
UNESCAPES = {escaped: character for character, escaped in ESCAPES.items()}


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
    table = str.maketrans(ESCAPES)
    return join_lines(
        "\t".join([str(line), reasons[verdict - 1], *(side.translate(table) for side in sides)])
        for line, (verdict, *sides) in enumerate(rows, first_line + 1)
        if verdict != KEPT
    )


def unescape(text: str) -> str:
    return re.sub(r"\\[\\tr]", lambda match: UNESCAPES[match[0]], text) if "\\" in text else text
