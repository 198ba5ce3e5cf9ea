"""Taking protected matches out of a sentence, and putting them into its translation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from preproc.portable.patterns import EMAIL, SACREMOSES_LISTS, TAGS, find_matches, linear_pattern
from preproc.text.scripts import has_unspaced

# The `pattern` of a match that is a glossary's term.
TERM = -1
# What a model writes for a word that its dictionary lacks.
UNKNOWN = "<unk>"
# In a URL, text of any script may follow these.
URL_DELIMITERS = "/=#?&_-+.:"
# The vowels that Thai and Lao write as letters, after their consonant or before it.
FOLLOWING_VOWELS, LEADING_VOWELS = "ะาำๅະາຳ", "เแโใไເແໂໃໄ"
FULL_WIDTH_PUNCTUATION = re.compile("[\u3000-\u3003\u3008-\u301f\uff01-\uff0f\uff1a-\uff1f]")


class Match(NamedTuple):
    start: int
    end: int
    text: str
    # The index of the pattern that found it, or TERM.
    pattern: int


# A match, and the text that is to replace it.
Change = tuple[Match, str]


class Matcher:
    """Finds the protected text of a line: the matches that `Shield` hides from steps."""

    def __init__(self, patterns: Sequence[str], glossaries: Sequence[str]) -> None:
        self._patterns = patterns
        self._searches = [
            *((at, linear_pattern(pattern, re.IGNORECASE)) for at, pattern in enumerate(patterns)),
            *((TERM, linear_pattern(pattern, re.NOFLAG)) for pattern in glossaries),
        ]

    def find(self, line: str) -> list[Match]:
        """The matches in the line, from left to right. Overlapping ones are merged."""
        spans = (
            (*span, number)
            for number, search in self._searches
            for span in find_matches([search], line)
        )
        matches: list[Match] = []
        for start, end, pattern in sorted(spans):
            if matches and start < matches[-1].end:
                first = matches.pop()
                start, end, pattern = first.start, max(first.end, end), first.pattern
            matches.append(Match(start, end, line[start:end], pattern))
        return matches

    def narrowed(self, match: Match) -> list[Match]:
        """The tags or the address within a match, since sacremoses' patterns run on to a space.

        The match `<b>Hello</b>` gives `<b>` and `</b>`.
        """
        pattern, text = "" if match.pattern == TERM else self._patterns[match.pattern], match.text
        if pattern in TAGS:
            spans = [tag.span() for tag in re.finditer("<[^<>]*>", text)]
        elif any(pattern in listed for listed in SACREMOSES_LISTS.values()):
            spans = [_address_in(text, is_email=pattern == EMAIL)]
        else:
            return [match]
        narrowed = (
            Match(match.start + start, match.start + end, text[start:end], match.pattern)
            for start, end in spans
        )
        return [part for part in narrowed if part.text] or [match]


def _address_in(text: str, *, is_email: bool) -> tuple[int, int]:
    """The start and end of the address, without text of an unspaced script that touches it."""
    if is_email:
        name = re.search(r"[\x21-\x7e]+@", text)
        return (name.start() if name and has_unspaced(text[: name.start()]) else 0), len(text)
    # Text of an unspaced script belongs to a URL only if it follows a delimiter.
    in_path = False
    for at, character in enumerate(text):
        if FULL_WIDTH_PUNCTUATION.match(character):
            return 0, at
        if character.isascii():
            in_path = character in URL_DELIMITERS
        elif has_unspaced(character) and not in_path:
            return 0, at
    return 0, len(text)


def _in_word(character: str) -> bool:
    """Whether the character is a letter, a digit or a mark, such as an Indic vowel sign."""
    return bool(character) and unicodedata.category(character)[0] in "LMN"


def _in_spaced_word(character: str) -> bool:
    return _in_word(character) and not has_unspaced(character)


def is_between_words(text: str, at: int) -> bool:
    """Whether a word may start or end at this offset. In an unspaced script, any syllable may."""
    before, after = text[:at][-1:], text[at:][:1]
    if not before or not _in_word(after):
        return True
    if after in FOLLOWING_VOWELS or before in LEADING_VOWELS:
        return False
    return after.isalnum() and (has_unspaced(before) or has_unspaced(after))


def _closed_up(left: str, right: str) -> str:
    """The texts on both sides of a removed match, joined with a space if they need one."""
    before, after = left.rstrip(), right.lstrip()
    if not before or not after:
        return before + after
    parts_words = after[0].isalnum() and (before != left or _in_spaced_word(before[-1]))
    return f"{before} {after}" if after != right or parts_words else before + after


def _around(leading: str, match: Match, trailing: str, source: str) -> str:
    """The match between two texts, with the spaces that it has in `source` or that it needs."""
    left, right = leading.rstrip(), trailing.lstrip()
    at_a_space = (left, right) != (leading, trailing)
    before = source[: match.start][-1:].isspace() or (
        match.text[0].isalnum() and (at_a_space or _in_spaced_word(left[-1:]))
    )
    after = source[match.end :][:1].isspace() or (
        _in_word(match.text[-1]) and (at_a_space or _in_spaced_word(right[:1]))
    )
    if not at_a_space and not right[:1].isalnum():  # punctuation, which stays attached
        after = False
    elif at_a_space and not before:
        after = True
    return f"{left}{' ' * bool(left and before)}{match.text}{' ' * bool(right and after)}{right}"


def edited(
    text: str,
    changes: Iterable[Change],
    insertions: Iterable[tuple[int, Match]] = (),
    source: str = "",
) -> str:
    """The text with the changes made, and with matches of `source` inserted at their offsets.

    A change to "" removes its match. Spaces around a removed or inserted match are mended.
    """
    edits: list[tuple[int, int, Match, str | None]] = [
        (at, at, inserted, None) for at, inserted in insertions
    ]
    edits += [(place.start, place.end, place, new) for place, new in changes]
    done, read = "", 0
    for start, end, match, new in sorted(edits, key=lambda edit: edit[:3]):
        left, right = done + text[read:start], text[max(read, end) :]
        if new is None:
            whole = _around(left, match, right, source)
        else:
            whole = left + new + right if new else _closed_up(left, right)
        # Only the spaces at the start of the rest may have changed.
        rest = len(right.lstrip())
        done, read = whole[: len(whole) - rest], len(text) - rest
    return done + text[read:]


def find_substitutes(
    text: str, required: Sequence[Match], stand_ins: dict[str, int], matcher: Matcher
) -> tuple[list[Change], list[Match]]:
    """Find what the model wrote in place of each of the source's matches that `text` lacks.

    A substitute is one of `stand_ins` (which maps each to its pattern), another match of the same
    pattern, or `<unk>`. If the source has `www.a.org`, the model was shown `www.b.org` and wrote
    `Siehe www.b.org`, the change puts `www.a.org` there. Unused stand-ins are removed.

    Return the changes, and the matches that have no substitute.
    """
    unclaimed, present = text, Counter[str]()
    # Search for the text and not the pattern: a detokenizer may have put a full stop on a URL.
    for match in sorted(required, key=lambda match: -len(match.text)):
        if place := next(_occurrences(match.text, match.pattern, unclaimed), None):
            present[match.text] += 1
            unclaimed = _blanked(unclaimed, place)
    places = []
    for literal, pattern in [*stand_ins.items(), (UNKNOWN, TERM)]:
        for place in [*_occurrences(literal, pattern, unclaimed)]:
            places.append(place)
            unclaimed = _blanked(unclaimed, place)
    # A term that the source lacks may well be a translation.
    for other in matcher.find(unclaimed):
        if other.pattern != TERM and text[other.start : other.end] == other.text:
            places.append(other._replace(end=other.start + len(other.text.rstrip(".,;:!?"))))
    places.sort()

    changes, missing = [], []
    for match in required:
        fitting = (
            candidate
            for candidate in places
            if candidate.text == UNKNOWN or candidate.pattern == match.pattern
        )
        if present[match.text]:
            present[match.text] -= 1
        elif substitute := next(fitting, None):
            places.remove(substitute)
            changes.append((substitute, match.text))
        else:
            missing.append(match)
    changes += [(place, "") for place in places if place.text in stand_ins]
    return changes, missing


def _occurrences(literal: str, pattern: int, text: str) -> Iterator[Match]:
    """The literal's places, but for those within a longer word. A term may have an ending."""
    for hit in re.finditer(re.escape(literal), text):
        before, after = text[: hit.start()][-1:], text[hit.end() :][:1]
        inflected = pattern == TERM and after.islower()
        if not (_in_spaced_word(before) and _in_spaced_word(literal[0])) and not (
            _in_spaced_word(literal[-1]) and _in_spaced_word(after) and not inflected
        ):
            yield Match(*hit.span(), literal, pattern)


def _blanked(text: str, place: Match) -> str:
    """The text with spaces over the place, so that other offsets stay as they are."""
    return text[: place.start] + " " * len(place.text) + text[place.end :]
