"""The cues of an SRT or WebVTT file, with their times and with every line as it was written."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from preproc.errors import PreprocError

# Tools write a dot or a colon for SRT's comma, and leave out the hours or the milliseconds.
TIME = r"(-?)(?:(\d{1,4}): ?)?(\d{1,2}): ?(\d{1,2})(?:[.,:] ?(\d{1,6}))?"
# Two of a time's marks, which "10:00 -> 11:00" in a cue's text lacks. Files that were joined have a
# byte order mark inside.
STARTS_WITH_TIME = r"[\s\ufeff]*+(?=-?\d++: ?\d++[:.,] ?\d)"
TIMING = re.compile(rf"{STARTS_WITH_TIME}{TIME}\s*+-{{1,3}} ?>\s*+{TIME}(?![\d:,])")
# A line that was meant to be a cue's times.
NEAR_TIMING = re.compile(
    rf"{STARTS_WITH_TIME}\S++\s*+(?:-++ ?(?:>|&gt;|\Z)|[—–]>|→)|\S*+\s*+--> ?\d++:\d++[:.,]\d"
)
NUMBER = re.compile(r"[\s\ufeff]*+\d++\s*+")
MOST_LINES_IN_CUE = 20_000


@dataclass
class Cue:
    # In milliseconds.
    start: int = 0
    end: int = 0
    # The lines after the text of the cue before, down to the line with this cue's times.
    head: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)


def read_cues(lines: Iterable[str], name: str, *, is_webvtt: bool) -> Iterator[Cue]:
    """Each cue of the file `name`. The lines after the last one come as a cue with no text."""
    cue: Cue | None = None
    held: list[str] = []
    for row, line in enumerate(lines, 1):
        if timing := TIMING.match(line):
            if cue:
                held = _take_text(cue, held, is_webvtt, is_last=False)
                yield cue
            times = _milliseconds(*timing.groups()[:5]), _milliseconds(*timing.groups()[5:])
            cue, held = Cue(*times, head=[*held, line]), []
        elif NEAR_TIMING.match(line):
            raise PreprocError(
                f"{name}, line {row}: these are no times of a cue, such as "
                f"{'00:01.000 --> 00:02.500' if is_webvtt else '00:00:01,000 --> 00:00:02,500'}; "
                "mend them, or if the file is cut short, get it again"
            )
        elif len(held) < MOST_LINES_IN_CUE:
            held.append(line)
        else:
            raise PreprocError(
                f"{name}, line {row}: {MOST_LINES_IN_CUE:,} lines have no cue's times among them; "
                "check that this is a subtitle file"
            )
    if cue:
        held = _take_text(cue, held, is_webvtt, is_last=True)
        yield cue
    elif (text := "".join(held).strip()) and not text.startswith("WEBVTT"):
        raise PreprocError(
            f"{name} has no line with a cue's times, so it is neither SRT nor WebVTT; convert it "
            "to one of them, or if it is plain lines, pass --format text"
        )
    yield Cue(head=held)


def _take_text(cue: Cue, lines: list[str], is_webvtt: bool, *, is_last: bool) -> list[str]:
    """Give the cue its text from the lines between its times and the next. Return the rest."""
    end = len(lines)
    while end and not lines[end - 1].strip():
        end -= 1
    # A number before the next times is the next cue's, even with a blank line missing or added.
    if end and NUMBER.fullmatch(lines[end - 1]):
        is_apart = end > 1 and not lines[end - 2].strip()
        end -= is_apart or (end == len(lines) and not is_last)
    if is_webvtt:
        end = next((at for at in range(end) if _ends_webvtt_text(lines, at, is_last)), end)
    cue.lines = lines[:end]
    return lines[end:]


def _ends_webvtt_text(lines: list[str], at: int, is_last: bool) -> bool:
    """An empty line does. A line of spaces may be text, unless a comment or identifier follows."""
    if not at or lines[at].strip() or at + 1 == len(lines):
        return not lines[at].strip("\r\n")
    is_identifier = at + 2 == len(lines) and not is_last
    return not lines[at].strip("\r\n") or is_identifier or lines[at + 1].startswith("NOTE")


def _milliseconds(
    sign: str, hours: str | None, minutes: str, seconds: str, part: str | None
) -> int:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return (-1 if sign else 1) * (whole * 1000 + int((part or "").ljust(3, "0")[:3]))
