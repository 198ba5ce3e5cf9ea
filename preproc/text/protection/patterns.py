"""The built-in lists of protected patterns, and checking and searching for any pattern."""

import re

from preproc.errors import LineError, PreprocError
from preproc.text.lines import split_lines

# What a shielded transform sees of a match: a rare ideograph, so a printable letter without case,
# which no rule of Moses touches. Matches are put back in their order.
PLACEHOLDER = "\U0002a6d6"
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


def check_patterns(patterns: tuple[str, ...], what: str) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise PreprocError(f"{what}: {pattern!r} is no regular expression: {error}") from None


def linear_pattern(pattern: str, flags: re.RegexFlag) -> re.Pattern[str]:
    """Compile a pattern for `find_matches`."""
    if pattern in HOPELESS:
        pattern = f"{pattern}|(?P<hopeless>{HOPELESS[pattern]})"
    return re.compile(pattern, flags)


def find_matches(patterns: list[re.Pattern[str]], line: str) -> list[tuple[int, int]]:
    return [
        match.span()
        for pattern in patterns
        for match in pattern.finditer(line)
        if match[0] and match.lastgroup != "hopeless"
    ]


def parse_patterns(text: bytes) -> tuple[str, ...]:
    """A regular expression a line."""
    lines = [line.strip() for line in split_lines(text)]
    for index, line in enumerate(lines):
        try:
            re.compile(line)
        except (re.error, OverflowError, RecursionError) as error:
            raise LineError(index, f"{line!r} is no regular expression: {error}") from None
    return tuple(filter(None, lines))
