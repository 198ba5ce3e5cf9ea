"""Choosing what a model reads in place of each match."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from ..matching.marks import MARK, MarkedText
from ..matching.matcher import (
    ADDRESS,
    CLOSING,
    DECORATION,
    ENTITY,
    GLOSSARY_TERM,
    NUMBER,
    PLACEHOLDER,
    PROTECTED_TERM,
    TAG,
    Match,
    Matcher,
)
from ..profile import LEARNED, Profile
from .familiarity import Familiarity
from .placing import partners

# Names that many corpora have, and that many languages spell alike.
NAMES = "John", "David", "Tom", "Anna", "Mary", "Paul", "Peter", "Maria"
# For a model that reads a digit at a time.
NUMBERS = "23", "47", "68", "35", "59", "84", "76", "92"
# A model translates a sentence best if it reads the & of `cats &amp; dogs` as a word.
AND = dict(
    re.findall(
        r"(\w+):(\S+)",
        "bg:и ca:i cs:a da:og de:und el:και en:and es:y et:ja fi:ja fr:et hi:और hr:i hu:és id:dan "
        "it:e nb:og nl:en pl:i pt:e ro:și ru:и sk:a sv:och sw:na tr:ve uk:і vi:và",
    )
)
is_count = re.compile(r"(?i)^#$|^%\W*[\d$.]*l*[diuf]$|count|total|num(?:ber)?\b").search


class StandIns:
    """A match that the model knows stands for itself.

    For another, the model reads a match of that kind that it has learned to copy, or else a name or
    a number, or else nothing.
    """

    def __init__(self, profile: Profile, familiarity: Familiarity, matcher: Matcher) -> None:
        self._profile, self._familiarity, self._matcher = profile, familiarity, matcher

    def first(self, source: MarkedText) -> list[dict[str, str]]:
        """One or two ways to show each mark, since `%s` may be a name or a number.

        An empty text hides the match.
        """
        shown = {
            mark: match.text
            for mark, match in source.matches.items()
            if match.kind in (NUMBER, GLOSSARY_TERM) or self._familiarity.can_copy(match.text)
        }
        if not (unknown := source.matches.keys() - shown.keys()):
            return [shown]
        named, numbered = (
            self.instead(source, shown, unknown, names=names) for names in (True, False)
        )
        return [named] if named == numbered else [named, numbered]

    def instead(
        self,
        source: MarkedText,
        shown: Mapping[str, str],
        replaced: Collection[str],
        *,
        names: bool = True,
    ) -> dict[str, str]:
        """`shown`, with new stand-ins for the `replaced` marks. Tags are replaced in pairs."""
        marks, chosen = MARK.findall(source.text), {**shown, **dict.fromkeys(replaced, "")}
        pairs = partners(marks, source)
        taken = {*shown.values(), *re.findall(r"\w+", " ".join([source.text, *shown.values()]))}
        for mark in marks:
            if mark in replaced or pairs.get(mark) in replaced:
                edges = mark == source.text[0], mark == source.text[-1]
                is_apart = f" {mark} " in source.text
                candidates = self._candidates(source.matches[mark], *edges, is_apart, names=names)
                chosen[mark] = next((text for text in candidates if text not in taken), "")
                taken.add(chosen[mark])
        for opening, closing in pairs.items():
            if opening in replaced or closing in replaced:
                tag = TAG.match(chosen[opening])
                chosen[closing] = f"</{tag['name']}>" if tag else ""
        return chosen

    def conjunction(self, shown: Mapping[str, str], output: str) -> dict[str, tuple[int, int]]:
        """The place of the output's `and`, by the mark that the model was shown as `and`."""
        ours, theirs = map(AND.get, (self._profile.source_language, self._profile.target_language))
        marks = [mark for mark, text in shown.items() if text == ours]
        place = marks and re.search(rf"(?<!\S){theirs}(?!\S)", output)
        return {marks[0]: place.span()} if place else {}

    def _candidates(
        self, match: Match, is_first: bool, is_last: bool, is_apart: bool, *, names: bool
    ) -> Iterable[str]:
        if match.kind == ADDRESS and is_first:  # hidden, it stays in front
            return
        languages = self._profile.source_language, self._profile.target_language
        if match.text == "&amp;" and is_apart and AND.keys() >= {*languages}:
            yield AND[languages[0]]
        if match.text == "%%":
            yield from filter(self._familiarity.can_copy, "%")
            return
        if match.kind not in (PROTECTED_TERM, CLOSING):
            yield from self._learned.get(match.kind, ())
        # An address or a hashtag at the start or the end is seldom part of the grammar.
        is_word = match.kind in (PLACEHOLDER, NUMBER, GLOSSARY_TERM, PROTECTED_TERM)
        if match.kind in (*DECORATION, ENTITY) or ((is_first or is_last) and not is_word):
            return
        if names and not match.text[0].isdecimal() and not is_count(match.text):
            yield from self._names
        # A year stands best for a year, and is the worst for a noun.
        digits = len(match.text) if match.text.isdecimal() else 2
        yield from sorted(self._numbers, key=lambda number: abs(len(number) - digits))

    @cached_property
    def _learned(self) -> dict[str, list[str]]:
        """The matches that the model has learned to copy, by kind."""
        by_kind: dict[str, list[str]] = {}
        for match in self._matcher.find("\n".join(self._profile.learned)):
            by_kind.setdefault(match.kind, []).append(match.text)
        return by_kind

    @cached_property
    def _names(self) -> Sequence[str]:
        frequency = self._familiarity.target_frequency
        names = (name for name in NAMES if frequency(name.lower()) >= LEARNED)
        known = filter(self._familiarity.knows_words, names)
        return sorted(known, key=lambda name: -frequency(name.lower()))

    @cached_property
    def _numbers(self) -> Sequence[str]:
        """The numbers that training saw most often. Up to twelve, a model writes them as words."""
        frequent = sorted(
            (-count, number)
            for subword, count in self._profile.counts.items()
            if (number := subword.removeprefix("▁")).isdecimal() and count >= LEARNED
            if number.isascii() and len(number) <= 4 and number[0] != "0" and int(number) > 12
        )
        numbers = dict.fromkeys([*(number for _, number in frequent[:50]), *NUMBERS])
        return [*filter(self._familiarity.can_copy, numbers)]
