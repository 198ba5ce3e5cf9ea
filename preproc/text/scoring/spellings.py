"""Telling a side's minority spellings from foreign languages.

Both are *strays*: lines whose trigrams are unusual for their side.
Serbian in Latin letters has the words of Serbian in Cyrillic, while French lacks those of German.
So strays whose words sound like the usual lines' words for the same things are another spelling.
One line has too few words to tell, and is judged with the strays whose trigrams it shares.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from preproc.text.scoring.sounds import support_by_sound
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
        support = cache(partial(support_by_sound, texts[side], texts[other], is_stray))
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
    """The trigrams of some lines of a side, with the counts of its other, `usual` lines."""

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
        """Each line's mean log-odds for the group, against other `counts` by fold."""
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
