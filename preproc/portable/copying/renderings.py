"""Finding what a model has made of a phrase, in its translation of the whole sentence."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, takewhile
from operator import eq
from typing import NamedTuple

from regex import Match

from ..words import ENDING, UNIT, folded, has_unspaced


class Phrase(NamedTuple):
    """A glossary's term, or the words between two hidden tags."""

    # The term's mark, or those of both tags.
    marks: Sequence[str]
    text: str
    # Where it starts, as a share of the sentence.
    place: float
    # The translations of the phrase alone, from best to worst.
    alone: Sequence[str] = ()
    # The sentence without the phrase, and later its translation. For rare words a model writes
    # anything, so only what the phrase adds to the translation counts. Empty for common words.
    without: str = ""


def find_rendering(
    phrase: Phrase, translation: str, frequency: Callable[[str], int]
) -> tuple[int, int] | None:
    """The longest run of words that the phrase alone also gave, and then the nearest."""
    units = [*UNIT.finditer(folded(translation))]
    added = Counter(unit[0] for unit in units) - Counter(_words(phrase.without))
    size = len(_words(phrase.text))
    for alone in phrase.alone:
        # A model makes a sentence of a word, as `Ein Hund.` of `dog`, with its commonest words.
        words = sorted(_words(alone), key=frequency)
        expected = words if has_unspaced(alone) else words[:size]
        fitting = {word for word in added if any(_alike(word, other) for other in expected)}
        runs = _runs(units, fitting)
        if places := [place for place, count in runs if 2 * count >= len(expected)]:
            start = phrase.place * len(translation)
            return min(places, key=lambda place: (place[0] - place[1], abs(place[0] - start)))
    return None


def _runs(units: list[Match[str]], words: set[str]) -> Iterator[tuple[tuple[int, int], int]]:
    """The place of each run of these words, and how many it has."""
    for fits, group in groupby(units, lambda unit: unit[0] in words):
        if fits:
            run = [*group]
            yield (run[0].start(), run[-1].end()), len(run)


def _words(text: str) -> list[str]:
    return [unit for unit in UNIT.findall(folded(text)) if unit[0].isalnum()]


def _alike(word: str, other: str) -> bool:
    """Whether these may be forms of one word."""
    stem = sum(takewhile(bool, map(eq, word, other)))
    return word == other or (stem > ENDING and max(len(word), len(other)) - stem <= ENDING)
