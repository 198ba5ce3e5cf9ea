import numpy as np
import pytest
import torch
from torch.nn import functional

from preproc.dataset.streams import SOURCE, TARGET
from preproc.errors import PreprocError
from preproc.nmt.data.batches import Corpus
from preproc.nmt.memory import Splitter
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.training.gradients import Accumulator, Update
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.updates import build_optimizer, learning_rate
from tests.unit.nmt.plain import PAD, logits_of, pad


def gradient(model, corpus, budget, step=1):
    accumulator = Accumulator(model, TrainingSettings(), Splitter(budget), Ranks())
    totals = accumulator.accumulate(
        Update(step, corpus, [np.arange(len(corpus))]), with_entropy=True
    )
    return totals, torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def test_accumulation_gives_the_gradient_of_the_mean_over_all_tokens(make_model, make_corpus):
    model, corpus = make_model(), make_corpus()
    totals, got = gradient(model, corpus, 60)

    source, target = (pad(corpus.streams[it], model.device) for it in (SOURCE, TARGET))
    logits = logits_of(model, source, target)
    loss = functional.cross_entropy(logits.mT, target, ignore_index=PAD, label_smoothing=0.1)
    wanted = torch.cat([part.flatten() for part in torch.autograd.grad(loss, model.parameters())])
    torch.testing.assert_close(got, wanted, atol=1e-6, rtol=1e-4)
    assert totals.likelihood.tokens == sum(map(len, corpus.streams[TARGET]))
    entropies = torch.distributions.Categorical(logits=logits).entropy()
    assert totals.entropy == pytest.approx(entropies[target != PAD].sum().item(), rel=1e-5)


@pytest.mark.parametrize("rate", [0.0, 0.3])
@pytest.mark.parametrize("budget", [1, 70])
def test_a_split_update_equals_the_whole_one_even_with_dropout(
    make_model, make_corpus, architecture, rate, budget
):
    model = make_model(architecture=architecture, dropout=rate, attention_dropout=rate)
    corpus = make_corpus()
    (whole, wanted), (split, got) = gradient(model, corpus, 10_000), gradient(model, corpus, budget)
    torch.testing.assert_close(got, wanted, atol=1e-6, rtol=1e-4)
    assert split.likelihood.figures == pytest.approx(whole.likelihood.figures, rel=1e-6)


@pytest.mark.parametrize("kind", ["dropout", "attention_dropout"])
def test_each_update_has_its_own_dropout(make_model, make_corpus, kind):
    model, corpus = make_model(**{kind: 0.3}), make_corpus()
    first, again, second = (gradient(model, corpus, 10_000, step)[0].loss for step in (1, 1, 2))
    assert first == again != second


def test_gradient_checkpointing_recomputes_and_changes_nothing(
    make_model, make_corpus, architecture
):
    model = make_model(architecture=architecture, dropout=0.3, attention_dropout=0.1)
    corpus = make_corpus()
    _, wanted = gradient(model, corpus, 10_000)
    calls = []
    model.decoder.layers[0].register_forward_pre_hook(lambda *_: calls.append(1))
    model.recompute_layers()
    torch.testing.assert_close(gradient(model, corpus, 10_000)[1], wanted)
    assert len(calls) == 2


def test_a_pair_is_left_out_only_while_others_fit(make_model, make_corpus, capsys):
    model, corpus = make_model(), make_corpus()
    longest = int(corpus.sizes.max())
    room = longest - 1

    def allocate(_, inputs):
        too_long = max(inputs[0][it].size(1) for it in (SOURCE, TARGET)) > room
        torch.empty(1 << 60 if too_long else 1, dtype=torch.uint8)

    model.register_forward_pre_hook(allocate)
    totals, got = gradient(model, corpus, 10_000)
    fitting = np.flatnonzero(corpus.sizes <= room)
    rest = Corpus.of({it: [own[row] for row in fitting] for it, own in corpus.streams.items()})
    assert totals.sentences == len(rest) < len(corpus)
    torch.testing.assert_close(got, gradient(model, rest, 10_000)[1], atol=1e-6, rtol=1e-4)
    assert capsys.readouterr().err.count("is left out") == len(corpus) - len(rest)

    room = 0
    accumulator = Accumulator(model, TrainingSettings(), Splitter(1), Ranks())
    with pytest.raises(PreprocError, match="not a long one"):
        accumulator.accumulate(Update(1, corpus, [np.flatnonzero(corpus.sizes == longest)]))
    assert "is left out" not in capsys.readouterr().err


def test_biases_and_norms_do_not_decay(make_model):
    model = make_model()
    for parameter in model.parameters():
        parameter.data.fill_(1)
        parameter.grad = torch.zeros_like(parameter)
    build_optimizer(model, TrainingSettings(weight_decay=0.5)).step()
    for name, parameter in model.named_parameters():
        assert bool((parameter == 1).all()) == (name.endswith("bias") or "norm" in name), name


@pytest.mark.parametrize(
    ("schedule", "warmup", "rates"),
    [
        ("linear", 4, {1: 0.25, 4: 1, 5: 15 / 16, 19: 1 / 16}),
        ("linear", 0, {1: 1, 19: 1 / 19}),
        ("linear", 38, {19: 0.5}),
        ("inverse-sqrt", 4, {2: 0.5, 4: 1, 16: 0.5}),
    ],
)
def test_schedules_by_hand(schedule, warmup, rates):
    settings = TrainingSettings(learning_rate=1, warmup_updates=warmup, schedule=schedule)
    assert {step: learning_rate(settings, step, 19) for step in rates} == pytest.approx(rates)
