"""Selecting from blocks and measuring them."""

import sys
from bisect import bisect_right

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.engine.stage import Block
from preproc.stages.survey import LONGEST, RATIO_EDGES, SurveyStage, histograms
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
    worker = SurveyStage((b"", b"")).load()
    worker.process(Block((b"a b\n\n", b"x\ny\n"), 2, 0))
    worker.process(Block((b"a " * 300 + b"\na\n", b"x\n y \n"), 2, 2))
    total = worker.summarize()
    filled = [{words: n for words, n in enumerate(side) if n} for side in total.lengths]
    assert filled == [{0: 1, 1: 1, 2: 1, LONGEST: 1}, {1: 4}]
    bins = [bisect_right(RATIO_EDGES, ratio) for ratio in (1, 2, 300)]
    assert {at: n for at, n in enumerate(total.ratios) if n} == dict.fromkeys(bins, 1)


lines = st.lists(st.sampled_from(["a", "…", " ", "\u2003", "b " * 30]), max_size=8).map("".join)


@given(st.lists(st.tuples(lines, lines), min_size=1), st.integers(1, 2))
def test_the_engines_measure_alike(rows, sides):
    texts = [join_lines(row[side] for row in rows) for side in range(sides)]
    assert histograms(texts) == by_reference(histograms)(texts)


def test_words_end_at_exactly_pythons_whitespace():
    points = [c for c in range(sys.maxunicode + 1) if c != 10 and not 0xD800 <= c < 0xE000]
    for spaces in True, False:
        lines = [f"a{chr(point)}b" for point in points if chr(point).isspace() == spaces]
        assert histograms([join_lines(lines)])[0][0][1 + spaces] == len(lines)
