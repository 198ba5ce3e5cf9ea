from fractions import Fraction
from itertools import chain, combinations

import numpy as np
import pytest

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.analysis import heatmaps
from preproc.nmt.analysis.attention import (
    STATISTICS,
    Moments,
    bin_sentences,
    off_diagonal_share,
    row_statistics,
    visit_maps,
)
from preproc.nmt.analysis.drawing import legible, save
from preproc.nmt.memory import Splitter

ROWS = np.array([[1, 0, 0, 0], [0.1, 0.2, 0.3, 0.4], [0.7, 0.1, 0.1, 0.1]])


def test_row_statistics_by_hand():
    found = {name: values.tolist() for name, values in row_statistics(ROWS).items()}
    assert found == {
        "entropy": pytest.approx([0, 1.27985, 0.94045], abs=1e-5),
        "argmax_probability": [1, 0.4, 0.7],
        "argmax_distance": [0, 2, -2],
        "abs_argmax_distance": [0, 2, 2],
    }


def test_the_first_of_equal_maxima_counts():
    tied = np.array([[0.2, 0.4, 0.4], [0.5, 0, 0.5]])
    assert row_statistics(tied)["argmax_distance"].tolist() == [1, -1]


def test_moments_weigh_queries_and_keep_heads_apart():
    moments = Moments()
    moments.add(np.array([[0.0, 2, -2], [1, 1, 1]]))
    moments.add(np.array([[4.0], [1]]))
    assert moments.count == 4
    assert moments.mean.tolist() == pytest.approx([1, 1])
    assert moments.variance.tolist() == pytest.approx([5, 0])


@pytest.mark.parametrize(
    ("argmaxes", "keys", "threshold", "share"),
    [
        ([0, 3, 0, 2], 4, 2, Fraction(2, 4)),
        ([0, 3, 0, 2], 4, 1, Fraction(3, 4)),
        ([0, 3, 0, 2], 4, 3, Fraction(0)),
        # The source is twice as long, so the diagonal is 0, 2, 4.
        ([1, 4, 2], 6, 2, Fraction(2, 3)),
        # 0, 0.5, 1 and 1.5 round to 0, 0, 1 and 2.
        ([0, 0, 1, 1], 2, 1, Fraction(1, 4)),
    ],
)
def test_off_diagonal_share_by_hand(argmaxes, keys, threshold, share):
    assert off_diagonal_share(np.eye(keys)[argmaxes], threshold) == share


def test_bins_hold_their_lower_bound_and_the_last_holds_1():
    shares = {5: Fraction(1), 1: Fraction(0), 2: Fraction(19, 100), 3: Fraction(3, 5)}
    assert bin_sentences(shares, 5) == [[1, 2], [], [], [3], [5]]


def test_maps_have_no_padding_and_do_not_depend_on_the_batch(make_model, make_corpus):
    model, corpus = make_model(encoder_layers=3).double(), make_corpus(32)
    alone, together = {}, {}
    visit_maps(model, corpus, Splitter(1), alone.__setitem__)
    visit_maps(model, corpus, Splitter(10_000), together.__setitem__)

    for row in range(32):
        source, target = (len(corpus.streams[it][row]) for it in (SOURCE, TARGET))
        assert {kind: weights.shape for kind, weights in together[row].items()} == {
            "encoder": (3, 2, source, source),
            "decoder": (2, 2, target, target),
            "cross": (2, 2, target, source),
        }
        assert not np.triu(together[row]["decoder"], 1).any()
        for kind, weights in together[row].items():
            np.testing.assert_allclose(weights.sum(-1), 1)
            np.testing.assert_allclose(weights, alone[row][kind], atol=1e-12)


@pytest.mark.filterwarnings("error")
def test_heat_map_labels_lie_on_their_rows_and_are_drawn_as_written(tmp_path):
    queries, keys = ["$", "$\\frac$", "мир"], ["a_b", "λόγος", "日本の", "ไทย"]
    weights = np.zeros((2, 3, 3, 4))
    weights[1, 2, 2, 1] = 0.5
    figure = heatmaps.heat_map(weights, queries, keys, "title")
    save(figure, tmp_path / "map.png")

    axes = figure.axes[0]
    ((row, column),) = np.argwhere(axes.images[0].get_array() == 0.5)
    rows = {label.get_position()[1]: label.get_text() for label in axes.get_yticklabels()}
    columns = {label.get_position()[0]: label.get_text() for label in axes.get_xticklabels()}
    assert (row, rows[row], column, columns[column]) == (6, "мир", 11, "λόγος")
    assert list(rows.values()) == queries * 2
    assert axes.images[0].get_clim() == (0, 1)


def overlapping(figure, labels):
    figure.draw_without_rendering()
    boxes = [(label.get_text(), label.get_window_extent()) for label in labels if label.get_text()]
    assert boxes
    return [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]


@pytest.mark.parametrize(("layers", "heads"), [(1, 1), (2, 4), (12, 1)])
def test_no_labels_overlap(layers, heads):
    group = dict.fromkeys(STATISTICS, Moments(1, np.full((layers, heads), -12.0)))
    figure = heatmaps.summary({"decoder, translation": group, "cross, translation": group})
    labels = [[axes.title, axes.yaxis.label, *axes.texts] for axes in figure.axes]
    assert not overlapping(figure, chain(*labels))

    figure = heatmaps.heat_map(np.ones((layers, heads, 2, 2)), "ab", "ab", "title")
    assert not overlapping(figure, figure.axes[0].texts)


def test_a_character_that_the_main_font_lacks_is_taken_from_another():
    # Matplotlib's own STIX fonts have this one.
    labels, families = legible(["の"])
    assert labels == ["の"] and len(families) == 2


def test_a_character_without_a_font_is_spelled_out():
    assert legible(["a\U0010fffdb", "\x01"])[0] == ["a[10FFFD]b", "[0001]"]
