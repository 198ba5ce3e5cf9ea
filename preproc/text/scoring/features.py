"""The classifier's features of a pair. None of them depends on which languages the sides are in.

A *habit* is a measure that means something only against its usual value in the corpus. A word,
name or number is *lone* if the other side lacks it. A side has a *spare* number if it has more lone
numbers than the other. *Evidence* is a log-likelihood ratio for the pair being a translation.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.text.scoring.trigrams import (
    AGAINST_OTHER_SIDE,
    AGAINST_STRAYS,
    LIKELIHOOD,
    RARE,
    Floats,
)

# How many kinds of first and of last token a line can have, such as a word or a question mark.
EDGE_KINDS = 6
HABITS = 14
# For each column of a trigram table, the index of the habit that is its mean.
TRIGRAM_HABITS = [0, 5, 1, 2]
# The first MERITS features can only raise a score, and the next FLAWS only lower it. Left free, the
# classifier learns what is true of the web alone: that a pair of common words is boilerplate.
MERITS, FLAWS, FEATURES = 19, 8, 41
# A trigram's usual log-likelihood. One such trigram is added to each line, which may have none.
USUAL_LIKELIHOOD = -8
# If more than this share of the better pairs have a spare number on a side, that is no flaw there.
OFTEN_SPARE = 0.15


class SideCounts(NamedTuple):
    """What _surface.pyx counts, as arrays of shape (sides, pairs). Sizes are in Latin letters."""

    size: Floats
    letters: Floats
    words: Floats
    # The kinds of the first and the last token, below EDGE_KINDS.
    opening: Floats
    ending: Floats
    # The sentences that end within the line.
    sentences: Floats
    # The sizes of the words and of the names that the other side has too.
    copied_words: Floats
    copied_names: Floats
    lone_names: Floats
    lone_signs: Floats
    # The size of the words whose trigrams are those of the other side's language.
    other_side_words: Floats
    lone_numbers: Floats
    lone_digits: Floats
    paired_numbers: Floats
    trigrams: Floats
    # The trigrams of the words that the other side lacks.
    unshared_trigrams: Floats
    # The sums of the trigrams' entries in their table, of shape (columns, sides, pairs).
    sums: Floats
    unshared_sums: Floats

    @classmethod
    def of(cls, counts: NDArray[np.float32]) -> "SideCounts":
        rows = np.ascontiguousarray(counts.T, float)
        return cls._make([*rows[:-8], rows[-8:-4], rows[-4:]])


class SideAlignment(NamedTuple):
    """What _lexicon.pyx finds, as arrays of shape (sides, pairs)."""

    terms: Floats
    evidence: Floats
    # The evidence of the terms that the other side has no copy of.
    unshared_evidence: Floats
    # The sum of the negative evidence, and the least sum of any run of terms.
    against: Floats
    worst_stretch: Floats
    # The evidence of the first half of the terms.
    first_half: Floats
    # How many terms the other side explains, and how many of such terms it usually does.
    found: Floats
    expected: Floats
    lone_names: Floats
    # How many terms the lexicon has never seen, and the other side has no copy of.
    unknown: Floats

    @classmethod
    def of(cls, alignments: NDArray[np.float32]) -> "SideAlignment":
        return cls._make(np.ascontiguousarray(alignments.T, float))


class Norms(NamedTuple):
    """What is usual among the corpus's better pairs."""

    # The logarithm of the target's size over the source's.
    size_ratio: float
    # The habits' means and mean deviations, of shape (habits, sides).
    centres: Floats
    spreads: Floats
    # The log-probability of a side's opening or ending, given that of the other.
    edges: Floats
    # Whether each side often has a number that the other lacks. Zawgyi Burmese and Arabizi have
    # digits for some letters, and Japanese has them for months.
    adds_numbers: NDArray[np.bool_]

    @classmethod
    def of(cls, counts: SideCounts, alignment: SideAlignment) -> "Norms":
        """Learn from the better half of these pairs, by their evidence."""
        evidence = alignment.evidence.sum(axis=0) / np.sqrt(alignment.terms.sum(axis=0) + 1)
        better = evidence >= np.median(evidence)
        sizes = np.log(counts.size[:, better] + 1)
        # Copies align best of all, and say nothing of how the languages differ.
        weights = 1 - (counts.copied_words + counts.copied_names).sum(axis=0) / (
            counts.letters.sum(axis=0) + 1
        )
        weights = weights * better + 1e-9
        habits = _habits(counts, alignment)
        centres = np.average(habits, axis=2, weights=weights)
        spreads = np.average(abs(habits - centres[..., None]), axis=2, weights=weights)
        edges = np.full((2, EDGE_KINDS, EDGE_KINDS), 0.5)
        for table, kinds in zip(edges, (counts.opening, counts.ending), strict=True):
            np.add.at(table, tuple(kinds.astype(int)), weights)
        conditional = [edges / edges.sum(axis=axis, keepdims=True) for axis in (1, 2)]
        ratio = _weighted_median(sizes[1] - sizes[0], weights[better])
        has_spare = counts.lone_numbers > counts.lone_numbers[::-1]
        adds = has_spare[:, better].mean(axis=1) > OFTEN_SPARE
        return cls(ratio, centres, spreads + 0.02, np.log(np.stack(conditional, axis=1)), adds)


def in_usual_spelling(counts: SideCounts, lines: NDArray[np.bool_], norms: Norms) -> SideCounts:
    """The counts as if the masked `lines` had the trigrams that are usual for their side."""
    usual = norms.centres[TRIGRAM_HABITS, :, None]
    return counts._replace(
        sums=np.where(lines, usual * counts.trigrams, counts.sums),
        unshared_sums=np.where(lines, usual * counts.unshared_trigrams, counts.unshared_sums),
        other_side_words=np.where(lines, 0, counts.other_side_words),
    )


def without_spare_numbers(counts: SideCounts, lines: NDArray[np.bool_]) -> SideCounts:
    """The counts with no more lone numbers in the masked `lines` than their other sides have."""
    numbers = np.where(lines, counts.lone_numbers.min(axis=0), counts.lone_numbers)
    digits = counts.lone_digits * numbers / np.maximum(counts.lone_numbers, 1)
    return counts._replace(lone_numbers=numbers, lone_digits=digits)


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values, kind="stable")
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def _habits(counts: SideCounts, alignment: SideAlignment) -> Floats:
    """The habits, of shape (habits, sides, pairs).

    The first five speak for a pair, and the next three against it.
    """
    trigrams, unshared, terms = (
        counts.trigrams + 1,
        counts.unshared_trigrams + 1,
        alignment.terms + 2,
    )
    return np.stack(
        [
            (counts.unshared_sums[LIKELIHOOD] + USUAL_LIKELIHOOD) / unshared,
            counts.sums[AGAINST_OTHER_SIDE] / trigrams,
            counts.unshared_sums[AGAINST_STRAYS] / unshared,
            alignment.evidence / terms,
            (alignment.found + 0.5) / (alignment.expected + 1),
            counts.unshared_sums[RARE] / unshared,
            alignment.lone_names / terms,
            counts.lone_names / (counts.words + 2),
            (counts.sums[LIKELIHOOD] + USUAL_LIKELIHOOD) / trigrams,
            alignment.unknown / terms,
            counts.lone_signs / terms,
            counts.sentences - counts.sentences[::-1],
            np.log(terms / terms[::-1]),
            counts.copied_words / (counts.letters + 1),
        ]
    )


def features_of(counts: SideCounts, alignment: SideAlignment, norms: Norms) -> NDArray[np.float32]:
    """The features, of shape (features, sides, pairs). A pair's feature is on both sides."""
    letters, root, unshared = (
        counts.letters + 1,
        np.sqrt(alignment.terms + 2),
        counts.unshared_trigrams + 3,
    )
    sizes = np.log(counts.size + 1) + np.array([[0.5], [-0.5]]) * norms.size_ratio
    excess = sizes - sizes[::-1]
    second_half = alignment.evidence - alignment.first_half
    main_language = counts.unshared_sums[AGAINST_STRAYS] / unshared
    habits = (_habits(counts, alignment) - norms.centres[..., None]) / norms.spreads[..., None]
    opening, ending = (tuple(kinds.astype(int)) for kinds in (counts.opening, counts.ending))
    merits = [
        alignment.evidence / root,
        alignment.unshared_evidence / root,
        alignment.against / root,
        alignment.worst_stretch,
        np.minimum(alignment.first_half, second_half) / root,
        second_half / root,
        (alignment.found + 0.5) / (alignment.expected + 1),
        alignment.found - alignment.expected,
        # Capped, or a difference of scripts would be a merit.
        np.minimum(counts.unshared_sums[AGAINST_OTHER_SIDE] / unshared, 1),
        np.minimum(main_language, 0.5),
        np.minimum(main_language + 0.5, 0) * np.sqrt(unshared),
        np.log1p(counts.paired_numbers),
        norms.edges[0][:, opening[0], opening[1]],
        norms.edges[1][:, ending[0], ending[1]],
        *habits[:5],
    ]
    flaws = [
        counts.other_side_words / letters,
        np.log1p(counts.lone_numbers),
        np.log1p(counts.lone_digits),
        np.log1p(np.minimum(counts.lone_numbers, counts.lone_numbers[::-1])),
        alignment.lone_names / root,
        *habits[5:8],
    ]
    others = [
        sizes,
        excess,
        excess / np.sqrt(0.015 + 2 * np.exp(-sizes.mean(axis=0))),
        np.log(unshared),
        counts.letters / (counts.size + 1),
        counts.copied_words / letters,
        counts.copied_names / letters,
        np.log1p(counts.lone_signs),
        *habits[8:],
    ]
    features = np.array([*merits, *flaws, *others], np.float32)
    # No single extreme may outweigh all else.
    features /= np.sqrt(1 + abs(features))
    return features
