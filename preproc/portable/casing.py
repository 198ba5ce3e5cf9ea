"""Recasing a sentence in upper or title case for the model, and giving the case back."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import log
from typing import NamedTuple

import regex

from .letters import capitalize, lower, upper
from .spellings import Speller, Segment, Spelling, Spellings

# The languages that capitalize every noun.
CAPITAL_NOUNS = ("de", "lb", "gsw", "nds", "bar")
# The most letters of an acronym, and of a word that a headline leaves in lower case.
ACRONYM, SMALL_WORD = 5, 4
LONGEST_WORD = 40
# A capital that is this much rarer than the small letter is not the training text's habit.
RARE = log(20)
# A capitalized word is also counted at the start of sentences, and in a joined dictionary as the
# target's noun. So within a sentence it must be this much likelier than the word in lower case.
NAME, NOUN = log(20), log(1)

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+(?:['’]\p{L}[\p{L}\p{M}]*+)?")
_ORDINARY = regex.compile(rf" \p{{Ll}}{{{SMALL_WORD + 1}}}|[^\P{{Lo}}ªº]")
_VOWEL = regex.compile(r"(?i)[aeiouy]|[^a-z]")


class Recased(NamedTuple):
    # The sentence as the training text would write it.
    text: str
    # Gives a translation of `text` the case that the sentence had.
    restore: Callable[[str], str] = str


class Recaser:
    """Recases sentences by what a model's dictionary says of their words.

    `counts` has the training count of each source subword, and `segment` turns raw texts into
    subwords. The languages are codes such as `de`.
    """

    def __init__(
        self,
        counts: Mapping[str, int],
        segment: Segment,
        source_language: str,
        target_language: str,
    ) -> None:
        self._source, self._target = source_language, target_language
        self._speller = Speller(counts, segment, source_language)

    def recase(self, sentences: Sequence[str]) -> list[Recased]:
        results = [*map(Recased, sentences)]
        suspects = {
            index: words
            for index, sentence in enumerate(sentences)
            if not _ORDINARY.search(sentence)
            and (words := _words(sentence))
            and (_is_upper(words) or self._is_title(words))
        }
        known = self._speller.look_up(word for words in suspects.values() for word in words)
        for index, words in suspects.items():
            recase = self._from_upper if _is_upper(words) else self._from_title
            results[index] = recase(sentences[index], words, known)
        return results

    def _is_title(self, words: list[str]) -> bool:
        small = [word for word in words if word.islower() and word[0].isalpha()]
        if len(words) < 2 or words[0] in small or words[-1] in small:
            return False
        if self._source in CAPITAL_NOUNS:
            return not small
        return all(len(word) <= SMALL_WORD for word in small)

    def _from_upper(self, sentence: str, words: list[str], known: dict[str, Spellings]) -> Recased:
        capitals = [word for word in words if word.isupper()]
        if all(_may_be_acronym(known[word]) for word in capitals):
            return Recased(sentence)
        text = self._respelled(sentence, {word: known[word] for word in capitals})
        kept = frozenset(words).difference(capitals)
        return Recased(text, partial(_to_upper, language=self._target, kept=kept))

    def _from_title(self, sentence: str, words: list[str], known: dict[str, Spellings]) -> Recased:
        capitalized = {word: known[word] for word in words if _is_capitalized(word)}
        if not any(_is_common(known[word]) for word in words[1:] if word in capitalized):
            return Recased(sentence)
        is_headline = any(word.islower() and word[0].isalpha() for word in words)
        restore = partial(_to_title, language=self._target, is_headline=is_headline)
        return Recased(self._respelled(sentence, capitalized), restore)

    def _respelled(self, sentence: str, spellings: dict[str, Spellings]) -> str:
        first = _WORD.search(sentence)
        within = NOUN if self._source in CAPITAL_NOUNS else NAME

        def respell(word: regex.Match[str]) -> str:
            if word[0] not in spellings:
                return word[0]
            is_first = first and word.start() == first.start()
            return _likeliest(spellings[word[0]], -RARE if is_first else within).text

        return _WORD.sub(respell, sentence)


def _words(sentence: str) -> list[str]:
    """The words that have a case."""
    words = _WORD.findall(sentence)
    return [w for w in words if len(w) <= LONGEST_WORD and w.lower() != w.upper()]


def _is_upper(words: list[str]) -> bool:
    """Whether the words are in capitals, but for a few such as `km` or `iPhone`."""
    return sum(map(str.isupper, words)) > 0.7 * len(words)


def _is_capitalized(word: str) -> bool:
    """Whether the word is as title case leaves it: `Man`, `Man'S` or `3Rd`, but not `USA`."""
    return not word.islower() and word in (word.title(), word.capitalize())


def _is_common(word: Spellings) -> bool:
    """Whether the training text has the word in lower case, and hardly ever as it is given."""
    return word.lower.known and word.as_given.cost - word.lower.cost > RARE


def _may_be_acronym(word: Spellings) -> bool:
    text = word.as_given.text
    if len(text) > 1 and word.as_given.known:
        return True
    return len(text) == 1 or (
        len(text) <= ACRONYM and not (word.lower.known or word.capitalized.known)
    )


def _likeliest(word: Spellings, capital_cost: float) -> Spelling:
    small, capitalized, given = word
    if given.text.isupper() and not (small.known or _VOWEL.search(given.text)):
        return given
    options = (small.cost, small), (capitalized.cost + capital_cost, capitalized)
    cost, best = min(options)
    return given if given.cost + max(capital_cost, 0) < cost else best


def _to_upper(translation: str, language: str, kept: frozenset[str]) -> str:
    return _WORD.sub(lambda w: w[0] if w[0] in kept else upper(w[0], language), translation)


def _to_title(translation: str, language: str, is_headline: bool) -> str:
    if translation.isupper():
        translation = lower(translation, language)
    words = _WORD.findall(translation)

    def title(match: regex.Match[str]) -> str:
        word = match[0]
        if not word.islower() or (is_headline and len(word) < SMALL_WORD and word != words[-1]):
            return word
        return capitalize(word, language)

    return _WORD.sub(title, translation)
