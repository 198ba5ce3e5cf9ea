"""What an update costs a GPU, as far as a CPU can count it, and what ranks make of it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import distributed
from torch.utils._python_dispatch import TorchDispatchMode

from preproc.dataset.streams import TARGET
from preproc.errors import PreprocError
from preproc.nmt.data.batches import Corpus, cut, plan_epoch
from preproc.nmt.memory import Splitter, choose_device
from preproc.nmt.models.interface import TOKEN
from preproc.nmt.modules import loss
from preproc.nmt.modules.dropout import Noise
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.store.checkpoints import TrainState
from preproc.nmt.training.fine_tuning import Freezer
from preproc.nmt.training.gradients import Accumulator, Update, choose_precision
from preproc.nmt.training.ranks import Ranks, reason_of
from preproc.nmt.training.sinks import Sinks
from preproc.nmt.training.updates import Updater
from preproc.recipe.load import load_recipe
from tests.recipes import CONFIGS


def share_with_an_extra_pass(settings, sizes, count):
    budget, batches = settings.batching
    plan = plan_epoch(sizes, budget, seed=1, epoch=1, count=batches)

    def passes(update, index):
        own = Ranks(index, count).share_batches(update)
        return sum(len(cut(rows, sizes, settings.batch_tokens)) for rows in own)

    planned = settings.update_tokens // settings.batch_tokens // count
    return np.mean([max(passes(it, at) for at in range(count)) > planned for it in plan])


@pytest.mark.parametrize("count", [1, 8])
def test_the_wmt_recipes_updates_have_no_extra_pass(count):
    settings = load_recipe(CONFIGS / "wmt14-en-de.toml").train
    sizes = np.random.default_rng(0).lognormal(3.3, 0.55, 100_000).astype(int).clip(2, 250)
    assert share_with_an_extra_pass(settings, sizes, count) == 0
    cut_afterwards = msgspec.structs.replace(settings, whole_batches=False)
    assert share_with_an_extra_pass(cut_afterwards, sizes, 8) > 0.5


@given(st.lists(st.integers(1, 9), min_size=1, max_size=20), st.integers(1, 9))
def test_the_ranks_share_every_row_once_and_as_evenly_as_batches_allow(lengths, count):
    batches = np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1])
    shares = [Ranks(index, count).share_batches(batches) for index in range(count)]
    assert sorted(row for share in shares for rows in share for row in rows) == [
        *range(sum(lengths))
    ]
    assert max(map(len, shares)) == -(-len(batches) // count)


@pytest.mark.parametrize(
    ("batch", "update", "batching"),
    [(400, None, (400, 1)), (400, 100, (100, 1)), (400, 1000, (333, 3))],
)
def test_an_update_keeps_to_both_limits(batch, update, batching):
    settings = TrainingSettings(batch_tokens=batch, update_tokens=update, whole_batches=True)
    assert settings.batching == batching


class Kernels(TorchDispatchMode):
    """Counts the operators that compute or copy."""

    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += not operator.is_view and "_unsafe_view" not in operator.name()
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("attention", [0.0, 0.1])
def test_dropout_takes_no_more_kernels_than_torchs(make_model, make_corpus, attention):
    def kernels(work):
        with Kernels() as counter:
            work().sum().backward()
        return counter.count

    def of_a_batch(**rates):
        model, rows = make_model(**rates), np.arange(20)
        batch = model.batch(make_corpus(), rows, Noise.draw(model.settings, 1, 1, model.device))
        return kernels(lambda: model(batch)[TOKEN].states)

    # The fused operator that `functional.dropout` is on a GPU.
    first, second = (torch.ones(4, requires_grad=True) for _ in range(2))
    at_a_place = kernels(lambda: torch.native_dropout(first * 2, 0.1, True)[0])
    at_a_place -= kernels(lambda: second * 2)
    places = 2 + 2 * 2 + 2 * 3 + (2 + 2 * 2) * bool(attention)
    added = of_a_batch(dropout=0.1, attention_dropout=attention) - of_a_batch()
    assert 0 < added <= places * at_a_place


def test_a_batch_never_waits_for_the_device(make_model, make_corpus, architecture):
    """The meta device has no values, so whatever reads one fails."""
    model = make_model(architecture=architecture, dropout=0.1, attention_dropout=0.1).to("meta")
    accumulator = Accumulator(model, TrainingSettings(), Splitter(999), Ranks())
    done = accumulator._backward(Update(1, make_corpus(), []), np.arange(20))
    assert done.sums[TOKEN].total.is_meta
    assert all(parameter.grad.is_meta for parameter in model.parameters())


def test_the_next_updates_first_batch_is_loaded_ahead_and_only_once(make_model, make_corpus):
    read, whole = [], make_corpus()

    class Watched:
        def __getitem__(self, row):
            read.append(row)
            return whole.streams[TARGET][row]

    corpus, model = (
        Corpus(whole.streams | {TARGET: Watched()}, whole.sizes),
        make_model(dropout=0.3),
    )
    first, second = Update(1, corpus, [np.arange(5)]), Update(2, corpus, [np.arange(5, 9)])
    accumulator = Accumulator(model, TrainingSettings(), Splitter(999), Ranks())
    accumulator.accumulate(first, upcoming=second)
    assert sorted(read) == [*range(9)]
    ahead = accumulator.accumulate(second)
    assert len(read) == 9
    assert ahead == Accumulator(model, TrainingSettings(), Splitter(999), Ranks()).accumulate(
        second
    )


@pytest.mark.parametrize(
    ("precision", "tf32"), [("float32", False), ("tf32", True), ("bfloat16", True)]
)
def test_cudas_kernels_are_chosen_for_the_passes_alone(make_model, make_corpus, precision, tf32):
    def flags():
        cuda = torch.backends.cuda
        uses_tf32 = (
            cuda.matmul.allow_tf32
            if torch.__version__ < "2.9"
            else cuda.matmul.fp32_precision == "tf32"
        )
        return uses_tf32, cuda.cudnn_sdp_enabled()

    model, before, seen = make_model(), flags(), []
    model.register_forward_pre_hook(lambda *_: seen.append(flags()))
    model.embedding.weight.register_hook(lambda _: seen.append(flags()))
    accumulator = Accumulator(model, TrainingSettings(precision=precision), Splitter(999), Ranks())
    accumulator.accumulate(Update(1, make_corpus(), [np.arange(4)]))
    assert seen == [(tf32, False)] * 2 and flags() == before


@pytest.mark.parametrize(
    ("generation", "chosen"), [(6, "float32"), (7, "float16"), (9, "bfloat16")]
)
def test_auto_takes_what_the_tensor_cores_do(monkeypatch, generation, chosen):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (generation, 0))
    assert choose_precision("auto", torch.device("cuda")) == chosen
    assert choose_precision("auto", torch.device("cpu")) == "float32"


def test_mps_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    assert (choose_device(None).type, choose_device("mps").type) == ("cpu", "mps")


def test_an_overflow_in_float16_lowers_the_scale_and_loses_no_update(make_model, make_corpus):
    def gradient(precision, state):
        model = make_model()
        accumulator = Accumulator(
            model, TrainingSettings(precision=precision), Splitter(999), Ranks()
        )
        updater = Updater(accumulator, Freezer(model, (), {}), Sinks())
        updater.update(Update(1, make_corpus(), [np.arange(20)]), None, 0.01, state)
        return torch.cat([it["exp_avg"].flatten() for it in updater.optimizer.state.values()])

    state = TrainState(step=1, loss_scale=2.0**22)
    got, wanted = gradient("float16", state), gradient("float32", TrainState(step=1))
    assert (got - wanted).norm() < 0.02 * wanted.norm()
    assert state.skipped == 0 and 1 < state.loss_scale < 2**16
    state.step, state.loss_scale = 1000, 4.0
    gradient("float16", state)
    assert state.loss_scale == 8


def test_a_frequent_tokens_gradient_survives_bfloat16():
    """Its probabilities and its one-hot targets nearly cancel over the rows."""
    torch.manual_seed(0)
    states = torch.randn(4000, 16) / 8 + 1
    weight = torch.zeros(8, 16, requires_grad=True)
    targets = torch.arange(4000) % 8
    exact, _ = loss.cross_entropy(states, weight, targets, 0.0)
    with torch.autocast("cpu"):
        mixed, _ = loss.cross_entropy(states, weight, targets, 0.0)
    got, wanted = (torch.autograd.grad(total, weight)[0] for total in (mixed, exact))
    assert (got - wanted).norm() < 0.05 * wanted.norm()


@pytest.fixture
def on_two_ranks(monkeypatch):
    """Real gloo groups, in threads."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def run(work, seconds=60):
        store, done = distributed.HashStore(), threading.Barrier(2)

        def rank(index):
            group = distributed.ProcessGroupGloo(store, index, 2, timedelta(seconds=seconds))
            try:
                return work(Ranks(index, 2, group, group))
            finally:
                done.wait()

        with ThreadPoolExecutor(2) as pool:
            return [*pool.map(rank, range(2))]

    return run


def flat_gradient(model):
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


@pytest.mark.parametrize("failure", [None, "batch", "pair"])
def test_the_sum_overlaps_the_backward_pass_and_survives_a_shortage_in_it(
    make_model, make_corpus, architecture, on_two_ranks, monkeypatch, failure
):
    corpus, rows = make_corpus(), np.arange(20)
    longest = corpus.sizes.argmax()
    corpus.sizes[longest] += 1
    others = rows[rows != longest]
    # Rank 1's last batch is the longest pair alone.
    batches = [others[:7], others[7:13], others[13:], rows[[longest]]]
    batches = batches if failure == "pair" else np.split(rows, 4)
    models = [make_model(architecture=architecture, dropout=0.2) for _ in range(3)]
    sent, sent_in_time = [0, 0], [0, 0]
    start_sum = Ranks.start_sum

    def counting(ranks, tensor):
        sent[ranks.index] += 1
        return start_sum(ranks, tensor)

    monkeypatch.setattr(Ranks, "start_sum", counting)

    def work(ranks):
        model, passes = models[ranks.index], []

        def in_the_backward_pass(_):
            passes.append(1)
            sent_in_time[ranks.index] = max(sent_in_time[ranks.index], sent[ranks.index])
            if failure and ranks.index == 1 and len(passes) == 2:
                assert sent[1] > 0
                torch.empty(1 << 60, dtype=torch.uint8)

        model.embedding.weight.register_hook(in_the_backward_pass)
        accumulator = Accumulator(model, TrainingSettings(), Splitter(999), ranks)
        return accumulator.accumulate(Update(1, corpus, batches))

    first, second = on_two_ranks(work)
    kept = others if failure == "pair" else rows
    alone = Accumulator(models[2], TrainingSettings(), Splitter(999), Ranks())
    wanted = alone.accumulate(Update(1, corpus, [kept])).likelihood
    assert first == second and first.likelihood.figures == pytest.approx(wanted.figures)
    assert min(sent_in_time) >= 2 and sent[0] == sent[1]
    assert torch.equal(flat_gradient(models[0]), flat_gradient(models[1]))
    torch.testing.assert_close(
        flat_gradient(models[0]), flat_gradient(models[2]), atol=1e-6, rtol=1e-4
    )


def test_a_rank_that_hangs_is_noticed(on_two_ranks):
    with pytest.raises(PreprocError, match=r"lost touch.*Timed out.*train\.rank_timeout"):
        on_two_ranks(lambda ranks: ranks.is_first and ranks.total([1]), seconds=1)


def test_nccls_reason_is_kept_and_its_stack_is_not():
    error = RuntimeError(
        "NCCL error in: NCCLUtils.cpp:94\nLast error:\nNo space\nException raised from x"
    )
    assert reason_of(error) == "NCCL error in: NCCLUtils.cpp:94 Last error: No space"
