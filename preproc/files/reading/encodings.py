"""Recognising a file's encoding and line ends, and turning both into UTF-8 and LF."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from preproc.errors import DamagedInput, LineError, PreprocError
from preproc.files.compression import MAGIC_BYTES
from preproc.files.reading import ReadOptions
from preproc.native.scan import count_lines, is_utf8
from preproc.portable.text_files import BYTE_ORDER_MARKS, STRAY_LF, looks_wide, with_lf_ends

# A scratch file starts with this, so that the user's --encoding does not apply to it.
UTF8_MARK = codecs.BOM_UTF8
IN_ARCHIVE = "unpack it first, or name a file in it, as in ARCHIVE/FILE"
# By offset and magic bytes: what the file is, and what to do.
OTHER_CONTAINERS = {
    (0, b"PK\x03\x04"): ("a zip archive", IN_ARCHIVE),
    (257, b"ustar\x0000"): ("a tar archive", IN_ARCHIVE),
    (257, b"ustar  \x00"): ("a tar archive", IN_ARCHIVE),
    (0, b"7z\xbc\xaf\x27\x1c"): ("a 7z archive", "unpack it first"),
    (0, b"Rar!\x1a\x07"): ("a rar archive", "unpack it first"),
    (0, b"\x04\x22\x4d\x18"): ("lz4 data", "unpack it first"),
    (0, b"PAR1\x15"): ("Parquet", "`preproc convert` and recipes read it, as the format parquet"),
    (0, b"\xd0\xcf\x11\xe0\xa1\xb1"): ("an Office document", "save it as xlsx, CSV or text"),
}
# What the start of a zip file holds if that is a workbook, by the workbook's format.
WORKBOOKS = {"xlsx": rb"xl/(workbook|worksheets|_rels|theme)", "ods": rb"opendocument\.spreadsheet"}

# An undecodable byte travels on as invalid UTF-8, to be found where line numbers are known.
UNDECODED = "\udcff"
UNDECODED_BYTES = UNDECODED.encode("utf-8", "surrogatepass")


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    """Stand in for undecodable bytes, but keep the line ends among them."""
    assert isinstance(error, UnicodeDecodeError)
    stretches = error.object[error.start : error.end].split("\n".encode(error.encoding))
    return "\n".join(UNDECODED if stretch else "" for stretch in stretches), error.end


codecs.register_error("preproc.mark", _mark_undecodable)


def choose_encoding(head: bytes, requested: str | None, name: str) -> tuple[str, int]:
    """Return the encoding of a file that starts with `head`, and the length of its byte order mark.

    `requested` is the user's --encoding, which a mark overrides. Known binary files are refused.
    """
    for (offset, magic), (kind, remedy) in OTHER_CONTAINERS.items():
        if head.startswith(magic, offset):
            for format, sign in WORKBOOKS.items():
                if magic.startswith(b"PK") and re.search(sign, head):
                    kind = "a workbook"
                    remedy = f"`preproc convert` and recipes read it, as the format {format}"
            raise PreprocError(f"{name}, line 1: this is {kind}, not text; {remedy}")
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding, len(mark)
        if not requested and head.startswith("<?x".encode(encoding)[:MAGIC_BYTES]):
            return encoding, 0  # XML needs no mark
    if not requested and looks_wide(head):
        raise PreprocError(
            f"{name}, line 1: this looks like UTF-16 without a byte order mark; "
            "pass --encoding utf-16, or whichever encoding it has"
        )
    encoding = canonical_encoding(requested or "utf-8")
    if encoding in ("utf-16", "utf-32"):
        # These names leave the byte order open. The wrong one turns ASCII into other characters.
        encoding = max(encoding + "-le", encoding + "-be", key=lambda name: _ascii_in(head, name))
    return encoding, 0


def _ascii_in(head: bytes, encoding: str) -> tuple[bool, int]:
    """How plausible an encoding is: whether it finds a line end, and how much ASCII it finds."""
    text = head[:4096].decode(encoding, "replace")
    return "\n" in text, len(text.encode("ascii", "ignore"))


def canonical_encoding(name: str) -> str:
    """Python's name for a text encoding. Codecs that decode no text, such as hex, are refused."""
    try:
        b"\n\n\n\n".decode(name, "ignore")
    except (LookupError, ValueError):
        raise PreprocError(f"unknown encoding {name!r}; try latin-1, cp1252 or utf-16") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def transcoded(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """Yield the pieces as UTF-8, with the invalid byte 0xFF for what cannot be decoded."""
    decode = codecs.getincrementaldecoder(encoding)("preproc.mark").decode
    swallowed = 0
    for piece in chain(pieces, [None]):
        try:
            text = decode(piece or b"", piece is None)
        except UnicodeError as error:  # a codec may give up without asking the handler
            raise DamagedInput(f"this is not {encoding} ({error}); check --encoding") from None
        swallowed += (piece or b"").count(b"\n") - text.count("\n")
        if text or piece == b"":  # an empty piece marks a pause, and is passed on
            yield text.encode("utf-8", "surrogatepass").replace(UNDECODED_BYTES, b"\xff")
    # In a codec with escape sequences, a broken one can take in an LF and seem valid.
    if swallowed > 0 and "\n".encode(encoding) == b"\n":
        raise DamagedInput(f"reading as {encoding} joined some earlier lines; check --encoding")


def with_cr_as_lf(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Convert a file whose lines end in CR alone. `name` is for the error at a stray LF."""
    lines = 0
    for piece in pieces:
        if (stray := piece.find(b"\n")) >= 0:
            raise LineError(piece.count(b"\r", 0, stray), STRAY_LF).located(name, lines)
        lines += piece.count(b"\r")
        yield piece.replace(b"\r", b"\n")


def line_too_long(index: int, limit: int) -> LineError:
    return LineError(index, f"longer than {limit} bytes; split it, or raise --max-line-bytes")


def clean_block(text: bytes, reading: ReadOptions) -> bytes:
    """Turn whole lines as they were read into valid UTF-8, each line ending in one LF."""
    text = with_lf_ends(text)
    start, limit = 0, reading.max_line_bytes
    while len(text) - start > limit + 1:
        end = text.rfind(b"\n", start, start + limit + 1)
        if end < 0:
            raise line_too_long(count_lines(text, start), limit)
        start = end + 1
    return text if is_utf8(text) else mended(text, reading.encoding or "utf-8", reading.on_invalid)


def mended(text: bytes, encoding: str, on_invalid: str) -> bytes:
    """Replace invalid UTF-8, or raise `LineError` at it. `encoding` is for the message."""
    try:
        return text.decode("utf-8", "replace" if on_invalid == "replace" else "strict").encode()
    except UnicodeDecodeError as error:
        raise LineError(count_lines(text, error.start), not_valid(encoding)) from None


def not_valid(encoding: str) -> str:
    return (
        f"not valid {encoding.upper()}; name the file's encoding with "
        "--encoding, or pass --on-invalid replace"
    )
