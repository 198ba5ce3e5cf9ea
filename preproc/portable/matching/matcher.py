"""Finding what a translation takes from its source unchanged."""

import html
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..words import SPACED, UNSPACED, compiled
from .patterns import GREEDY, find_matches, linear_pattern
from .placeholders import CHOICES, find_placeholders, finds_placeholders

# The kinds of match. That of a user's pattern is the pattern itself.
PLACEHOLDER, ADDRESS, EMOJI, ENTITY = "placeholder", "address", "emoji", "entity"
OPENING, CLOSING, EMPTY_TAG = "opening tag", "closing tag", "empty tag"
# The syntax of a plural, or a tag such as <li>, across which no word may move.
BARRIER = "barrier"
PROTECTED_TERM, GLOSSARY_TERM, NUMBER = "protected term", "glossary term", "number"
MARKUP = OPENING, CLOSING, EMPTY_TAG
# The kinds that take the place of no word.
DECORATION = *MARKUP, EMOJI
BUILT_IN_KINDS = *DECORATION, PLACEHOLDER, ADDRESS, ENTITY, BARRIER

# The start of 0x%08x, --%s or Ruby's #{name}, which is no more to be translated than the rest.
GLUED = re.compile(r"(?<![^\s'\"(\[=])(?:0x.|--?.|#\{)\Z")
# A dollar sign that ends no word, as that of US$ does.
DOLLAR = r"(?:(?<![A-Za-z0-9$])|(?<=\\[nrt]))\$"
# Of a shell, PHP or an installer, and binutils' %pB and glibc's %Zd.
VARIABLE = re.compile(rf"{DOLLAR}[A-Za-z_][A-Za-z0-9_]++|%p[A-Z]|%Z[dux]")
# Of MediaWiki or a browser's extension, unless it is a price.
ARGUMENT = re.compile(rf"{DOLLAR}[1-9](?![.,]?\d| ?(?i:[mbt]r?illion|[kmb]n?\b))")
# A path on Windows; a template's {% if %}, a subtitle's {\an8} and a string's escapes.
CODE = re.compile(
    r"""(?<![A-Za-z0-9])(?P<path>[A-Za-z]:\\[^\s<>"]*[\w\\])"""
    r"|\{%[^{}]*%\}|\{\\[^{}]*+\}|(?:\\[rnt]|\\u[0-9A-Fa-f]{4})++"
)
ATTRIBUTE = (
    r"""[\w:.@-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?"""
    r"|%[\w$()]++|\{[^<>]*\}"
)
TAG = re.compile(
    rf"<(?P<closes>/)?(?P<name>[^\W_][\w:.-]*+)(?P<attributes>(?:\s*+(?:{ATTRIBUTE}))*+)\s*+/?>"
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

# Text of an unspaced script belongs to a URL only if it follows a delimiter, and is no particle.
URL_PART = (
    rf"""[[!-~]--[<>"(){{}}\[\]`]]|{SPACED}|[\u200b-\u200d]|(?<=[-/=\#?&_+.:])(?!\p{{Hira}})[{UNSPACED}--を]++"""
    r"|\([^\s()<>]*+\)|\[[^\s\[\]<>]*+\]|\{[^{}<>]*+\}"
)
URL_END = rf"(?:[.,;:!?'*]*+(?:{URL_PART}))*+"
# Without a scheme, www or a path, only a domain that is no common word tells a URL from a missing
# space.
DOMAINS = (
    "com|org|net|edu|gov|info|biz|io|dev|tv|eu|uk|de|fr|nl|ch|pl|cz|hu|gr|dk|fi|pt|ru|ua|tr|jp"
    "|cn|kr|tw|vn|br|mx|nz"
)
ADDRESSES = compiled(
    rf"(?<![A-Za-z0-9])(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:)(?=[^\s.,]){URL_END}"
    rf"|(?<!{SPACED}|[-_.+])(?:{SPACED}|[-_.+])++@(?:(?:{SPACED}|-)++\.)+{SPACED}{{2,}}+"
    rf"|(?<!{SPACED}|[-_.])(?:[-A-Za-z0-9]++\.)+"
    rf"(?:(?:{DOMAINS})(?!{SPACED})|[a-z]{{2}}(?=/\w{{2}}))(?:(?=/){URL_END})?"
)
may_have_address = re.compile(rf"://|@|\.(?:(?<=[wW]{{3}}\.)|{DOMAINS}|[a-z]{{2}}/)").search
# In a regular expression, and so not the S of \S.
has_capital = compiled(r"(?<![\\?])\p{Lu}").search


class Match(NamedTuple):
    start: int
    end: int
    text: str
    kind: str
    # For a glossary's term or a number, what the translation has in place of the text.
    translation: str = ""


class Matcher:
    """Finds placeholders, tags, addresses and emoji, and the matches of a user's patterns.

    A recipe's `patterns` ignore case, as in its steps. So do `added` ones that have no capital.
    """

    def __init__(
        self,
        patterns: Sequence[str] = (),
        term_patterns: Sequence[str] = (),
        *,
        added: Sequence[str] = (),
        built_in: bool = True,
        ignored: Collection[str] = (),
    ) -> None:
        self.built_in, self._ignored = built_in, {text.lower() for text in ignored}
        self._has_greedy = not {*patterns}.isdisjoint(GREEDY)
        # The built-in kinds cover the same text, and leave the words around it to be translated.
        self._patterns = {
            pattern: re.IGNORECASE if pattern in patterns or not has_capital(pattern) else re.NOFLAG
            for pattern in (*patterns, *added)
            if not built_in or not (pattern in GREEDY or finds_placeholders(pattern))
        }
        self._term_patterns = term_patterns

    @cached_property
    def _searches(self) -> list[tuple[str, re.Pattern[str]]]:
        return [
            *((pattern, linear_pattern(pattern, case)) for pattern, case in self._patterns.items()),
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
        yield from _placeholders(line)
    if "\\" in line or "{" in line:
        for code in CODE.finditer(line):
            yield *code.span(), ADDRESS if code["path"] else EMPTY_TAG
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


def _placeholders(line: str) -> Iterator[tuple[int, int, str]]:
    for placeholder in find_placeholders(line):
        start, end = placeholder.span()
        is_syntax = placeholder.lastgroup in (*CHOICES, "branch", "end")
        if prefix := not is_syntax and GLUED.search(line, max(0, start - 2), start + 1):
            start = prefix.start()
        yield start, end, BARRIER if is_syntax else PLACEHOLDER
    arguments = [*ARGUMENT.finditer(line)]
    has_first = any(argument[0] == "$1" for argument in arguments)
    for variable in *VARIABLE.finditer(line), *arguments * has_first:
        yield *variable.span(), PLACEHOLDER


def _tags(line: str) -> Iterator[tuple[int, int, str]]:
    tags = [*TAG.finditer(line)]
    closed = {tag["name"] for tag in tags if tag["closes"]}
    for tag in tags:
        if tag["name"] and tag["name"] not in closed and _may_be_text(tag):
            continue
        if tag["name"] and BLOCK.fullmatch(tag["name"]):
            kind = BARRIER
        elif tag["closes"]:
            kind = CLOSING
        else:
            kind = OPENING if tag["name"] in closed and not tag[0].endswith("/>") else EMPTY_TAG
        yield *tag.span(), kind


def _may_be_text(tag: re.Match[str]) -> bool:
    """Whether the tag is like <your name>, or like the title in 영화 <기생충>."""
    is_bare = "=" not in tag["attributes"] and not tag[0].endswith("/>")
    return is_bare and bool(tag["attributes"] or not tag["name"].isascii())
