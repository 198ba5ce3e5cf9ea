"""The length of a line in any script, with spaces between its words or without.

A character of an unspaced script is a share of a word, so segmenting a line keeps its length.
"""

from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from preproc.native import classes
from preproc.native.classes import DIVIDER, INVISIBLE, SPACED_LETTER, WORD

# ISO 15924 codes, with those for variants and mixtures.
UNSPACED = frozenset([*classes.CHARACTERS_PER_WORD, "Hans", "Hant", "Hanb", "Jpan", "Hrkt"])

_length_table = cache(classes.length_table)


class Length(NamedTuple):
    words: int
    # In characters. Unspaced text shows no word, so it has no long one.
    longest_word: int


def plain_length(line: str) -> Length:
    """The line's length if words end at whitespace alone, as in Moses."""
    words = line.split()
    return Length(len(words), max(map(len, words), default=0))


def length_of(line: str) -> Length:
    """The line's length, as the kernel measures it. Spaced text has its `plain_length`."""
    tokens = [_classes_of(token) for token in line.split()]
    if all(kind < DIVIDER for token in tokens for kind in token):
        return plain_length(line)
    total = longest = 0
    for token in tokens:
        size = 0
        for spaced, group in groupby(token, lambda kind: kind < INVISIBLE):
            run = [*group]
            if spaced:
                size += WORD * (SPACED_LETTER in run)
                longest = max(longest, len(run))
            else:
                size += sum(kind for kind in run if kind != DIVIDER)
        # Punctuation that stands alone counts, as it does in spaced text. A divider is a space.
        total += size or WORD * (token[-1] != DIVIDER)
    return Length(max(1, (total + WORD // 2) // WORD), longest)


def is_unspaced(text: str) -> bool:
    """Whether unspaced scripts make up most of the text's words."""
    unspaced = sum(kind for kind in _classes_of(text) if kind > DIVIDER)
    return 2 * unspaced > WORD * length_of(text).words


def has_unspaced(text: str) -> bool:
    """Whether any character is of an unspaced script."""
    return any(kind > DIVIDER for kind in _classes_of(text))


def _classes_of(text: str) -> list[int]:
    """Each character's entry in `classes.length_table`."""
    return [*map(partial(classes.class_of, _length_table()), text)]
