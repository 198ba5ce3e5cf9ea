"""What the classifier gets to know of a pair. None of it depends on which languages these are."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from preproc.text.scoring.trigrams import AGAINST_OTHER_SIDE, AGAINST_STRAYS, LIKELIHOOD, RARE

Floats = NDArray[np.float64]
# The kinds of first token and of last mark.
EDGE_KINDS = 6
HABITS = 14
# For each column of the trigrams' table, the habit that is its mean.
TRIGRAM_HABITS = [0, 5, 1, 2]
# The first features can only raise a score, and the next only lower it. Left free, the classifier
# learns what is true of the web alone, such as that a pair of common words is boilerplate.
MERITS, FLAWS, FEATURES = 19, 8, 41
# Of a trigram, in nats. One such is added to each line, which may have none.
USUAL_LIKELIHOOD = -8
# If more of the better pairs have a spare number on one side, that is its habit, and no flaw.
OFTEN_SPARE = 0.15


class SideCounts(NamedTuple):
    """As in _surface.pyx. Each is an array by side and pair. Sizes are in Latin letters."""

    size: Floats
    letters: Floats
    words: Floats
    opening: Floats
    ending: Floats
    # Those that end within the line.
    sentences: Floats
    copied_words: Floats
    copied_names: Floats
    lone_names: Floats
    lone_signs: Floats
    other_side_words: Floats
    lone_numbers: Floats
    lone_digits: Floats
    paired_numbers: Floats
    trigrams: Floats
    # Own trigrams are those of the words that the other side lacks.
    own_trigrams: Floats
    # These two are by the column of the trigrams' table, too.
    sums: Floats
    own_sums: Floats

    @classmethod
    def of(cls, counts: NDArray[np.float32]) -> "SideCounts":
        rows = np.ascontiguousarray(counts.T, float)
        return cls._make([*rows[:-8], rows[-8:-4], rows[-4:]])


class SideAlignment(NamedTuple):
    """As in _lexicon.pyx. Each is an array by side and pair."""

    terms: Floats
    evidence: Floats
    # Of the terms that are no copies.
    own_evidence: Floats
    against: Floats
    worst_stretch: Floats
    first_half: Floats
    found: Floats
    expected: Floats
    lone_names: Floats
    unknown: Floats

    @classmethod
    def of(cls, alignments: NDArray[np.float32]) -> "SideAlignment":
        return cls._make(np.ascontiguousarray(alignments.T, float))


class Norms(NamedTuple):
    """What is usual among the corpus's better pairs."""

    # The logarithm of the target's size over the source's.
    size_ratio: float
    # By habit and side.
    centres: Floats
    spreads: Floats
    # The log-probability of a side's opening or ending, given that of the other.
    edges: Floats
    # By side. Zawgyi Burmese and Arabizi have digits for some letters, and Japanese for months.
    adds_numbers: NDArray[np.bool_]

    @classmethod
    def of(cls, counts: SideCounts, alignment: SideAlignment) -> "Norms":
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
        given = [edges / edges.sum(axis=axis, keepdims=True) for axis in (1, 2)]
        ratio = _weighted_median(sizes[1] - sizes[0], weights[better])
        has_spare = counts.lone_numbers > counts.lone_numbers[::-1]
        adds = has_spare[:, better].mean(axis=1) > OFTEN_SPARE
        return cls(ratio, centres, spreads + 0.02, np.log(np.stack(given, axis=1)), adds)


def in_usual_spelling(counts: SideCounts, lines: NDArray[np.bool_], norms: Norms) -> SideCounts:
    """As if the trigrams of these lines, by side and pair, were as is usual for their side."""
    usual = norms.centres[TRIGRAM_HABITS, :, None]
    return counts._replace(
        sums=np.where(lines, usual * counts.trigrams, counts.sums),
        own_sums=np.where(lines, usual * counts.own_trigrams, counts.own_sums),
        other_side_words=np.where(lines, 0, counts.other_side_words),
    )


def without_spare_numbers(counts: SideCounts, lines: NDArray[np.bool_]) -> SideCounts:
    """In these lines, a lone number counts only as far as the other side has one too."""
    numbers = np.where(lines, counts.lone_numbers.min(axis=0), counts.lone_numbers)
    digits = counts.lone_digits * numbers / np.maximum(counts.lone_numbers, 1)
    return counts._replace(lone_numbers=numbers, lone_digits=digits)


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values, kind="stable")
    return float(values[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)])


def _habits(counts: SideCounts, alignment: SideAlignment) -> Floats:
    """Measures that only say something beside the rest of the corpus. By habit, side and pair.

    The first five speak for a pair, and the next three against it.
    """
    trigrams, own, terms = counts.trigrams + 1, counts.own_trigrams + 1, alignment.terms + 2
    return np.stack(
        [
            (counts.own_sums[LIKELIHOOD] + USUAL_LIKELIHOOD) / own,
            counts.sums[AGAINST_OTHER_SIDE] / trigrams,
            counts.own_sums[AGAINST_STRAYS] / own,
            alignment.evidence / terms,
            (alignment.found + 0.5) / (alignment.expected + 1),
            counts.own_sums[RARE] / own,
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
    """By feature, side and pair. A feature of the whole pair is on both sides."""
    letters, root, own = counts.letters + 1, np.sqrt(alignment.terms + 2), counts.own_trigrams + 3
    sizes = np.log(counts.size + 1) + np.array([[0.5], [-0.5]]) * norms.size_ratio
    excess = sizes - sizes[::-1]
    second_half = alignment.evidence - alignment.first_half
    main_language = counts.own_sums[AGAINST_STRAYS] / own
    habits = (_habits(counts, alignment) - norms.centres[..., None]) / norms.spreads[..., None]
    opening, ending = (tuple(kinds.astype(int)) for kinds in (counts.opening, counts.ending))
    merits = [
        alignment.evidence / root,
        alignment.own_evidence / root,
        alignment.against / root,
        alignment.worst_stretch,
        np.minimum(alignment.first_half, second_half) / root,
        second_half / root,
        (alignment.found + 0.5) / (alignment.expected + 1),
        alignment.found - alignment.expected,
        # Capped, or a difference of scripts would be a merit.
        np.minimum(counts.own_sums[AGAINST_OTHER_SIDE] / own, 1),
        np.minimum(main_language, 0.5),
        np.minimum(main_language + 0.5, 0) * np.sqrt(own),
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
        np.log(own),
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
