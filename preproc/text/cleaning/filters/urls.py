"""The filter on pairs whose sides have different URLs."""

import re
from collections.abc import Iterator

from preproc.text.cleaning.filter import Filter, Pairs
from preproc.text.cleaning.options import drop_if
from preproc.text.selection import lines_at

# A URL ends at a space, or where the text of an unspaced script goes on.
URL = rb"\b(?:https?://|www\.)(?:www\.)?([a-z0-9][!#-;=?-~]*)"
# A line with a URL matches one of these, which are found many times as fast as URL.
URL_HINTS = b"://", rb"\.(?<=[wW]{3}\.)"
MOST_URLS = 100
TRAILING_MARKS = b".,;:!?')]/"


class UrlFilter(Filter):
    options = (drop_if("match_urls", reason="urls", help="Drop a pair whose URLs disagree."),)
    needs_pairs = True
    chunk_size = 1 << 20

    def judge(self, pairs: Pairs) -> None:
        hinted = {line for side in pairs.sides for line in _lines_with_hints(side)}
        for line, (source, target) in lines_at(pairs.sides, hinted, len(pairs.verdicts)).items():
            if _lacks_url(source, target) or _lacks_url(target, source):
                pairs.drop("urls", [line])


def _lines_with_hints(text: bytes) -> Iterator[int]:
    for hint in URL_HINTS:
        line = offset = 0
        for match in re.finditer(hint, text):
            line, offset = line + text.count(b"\n", offset, match.start()), match.start()
            yield line


def _lacks_url(side: bytes, other: bytes) -> bool:
    """Whether `other` has a URL that `side` lacks. A suffix, as in a.org's, makes no new URL."""
    urls, other_urls = (
        {url.rstrip(TRAILING_MARKS) for url in re.findall(URL, line.lower())[:MOST_URLS]}
        for line in (side, other)
    )
    suffixed = tuple(url + mark for url in urls for mark in (b"-", b"'", b":", b"&"))
    return any(url not in side.lower() and not url.startswith(suffixed) for url in other_urls)
