"""Telling from samples which corpora have their sides the wrong way round."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from preproc.errors import PreprocError
from preproc.text.cleaning.filters.content import ScriptFilter, script_bits
from preproc.text.cleaning.judge import Judge
from preproc.text.languages import known_language
from preproc.text.lines import join_lines

FEWEST_PAIRS = 20
# Most language pairs include English, and other languages in its script lack these words.
ENGLISH = r"(?i)\b(?:the|and|with|that|this|you|what|have)\b"
# Two corpora clearly agree if their sides' cosines are this much higher one way round.
CLEAR_AGREEMENT = 0.1
# The number of hash buckets for trigrams.
BUCKETS = 8191

# Each side's lines.
Sample = Sequence[Sequence[str]]


def swapped(samples: Sequence[Sample], languages: Sequence[str]) -> dict[int, int | None]:
    """Map the index of each sample whose sides are swapped to None.

    Where neither script nor English tells, the samples' trigrams are compared, and the majority is
    right. In a tie, each sample that contradicts the first is mapped to that one's index.
    """
    places = [at for at, sample in enumerate(samples) if len(sample[0]) >= FEWEST_PAIRS]
    known = np.array([_way_round(samples[at], languages) for at in places])
    if not known.all() and len(places) > 1:
        contrasts = np.array([np.subtract(*map(_profile, samples[at])) for at in places])
        agreement = np.einsum("ik,jk->ij", contrasts, contrasts)
        votes = np.sign(agreement) * (abs(agreement) > 2 * CLEAR_AGREEMENT)
        if not known.any() and votes[0].sum() == 0:
            return {at: places[0] for at, vote in zip(places, votes[0], strict=True) if vote < 0}
        known = np.where(known, known, (votes * (known if known.any() else 1)).sum(axis=1))
    return {at: None for at, way in zip(places, known, strict=True) if way < 0}


def _way_round(sample: Sample, languages: Sequence[str]) -> int:
    """1 if the sides are as named, -1 if they are swapped, and 0 if the languages do not tell."""
    right, wrong = (_fitting_pairs(sides, languages) for sides in (sample, sample[::-1]))
    if max(right, wrong) < max(3 * min(right, wrong), 0.1 * len(sample[0])):
        return 0
    return 1 if right > wrong else -1


def _fitting_pairs(sample: Sample, languages: Sequence[str]) -> int:
    """How many pairs fit the languages, by their scripts or else by common English words."""
    codes = [*map(known_language, languages)]
    try:
        source, target = map(script_bits, languages)
    except PreprocError:
        source = target = 1
    if not source & target:
        judge = Judge("check", [ScriptFilter(languages, min_script=0.5, max_repeats=0)])
        return judge.load()([*map(join_lines, sample)]).verdicts.count(0)
    if codes.count("en") == 1:
        return sum(bool(re.search(ENGLISH, line)) for line in sample[codes.index("en")])
    return 0


def _profile(lines: Sequence[str]) -> NDArray[np.float64]:
    """A unit vector for the text: the square roots of the shares of its byte trigrams."""
    text = np.frombuffer(" ".join([*lines, "   "]).lower().encode(), np.uint8).astype(int)
    counts = np.bincount((text[:-2] << 16 | text[1:-1] << 8 | text[2:]) % BUCKETS, None, BUCKETS)
    return np.sqrt(counts / counts.sum())
