import asyncio
import itertools
import math
import threading
from collections import Counter

import pytest
import torch

from preproc.dataset.streams import SOURCE
from preproc.errors import PreprocError
from preproc.nmt.inference.continuation import RequestBatcher
from preproc.nmt.inference.decoder import Decoder
from preproc.nmt.search.requests import Request, Search
from preproc.nmt.search.stepwise import Frontier, beam_search, top
from tests.unit.nmt.plain import BOS, EOS, PAD, logits_of, pad, stepper_of

BANNED = [BOS, PAD]


@pytest.fixture(params=["translation", "language"])
def setting(request, make_model, make_corpus):
    """A random model whose outputs vary in length, and tasks of different lengths for it."""
    translates = request.param == "translation"
    model = make_model(24 if translates else None, tie_embeddings=False).requires_grad_(False)
    model.output_weight[EOS] *= 2
    lines = enumerate(make_corpus(12, 8).streams[SOURCE])
    if translates:
        return model, [Request(line, {SOURCE: ids}, (), 12) for line, ids in lines]
    return model, [Request(line, {}, ids[1:-1], 12) for line, ids in lines]


def sources_of(tasks):
    return pad([it.streams[SOURCE] for it in tasks], "cpu") if tasks[0].streams else None


def log_probabilities(model, task, ids):
    """Of each next token, with no cache and no batch."""
    logits = logits_of(model, sources_of([task]), torch.tensor([[*task.prompt, *ids, EOS]]))
    return logits[0, len(task.prompt) :].log_softmax(1)


def score(model, task, ids, penalty=1.0):
    chosen = log_probabilities(model, task, ids)[range(len(ids) + 1), [*ids, EOS]]
    return chosen.sum().item() / (len(ids) + 1) ** penalty


def uncached_greedy(model, task):
    ids = []
    while len(ids) < task.max_length:
        scores = log_probabilities(model, task, ids)[-1]
        scores[BANNED if ids or task.prompt else [*BANNED, EOS]] = -math.inf
        if scores.argmax() == EOS:
            break
        ids.append(int(scores.argmax()))
    return ids


def test_beam_1_equals_greedy_equals_uncached_greedy(setting):
    model, tasks = setting
    expected = [uncached_greedy(model, task) for task in tasks]
    assert len(set(map(len, expected))) > 1

    greedy = Decoder(model, BANNED).decode(tasks, Search(top_k=1))
    frontier = Frontier(stepper_of(model, sources_of(tasks)), tasks, torch.tensor(BANNED))
    beam = dict(beam_search(frontier, Search(beam=1)))
    assert [best.ids for (best,) in greedy] == expected
    assert [beam[task][0].ids for task in tasks] == expected


@pytest.mark.parametrize("search", [Search(nbest=5), Search(top_k=5, nbest=3, temperature=2)])
def test_batch_size_changes_nothing_and_scores_are_the_uncached_ones(setting, search):
    model, tasks = setting
    alone, together = (Decoder(model, BANNED, size).decode(tasks, search) for size in (1, 10_000))
    assert [[c.ids for c in found] for found in alone] == [[c.ids for c in f] for f in together]
    for task, found in zip(tasks, together, strict=True):
        scores = [candidate.score for candidate in found]
        assert len(scores) == search.nbest
        assert scores == sorted(scores, reverse=True)
        assert scores == pytest.approx([score(model, task, c.ids) for c in found], abs=1e-5)


@pytest.mark.parametrize("penalty", [0.0, 1.0, 2.0])
def test_a_beam_that_holds_everything_finds_the_best(make_model, penalty):
    model, task = make_model(6, 6), Request(0, {SOURCE: [4, 5, EOS]}, (), 3)
    every = [list(ids) for n in (1, 2, 3) for ids in itertools.product([3, 4, 5], repeat=n)]
    every.sort(key=lambda ids: -score(model, task, ids, penalty))
    search = Search(beam=40, nbest=10, length_penalty=penalty)
    assert [c.ids for c in Decoder(model, BANNED).decode([task], search)[0]] == every[:10]


def test_samples_follow_the_top_k_distribution_at_the_temperature(make_model):
    model = make_model(None, tie_embeddings=False)
    tasks = [Request(line, {}, [5], 1) for line in range(3000)]
    found = Decoder(model, BANNED).decode(tasks, Search(top_k=3, temperature=0.4))
    counts = Counter([*best.ids, EOS][0] for (best,) in found)

    scores, tokens = log_probabilities(model, tasks[0], [])[0, EOS:].topk(3)
    expected = dict(zip((tokens + EOS).tolist(), (scores / 0.4).softmax(0).tolist(), strict=True))
    assert {token: n / 3000 for token, n in counts.items()} == pytest.approx(expected, abs=0.03)


def test_the_seed_decides_the_samples(setting):
    model, tasks = setting
    one, again, other = (
        Decoder(model, BANNED).decode(tasks, Search(top_k=8, seed=seed)) for seed in (1, 1, 2)
    )
    assert one == again != other


@pytest.mark.parametrize("length", [5, 999, 1000, 9712])
def test_top_equals_torchs(length):
    values = torch.randn(7, length, generator=torch.Generator().manual_seed(length))
    # All of the best in one column is the hard case.
    values[0, :: max(1, length // 16)] += 10
    torch.testing.assert_close(tuple(top(values, 6)), tuple(values.topk(min(6, length))))


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"beam": 0}, "at least 1"),
        ({"beam": 2, "nbest": 3}, "cannot give"),
        ({"beam": 2, "top_k": 3}, "exclude"),
        ({"temperature": 0.5}, "needs top-k"),
        ({"top_k": 3, "temperature": math.nan}, "above 0"),
        ({"seed": -1}, "negative"),
    ],
)
def test_contradictory_options_are_refused(options, problem):
    with pytest.raises(PreprocError, match=problem):
        Search(**options)


class Watched:
    """A model that never ends a sentence early, and can be held at its third step."""

    def __init__(self, model):
        self.rows, self.arrived, self.released = [], threading.Event(), threading.Event()
        self.batcher = RequestBatcher(Decoder(model, BANNED))
        model.requires_grad_(False).output_weight[EOS] = 0
        model.decoder.register_forward_hook(self._on_step)

    def _on_step(self, module, inputs, states):
        self.rows.append(len(states))
        if len(self.rows) == 3:
            self.arrived.set()
            assert self.released.wait(30)

    def request(self, length):
        task = Request(0, {}, [5], length)
        return asyncio.create_task(self.batcher.decode(task, Search(top_k=1)))


def test_requests_share_a_batch_finish_early_and_can_be_cancelled(make_model):
    watched = Watched(make_model(None))

    async def scenario():
        short, long, dropped, never_started = map(watched.request, (1, 5, 50, 50))
        await asyncio.sleep(0)
        never_started.cancel()
        assert len((await short)[0].ids) == 1
        await asyncio.to_thread(watched.arrived.wait, 30)
        assert not long.done()
        dropped.cancel()
        await asyncio.sleep(0)
        watched.released.set()
        assert len((await long)[0].ids) == 5
        assert dropped.cancelled()

    asyncio.run(scenario())
    assert watched.rows == [3, 3, 2, 1, 1, 1]


def test_a_failed_batch_fails_its_requests_and_not_the_next(make_model):
    batcher = RequestBatcher(Decoder(make_model(None), BANNED))

    async def scenario():
        with pytest.raises(IndexError):
            await batcher.decode(Request(0, {}, [999], 3), Search(beam=1))
        return await batcher.decode(Request(0, {}, [5], 3), Search(beam=1))

    assert len(asyncio.run(scenario())) == 1
