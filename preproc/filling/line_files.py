"""Reading and writing a file that is made of lines, as PO and subtitles are."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator

from preproc import messages
from preproc.files.reading.encodings import line_too_long
from preproc.filling.interface import NO_DECLARATION, Original

# A file that was converted twice has CR CR LF.
LINE = re.compile(r"[^\r\n]*+(?:\r{0,2}\n|\r)|[^\r\n]++")
# Output of up to this size waits in memory, and more in a temporary file.
SPOOL_BYTES = 1 << 22


def lines_of(original: Original, declaration: re.Pattern[bytes] = NO_DECLARATION) -> Iterator[str]:
    """The file's lines, each with its own line end."""
    held, count, limit = "", 0, original.reading.max_line_bytes
    for text in original.texts(declaration):
        # The last line may go on in the next piece, and so may its CR.
        whole = (text := held + text).removesuffix("\r\r").removesuffix("\r")
        *lines, last = LINE.findall(whole) or [""]
        held = last + text[len(whole) :]
        yield from lines
        count += len(lines)
        if len(last) > limit:
            raise line_too_long(count, limit).located(original.name)
    yield from LINE.findall(held)


def line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def encoded(
    original: Original, body: Iterable[str], header: Callable[[], str] = str
) -> Iterator[bytes]:
    """The output in the file's encoding, or in UTF-8 if that cannot hold it.

    `header` gives the text before `body`, and is called once all of the body is known.
    """
    with tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", encoding="utf-8", newline="") as spool:
        for text in body:
            spool.write(text)
            try:
                text.encode(original.encoding)
            except UnicodeEncodeError as error:
                messages.warn(
                    f"{original.name} is in {original.encoding}, which has no "
                    f"{text[error.start]!r}, so its translation is in UTF-8"
                )
                original.encoding = "utf-8"
        yield original.encode(header())
        spool.seek(0)
        while text := spool.read(SPOOL_BYTES):
            yield original.encode(text)
