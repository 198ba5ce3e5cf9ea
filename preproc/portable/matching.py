"""Finding what a translation takes from its source unchanged."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from .patterns import GREEDY, find_matches, linear_pattern
from .placeholders import CHOICES, find_placeholders, finds_placeholders
from .words import SPACED, UNSPACED, compiled

# The kinds of match. That of a user's pattern is the pattern itself.
PLACEHOLDER, ADDRESS, EMOJI, ENTITY = "placeholder", "address", "emoji", "entity"
OPENING, CLOSING, EMPTY_TAG = "opening tag", "closing tag", "empty tag"
# The syntax of a plural, or a tag such as <li>, across which no word may move.
BARRIER = "barrier"
PROTECTED_TERM, GLOSSARY_TERM, NUMBER = "protected term", "glossary term", "number"
MARKUP = OPENING, CLOSING, EMPTY_TAG
# These kinds take the place of no word.
DECORATION = *MARKUP, EMOJI
BUILT_IN_KINDS = *DECORATION, PLACEHOLDER, ADDRESS, ENTITY, BARRIER

# The start of 0x%08x or --%s, which is no more to be translated than the rest.
GLUED = re.compile(r"(?<![^\s'\"(\[=])(?:0x|--?)\Z")
# Of a shell, PHP or an installer. With digits alone, it is a price.
VARIABLE = re.compile(r"(?<![\w$])\$[A-Za-z_][A-Za-z0-9_]++")
# A path on Windows, or the line breaks of a string in a program.
BACKSLASHES = re.compile(r"""(?<!\w)(?P<path>[A-Za-z]:\\[^\s<>"]*[\w\\])|(?:\\r|\\n)++""")
ATTRIBUTE = r"""\s*+[\w:.@-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?"""
# Without an equals sign, <your name> is text.
TAG = re.compile(
    rf"<(?P<closes>/)?(?P<name>[^\W_][\w:.-]*+)(?:(?=\s[^<>=]*+=)(?:{ATTRIBUTE})++)?\s*+/?>"
    r"|<(?:!--|![A-Za-z]|\?)[^<>]*+>"
)
BLOCK = re.compile(r"(?i)p|div|h[1-6r]|[dou]l|li|d[dt]|t[dhr]|table|blockquote|title|body|html")
ENTITY_REFERENCE = re.compile(r"&(?:[A-Za-z][\w.-]*+|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});")

PICTOGRAPH = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\u2600-\u2767]"
# With any skin tone, and the tags of a region's flag.
PICTURE = rf"{PICTOGRAPH}[\p{{Emoji_Modifier}}\ufe0e\ufe0f\U000e0020-\U000e007f]*+"
# A private-use character of the last planes is copied too, lest it be taken for a mark.
EMOJIS = compiled(
    rf"{PICTURE}(?:\u200d{PICTURE})*+|\p{{RI}}{{1,2}}|[#*0-9]\ufe0f?\u20e3|[\U000f0000-\U0010ffff]"
)
may_have_emoji = re.compile("[©®\u203c-\u3299\U0001f000-\U0001ffff\U000f0000-\U0010ffff]").search

# Text of an unspaced script belongs to a URL only if it follows a delimiter.
URL_PART = (
    rf"""[[!-~]--[<>"(){{}}\[\]`]]|{SPACED}|[\u200b-\u200d]|(?<=[-/=\#?&_+.:]){UNSPACED}++"""
    r"|\([^\s()<>]*+\)|\[[^\s\[\]<>]*+\]|\{[^{}<>]*+\}"
)
URL_END = rf"(?:[.,;:!?'*]*+(?:{URL_PART}))*+"
# Without a scheme or www, only a domain that is no common word tells a URL from a missing space.
DOMAINS = "com|org|net|edu|gov|info|io|eu|uk|de|fr|nl|ch|pl|cz|ru|ua|jp|cn|kr|tw|br"
ADDRESSES = compiled(
    rf"(?<![A-Za-z0-9])(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:)(?=[^\s.,]){URL_END}"
    rf"|(?<!{SPACED}|[-_.+])(?:{SPACED}|[-_.+])++@(?:(?:{SPACED}|-)++\.)+{SPACED}{{2,}}+"
    rf"|(?<!{SPACED}|[-_.])(?:[-A-Za-z0-9]++\.)+(?:{DOMAINS})(?!{SPACED})(?:(?=/){URL_END})?"
)
may_have_address = re.compile(rf"://|@|\.(?:(?<=[wW]{{3}}\.)|{DOMAINS})").search


class Match(NamedTuple):
    start: int
    end: int
    text: str
    kind: str
    # For a glossary's term or a number, what the translation has in place of the text.
    translation: str = ""


class Matcher:
    """Finds placeholders, tags, addresses and emoji, and the matches of a user's patterns."""

    def __init__(
        self,
        patterns: Sequence[str] = (),
        term_patterns: Sequence[str] = (),
        *,
        built_in: bool = True,
        ignored: Collection[str] = (),
    ) -> None:
        self.built_in, self._ignored = built_in, {text.lower() for text in ignored}
        self._has_greedy = not {*patterns}.isdisjoint(GREEDY)
        # The built-in kinds cover the same text, and leave the words around it to be translated.
        self._patterns = [
            pattern
            for pattern in patterns
            if not built_in or not (pattern in GREEDY or finds_placeholders(pattern))
        ]
        self._term_patterns = term_patterns

    @cached_property
    def _searches(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            *((pattern, linear_pattern(pattern, re.IGNORECASE)) for pattern in self._patterns),
            *((PROTECTED_TERM, re.compile(pattern)) for pattern in self._term_patterns),
        ]

    def find(self, line: str) -> list[Match]:
        """The matches from left to right. Overlapping ones are merged, as the first one's kind."""
        spans = [*_built_in(line)] if self.built_in else []
        for kind, search in self._searches:
            spans += ((start, end, kind) for start, end in find_matches([search], line))
        merged: list[tuple[int, int, str]] = []
        for start, end, kind in sorted(spans, key=lambda span: (span[0], -span[1])):
            if merged and start < merged[-1][1]:
                start, earlier_end, kind = merged.pop()
                end = max(end, earlier_end)
            merged.append((start, end, kind))
        matches = (Match(start, end, line[start:end], kind) for start, end, kind in merged)
        return [match for match in matches if match.text.lower() not in self._ignored]

    def needs_spaces(self, text: str) -> bool:
        """Whether the model's own patterns would take this match and the next word for one."""
        return self._has_greedy and any(kind in (*MARKUP, ADDRESS) for *_, kind in _built_in(text))


def _built_in(line: str) -> Iterator[tuple[int, int, str]]:
    if "%" in line or "{" in line or "$" in line:
        for placeholder in find_placeholders(line):
            is_syntax = placeholder.lastgroup in (*CHOICES, "branch", "end")
            start, end = placeholder.span()
            if prefix := not is_syntax and GLUED.search(line, max(0, start - 2), start):
                start = prefix.start()
            yield start, end, BARRIER if is_syntax else PLACEHOLDER
        yield from ((*variable.span(), PLACEHOLDER) for variable in VARIABLE.finditer(line))
    if "\\" in line:
        for found in BACKSLASHES.finditer(line):
            yield *found.span(), ADDRESS if found["path"] else EMPTY_TAG
    if "<" in line:
        yield from _tags(line)
    if "&" in line:
        for entity in ENTITY_REFERENCE.finditer(line):
            # A letter or an apostrophe is part of a word, which is translated.
            if not ((meant := html.unescape(entity[0])).isalpha() or meant in "'’"):
                yield *entity.span(), ENTITY
    if may_have_address(line):
        yield from ((*address.span(), ADDRESS) for address in ADDRESSES.finditer(line))
    if may_have_emoji(line):
        yield from ((*emoji.span(), EMOJI) for emoji in EMOJIS.finditer(line))


def _tags(line: str) -> Iterator[tuple[int, int, str]]:
    tags = [*TAG.finditer(line)]
    closed = {tag["name"] for tag in tags if tag["closes"]}
    for tag in tags:
        if tag["name"] and BLOCK.fullmatch(tag["name"]):
            kind = BARRIER
        elif tag["closes"]:
            kind = CLOSING
        else:
            kind = OPENING if tag["name"] in closed and not tag[0].endswith("/>") else EMPTY_TAG
        yield *tag.span(), kind
