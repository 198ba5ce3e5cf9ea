"""The terms that the lexicon aligns: stems of words, marks, and runs of syllables.

A script without spaces has no words to go by. So its syllables are joined where they often stand
together, as in BPE. Their *cohesion* says how often.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.scoring import _surface

# `Term` of _terms.pxd. NumPy copies an array of them many times as fast when viewed as int64.
TERM = np.dtype([("stem", "u4"), ("sound", "u2"), ("kind", "u1"), ("size", "u1")])
# Two values of "kind": the first syllable of a run, and one that follows another.
SYLLABLE, LATER_SYLLABLE = 4, 5
# Each round of joining can double the length of a term.
ROUNDS = 3
# The bits of the hash by which cohesion is looked up. With ROUNDS, a part of the model's format.
BITS = 19
# The longest term in Latin letters. A Han character counts as three.
LONGEST_TERM = 8
# Two terms are joined if they meet more often than this, and in this share of their occurrences.
CHANCE_MEETINGS = 2
LEAST_COHESION = 0.05

# How firmly two terms join, from 0 to 255, by round and by the hash of the two.
Cohesion = NDArray[np.uint8]


class Terms(NamedTuple):
    """The terms of many lines, in one array."""

    terms: NDArray[Any]
    # Where each line's terms start, and then where the last line's end.
    starts: NDArray[np.int64]

    @classmethod
    def concatenated(cls, parts: Sequence["Terms"]) -> "Terms":
        terms = np.concatenate([part.terms.view(np.int64) for part in parts]).view(TERM)
        return cls(terms, np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum())

    def of_lines(self, chosen: NDArray[np.bool_]) -> "Terms":
        sizes = np.diff(self.starts)
        terms = self.terms.view(np.int64)[np.repeat(chosen, sizes)].view(TERM)
        return Terms(terms, np.append(0, sizes[chosen].cumsum()))


def terms_of(block: TokenBlock) -> Terms:
    terms, starts = _surface.terms_of(block)
    return Terms(terms.view(TERM), starts)


def learn_cohesion(text: Terms) -> Cohesion:
    cohesion = np.zeros((ROUNDS, 1 << BITS), np.uint8)
    for table in cohesion:
        later, stems = _candidates(text)
        places, buckets = stems >> 32 - BITS, text.terms["stem"] >> 32 - BITS
        seen = np.bincount(buckets).astype(float)
        meetings = np.bincount(places)[places] - CHANCE_MEETINGS
        strength = meetings / np.sqrt(seen[buckets[later - 1]] * seen[buckets[later]])
        firm = strength >= LEAST_COHESION
        np.maximum.at(table, places[firm], (255 * strength[firm].clip(max=1)).astype(np.uint8))
        text = _joined_once(text, table)
    return cohesion


def joined(text: Terms, cohesion: Cohesion) -> Terms:
    """The text with its cohering syllables joined."""
    for table in cohesion:
        text = _joined_once(text, table)
    return text


def _candidates(text: Terms) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """The terms that may join the one before, and the stem that both would have."""
    later = np.flatnonzero(text.terms["kind"] == LATER_SYLLABLE)
    sizes, stems = text.terms["size"], text.terms["stem"]
    later = later[sizes[later - 1].astype(int) + sizes[later] <= LONGEST_TERM]
    both = stems[later - 1].astype(np.uint64) << np.uint64(32) | stems[later]
    return later, (both * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)


def _joined_once(text: Terms, table: Cohesion) -> Terms:
    """The text after one round of joining. Where two joins overlap, the firmer wins."""
    later, stems = _candidates(text)
    if not len(later):
        return text
    strength = np.zeros(len(text.terms) + 1, np.uint8)
    strength[later] = firmness = table[stems >> 32 - BITS]
    wins = (firmness > strength[later - 1]) & (firmness >= strength[later + 1])
    later, terms = later[wins], text.terms.view(np.int64).copy().view(TERM)
    terms["stem"][later - 1] = stems[wins]
    terms["size"][later - 1] += terms["size"][later]
    left = np.delete(terms.view(np.int64), later).view(TERM)
    return Terms(left, text.starts - np.searchsorted(later, text.starts))
