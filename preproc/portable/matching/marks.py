"""Text in which one private-use character, a mark, stands for each match.

Splitting, recasing and mending then cannot damage a match, whatever it holds.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..words import in_spaced_word
from .matcher import Match

FIRST_MARK = 0xF0000
MARKS = "\U000f0000-\U0010ffff"
MARK = re.compile(f"[{MARKS}]")
# The mark of text that is being removed.
GONE = "\U0010ffff"
GAP = re.compile(rf"(?<!\s)(\s*+){GONE}(?:\s*+{GONE})*+(\s*+)")


@dataclass(frozen=True)
class MarkedText:
    """A text, and the match that each of its marks stands for."""

    text: str
    matches: Mapping[str, Match]

    def with_marks_for(self, matches: Sequence[Match]) -> "MarkedText":
        """Mark further matches, whose offsets are in this text."""
        if not matches:
            return self
        first = FIRST_MARK + len(self.matches)
        added = {chr(first + index): match for index, match in enumerate(matches)}
        edits = ((match.start, match.end, mark) for mark, match in added.items())
        return MarkedText(edited(self.text, edits), {**self.matches, **added})


def edited(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The text with each range replaced. The ranges must not overlap."""
    parts, done = list[str](), 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        parts += text[done:start], new
        done = end
    return "".join(parts) + text[done:]


def unmarked(text: str, texts: Mapping[str, str]) -> str:
    """The text with these marks replaced, and any others kept."""
    return MARK.sub(lambda mark: texts.get(mark[0], mark[0]), text) if texts else text


def closed_up(text: str) -> str:
    """The text without GONE, and with a space in its place only where words need one."""

    def space(gap: re.Match[str]) -> str:
        before, after = text[gap.start() - 1 : gap.start()], text[gap.end() : gap.end() + 1]
        if not before or not after:
            return ""
        if gap[2]:
            return " " * bool(gap[1] or before not in "([„«¿¡")
        if gap[1]:
            return " " * (after not in ".,;:!?)]")
        return " " * bool((in_spaced_word(before) or before in "$%") and in_spaced_word(after))

    return GAP.sub(space, text) if GONE in text else text
