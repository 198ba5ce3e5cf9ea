"""The built-in lists of protected patterns, and searching for any pattern in linear time."""

import re
from collections.abc import Iterable, Iterator

from . import placeholders

# The lists that sacremoses calls :basic: and :web:, which a parity test compares with its own.
TAGS = (
    r"<\/?\S+\/?>",
    r'<\S+( [a-zA-Z0-9]+\="?[^"]")+ ?\/?>',
    r"<\S+( [a-zA-Z0-9]+\='?[^']')+ ?\/?>",
)
EMAIL = r"[\w\-\_\.]+\@([\w\-\_]+\.)+[a-zA-Z]{2,}"
BASIC_URL = r"(http[s]?|ftp):\/\/[^:\/\s]+(\/\w+)*\/[\w\-\.]+"
WEB_URL = r"((https?|ftp|rsync)://|www\.)[^ ]*"
SACREMOSES_LISTS = {
    ":basic:": (*TAGS, EMAIL, BASIC_URL),
    ":web:": (WEB_URL, EMAIL, r"@[a-zA-Z0-9_]+", r"#[a-zA-Z0-9_]+"),
}
# These patterns run on to the next space, over any words that touch a tag or an address.
GREEDY = *TAGS, EMAIL, BASIC_URL, WEB_URL
BUILT_IN = SACREMOSES_LISTS | {
    ":placeholders:": (placeholders.PATTERN,),
    # The numbered tags that stand for a translation memory's formatting.
    ":tags:": (r"</?g[0-9]+>|<x[0-9]+/>",),
}
# If one of these patterns fails at the start of such a run of text, it fails all through the run.
# Skipping the run keeps the search linear.
HOPELESS = {EMAIL: r"[\w\-.]+", **dict.fromkeys(TAGS, r"<\S*")}


def expand_lists(entries: Iterable[str]) -> tuple[str, ...]:
    """The patterns, with each name of a built-in list replaced by that list."""
    return tuple(pattern for entry in entries for pattern in BUILT_IN.get(entry, [entry]))


def linear_pattern(pattern: str, flags: re.RegexFlag) -> re.Pattern[str]:
    """Compile a pattern for `find_matches`, so that a built-in one takes linear time."""
    if pattern in HOPELESS:
        pattern = f"{pattern}|(?P<hopeless>{HOPELESS[pattern]})"
    return re.compile(pattern, flags)


def find_matches(patterns: list[re.Pattern[str]], line: str) -> list[tuple[int, int]]:
    """The start and end of each pattern's matches in the line. They may overlap."""
    return [
        match.span()
        for pattern in patterns
        for match in _search(pattern, line)
        if match[0] and match.lastgroup != "hopeless"
    ]


def _search(pattern: re.Pattern[str], line: str) -> Iterator[re.Match[str]]:
    if pattern.groupindex and placeholders.finds_placeholders(pattern.pattern):
        return placeholders.find_placeholders(line, pattern.pattern)
    return pattern.finditer(line)
