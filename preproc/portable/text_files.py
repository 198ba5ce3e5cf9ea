"""The rules for encodings and line ends, which preproc's reader and an export's share."""

import codecs
import re

MAX_LINE_BYTES = 16 << 20
# A file with CR but no LF in this many bytes ends its lines in CR.
LINE_END_WINDOW = 1 << 20
STRAY_LF = "an LF, though the first MiB ends its lines in CR alone; use one line end"
# UTF-32LE's mark starts with UTF-16LE's, so it comes first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# UTF-16 or UTF-32 read as UTF-8: characters in a row, each followed by control or invalid bytes.
WIDE_TEXT = re.compile("(?:[^\0][\0-\x1f\ufffd]{1,3}){5,}")
# A match of WIDE_TEXT counts only with one of these, as short fields and lines match it too.
NOT_IN_TEXT = re.compile("[\0-\x08\x0e-\x1f\ufffd]")


def looks_wide(head: bytes) -> bool:
    """Whether a file that starts with `head`, and has no byte order mark, is UTF-16 or UTF-32."""
    rows = "".join(WIDE_TEXT.findall(head[:128].decode(errors="replace")))
    return 0 in head[:4096] and bool(NOT_IN_TEXT.search(rows))


def ends_a_line(head: bytes) -> bool:
    """Whether a pipe's first line is complete, and can be answered before the next comes."""
    return head.endswith(b"\n") and b"\0" not in head


def ends_lines_in_cr(head: bytes) -> bool:
    """Whether a UTF-8 text that starts with `head` ends its lines in CR alone."""
    return b"\n" not in head[:LINE_END_WINDOW] and b"\r" in head[: LINE_END_WINDOW - 1]


def with_lf_ends(text: bytes) -> bytes:
    """Whole lines, each ending in one LF. A CR within a line stays."""
    if not text.endswith(b"\n"):
        text += b"\n"
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
        # A file converted twice has CR CR LF. A CR left here would end a line of the output.
        if b"\r" in text and b"\r\n" in text:
            text = b"\n".join([line.rstrip(b"\r") for line in text.split(b"\n")])
    return text
