"""Composing decomposed accents, which the Moses rules would cut off their letters."""

import re
import unicodedata
from itertools import groupby

from preproc.text.transform import Transform

# U+0300 to U+036F in UTF-8.
COMBINING_ACCENT = re.compile(rb"\xcc|\xcd[\x80-\xaf]")
LONG_RUN = 200


def compose_accents(text: bytes) -> bytes:
    """Put each line that holds a combining accent into NFC, and leave the others alone."""
    if b"\xcc" not in text and b"\xcd" not in text:
        return text
    return b"\n".join(
        [
            _composed(line.decode()).encode()
            if b"\xcc" in line or (b"\xcd" in line and COMBINING_ACCENT.search(line))
            else line
            for line in text.split(b"\n")
        ]
    )


def after_composing(transform: Transform) -> Transform:
    """The transform, applied to text whose accents are composed first."""
    return lambda text, first_line: transform(compose_accents(text), first_line)


def _composed(line: str) -> str:
    if len(line) > LONG_RUN:
        # Python orders a run of marks in quadratic time, unless it is in order already.
        line = re.sub(f"(?<![^\\0-\u02ff])[^\\0-\u02ff]{{{LONG_RUN},}}", _in_order, line)
    return unicodedata.normalize("NFC", line)


def _in_order(run: re.Match[str]) -> str:
    """The run in NFD, with its marks sorted as Unicode orders them."""
    decomposed = "".join([unicodedata.normalize("NFD", character) for character in run[0]])
    groups = groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join(["".join(sorted(group, key=unicodedata.combining)) for _, group in groups])
