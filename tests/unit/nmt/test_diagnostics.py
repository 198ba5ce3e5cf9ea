import math

import numpy as np
import pytest
import torch
from torch import nn

from preproc.errors import PreprocError
from preproc.nmt.memory import Splitter
from preproc.nmt.models.transformer import Transformer
from preproc.nmt.settings import TrainingSettings
from preproc.nmt.store.checkpoints import TrainState
from preproc.nmt.store.metrics import MetricsTable
from preproc.nmt.training.diagnostics import GradientSurvey, adam_moments
from preproc.nmt.training.fine_tuning import Freezer
from preproc.nmt.training.gradients import Accumulator, Update
from preproc.nmt.training.ranks import Ranks
from preproc.nmt.training.sinks import Sinks
from preproc.nmt.training.updates import Updater


def block(weights, gradient):
    module = nn.Module()
    module.weight = nn.Parameter(torch.tensor(weights))
    module.weight.grad = gradient and torch.tensor(gradient)
    return module


@pytest.fixture
def by_hand():
    layers = [
        {
            "self_attention": block([1.0, -3.0], [3.0, -4.0]),
            "feed_forward": block([2.0, 2.0], [12.0, 0.0]),
        },
        {"self_attention": block([1.0], [0.0]), "feed_forward": block([1.0], None)},
        {"self_attention": block([0.5], [-2.0]), "self_attention_norm": block([0.5], None)},
    ]
    stack = nn.ModuleDict({"layers": nn.ModuleList(map(nn.ModuleDict, layers))})
    return nn.ModuleDict({"decoder": stack})


def test_norms_and_flow_by_hand(by_hand):
    survey = GradientSurvey(by_hand)
    assert [(row["grad_norm"], row["status"]) for row in survey.parameters()] == [
        (5, "ok"), (12, "ok"), (0, "zero"), (0, "missing"), (2, "ok"), (0, "missing"),
    ]  # fmt: skip
    assert survey.layers() == [
        {"name": "decoder.layers.0", "grad_norm": 13, "mean_flow": 19 / 8, "max_flow": 6},
        {"name": "decoder.layers.1", "grad_norm": 0, "mean_flow": 0, "max_flow": 0},
        {"name": "decoder.layers.2", "grad_norm": 2, "mean_flow": 2, "max_flow": 4},
    ]
    assert survey.summary(Transformer.attention) == {
        "grad_norm": pytest.approx(math.sqrt(173)),
        "no_gradient": 3,
        "decoder_first": 5,
        "decoder_last": 2,
        "decoder_first_to_last": 2.5,
    }
    assert survey.unreached() == ["decoder.layers.1", "decoder.layers.2.self_attention_norm.weight"]


def test_adams_moments_by_hand(by_hand):
    optimizer = torch.optim.AdamW(by_hand.parameters(), betas=(0.9, 0.98))
    optimizer.step()
    # Six elements have gradients: 3, -4, 12, 0, 0 and -2.
    assert adam_moments(optimizer) == pytest.approx(
        {
            "adam_first_moment": 0.1 * 9 / 6,
            "adam_abs_first_moment": 0.1 * 21 / 6,
            "adam_second_moment": 0.02 * 173 / 6,
        }
    )


@pytest.fixture
def update(tmp_path, make_corpus):
    def run(model, steps, **settings):
        sinks, standing, corpus = Sinks(), TrainState(), make_corpus(4, 6)
        sinks.open(tmp_path, 0, ())
        updater = Updater(
            Accumulator(model, TrainingSettings(**settings), Splitter(999), Ranks()),
            Freezer(model, (), {}),
            sinks,
        )
        for standing.step in range(1, steps + 1):
            status = updater.update(
                Update(standing.step, corpus, [np.arange(4)]), None, 0.01, standing
            )
        return updater, status

    return run


def test_a_detached_layer_is_named(update, make_model, tmp_path, capsys):
    model = make_model()
    model.encoder.layers[1].register_forward_hook(
        lambda _, inputs, output: inputs[0] + (output - inputs[0]).detach()
    )
    update(model, 4, diagnostics_every=2)

    assert capsys.readouterr().err.count("no gradient reaches encoder.layers.1 at") == 1
    missing = {
        r["name"] for r in MetricsTable(tmp_path, "parameters").latest() if r["status"] != "ok"
    }
    assert missing == {n for n, _ in model.named_parameters() if n.startswith("encoder.layers.1.")}
    assert MetricsTable(tmp_path, "diagnostics").column("step") == [1, 2, 4]


def test_diagnostics_change_nothing_and_are_absent_when_off(update, make_model, tmp_path, capsys):
    watched, unwatched = make_model(dropout=0.1), make_model(dropout=0.1)
    _, status = update(unwatched, 3, diagnostics_every=0)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["train.csv"]
    update(watched, 3, diagnostics_every=1)

    torch.testing.assert_close(watched.state_dict(), unwatched.state_dict(), atol=0, rtol=0)
    norms = [MetricsTable(tmp_path, name).column("grad_norm") for name in ("train", "diagnostics")]
    assert norms[0] == pytest.approx(norms[1], rel=1e-5)
    assert "warning" not in capsys.readouterr().err
    assert [part.split("=")[0] for part in status.split()] == ["nll", "ppl", "lr", "tok/s", "mem"]


def test_the_gradient_is_clipped_after_it_is_logged(update, make_model, tmp_path):
    updater, _ = update(make_model(), 1, clip_norm=0.01)
    first_moments = [state["exp_avg"] for state in updater.optimizer.state.values()]
    assert torch.nn.utils.get_total_norm(first_moments) == pytest.approx(0.1 * 0.01, rel=1e-4)
    assert MetricsTable(tmp_path, "train").column("grad_norm")[0] > 0.1


def test_a_non_finite_update_is_skipped_and_counted(update, make_model, tmp_path):
    model, factors, weights = make_model(), iter([1, math.inf, 1]), []
    model.decoder.norm.weight.register_hook(lambda gradient: gradient * next(factors))
    model.register_forward_pre_hook(lambda *_: weights.append(model.output_weight.clone()))
    update(model, 3)

    assert MetricsTable(tmp_path, "train").column("skipped") == [0, 1, 1]
    assert not torch.equal(weights[0], weights[1])
    assert torch.equal(weights[1], weights[2])
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_a_run_that_only_skips_is_ended(update, make_model):
    model = make_model(encoder_layers=1, decoder_layers=1)
    model.decoder.norm.weight.data.fill_(math.nan)
    with pytest.raises(PreprocError, match="100 updates in a row"):
        update(model, 100)
