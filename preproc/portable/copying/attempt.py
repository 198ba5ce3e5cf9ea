"""One attempt at a sentence: what the model reads, and what became of each match in its output.

A model that has never seen the URL in `See www.a.org` reads `See www.b.org`, with a URL that it has
learned to copy. In its `Siehe www.b.org`, the mark of `www.a.org` then takes that place.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from ..matching.digits import WrittenNumber, compare_numbers, find_numbers
from ..matching.marks import GONE, MARK, MarkedText, closed_up, edited, unmarked
from ..matching.matcher import (
    ADDRESS,
    BARRIER,
    BUILT_IN_KINDS,
    EMPTY_TAG,
    GLOSSARY_TERM,
    NUMBER,
    PROTECTED_TERM,
    TAG,
    Match,
    Matcher,
)
from ..matching.numbers import MOST_CHARACTERS
from ..words import ENDING, extends_word_left, extends_word_right, folded, in_spaced_word
from .placing import in_order, inserted, spaced

# What a model writes for a word that its dictionary lacks.
UNKNOWN = "<unk>"
# The remains of a garbled placeholder or tag, which crash a program as surely as a whole one.
# A % after a number, or after the NUL that covers a match, is a percentage.
STRAY = (
    r"""[{}]|<(?=[A-Za-z/])|(?<=[A-Za-z"/])>|\$[A-Za-z][A-Za-z_]*+"""
    r"|(?<![\d%])(?<!\d\s)%(?:[A-Za-z$]++|(?<!\0%)(?<!\0\s%)(?!\d))"
)
JOINING_SIGN = re.compile(r"[%${}<>\\&#@]|\.(?=[a-z])|(?<=www)\.")
# As <файл> is for <file>.
TRANSLATED_TAG = re.compile(r"<[^\s<>\0]++>")
# A name is too short to be known inside a longer word.
DISTINCTIVE = 5


def harmful_signs(matches: Sequence[Match]) -> str:
    """The signs that a line with these matches must not gain in any of its sentences.

    The % of `5 %` is an error to printf, the < of `a < b` to XML, and # has a meaning in a plural.
    """
    signs = set[str]()
    for match in matches:
        if match.kind != ADDRESS:
            signs.update(sign for sign in "%<" if sign in match.text)
        if match.kind == BARRIER and "<" not in match.text:
            signs.update("#[]")
    return "".join(sorted(signs))


class Reading(NamedTuple):
    """A model's output, with marks in place of the matches that it has."""

    text: str
    # The matches that the model was shown and has not written, and those with no substitute either.
    lost: Sequence[str] = ()
    missing: Collection[str] = ()
    # How much else was mended: what the source lacks, what was out of order, an output of no word.
    flaws: int = 0
    # The matches that the model has written in a way of its own, such as 1.000 for 1,000.
    respelled: Collection[str] = ()

    @property
    def is_sound(self) -> bool:
        return not self.lost and not self.flaws


@dataclass(frozen=True)
class Attempt:
    source: MarkedText
    matcher: Matcher
    # What the model reads for each mark. An empty text hides the match.
    shown: Mapping[str, str] = field(default_factory=dict)
    # The values of the source's numbers, by mark.
    numbers: Mapping[str, WrittenNumber] = field(default_factory=dict)
    # What `harmful_signs` says of the whole line.
    harmful: str = ""

    @cached_property
    def text(self) -> str:
        """What the model reads."""

        def show(mark: re.Match[str]) -> str:
            text, match = self.shown[mark[0]], self.source.matches[mark[0]]
            if not text:
                return GONE
            # A stand-in must not run into a word or into the next stand-in.
            before, after = mark.string[: mark.start()][-1:], mark.string[mark.end() :][:1]
            is_stand_in = text != match.text and match.kind != NUMBER
            left, right = (
                self.matcher.needs_spaces(text)
                or (is_stand_in and text[0].isalnum() and bool(extends(c) or MARK.match(c)))
                for c, extends in ((before, extends_word_left), (after, extends_word_right))
            )
            return " " * (left and before > " ") + text + " " * (right and after > " ")

        return closed_up(MARK.sub(show, self.source.text)) if self.shown else self.source.text

    def read(self, output: str, found: Mapping[str, tuple[int, int]]) -> Reading:
        """Mark the matches in the model's output. `found` has the places of other renderings."""
        text = _Output(MARK.sub(" ", output))
        visible = [mark for mark in MARK.findall(self.source.text) if self.shown[mark]]
        numbers = {
            mark: number
            for mark, number in self.numbers.items()
            if self.shown[mark] == self.source.matches[mark].text
        }
        respelled = set()
        for mark in sorted(visible, key=lambda mark: -len(self.shown[mark])):
            if mark not in numbers and mark not in text.marks and self._take(text, mark):
                respelled.add(mark)
        for mark, place in found.items():
            if mark not in text.marks and mark not in respelled and text.is_free(*place):
                text.take(*place, mark)
        spare = sorted(self._spare(text))
        if self.numbers or any(map(self._shows_number, visible)):
            kept, others = compare_numbers(numbers, find_numbers(text.free))
            respelled.update(kept)
            spare += (Match(number.start, number.end, "", NUMBER) for number in others)
        lost = [mark for mark in visible if mark not in text.marks and mark not in respelled]
        missing = [mark for mark in lost if not self._substitute(text, mark, spare)]
        for mark in sorted(self.numbers.keys() - {*visible}):  # a model guesses at a hidden number
            self._substitute(text, mark, spare)
        # A number of the model's own may be right, as the 3 of 3月 is, unless one was in doubt.
        is_garbled = any(self._shows_number(mark) and mark not in respelled for mark in self.shown)
        left = [""] * (not is_garbled) + [UNKNOWN] * ("<" not in self.harmful)
        removed = [match for match in spare if match.text not in left]
        removed += self._strays(text.free) if self.matcher.built_in else ()
        edits = [*text.edits, *((match.start, match.end, GONE) for match in removed)]
        marked = closed_up(edited(text.whole, edits)) if edits else text.whole
        ordered = in_order(marked, self.source)
        is_empty = (
            not any(map(str.isalnum, marked)) if self.matcher.built_in else not marked.strip()
        )
        # To lose every word is worse than any one thing that can be mended.
        flaws = len(removed) + (ordered != marked) + 2 * is_empty
        return Reading(ordered, lost, missing, flaws, respelled)

    def completed(self, reading: Reading, is_article: Callable[[str], bool]) -> str:
        """The reading's text with every mark in its place."""
        text = reading.text
        if self.shown:
            absent = self.shown.keys() - {*MARK.findall(text), *reading.respelled}
            text = in_order(inserted(text, absent, self.source, is_article), self.source)
            text = spaced(text, absent, self.source)
        # Mending may have put a sign against a match or a word, as in `$Name$` or `%s.com`.
        if (self.shown or reading.flaws) and self._found(text) != self._found(self.source.text):
            text = " ".join(MARK.sub(r" \g<0> ", JOINING_SIGN.sub(" ", text)).split())
        return text if text.strip() else self.source.text

    def _found(self, text: str) -> Counter[str]:
        """The built-in matches that a marked text will have, once its marks are replaced."""
        texts = {
            mark: "x" if match.kind == GLOSSARY_TERM else match.translation or match.text
            for mark, match in self.source.matches.items()
        }
        return Counter(
            match.text.lstrip("-0x")  # of --%s and 0x%x, which count only after a space
            for match in self.matcher.find(unmarked(text, texts))
            if match.kind in BUILT_IN_KINDS and match.text != UNKNOWN and not self._is_text(match)
        )

    def _shows_number(self, mark: str) -> bool:
        return mark in self.numbers or self.shown[mark].isdecimal()

    def _take(self, text: "_Output", mark: str) -> bool:
        """Mark the match's place, if any. Return whether the model's own spelling is to stay."""
        match, shown = self.source.matches[mark], self.shown[mark]
        if match.kind == GLOSSARY_TERM and shown == match.text:
            shown = match.translation
        is_term = match.kind in (GLOSSARY_TERM, PROTECTED_TERM) and not shown.isdecimal()
        for start, end in text.places(shown):
            goes_on = match.kind == ADDRESS and text.free.startswith("/", end)
            if text.is_word(start, end, ENDING * is_term) and not goes_on:
                text.take(start, end, mark)
                return False
            if match.kind == GLOSSARY_TERM and len(shown) >= DISTINCTIVE:  # within a compound
                text.take(start, end, text.whole[start:end])
                return True
        return False

    def _spare(self, text: "_Output") -> Iterator[Match]:
        """Take what may be a substitute for a match: the source accounts for none of it."""
        for start, end in [*text.places(UNKNOWN)] if UNKNOWN in text.free else ():
            yield text.set_aside(Match(start, end, UNKNOWN, ""))
        for match in self.matcher.find(text.free):
            # A user's pattern or term may well match a word of the translation.
            is_no_word = match.kind in BUILT_IN_KINDS or not match.text[0].isalnum()
            if is_no_word and text.is_free(match.start, match.end) and not self._is_text(match):
                yield text.set_aside(match)
        has_tag = any(match.kind == EMPTY_TAG for match in self.source.matches.values())
        if has_tag and not TAG.search(self.source.text):
            for tag in TRANSLATED_TAG.finditer(text.free):
                yield text.set_aside(Match(*tag.span(), tag[0], EMPTY_TAG))
        for mark, shown in self.shown.items():
            if shown and shown != self.source.matches[mark].text:  # a stand-in, written twice
                for start, end in [*text.places(shown)]:
                    if text.is_word(start, end) and text.is_free(start, end):
                        yield text.set_aside(Match(start, end, shown, ""))

    def _is_text(self, match: Match) -> bool:
        """Whether the output's match is ordinary text: <Name> for <your name>, or %1 for 1%."""
        if match.kind == EMPTY_TAG:
            return match.text[1:-1].isalpha() and bool(TAG.search(self.source.text))
        sign, digits = match.text[0], [match.text[1:]]
        is_amount = sign == "$" or (sign == "%" and sign in self.source.text)
        return is_amount and any(number.runs == digits for number in self.numbers.values())

    def _substitute(self, text: "_Output", mark: str, spare: list[Match]) -> bool:
        """Put the mark in place of a spare match of its kind, or of an unknown word."""
        kind = NUMBER if self._shows_number(mark) else self.source.matches[mark].kind
        fitting = [match for match in spare if match.kind == kind or match.text == UNKNOWN]
        if not fitting:
            return False
        # Of several garbled numbers, 1989 is more likely to be 1987 than 25 is.
        wanted = self.shown[mark] or self.source.matches[mark].text
        match = max(
            fitting,
            key=lambda match: (
                _likeness(text.whole[match.start : match.end], wanted) * (kind == NUMBER)
            ),
        )
        spare.remove(match)
        text.take(match.start, match.end, mark)
        return True

    def _strays(self, text: str) -> Iterator[Match]:
        """The signs of placeholders and tags that the source has fewer of."""
        pattern = "|".join([STRAY, *map(re.escape, self.harmful)])
        if strays := [*re.finditer(pattern, text)]:
            allowed = Counter(self.source.text)
            for stray in strays:
                allowed[stray[0][0]] -= 1
                if allowed[stray[0][0]] < 0:
                    yield Match(*stray.span(), stray[0], "")


def _likeness(written: str, wanted: str) -> float:
    return SequenceMatcher(None, written[:MOST_CHARACTERS], wanted[:MOST_CHARACTERS]).ratio()


class _Output:
    """A model's output, of which more and more is accounted for."""

    def __init__(self, text: str) -> None:
        self.whole = text
        # The text with a NUL over each character that is accounted for, so that offsets stay.
        self.free = text
        self.edits: list[tuple[int, int, str]] = []
        self.marks: set[str] = set()

    def take(self, start: int, end: int, mark: str) -> None:
        self.set_aside(Match(start, end, "", ""))
        self.edits.append((start, end, mark))
        self.marks.add(mark)

    def set_aside(self, match: Match) -> Match:
        self.free = self.free[: match.start].ljust(match.end, "\0") + self.free[match.end :]
        return match

    def is_free(self, start: int, end: int) -> bool:
        if start == end:  # between two characters, of which one must be free
            return self.free[start - 1 : end + 1] != "\0\0"
        return "\0" not in self.free[start:end]

    def places(self, literal: str) -> Iterator[tuple[int, int]]:
        """The literal's places, and then those where steps have changed its case or its spaces."""
        yield from (place.span() for place in re.finditer(re.escape(literal), self.free))
        signs = [re.escape(sign) for sign in re.findall(r"\w+|\S", folded(literal))]
        yield from (place.span() for place in re.finditer(" ?".join(signs), folded(self.free)))

    def is_word(self, start: int, end: int, ending: int = 0) -> bool:
        """Whether the place is not part of a longer word, but for an ending of so many letters."""
        text = self.free
        if text[start:end].isdecimal():
            around = text[max(0, start - 2) : start], text[end : end + 2]
            return not (re.search(r"\d[.,]?$", around[0]) or re.match(r"[.,]?\d", around[1]))
        if in_spaced_word(text[start]) and extends_word_left(text[start - 1 : start]):
            return False
        if not (in_spaced_word(text[end - 1]) and extends_word_right(text[end : end + 1])):
            return True
        rest = re.findall(r"[^\W\d_]*", text[end : end + ending + 1])[0]
        return 0 < len(rest) <= ending and not rest.isupper()
