"""Recognising subtitles by their first lines, so that they are never paired line by line."""

import re

from preproc.errors import PreprocError

# What such a file is, and what to do with it.
SUBTITLES = (
    "a subtitle file",
    "each language cuts its cues in its own way, so the lines do not match; "
    "align the cues in another tool first",
)
HEAD_BYTES = 4096
TIME = rb"(?:\d{1,2}:)?\d{1,2}:\d\d[.,]\d{1,3}"
ARROW = rb"%b *--> *%b" % (TIME, TIME)
# Each needs more than a line, as a corpus that was made from subtitles may start with a stray one.
SUBRIP = rb"\d+\s*\n%b" % ARROW
WEBVTT = rb"WEBVTT\b(?:.*\n)+?%b" % ARROW
FIRST_LINES = (
    SUBRIP,
    WEBVTT,
    rb"(?:%b.*|%b,%b)\n(?:.++\n){1,4}(?:\n|\Z)" % (ARROW, TIME, TIME),  # unnumbered cues, and SBV
    rb"\[Script Info\]\s*\n(?:;|[\w ]+:)",  # SubStation Alpha
    rb"\{\d+\}\{\d+\}.*\n\{\d+\}\{\d\d+\}",  # MicroDVD, but not the placeholders {0}{1}
    rb"\[INFORMATION\]\s*\n\[",  # SubViewer
    rb"(?:<[?!][^>]*+>\s*+)*+<(?:tt:)?tt\s[^>]*xmlns",  # TTML
    rb"(?i:<sami>\s*<)",
)
# The start of SubRip, WebVTT or SubStation Alpha, with too few lines after it to be sure.
OPENING = rb"\s*+(?:\d++\r?\n(?!.*\n)|(?:WEBVTT|\[Script Info\])(?!(?:.*\n){20}))"


def is_undecided(head: bytes) -> bool:
    """Whether the next lines must be awaited, since a pipe may bring subtitles line by line."""
    return bool(re.match(OPENING, head))


def refuse_subtitles(head: bytes, name: str) -> None:
    """Raise if a text that starts with `head` is subtitles."""
    if re.match(b"|".join(FIRST_LINES), head[:HEAD_BYTES].replace(b"\r", b"").lstrip()):
        raise PreprocError(f"{name} is {SUBTITLES[0]}, and no corpus; {SUBTITLES[1]}")
