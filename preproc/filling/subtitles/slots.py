"""The stretches of a cue that hold words, apart from its outer tags, dashes, brackets and notes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import regex

from preproc.filling.subtitles.tags import TAG, partners
from preproc.filling.wrapping import cuts

# In a cue's outline, each character of a tag is a NUL.
SPACE = r"(?:[\s\0\u200e\u200f\u202a-\u202e]|&(?:nbsp|lrm|rlm);)"
LINE_START = r"(?:^|[\r\n])(?:[\0 ‐–—>-]|&gt;){0,99}"
NAME = r"\p{Lu}[\p{Lu}.'-]{1,20}+"
DIVIDERS = (
    # A song, a sound, or the next speaker of a live caption
    r"[♩-♬\[\]]|(?:>|&gt;){2,}+",
    # A dialogue dash, a plain keyboard's note, or the dots of a sentence that is taken up
    rf"(?<=(?:^|[\r\n\]]|\p{{Sentence_Terminal}}\0*\s){SPACE}*)"
    r"(?:[‐–—－-]++|[#*](?=\s)|\.{3}|…)",
    r"(?<=\s)[#*](?=[\0 ]*+(?:[\r\n]|\Z))",
    # A speaker's name, as in `ANNA:`, `MAN #2:` and, before small letters, `DR. LEE:`
    rf"(?=\p{{Lu}})(?<={LINE_START}){NAME}(?: #?\d++| {NAME}(?=:.{{0,20}}\p{{Ll}}))?:(?![^\s\0])",
    # The brackets of `(laughs)` at a line's start
    rf"(?=[(（])(?<={LINE_START}).|(?=[)）])(?<={LINE_START}[(（][^()（）]{{0,200}}).",
)
# Small letters and the spaces between them are most of a cue, and are skipped at once.
GAP = regex.compile(
    r"\p{Ll}++(?: \p{Ll}++)*+(*SKIP)(*FAIL)"
    rf"|(?P<divider>(?:{SPACE}*+(?:{'|'.join(DIVIDERS)}))++){SPACE}*+|{SPACE}++"
)
LINE_END = regex.compile(r"\r{0,2}\n|\r")
TAG_RUN = regex.compile(f"(?:{TAG.pattern})++")
# A cue that holds data for a program: JSON, or a thumbnail's address.
DATA = regex.compile(r'\s*+(?:\[?\s*+\{\s*+"|\S*\.(?:jpe?g|png|webp)(?:[#?]\S*+)?\s*+\Z)')


@dataclass
class CueSlot:
    """A stretch of one line, which a translation replaces."""

    # What stays between the slot before and this one, and the stretch itself.
    gap: str
    written: str
    # The outer tags that are open here, such as the speaker's.
    style: frozenset[str]
    # Whether a divider, such as a dash or a bracket, comes before the stretch, and after it.
    is_opened: bool
    is_closed: bool
    # The stretch without its `timing_tags`, which are those of a line whose words have timestamps.
    source: str = field(init=False)
    timing_tags: list[str] = field(init=False)
    target: str = ""
    # Whether the translation had too few words to give this line any.
    is_spare: bool = False

    def __post_init__(self) -> None:
        is_timed = "<" in self.written and any(tag["time"] for tag in TAG.finditer(self.written))
        self.timing_tags = [run[0] for run in TAG_RUN.finditer(self.written)] if is_timed else []
        self.source = TAG.sub("", self.written) if is_timed else self.written

    def filled(self) -> str:
        if self.is_spare:
            return LINE_END.sub("", self.gap) + "".join(self.timing_tags)
        if not (self.target and self.timing_tags):
            return self.gap + (self.target or self.written)
        # The tags that time the words keep their order, and about their places.
        weights = [len(words) + 1 for words in TAG_RUN.sub("\0", self.written).split("\0")]
        places = [place.start for place in cuts(self.target, weights, 0)]
        text, start = self.gap, 0
        for at, tags in enumerate(self.timing_tags):
            end = places[at] if at < len(places) else len(self.target)
            text, start = text + self.target[start:end] + tags, end
        return text + self.target[start:]


def find_slots(text: str) -> tuple[list[CueSlot], str]:
    """The slots of a cue's text, and what follows the last."""
    tags = [*TAG.finditer(text)]
    outline = TAG.sub(lambda tag: "\0" * len(tag[0]), text)
    stretches = [] if DATA.match(text) else [*_stretches(outline)]
    # In `<i>Hamlet</i> is long`, the first tag must move with its word too.
    inner = {at for start, end, *_ in stretches if tags for at in range(start, end)}
    moving = {other for at, other in partners(tags).items() if at in inner}
    starts = {tag.end(): tag.start() for tag in tags}
    ends = {tag.start(): tag.end() for tag in tags}
    slots, style, done = [], dict[str, str](), 0
    for start, end, is_opened, is_closed in stretches:
        left, right = start, end
        while left in starts:
            left = starts[left]
            start = left if left in moving else start
        while right in ends:
            end, right = ends[right] if right in moving else end, ends[right]
        for tag in TAG.finditer(text, done, start):
            if tag["opened"]:
                style[tag["opened"].lower()] = tag[0]
            elif tag["closed"]:
                style.pop(tag["closed"].lower(), None)
        outer_tags = frozenset(style.values())
        slots.append(CueSlot(text[done:start], text[start:end], outer_tags, is_opened, is_closed))
        done = end
    return slots, text[done:]


def _stretches(outline: str) -> Iterator[tuple[int, int, bool, bool]]:
    """The start and end of each slot's words, and whether a divider comes before and after."""
    start, is_opened = 0, False
    for gap in GAP.finditer(outline):
        line_ends = len(LINE_END.findall(gap[0]))
        if gap["divider"] or line_ends or gap.start() == 0 or gap.end() == len(outline):
            divides = bool(gap["divider"])
            if gap.start() > start:
                yield start, gap.start(), is_opened, divides
            start, is_opened = gap.end(), divides or (line_ends > 1 and gap.start() > 0)
    if start < len(outline):
        yield start, len(outline), is_opened, False
