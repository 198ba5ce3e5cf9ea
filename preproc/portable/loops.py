"""Finding and removing loops: what a translation says again and again, and its source does not.

A loop is a phrase that follows itself, at once or after a connector (`in a hat and in a hat`), or
a part of a word that does (`gigigigant`). The shorter it is, the more copies it takes, since
people write `very very`, `day by day` and `研究研究`.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from .matching.marks import MARK
from .orthography import NO_REDUPLICATION
from .words import SPACED, compiled, has_unspaced

# The letters from which a doubled word is a loop, in a language that does not double words.
LONGER_WORD = 5
# The words that make two copies of a phrase a loop, by the number of tokens between the copies.
WORDS_BY_GAP = (2, 3, 4)
# The copies that make a loop of less than a word, and of digits or punctuation.
LETTER_COPIES, SYMBOL_COPIES = 4, 7
# The most tokens from one copy to the next. The limit keeps the search linear.
LONGEST_PERIOD = 80

_NO_REDUPLICATION = frozenset(NO_REDUPLICATION.split())
# "And" counts as half a word, as a single letter does, since `and more and more` is no loop.
_AND = frozenset(("and", "und", "et", "en", "och", "og"))
# A word or a number, or else one character with its accents.
_TOKEN = compiled(rf"{SPACED}++(?:['’]\p{{Latin}}++)?|\S\p{{M}}*+")
_STUTTER = regex.compile(r"(.{1,16}?)\1{2,}")
# Letters or phonemes with spaces between. They make one word, which may say a syllable twice.
_SPELLED_OUT = regex.compile(r"(?:(?:\p{LC}[\p{M}\p{Lm}\d]*+){1,2}+(?: |\Z)|\P{L})++")
_HAN = regex.compile(r"\p{Han}")


class Recurrence(NamedTuple):
    """From the token `first` on, `matched` tokens come again `period` tokens later."""

    first: int
    period: int
    matched: int

    @property
    def gap(self) -> int:
        return max(self.period - self.matched, 0)

    @property
    def copies(self) -> int:
        """The last copy may lack the connector, as in `no and no and no`."""
        return max(2, 1 + (self.matched + (self.period > 1)) // self.period)

    def phrase(self, tokens: list[str]) -> list[str]:
        return tokens[self.first : self.first + self.period - self.gap]


class Loop(NamedTuple):
    # Where in the text each copy ends.
    ends: list[int]
    has_letters: bool
    has_connector: bool = False


class Allowance(NamedTuple):
    """The most copies that a source has in a row, of letters and of other characters."""

    letters: int
    symbols: int
    # Whether a phrase is there twice, however far apart. A translation may bring them closer.
    has_echo: bool


def has_loop(translation: str, source: str, language: str) -> bool:
    """Whether a translation into this language repeats something more often than its source."""
    return bool(_surplus(translation, source, language))


def without_loops(translation: str, source: str, language: str) -> str:
    """The translation with each loop cut to one copy, or to as many as the source has."""
    while surplus := _surplus(translation, source, language):
        kept, done = [], 0
        for start, end in sorted(surplus):
            if start >= done:
                kept.append(translation[done:start])
                done = end
        translation = "".join(kept) + translation[done:]
    return translation


def _surplus(translation: str, source: str, language: str) -> list[tuple[int, int]]:
    """The start and end of the copies in each loop that the source does not account for."""
    surplus = []
    if " " * SYMBOL_COPIES in translation and "  " not in source:
        surplus = [spaces.span() for spaces in regex.finditer("(?<= ) +", translation)]
    if not (loops := _loops(translation, language)):
        return surplus
    allowance = _allowance(source)
    for ends, has_letters, has_connector in loops:
        allowed = allowance.letters if has_letters else allowance.symbols
        is_echo = allowance.has_echo and has_connector and len(ends) == 2
        if len(ends) >= 1.5 * allowed and not is_echo:
            surplus.append((ends[allowed - 1], ends[-1]))
    return surplus


def _loops(text: str, language: str) -> list[Loop]:
    """What would be a loop if the source repeated nothing."""
    tokens, reduplicates = _TOKEN.findall(text), language not in _NO_REDUPLICATION
    phrases = [found for found in _recurrences(tokens) if _is_loop(found, tokens, reduplicates)]
    if phrases and _SPELLED_OUT.fullmatch(text):
        phrases = [found for found in phrases if found.copies > 2]
    if not phrases and not any(map(_stutters, tokens)):
        return []
    matches, loops = [*_TOKEN.finditer(text)], []
    for found in phrases:
        last = found.first + found.period + found.matched - 1
        ends = [matches[last - n * found.period].end() for n in reversed(range(found.copies))]
        lacks_last = found.period > 1 and (found.matched + 1) % found.period == 0
        if lacks_last and not found.gap and tokens[found.first + found.period - 1].isalnum():
            # The word that the last copy lacks may be no connector: `and cats and cats and`.
            ends[0] = ends[1]
        loops.append(Loop(ends, _words_in(found.phrase(tokens)) > 0, found.gap > 0))
    for match in matches:
        for start, part, copies in _stutters(match[0]):
            if copies >= _copies_in_loop(part, reduplicates):
                ends = [match.start() + start + len(part) * n for n in range(1, copies + 1)]
                loops.append(Loop(ends, not part.isdigit()))
    return loops


def _allowance(source: str) -> Allowance:
    tokens = _TOKEN.findall(source)
    most, has_echo = {True: 1, False: 1}, False
    for found in _recurrences(tokens):
        phrase = found.phrase(tokens)
        words = _words_in(phrase)
        # Any sentence may have `of the` twice.
        is_weighty = max(map(len, phrase)) > 3 or words > (0.5 if _HAN.match(phrase[0]) else 2)
        has_echo |= is_weighty
        is_close = found.gap <= (len(WORDS_BY_GAP) if is_weighty else 1)
        if is_close and (words >= 1 or found.copies > 2):
            most[words > 0] = max(most[words > 0], found.copies)
    for token in tokens:
        for _, part, copies in _stutters(token.lower()):
            most[not part.isdigit()] = max(most[not part.isdigit()], copies)
    return Allowance(most[True], most[False], has_echo)


def _recurrences(tokens: list[str]) -> Iterator[Recurrence]:
    """The longest match around each token and the last one like it, whatever their case."""
    folded = [*map(str.lower, tokens)]
    latest: dict[str, int] = {}
    # For each period, where its last match ended.
    covered: dict[int, int] = {}
    for at, token in enumerate(folded):
        period, latest[token] = at - latest.get(token, at), at
        if 0 < period <= LONGEST_PERIOD and at >= covered.get(period, 0):
            start, end = at, at + 1
            while start > period and folded[start - 1] == folded[start - 1 - period]:
                start -= 1
            while end < len(folded) and folded[end] == folded[end - period]:
                end += 1
            covered[period] = end
            # The commas around `, no, no,` make no third copy.
            start += period > 1 and end - start > 1 and not folded[start][0].isalnum()
            yield Recurrence(start - period, period, end - start)


def _is_loop(found: Recurrence, tokens: list[str], reduplicates: bool) -> bool:
    if found.gap >= len(WORDS_BY_GAP):
        return False
    second = found.first + found.period
    if any(token.isnumeric() or MARK.match(token) for token in tokens[second - found.gap : second]):
        # A list: `5 men on the left, 6 men on the left`.
        return False
    phrase = found.phrase(tokens)
    words = _words_in(phrase)
    if words < 1:
        return found.copies >= (LETTER_COPIES if words else SYMBOL_COPIES)
    if found.period == found.matched == 1 and not reduplicates:
        # In two cases they may be two words, as in German's `Fliegen fliegen`.
        return len(phrase[0]) >= LONGER_WORD and phrase[0] == tokens[second]
    return found.copies > 2 or words >= WORDS_BY_GAP[found.gap]


def _words_in(tokens: list[str]) -> float:
    """About how many words the tokens make. Numbers and punctuation make none."""
    return sum(_share_of_word(token) for token in tokens if token[0].isalpha())


def _share_of_word(token: str) -> float:
    if has_unspaced(token[0]):
        return 0.5 if _HAN.match(token) else 0.25
    return 0.5 if len(token) == 1 or token in _AND else 1


@lru_cache(maxsize=10_000)
def _stutters(word: str) -> tuple[tuple[int, str, int], ...]:
    """The start, the text and the copies of each part that the word has thrice in a row."""
    return tuple((m.start(), m[1], len(m[0]) // len(m[1])) for m in _STUTTER.finditer(word))


def _copies_in_loop(part: str, reduplicates: bool) -> int:
    """The copies that make a loop of a part of a word."""
    if part.isdigit():
        # `1000000000000` is a translation of `a trillion`.
        return SYMBOL_COPIES * (2 if part == "0" else 1)
    return LETTER_COPIES if len(part) <= 1 + reduplicates else 3
