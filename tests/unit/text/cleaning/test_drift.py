import random

import numpy as np
import pytest

from preproc.text.cleaning.checks.drift import Drift, DriftFinder, describe_drifts, size_codes
from preproc.text.cleaning.checks.sides import swapped
from tests.corpora import MORE_NEWS, NEWS, labelled_pairs, multi30k, news


def drifts(source, target, piece=10**9):
    finder = DriftFinder()
    sizes = size_codes(
        np.array([[len(line.encode()) for line in side] for side in (source, target)])
    )
    for start in range(0, len(source), piece):
        finder.add(sizes[:, start : start + piece])
    return finder.finish()


def notable(source, target):
    return [drift for drift, _ in describe_drifts(drifts(source, target), "ab", str)]


@pytest.mark.parametrize("language", NEWS + MORE_NEWS)
@pytest.mark.parametrize("shift", [-1, 3])
def test_sizes_alone_find_a_shift_in_any_script(data, language, shift):
    english, lines = news(data, "en"), news(data, language)
    moved = lines[:1400] + [lines[(at - shift) % len(lines)] for at in range(1400, len(lines))]
    *_, last = notable(english, moved)
    assert abs(last.start - 1400) <= 8 and last.end > 1980 and last.shift == shift
    # NTREX's Arabic has a stretch that is truly out of step.
    assert len(notable(english, lines)) <= (language == "ar")


def test_the_pieces_do_not_matter(data):
    english, german = multi30k(data, "en"), multi30k(data, "de")
    german = german[:9000] + german[9001:20000] + german[19999:]
    (found,) = drifts(english, german)
    assert abs(found.start - 9000) < 10 and abs(found.end - 20000) < 10
    assert drifts(english, german, 777) == [found]


def test_a_corpus_that_is_all_shifted_or_shuffled(data):
    english, german = news(data, "en"), news(data, "de")
    assert notable(english[1:], german[:-1]) == [Drift(0, 1996, 1)]
    (found,) = notable(english, random.Random(1).sample(german, len(german)))
    assert found.shift is None and found.end - found.start > 1950


def test_unrelated_pairs_are_given_no_shift(data):
    english, german = multi30k(data, "en"), multi30k(data, "de")
    for start in range(0, 12_000, 1500):
        target = german[start : start + 1000] + german[start + 9000 : start + 9500]
        (found,) = notable(english[start : start + 1500], target)
        assert found.shift is None and found.start > 950 and found.end - found.start > 250


def test_noisy_sorted_and_tiny_corpora_are_in_step(data):
    for _, rows in labelled_pairs(data):
        for ordered in rows, sorted(rows, key=lambda row: len(row[1])), rows[:1], []:
            assert not notable([row[1] for row in ordered], [row[2] for row in ordered])


@pytest.mark.parametrize(
    ("languages", "corpora"),
    [(("en", "de"), 1), (("th", "ru"), 1), (("en", "zh"), 1), (("de", "fr"), 3), (("zh", "ja"), 3)],
)
def test_swapped_sides(data, languages, corpora):
    sides = [news(data, language) for language in languages]
    samples = [[side[at * 300 : at * 300 + 300] for side in sides] for at in range(corpora)]
    assert swapped(samples, languages) == {}
    assert swapped([*samples[:-1], samples[-1][::-1]], languages) == {corpora - 1: None}
    if corpora > 1:
        assert swapped([samples[0], samples[1][::-1]], languages) == {1: 0}
