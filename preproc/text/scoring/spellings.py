"""Telling a side's minority spellings from foreign languages.

Both are *strays*: lines whose trigrams are unusual for their side.
Serbian in Latin letters has the words of Serbian in Cyrillic, while French lacks those of German.
So strays whose words sound like the usual lines' words for the same things are another spelling.
One line has too few words to tell, and is judged with the strays whose trigrams it shares.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from preproc.text.cleaning._tokens import TokenBlock
from preproc.text.scoring._lexicon import Lexicon, Pairs
from preproc.text.scoring.features import SideAlignment
from preproc.text.scoring.terms import SYLLABLE, Terms, joined, learn_cohesion, terms_of
from preproc.text.scoring.trigrams import (
    AGAINST_OTHER_SIDE,
    AGAINST_STRAYS,
    BUCKETS,
    COMMON,
    LIKELIHOOD,
    ROUNDS,
    STRAY_MARGIN,
    Floats,
    Trigrams,
    log_odds,
)

# A stray's trigrams are less likely than the median line's, by this many median deviations.
UNLIKELY = 4
# A spelling differs from the usual one by this many nats a common trigram, and a topic by less.
DISTANCE = 0.6
# An unusual topic shows on both sides. A spelling shows on its side by this many nats more.
ONE_SIDED = 0.3
# A single line must favour a minority spelling by this many nats a trigram.
LINE_MARGIN = 0.15
# The share of the usual lines' support by sound that a spelling needs. Another spelling has about
# two thirds, another language a tenth, and a close relative up to a third.
LEAST_SUPPORT = 0.35
# How many groups of strays with shared trigrams are looked at, and the lines that a group needs.
MOST_GROUPS, FEWEST_LINES = 3, 5
# A line is compared with a group without the lines of its fold, so that it cannot vouch for itself.
FOLDS = 8
# The lexicon of sounds learns from this many usual lines, in this many rounds.
LESSONS, LESSON_ROUNDS = 2000, 3
# The Unicode categories that a sound leaves out. Zawgyi Burmese has some marks at digits' codes.
MARKS = "Mn", "Mc", "Nd"

Lines = NDArray[np.bool_]


def learn_spellings(
    pairs: Sequence[Sequence[bytes]], trigrams: Sequence[Trigrams], tables: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The log-odds of trigrams for a minority spelling, of shape (sides, 2, buckets).

    The first row is against the usual spelling, and the second against foreign text. A side with
    one spelling has zeros.
    """
    odds, texts = np.zeros((2, 2, BUCKETS), np.float32), [*zip(*pairs, strict=True)]
    for side, other in (0, 1), (1, 0):
        is_stray = _find_strays(trigrams[side], tables[side])
        strays, partners = (_Sample(trigrams[index], is_stray) for index in (side, other))
        support = cache(partial(_support_by_sound, texts[side], texts[other], is_stray))
        if spellings := [*_find_spellings(strays, partners, support)]:
            # Copies and swapped pairs are in the other side's language.
            foreign = _mixed([strays.text.counts(~np.any(spellings, axis=0)), partners.usual])
            minority = _mixed([*map(strays.text.counts, spellings)])
            odds[side] = log_odds(minority, strays.usual, COMMON), log_odds(minority, foreign)
    return odds


def in_minority_spelling(text: Trigrams, odds: NDArray[np.float32]) -> Lines:
    """Whether each line is in a minority spelling, by that side's trigram log-odds."""
    return (text.means(odds[0]) > LINE_MARGIN) & (text.means(odds[1]) > 0)


def _find_strays(text: Trigrams, table: NDArray[np.float32]) -> Lines:
    """A mask of the lines that are unlikely, or that look like strays or like the other side."""
    likelihood = table[:, LIKELIHOOD]
    fit = text.means(likelihood - likelihood[text.hashes].sum() / max(len(text.hashes), 1))
    fit -= np.median(fit)
    return (
        (fit < -UNLIKELY * np.median(abs(fit)))
        | (text.means(table[:, AGAINST_STRAYS]) < 0)
        | (text.means(table[:, AGAINST_OTHER_SIDE]) < -STRAY_MARGIN)
    )


def _mixed(parts: Sequence[Floats]) -> Floats:
    """The sum of these trigram counts, scaled so that each part weighs the same."""
    size = np.sum(parts) / len(parts)
    return np.sum([part * size / max(part.sum(), 1) for part in parts], axis=0)


class _Sample:
    """The trigrams of some lines of a side, and in `usual` the trigram counts of the rest."""

    def __init__(self, side: Trigrams, lines: Lines) -> None:
        self.text, self.usual = side.of_lines(lines), side.counts(~lines)
        self.sizes = np.diff(self.text.starts)
        # The trigrams that occur are numbered anew in each fold. One more number is for all others.
        self._hashes, numbers = np.unique(self.text.hashes, return_inverse=True)
        self._width = len(self._hashes) + 1
        numbers += self._width * np.repeat(np.arange(len(self.sizes)) % FOLDS, self.sizes)
        self._numbered = Trigrams(numbers.astype(np.uint32), self.text.starts)

    def distance(self, group: Lines, counts: Floats) -> Floats:
        """Each line's mean log-odds for the group, against a text with these counts."""
        known = counts[self._hashes]
        return self.odds(group, np.tile(np.append(known, counts.sum() - known.sum()), (FOLDS, 1)))

    def odds(self, group: Lines, theirs: Floats) -> Floats:
        """Each line's mean log-odds for the group, against `theirs`, which is like `counts`."""
        odds = map(log_odds, self.counts(group), theirs, [COMMON] * FOLDS)
        return self._numbered.means(np.concatenate([*odds]))

    def counts(self, lines: Lines) -> Floats:
        """The trigram counts of these lines, with a row for each fold that leaves that fold out."""
        numbers = self._numbered.hashes[np.repeat(lines, self.sizes)]
        counts = np.bincount(numbers, minlength=FOLDS * self._width).reshape(FOLDS, -1)
        return counts.sum(axis=0, dtype=float) - counts


def _find_spellings(
    strays: _Sample, partners: _Sample, support: Callable[[], tuple[Floats, Floats]]
) -> Iterator[Lines]:
    """Yield a mask of the strays in each minority spelling. `partners` are their other sides."""
    is_left = np.ones(len(strays.sizes), bool)
    for _ in range(MOST_GROUPS):
        group = is_left
        for margin in np.linspace(0, DISTANCE, ROUNDS):
            group = is_left & (strays.distance(group, strays.usual) > margin)
        if group.sum() < FEWEST_LINES:
            return
        # The group may hold a foreign language too, whose lines are those with little support.
        supported, expected = support()
        part = group & (supported > LEAST_SUPPORT * expected)
        for _ in range(ROUNDS):
            part = group & (strays.odds(part, strays.counts(group & ~part)) > -STRAY_MARGIN)
        is_supported = supported[part].sum() > LEAST_SUPPORT * expected[part].sum()
        if part.sum() >= FEWEST_LINES and is_supported and _is_spelling(strays, partners, part):
            yield part
        is_left = is_left & ~part


def _is_spelling(strays: _Sample, partners: _Sample, group: Lines) -> bool:
    """Whether the group is another spelling, and not an unusual topic or untranslated text."""
    from_usual, from_other_side, of_partners = (
        sample.distance(group, counts)[group].mean()
        for sample, counts in (
            (strays, strays.usual),
            (strays, partners.usual),
            (partners, partners.usual),
        )
    )
    return bool(min(from_usual, from_other_side) - of_partners > ONE_SIDED)


def _support_by_sound(
    side: Sequence[bytes], other: Sequence[bytes], is_asked: Lines
) -> tuple[Floats, Floats]:
    """The support of each masked line of `side`, and that of a usual line of the same length.

    A line's support is the evidence that its words, taken by their consonants alone, translate the
    `other` side. A lexicon learns that from the usual lines, which are the unmasked ones.
    """
    lessons = np.flatnonzero(~is_asked)[:LESSONS]
    chosen = [*lessons, *np.flatnonzero(is_asked)]
    ours, theirs = (_without_marks([lines[at] for at in chosen]) for lines in (side, other))
    sizes, sounds = np.diff(ours.starts), _as_sounds(ours, theirs)
    is_lesson = np.arange(len(chosen)) < len(lessons)
    known, asked = (
        Pairs(sounds.of_lines(part), theirs.of_lines(part)) for part in (is_lesson, ~is_lesson)
    )
    lexicon = Lexicon()
    usual = _support(lexicon.learn(known, LESSON_ROUNDS))
    support = _support(lexicon.describe(asked, np.ones(asked.count, np.uint8)))
    return support, sizes[~is_lesson] * usual.sum() / max(sizes[is_lesson].sum(), 1)


def _support(alignments: NDArray[np.float32]) -> Floats:
    """The sum of the positive evidence of each source's terms."""
    sides = SideAlignment.of(alignments)
    return (sides.evidence - sides.against)[0]


def _without_marks(lines: Sequence[bytes]) -> Terms:
    """The lines' terms without marks, in which spellings of a script like Burmese differ most."""
    text, block = b"\n".join([*lines, b""]).decode(), TokenBlock()
    marks = {ord(letter): None for letter in {*text} if unicodedata.category(letter) in MARKS}
    block.load(text.translate(marks).encode())
    terms = terms_of(block)
    return joined(terms, learn_cohesion(terms))


def _as_sounds(side: Terms, other: Terms) -> Terms:
    """The terms with their sounds as stems, without short words and any that `other` has too."""
    sounds = _sounds(side)
    is_long = (side.terms["sound"] > 0) | (side.terms["kind"] >= SYLLABLE)
    is_kept = is_long & ~np.isin(sounds, _sounds(other))
    terms = side.terms[is_kept]
    terms["stem"], terms["sound"] = sounds[is_kept].astype(np.uint32), 0
    return Terms(terms, np.append(0, is_kept.cumsum())[side.starts])


def _sounds(text: Terms) -> NDArray[np.int64]:
    """A key for each term: its line's number, then 32 bits that hash its sound or else its stem."""
    lines = np.repeat(np.arange(len(text.starts) - 1), np.diff(text.starts))
    sounds = text.terms["sound"].astype(np.uint32) * np.uint32(0x9E3779B1)
    return lines << 32 | np.where(sounds > 0, sounds, text.terms["stem"])
