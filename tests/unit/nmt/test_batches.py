import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from preproc.dataset.streams import SOURCE, TARGET
from preproc.nmt.data.batches import Corpus, cut, plan_epoch
from preproc.nmt.evaluation.likelihood import measure
from preproc.nmt.memory import Splitter
from preproc.nmt.models.base import decoder_input
from tests.unit.nmt.plain import logits_of


@given(st.lists(st.integers(1, 60), max_size=60), st.integers(1, 200))
def test_batches_hold_every_row_once_and_are_as_full_as_the_budget_allows(sizes, budget):
    sizes = np.array(sizes, np.int32)
    batches = cut(np.arange(len(sizes)), sizes, budget)

    assert sorted(row for batch in batches for row in batch) == list(range(len(sizes)))
    assert all(len(batch) == 1 or len(batch) * sizes[batch].max() <= budget for batch in batches)
    for number, batch in enumerate(batches[:-1]):
        assert (len(batch) + 1) * sizes[batches[number + 1][0]] > budget


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    sizes = np.random.default_rng(0).integers(1, 30, 500)

    def order(seed, epoch):
        return [row for (batch,) in plan_epoch(sizes, 200, seed=seed, epoch=epoch) for row in batch]

    assert order(1, 1) == order(1, 1)
    assert len({tuple(order(*key)) for key in [(1, 1), (1, 2), (2, 1)]}) == 3
    assert sorted(order(1, 2)) == list(range(500))


def test_the_decoder_reads_the_target_one_place_late(make_model):
    batch = make_model(None).batch(Corpus.of({TARGET: [[5, 6, 2], [7, 2]]}), np.arange(2))
    assert batch[TARGET].tolist() == [[5, 6, 2], [7, 2, 1]]
    assert batch[decoder_input(TARGET)].tolist() == [[2, 5, 6], [2, 7, 2]]


def test_nll_is_weighted_by_tokens_and_independent_of_batching(make_model, make_corpus):
    model, corpus = make_model(dropout=0.5), make_corpus()
    total = 0.0
    for source, target in zip(corpus.streams[SOURCE], corpus.streams[TARGET], strict=True):
        logits = logits_of(model, torch.tensor([source]), torch.tensor([target]))[0]
        total += torch.nn.functional.cross_entropy(logits, torch.tensor(target), reduction="sum")
    expected = total.item() / sum(map(len, corpus.streams[TARGET]))

    for budget in (1, 50, 10_000):
        found = measure(model, corpus, np.arange(len(corpus)), Splitter(budget))
        assert found.nll == pytest.approx(expected, rel=1e-6)
