"""BPE codes files: subword-nmt's versions 0.1 and 0.2, and fastBPE's."""

import re
from dataclasses import dataclass

from preproc.errors import LineError

HEADER = b"#version: 0.2\n"
END_OF_WORD = "</w>"


@dataclass(frozen=True)
class Codes:
    # `left right` lines, best first, each ending in LF.
    merges: bytes
    # In version 0.1 the end of a word is a symbol of its own, not part of the last character.
    separate_end: bool = False

    def first(self, count: int) -> "Codes":
        """Keep the best `count` merges, or all if it is negative."""
        if count < 0:
            return self
        kept = self.merges.split(b"\n")[:-1][:count]
        return Codes(b"".join(line + b"\n" for line in kept), self.separate_end)

    def to_bytes(self) -> bytes:
        return (b"#version: 0.1\n" if self.separate_end else HEADER) + self.merges


def parse_codes(text: bytes) -> Codes:
    """Read a codes file, given as valid UTF-8. Blank lines do not count as merges."""
    if not text.strip():
        raise LineError(0, "the file is empty; even codes without merges have a header")
    first, _, rest = text.partition(b"\n")
    if first.startswith(b"#version:"):
        version = re.fullmatch(rb"#version:\s*0\.([12])(\.0+)*\s*", first)
        if not version:
            raise LineError(0, "unknown version of BPE codes; 0.1 and 0.2 can be read")
        return Codes(_merges(rest, 2, first_index=1), separate_end=version[1] == b"1")
    # Without a header, the codes are fastBPE's if they have counts, and else of version 0.1.
    if re.match(rb"\s*[^ \n]+ [^ \n]+ \d+ *\n", text):
        return Codes(_merges(text, 3, first_index=0))
    return Codes(_merges(text, 2, first_index=0), separate_end=True)


def _merges(text: bytes, fields: int, first_index: int) -> bytes:
    """The merges as `left right` lines. The text has 2 `fields` on a line, or 3 with a count.

    `first_index` is the number of the text's first line in the file, from 0.
    """
    if fields == 2 and re.fullmatch(rb"(?:[^ \n\r]++ [^ \n\r]++\n)*+", text):
        return text
    merges = []
    for index, line in enumerate(text.split(b"\n"), first_index):
        parts = line.strip(b"\r ").split(b" ")
        if len(parts) == fields and all(parts) and (fields == 2 or parts[2].isdigit()):
            merges.append(b"%b %b\n" % (parts[0], parts[1]))
        elif line.strip():
            expected = "two subwords" if fields == 2 else "two subwords and a count"
            raise LineError(index, f"expected {expected}, with one space between; are these codes?")
    return b"".join(merges)
