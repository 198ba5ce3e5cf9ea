"""How the training text would write a word, judged by the counts of a model's subwords."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import combinations, product
from math import inf, log
from typing import NamedTuple

import regex

from ..profile import Segmenter
from .letters import capitalize, lower, upper

CACHED_WORDS = 20_000
MANY_SUBWORDS = 20_000
# Words are segmented after this one, since a truecaser changes the first word of a line.
CONTEXT = "x"
# A spelling of several subwords is known if a letter of it costs at most this many average ones.
KNOWN_COST = 1.3
# A spelling that costs this much more than another is not the training text's habit.
RARE = log(20)
# What capitals may hide: ß, Greek's accent, and the accents that French capitals often lack.
HIDDEN = {
    "de": {"ss": "ß"},
    "el": dict(zip("αεηιουωϊϋ", "άέήίόύώΐΰ", strict=True)),
    "fr": {"e": "éèê", "a": "àâ", "c": "ç", "i": "î", "o": "ô", "u": "ùû"},
}
_APOSTROPHE = regex.compile("(['’])")
_LETTERS = regex.compile(r"\p{L}+")


class Spelling(NamedTuple):
    text: str
    # The negative log-probability of its subwords, each taken alone.
    cost: float
    # Whether training is likely to have seen the word so, and not only its letters.
    known: bool


class Spellings(NamedTuple):
    """A word's likeliest spelling of each kind."""

    lower: Spelling
    capitalized: Spelling
    upper: Spelling
    as_given: Spelling


class Speller:
    """The spellings of words. Nothing is computed before the first word is looked up."""

    def __init__(self, counts: Mapping[str, int], segment: Segmenter, language: str) -> None:
        self._counts, self._segment, self._language = counts, segment, language
        self._cache: dict[str, Spellings] = {}

    def look_up(self, words: Iterable[str]) -> dict[str, Spellings]:
        """The spellings of each word, with one call of `segment` for all new words."""
        wanted = set(words)
        found = {word: self._cache[word] for word in wanted if word in self._cache}
        if new := {word: self._candidates(word) for word in wanted - found.keys()}:
            texts = [*{text for kinds in new.values() for kind in kinds for text in kind}]
            context, *segmented = self._segment([CONTEXT, *(f"{CONTEXT} {t}" for t in texts)])
            judged = {
                text: self._judge(text, subwords[len(context) :])
                for text, subwords in zip(texts, segmented, strict=True)
            }
            for word, kinds in new.items():
                options = ([judged[text] for text in kind] for kind in kinds)
                found[word] = Spellings(*(self._best(word, kind) for kind in options))
            if len(self._cache) + len(new) > CACHED_WORDS:
                self._cache.clear()
            if len(found) <= CACHED_WORDS:
                self._cache |= found
        return found

    @property
    def has_read_much(self) -> bool:
        """Whether training was long enough to give each common word a subword or two."""
        return self._total >= MANY_SUBWORDS

    @cached_property
    def is_mostly_capitals(self) -> bool:
        """Whether the training text is in upper case, as a pronouncing dictionary is."""
        counts = self._counts.items()
        return sum(n * (subword.isupper() - subword.islower()) for subword, n in counts) > 0

    def _best(self, word: str, options: list[Spelling]) -> Spelling:
        """French may keep its accents in capitals, so `A` is `à` only if `a` is rare beside it."""
        doubt = RARE if self._language == "fr" else 0
        return min(options, key=lambda one: one.cost + doubt * (one.text.lower() != word.lower()))

    def _candidates(self, word: str) -> tuple[list[str], ...]:
        """The texts to try for each field of `Spellings`."""
        language = self._language
        plain = lower(word, language)
        small = [plain, *_unhidden(plain, language)] if word.isupper() else [plain]
        capitalized = [capitalize(text, language) for text in small]
        if mixed := self._mixed_case.get(plain):
            capitalized.append(mixed)
        if len(parts := _APOSTROPHE.split(plain)) == 3:
            # l'Europe, O'Brien and NASA's
            head, apostrophe, tail = parts
            if len(head) < len(tail):
                name = apostrophe + capitalize(tail, language)
                small.append(head + name)
                capitalized.append(capitalize(head, language) + name)
            elif word.isupper():
                capitalized.append(upper(head, language) + apostrophe + tail)
        return small, capitalized, [upper(word, language)], [word]

    def _judge(self, text: str, subwords: list[str]) -> Spelling:
        asked, written = ("".join(_LETTERS.findall(t)) for t in (text, "".join(subwords)))
        if asked != written and asked.lower() == written.lower():
            # A truecaser has changed it, so training did not see it as it is.
            return Spelling(text, inf, False)
        counts = [self._counts.get(subword, 0) for subword in subwords]
        # A subword that training never saw may stand for any number of letters.
        cost = sum(log(self._total / n) if n else log(self._total) * 3 for n in counts)
        is_cheap = cost <= KNOWN_COST * self._letter_cost * (len(text) + 1)
        return Spelling(text, cost, all(counts) and (len(counts) == 1 or is_cheap))

    @cached_property
    def _total(self) -> int:
        return sum(self._counts.values()) + 2

    @cached_property
    def _letter_cost(self) -> float:
        """The mean cost of a character of the training text."""
        seen = [(subword, count) for subword, count in self._counts.items() if count]
        cost = sum(count * log(self._total / count) for _, count in seen)
        return cost / (sum(count * len(subword) for subword, count in seen) + 1)

    @cached_property
    def _mixed_case(self) -> dict[str, str]:
        """The subwords such as iPhone and YouTube, by their lower case."""
        words = (word for subword in self._counts for word in _LETTERS.findall(subword))
        return {w.lower(): w for w in words if not w.isupper() and w[1:] != w[1:].lower()}


def _unhidden(word: str, language: str) -> list[str]:
    """The other words that look the same as this one in capitals."""
    changes = [
        (start, start + len(shown), letter)
        for shown, letters in HIDDEN.get(language, {}).items()
        for start, letter in product(range(len(word)), letters)
        if word.startswith(shown, start)
    ]
    words = [word[:start] + letter + word[end:] for start, end, letter in changes]
    # Only é is common twice in a word.
    acute = [start for start, _, letter in changes if letter == "é"]
    words += [f"{word[:a]}é{word[a + 1 : b]}é{word[b + 1 :]}" for a, b in combinations(acute, 2)]
    return words
