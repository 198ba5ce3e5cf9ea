"""Composing decomposed accents, which the Moses rules would cut off their letters."""

import re
import unicodedata

# U+0300 to U+036F in UTF-8.
COMBINING_ACCENT = re.compile(rb"\xcc|\xcd[\x80-\xaf]")


def compose_accents(text: bytes) -> bytes:
    """Put each line that holds a combining accent into NFC, and leave the others alone."""
    if b"\xcc" not in text and b"\xcd" not in text:
        return text
    return b"\n".join(
        [
            unicodedata.normalize("NFC", line.decode()).encode()
            if b"\xcc" in line or (b"\xcd" in line and COMBINING_ACCENT.search(line))
            else line
            for line in text.split(b"\n")
        ]
    )
