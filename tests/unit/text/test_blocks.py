"""Selecting from blocks and measuring them."""

import sys
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.text.cleaning.checks.lengths import LONGEST, RATIO_EDGES, Lengths, measure
from preproc.text.lines import join_lines
from preproc.text.selection import select_lines
from tests.engines import both_engines, by_reference


@both_engines
def test_lines_are_selected_by_their_marks():
    text = b"a\n\nb\rc\nd\n"
    assert select_lines(memoryview(text), b"\1\1\1\0", 1) == b"a\n\nb\rc\n"
    assert select_lines(text, b"\1\1\1\0", 2) == b""
    for marks in b"\0" * 3, b"\0" * 5:
        with pytest.raises(ValueError):
            select_lines(text, marks, 0)


@both_engines
def test_histograms_add_up():
    total = Lengths.empty(2)
    total.add(measure([b"a b\n\n", b"x\ny\n"]))
    total.add(measure([b"a " * 300 + b"\na\n", b"x\n y \n"]))
    filled = [{words: n for words, n in enumerate(side) if n} for side in total.histograms]
    assert filled == [{0: 1, 1: 1, 2: 1, LONGEST: 1}, {1: 4}]
    bins = [bisect_right(RATIO_EDGES, ratio) for ratio in (1, 2, 300)]
    assert {at: n for at, n in enumerate(total.ratios) if n} == dict.fromkeys(bins, 1)


lines = st.lists(st.sampled_from(["a", "…", " ", "\u2003", "b " * 30]), max_size=8).map("".join)


@given(st.lists(st.tuples(lines, lines), min_size=1), st.integers(1, 2))
def test_the_engines_measure_alike(rows, sides):
    texts = [join_lines(row[side] for row in rows) for side in range(sides)]
    assert measure(texts) == by_reference(measure)(texts)


def test_words_end_at_exactly_pythons_whitespace():
    points = [c for c in range(sys.maxunicode + 1) if c != 10 and not 0xD800 <= c < 0xE000]
    for spaces in True, False:
        lines = [f"a{chr(point)}b" for point in points if chr(point).isspace() == spaces]
        assert measure([join_lines(lines)]).histograms[0][1 + spaces] == len(lines)
