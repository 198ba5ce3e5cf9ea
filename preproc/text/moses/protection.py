"""Protected patterns: their matches cross the tokenizer as a placeholder, and are put back."""

import re
from collections.abc import Callable, Iterator

from preproc.errors import PreprocError
from preproc.text.moses.dialects import escape
from preproc.text.moses.tokenizer import TokenizerOptions
from preproc.text.signs import lines_with, signs_of

# The lists that sacremoses calls :basic: and :web:, which a parity test compares with its own.
TAGS = (
    r"<\/?\S+\/?>",
    r'<\S+( [a-zA-Z0-9]+\="?[^"]")+ ?\/?>',
    r"<\S+( [a-zA-Z0-9]+\='?[^']')+ ?\/?>",
)
EMAIL = r"[\w\-\_\.]+\@([\w\-\_]+\.)+[a-zA-Z]{2,}"
BUILT_IN = {
    ":basic:": (*TAGS, EMAIL, r"(http[s]?|ftp):\/\/[^:\/\s]+(\/\w+)*\/[\w\-\.]+"),
    ":web:": (r"((https?|ftp|rsync)://|www\.)[^ ]*", EMAIL, r"@[a-zA-Z0-9_]+", r"#[a-zA-Z0-9_]+"),
}
# Where a pattern fails at the start of such a run, it fails within the run too. Skipping the run
# keeps the search linear.
HOPELESS = {EMAIL: r"[\w\-.]+", **dict.fromkeys(TAGS, r"<\S*")}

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


def check_patterns(patterns: tuple[str, ...], what: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise PreprocError(f"{what}: {pattern!r} is no regular expression: {error}") from None


def linear_pattern(pattern: str, flags: re.RegexFlag) -> re.Pattern[str]:
    """Compile a pattern for `spans_of`."""
    if pattern in HOPELESS:
        pattern = f"{pattern}|(?P<hopeless>{HOPELESS[pattern]})"
    return re.compile(pattern, flags)


def spans_of(patterns: list[re.Pattern[str]], line: str) -> list[tuple[int, int]]:
    return [
        match.span()
        for pattern in patterns
        for match in pattern.finditer(line)
        if match[0] and match.lastgroup != "hopeless"
    ]


class Protection:
    """Wraps a tokenizer of blocks."""

    def __init__(self, options: TokenizerOptions, tokenize: Callable[[bytes], bytes]) -> None:
        self._tokenize = tokenize
        self._perl = options.dialect == "perl"
        self._escape = options.escape
        flags = re.NOFLAG if self._perl else re.IGNORECASE
        self._patterns = [linear_pattern(pattern, flags) for pattern in options.protected]
        self._terms = [re.compile(term) for term in options.terms]
        self._signs = signs_of(options.protected + options.terms)

    def __call__(self, text: bytes) -> bytes:
        # Control characters do not count, as the tokenizer may close a word up over them.
        plain = text.translate(None, CONTROLS)
        suspects = lines_with(plain, self._signs)
        if not suspects:
            return self._tokenize(text)
        runs = re.findall(f"{STEM}(X*)".encode(), plain) if STEM.encode() in plain else []
        placeholder = f"{STEM}{'X' * (max(map(len, runs), default=-1) + 1)}000"

        lines = text.split(b"\n")
        kept: list[str] = []
        for index in suspects:
            line = squeeze(lines[index].decode(), self._perl)
            if pieces := self._cut(line):
                kept += pieces[1::2]
                joint = f" {placeholder} " if self._perl else placeholder
                lines[index] = _guard_spaces(joint.join(pieces[::2])).encode()
        around = self._tokenize(b"\n".join(lines)).split(placeholder.encode())
        restored = [(escape(each) if self._escape else each).encode() for each in kept]
        return b"".join(
            part for pair in zip(around, [*restored, b""], strict=True) for part in pair
        )

    def _cut(self, line: str) -> list[str]:
        """Text and protected strings in turn, or nothing if no pattern matches."""
        matches = spans_of(self._patterns, line)
        if not (spans := matches + spans_of(self._terms, line)):
            return []
        copied = {line[start:end] for start, end in matches if len(spans) <= MOST_COPIED}
        spans.sort(key=lambda span: span[0] - span[1])  # the longest first
        taken = bytearray(len(line))
        chosen: list[int] = []
        for start, end in _with_copies(line, spans, copied, taken):
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                chosen += start, end
        edges = [0, *sorted(chosen), len(line)]
        return [line[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]


def _with_copies(
    line: str, spans: list[tuple[int, int]], copied: set[str], taken: bytearray
) -> Iterator[tuple[int, int]]:
    """The spans, and each place that holds a `copied` string and is not `taken` by then."""
    for start, end in spans:
        if (string := line[start:end]) not in copied:
            yield start, end
            continue
        copied.remove(string)
        at = 0
        while (at := line.find(string, at)) >= 0:
            if (last_taken := taken.rfind(1, at, at + len(string))) < 0:
                yield at, at + len(string)
            at = max(at, last_taken) + 1


def _guard_spaces(line: str) -> str:
    """Spaces left in a row by dropping control characters must not be collapsed a second time."""
    return line.replace(" ", " \0") if "  " in line else line
