"""Recognising a file's encoding and line ends, and turning both into UTF-8 and LF."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from preproc.errors import LineError, PreprocError
from preproc.files.options import ReadOptions
from preproc.files.scan import count_lines, is_utf8

# UTF-32LE's mark starts with UTF-16LE's, so it comes first.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
OTHER_CONTAINERS = {
    (0, b"PK\x03\x04"): "a zip archive",
    (0, b"7z\xbc\xaf\x27\x1c"): "a 7z archive",
    (0, b"\x04\x22\x4d\x18"): "lz4 data",
    (257, b"ustar\x0000"): "a tar archive",
    (257, b"ustar  \x00"): "a tar archive",
}

# An undecodable byte travels on as invalid UTF-8, to be found where line numbers are known.
UNDECODED = "\udcff"
codecs.register_error("preproc.mark", lambda error: (UNDECODED, getattr(error, "end", 0)))


def choose_encoding(head: bytes, wanted: str | None, name: str) -> tuple[str, int]:
    """Return the encoding of a file that starts with `head`, and the length of its mark."""
    for (offset, magic), kind in OTHER_CONTAINERS.items():
        if head.startswith(magic, offset):
            raise PreprocError(f"{name}, line 1: this is {kind}, not text; unpack it first")
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
    if wanted is None:
        if wide := _wide_encoding(head):
            raise PreprocError(
                f"{name}, line 1: this looks like {wide[:6].upper()} without a byte order mark; "
                f"pass --encoding {wide}"
            )
        return "utf-8", 0
    encoding = canonical_encoding(wanted)
    if encoding in ("utf-16", "utf-32"):
        encoding += (_wide_encoding(head) or "-le")[-3:]
    return encoding, 0


def canonical_encoding(name: str) -> str:
    try:
        b"\n\n\n\n".decode(name, "ignore")
    except (LookupError, ValueError):
        raise PreprocError(f"unknown encoding {name!r}; try latin-1, cp1252 or utf-16") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _wide_encoding(head: bytes) -> str | None:
    """Tell unmarked UTF-16 and UTF-32 from UTF-8 that holds a few NULs."""
    head = head[:4096]
    if 0 not in head:
        return None
    controls = sum(byte < 32 for byte in head)
    unlike_utf8 = (
        "\ufffd" in codecs.getincrementaldecoder("utf-8")("replace").decode(head)
        or (controls >= 0.3 * len(head) and controls - head.count(b"\n") > 1)
        or (head.endswith(b"\n\0") and len(head) % 2 == 0)
    )
    if not unlike_utf8:
        return None
    candidates = []
    for encoding in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"):
        text = codecs.getincrementaldecoder(encoding)("replace").decode(head)
        plausible = 10 * len(re.findall("[\0-\x08\ufffd]", text)) < len(text)
        if plausible and ("\n" in text or b"\n" not in head or " " in text):
            candidates.append((len(text.encode("ascii", "ignore")) / len(text), encoding))
    share, encoding = max(candidates, default=(0, ""))
    return encoding if share else None


def transcoded(pieces: Iterator[bytes], encoding: str, replace: bool) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace" if replace else "preproc.mark")

    def decode(data: bytes, final: bool) -> str:
        try:
            return decoder.decode(data, final)
        except UnicodeError:  # some decoders give up without asking the handler
            decoder.reset()
            return "\ufffd" if replace else UNDECODED

    # A broken sequence of several bytes could swallow an LF, so such decoders never see one.
    by_line = hasattr(decoder, "codec") or encoding == "utf-7"
    for piece in chain(pieces, [None]):
        *lines, rest = (piece or b"").split(b"\n") if by_line else [piece or b""]
        text = "\n".join([*(decode(line, True) for line in lines), decode(rest, piece is None)])
        if text or piece == b"":
            yield text.encode("utf-8", "surrogatepass")


def with_cr_as_lf(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    lines = 0
    for piece in pieces:
        if (stray := piece.find(b"\n")) >= 0:
            problem = "an LF, though the first MiB ends its lines in CR alone; use one line end"
            raise LineError(piece.count(b"\r", 0, stray), problem).located(name, lines)
        lines += piece.count(b"\r")
        yield piece.replace(b"\r", b"\n")


def line_too_long(index: int, limit: int) -> LineError:
    return LineError(index, f"longer than {limit} bytes; split it, or raise --max-line-bytes")


def clean_block(text: bytes, reading: ReadOptions) -> bytes:
    """Turn whole lines as they were read into valid UTF-8, each line ending in one LF."""
    if not text.endswith(b"\n"):
        text += b"\n"
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
        # A file converted twice has CR CR LF. A CR left here would end a line of the output.
        if b"\r" in text and b"\r\n" in text:
            text = b"\n".join([line.rstrip(b"\r") for line in text.split(b"\n")])
    start, limit = 0, reading.max_line_bytes
    while len(text) - start > limit + 1:
        end = text.rfind(b"\n", start, start + limit + 1)
        if end < 0:
            raise line_too_long(count_lines(text, start), limit)
        start = end + 1
    if is_utf8(text):
        return text
    try:
        return text.decode(
            "utf-8", "replace" if reading.on_invalid == "replace" else "strict"
        ).encode()
    except UnicodeDecodeError as error:
        raise LineError(
            count_lines(text, error.start),
            f"not valid {(reading.encoding or 'utf-8').upper()}; name the file's encoding with "
            "--encoding, or pass --on-invalid replace",
        ) from None
