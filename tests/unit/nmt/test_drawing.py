"""How often an epoch has each line of a mixture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from preproc.dataset.mixture import Direction, MixturePart, draws_of
from preproc.nmt.data.batches import draw_rows


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 70)), min_size=1, max_size=3))
def test_each_epoch_has_its_draws_and_no_line_gets_ahead_of_another(corpora):
    lines, draws = zip(*corpora, strict=True)
    seen = np.zeros(sum(lines), int)
    for epoch in range(1, 5):
        rows = draw_rows(lines, draws, seed=1, epoch=epoch)
        seen += np.bincount(rows, minlength=len(seen))
        for own, count in zip(np.split(seen, np.cumsum(lines)[:-1]), draws, strict=True):
            assert own.sum() == epoch * count and own.max() - own.min() <= 1


def test_the_seed_decides_the_draw():
    first, again, other = (draw_rows([100], [30], seed=seed, epoch=2) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("temperature", "wanted"),
    [(1, [1200, 300, 50, 0]), (2, [1000, 250, 125, 0]), (1e6, [667, 167, 250, 0])],
)
def test_the_temperature_evens_out_directions_and_weights_multiply(temperature, wanted):
    parts = [
        MixturePart(
            direction=Direction("en", target), corpus="", start=0, lines=lines, weight=weight
        )
        for target, lines, weight in [
            ("de", 600, 2),
            ("de", 300, 1),
            ("ru", 100, 0.5),
            ("fr", 0, 1),
        ]
    ]
    assert draws_of(parts, temperature) == wanted
