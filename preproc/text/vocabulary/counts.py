"""Counting words as subword-nmt does: they are split at U+0020 alone."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from preproc.errors import LineError
from preproc.native.choice import uses_kernels

# This limit keeps sums over a corpus within 64 bits.
LARGEST_COUNT = 10**15
# Whether whitespace other than U+0020 belongs to a token. In fairseq it ends one, and is lost.
Dialect = Literal["lossless", "fairseq"]


class WordCounts:
    """Word counts in first-seen order. The kernel's `Counts` has the same methods."""

    def __init__(self) -> None:
        self._counts: Counter[bytes] = Counter()

    def __len__(self) -> int:
        return len(self._counts)

    def add(self, word: bytes, times: int) -> None:
        self._counts[word] += times

    def add_text(self, text: bytes) -> None:
        """Count the words between spaces and LFs. Use `count_words` if lines may hold CRs."""
        self._counts.update(filter(None, text.replace(b"\n", b" ").split(b" ")))

    def clear(self) -> None:
        self._counts.clear()

    def items(self) -> list[tuple[bytes, int]]:
        return list(self._counts.items())

    def packed(self) -> Any:
        """A copy that is cheap to pickle and to pass to `add_packed`."""
        return dict(self._counts)

    def add_packed(self, packed: Any) -> None:
        self._counts.update(packed)

    def listing(self, min_count: int = 0, size: int = -1) -> bytes:
        """`word count` lines by falling count, ties in first-seen order. At most `size`, if set."""
        ranked = self._counts.most_common(None if size < 0 else size)
        return b"".join(b"%b %d\n" % entry for entry in ranked if entry[1] >= min_count)


def new_counts() -> WordCounts:
    """Empty counts of the chosen engine."""
    if not uses_kernels():
        return WordCounts()
    from preproc.text.vocabulary._counts import Counts

    return Counts()


def count_words(counts: WordCounts, text: bytes) -> None:
    if b"\r" in text:
        # At the edges of a line, a CR counts as a space.
        text = b"\n".join([line.strip(b"\r ") for line in text.split(b"\n")])
    counts.add_text(text)


def merged(parts: list[WordCounts]) -> WordCounts:
    """The sum of the parts, which stay unchanged. A lone part is returned, and not copied."""
    if len(parts) == 1:
        return parts[0]
    total = new_counts()
    for part in parts:
        total.add_packed(part.packed())
    return total


def parse_counts(text: bytes) -> list[tuple[bytes, int]]:
    """Read `word count` lines. Blank ones are skipped, and a tab may stand for the space."""
    entries = []
    for index, line in enumerate(text.split(b"\n")):
        if not (line := line.lstrip(b" ").rstrip(b" \t")):
            continue
        fields = [*filter(None, line.split(b" "))] if b" " in line else line.rsplit(b"\t", 1)
        is_entry = len(fields) == 2 and fields[0] and fields[1].isdigit() and len(fields[1]) < 20
        if not is_entry or int(fields[1]) > LARGEST_COUNT:
            expected = "a word and its count, as `preproc vocab` writes them, of at most 10^15"
            raise LineError(index, f"expected {expected}")
        entries.append((fields[0], int(fields[1])))
    return entries


def counts_of(entries: Iterable[tuple[bytes, int]]) -> WordCounts:
    counts = new_counts()
    for word, count in entries:
        counts.add(word, count)
    return counts


def holds_whitespace(tokens: Iterable[bytes], *, are_subwords: bool = False) -> bool:
    """Whether splitting these tokens at any whitespace would lose text.

    ASCII whitespace, such as a tab, is no loss between words, but is one within a word that was
    cut into subwords. Tokens count as subwords if `are_subwords`, or if any has `@@` or `▁`.
    """
    text = b" ".join([*tokens, b""]).decode()
    if not re.search(r"[^\S \r]", text):
        return False
    return are_subwords or bool(re.search(r"[^\S\0-\x7f]|@@ |▁", text))
