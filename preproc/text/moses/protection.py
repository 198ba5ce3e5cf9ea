"""Protected patterns: their matches cross the tokenizer as a placeholder, and are put back."""

import re
from collections.abc import Iterator

from preproc.portable.matching.patterns import find_matches, linear_pattern
from preproc.text.entities import escape
from preproc.text.moses.options import TokenizerOptions
from preproc.text.protection.prefilter import lines_with, required_literals
from preproc.text.transform import Transform

# Moses protects every copy of a matched string, which costs a pass over the line for each.
# Past this many matches, where sacremoses gives up, only the matches themselves are protected.
MOST_COPIED = 1000
# The tokenizer's rules must see what Moses shows them: a capital first, and a digit last.
STEM = "THISISPROTECTED"
CONTROLS = bytes([*range(10), *range(11, 32)])


def squeeze(line: str, perl: bool) -> str:
    """The tokenizer's first step: collapse whitespace, then drop control characters."""
    if line.isprintable() and "  " not in line:
        return line
    line = re.sub(r"[^\S\x1c-\x1f]+" if perl else r"\s+", " ", line)
    return re.sub(r"[\x00-\x1f]", "", line)


class Protection:
    """Wraps a tokenizer of blocks, so that it leaves protected strings whole."""

    def __init__(self, options: TokenizerOptions, tokenize: Transform) -> None:
        self._tokenize = tokenize
        self._perl = options.dialect == "perl"
        self._escape = options.escape
        flags = re.NOFLAG if self._perl else re.IGNORECASE
        self._patterns = [linear_pattern(pattern, flags) for pattern in options.protected]
        self._terms = [re.compile(term) for term in options.terms]
        self._literals = required_literals(options.protected + options.terms)

    def __call__(self, text: bytes, first_line: int) -> bytes:
        # Control characters do not count, as the tokenizer may close a word up over them.
        plain = text.translate(None, CONTROLS)
        suspects = lines_with(plain, self._literals)
        if not suspects:
            return self._tokenize(text, first_line)
        # The placeholder gets one more X than any look-alike in the text has.
        runs = re.findall(f"{STEM}(X*)".encode(), plain) if STEM.encode() in plain else []
        placeholder = f"{STEM}{'X' * (max(map(len, runs), default=-1) + 1)}000"

        lines = text.split(b"\n")
        kept: list[str] = []
        for index in suspects:
            line = squeeze(lines[index].decode(), self._perl)
            if pieces := self._cut(line):
                kept += pieces[1::2]
                joint = f" {placeholder} " if self._perl else placeholder
                line = joint.join(pieces[::2])
                # The NULs keep the tokenizer from collapsing spaces that `squeeze` left in a row.
                lines[index] = (line.replace(" ", " \0") if "  " in line else line).encode()
        around = self._tokenize(b"\n".join(lines), first_line).split(placeholder.encode())
        restored = [(escape(string) if self._escape else string).encode() for string in kept]
        return b"".join(
            part for pair in zip(around, [*restored, b""], strict=True) for part in pair
        )

    def _cut(self, line: str) -> list[str]:
        """The line cut into plain and protected strings in turn, or [] if nothing matches."""
        matches = find_matches(self._patterns, line)
        if not (ranges := matches + find_matches(self._terms, line)):
            return []
        copied = {line[start:end] for start, end in matches if len(ranges) <= MOST_COPIED}
        ranges.sort(key=lambda span: span[0] - span[1])  # the longest first
        taken = bytearray(len(line))
        chosen: list[int] = []
        for start, end in _with_copies(line, ranges, copied, taken):
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                chosen += start, end
        edges = [0, *sorted(chosen), len(line)]
        return [line[edges[at] : edges[at + 1]] for at in range(len(edges) - 1)]


def _with_copies(
    line: str, ranges: list[tuple[int, int]], copied: set[str], taken: bytearray
) -> Iterator[tuple[int, int]]:
    """The ranges, and each place that holds a `copied` string and is not `taken` by then."""
    for start, end in ranges:
        if (string := line[start:end]) not in copied:
            yield start, end
            continue
        copied.remove(string)
        at = 0
        while (at := line.find(string, at)) >= 0:
            if (last_taken := taken.rfind(1, at, at + len(string))) < 0:
                yield at, at + len(string)
            at = max(at, last_taken) + 1
